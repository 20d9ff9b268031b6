"""The window's calls, which return a question for the user where the command would stop with an error."""

from collections.abc import Sequence
from pathlib import Path

from fewshot_gui.exchange.annotations import AmbiguousSource, Layout, Preview, ReadOptions
from fewshot_gui.exchange.formats.folders import class_folders_in
from fewshot_gui.exchange.importing import Conflicts, Imported, OnConflict, import_source
from fewshot_gui.progress import Report
from fewshot_gui.project import Project


def import_or_ask(
    project: Project, source: Path, layout: Layout, on_conflict: OnConflict | None, *, report: Report
) -> Imported | Preview | Conflicts:
    """Import labels, or change nothing and return what the user must decide first."""
    try:
        return import_source(project, source, layout, on_conflict, report)
    except AmbiguousSource as error:
        return error.preview
    except Conflicts as conflicts:
        return conflicts


def class_folders_or_ask(
    project: Project, folders: Sequence[Path], layout: Layout, *, report: Report
) -> list[tuple[str, Path]] | Preview:
    """Return each class and its folder among dropped folders, or what the user must decide first."""
    try:
        return class_folders_in(folders, ReadOptions(layout, classes=frozenset(project.classes)))
    except AmbiguousSource as error:
        return error.preview
