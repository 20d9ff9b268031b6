"""Calls that the window has the engine make, where one method of the project is not enough."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange import export
from fewshot_gui.images import scan
from fewshot_gui.progress import Report
from fewshot_gui.project import Project, workspace_of
from fewshot_gui.project.records import CONFIRMED, REJECTED
from fewshot_gui.project.snapshot import Picture
from fewshot_gui.project.targets import label_targets


def add_examples(
    project: Project, images: Mapping[str, Sequence[str | Picture]], folders: Sequence[tuple[str, Path]] = ()
) -> tuple[int, list[str]]:
    """Label images, and all those in some folders, as one step. Returns how many, and what was skipped."""
    labels = {name: list(paths) for name, paths in images.items() if paths}
    for name, folder in folders:
        if not (found := scan(folder).paths):
            raise FewshotError(f"{folder} holds no images, so it gives no examples.")
        labels.setdefault(name, []).extend(str(folder / path) for path in found)
    skipped: list[str] = []
    project.label_many(labels, on_unreadable=skipped.append)
    return sum(map(len, labels.values())) - len(skipped), skipped


def answer_classes(
    project: Project, title: str, yes: Mapping[str, Sequence[str]], no: Mapping[str, Sequence[str]]
) -> None:
    """Yes to some classes and no to others, as one step."""
    workspace = workspace_of(project)
    with workspace.edit(title) as draft:
        for answers, status in ((yes, CONFIRMED), (no, REJECTED)):
            label_targets(draft, workspace.intake.catalog, answers, status=status)


def toggle_class(project: Project, paths: Sequence[str], name: str) -> bool:
    """Say yes, unless all of them are examples already. Returns whether it did."""
    examples = {
        example.path for each in workspace_of(project).bins if each.name == name for example in each.examples
    }
    yes = not examples.issuperset(paths)
    (project.label if yes else project.reject)(paths, name)
    return yes


def export_csv(project: Project, file: Path, *, report: Report) -> None:
    """The file dialog has already asked whether to replace the file."""
    export(project, file, format="csv", overwrite=True, report=report)
