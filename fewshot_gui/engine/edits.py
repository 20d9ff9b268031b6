"""The requests that change a project, apart from the answers in `answers`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from fewshot_gui import exchange
from fewshot_gui.engine.requests import Cancelled, EditRequest, Job, Reply
from fewshot_gui.exchange.annotations import AmbiguousSource, Layout, Preview, ReadOptions
from fewshot_gui.exchange.formats.folders import class_folders_in
from fewshot_gui.exchange.imported import Conflicts, Imported, OnConflict
from fewshot_gui.exchange.importing import import_source
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import Project
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.edits.adapting import Adaptation, AdaptationRun
from fewshot_gui.project.pipeline import Pipeline

Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class _ProjectEdit(EditRequest[Reply]):
    method: Callable[..., Reply]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    reports: bool

    def run(self, pipeline: Pipeline, report: Report) -> Reply:
        kwargs = {**self.kwargs, "report": report} if self.reports else self.kwargs
        return self.method(Project(pipeline), *self.args, **kwargs)


def _edit(
    method: Callable[Concatenate[Project, Arguments], Reply], *, reports: bool = False
) -> Callable[Arguments, EditRequest[Reply]]:
    """Return a constructor of requests with the parameters and the reply type of a `Project` method."""
    return lambda *args, **kwargs: _ProjectEdit(method, args, kwargs, reports)


def _pause(project: Project, paused: bool) -> None:
    """Pause or resume embedding. Resuming also tries again after a problem."""
    queue = project.pipeline.images.indexer.queue
    queue.paused, queue.problem = paused, queue.problem if paused else None


def _answer_audit(project: Project, shown: auditing.Audit, answer: str | bool | None) -> auditing.Audit:
    """Answer the question that the window showed, unless the audit has moved on to another."""
    now = auditing.history(project.pipeline)[-1]
    return project.answer_audit(answer) if now == shown else now


def _import_labels(
    project: Project, source: Path, layout: Layout, on_conflict: OnConflict | None, report: Report = ignore
) -> Imported | Preview | Conflicts:
    """Import labels, or change nothing and return what the user must decide first."""
    try:
        return import_source(project, source, layout, on_conflict, report)
    except AmbiguousSource as error:
        return error.preview
    except Conflicts as conflicts:
        return conflicts


def _find_classes(project: Project, roots: list[Path], layout: Layout) -> list[tuple[str, Path]] | Preview:
    """Return each class and its folder among dropped folders, or what the user must decide first."""
    try:
        return class_folders_in(roots, ReadOptions(layout, classes=frozenset(project.classes)))
    except AmbiguousSource as error:
        return error.preview


label = _edit(Project.label)
unlabel = _edit(Project.unlabel)
delete_objects = _edit(Project.delete_objects)
move_object = _edit(Project.move_object)
mark_done = _edit(Project.mark_done)
undo = _edit(Project.undo)
redo = _edit(Project.redo)
add_class = _edit(Project.add_class)
rename_class = _edit(Project.rename_class)
recolour_class = _edit(Project.recolour_class)
merge_classes = _edit(Project.merge_classes)
delete_class = _edit(Project.delete_class)
set_key = _edit(Project.set_key)
set_private = _edit(Project.set_private)
tag = _edit(Project.tag)
describe = _edit(Project.describe)
add_examples_from = _edit(Project.add_examples_from)
allow_several_labels = _edit(Project.allow_several_labels)
set_unknown_threshold = _edit(Project.set_unknown_threshold)
start_audit = _edit(Project.start_audit)
use = _edit(Project.use)
frame = _edit(Project.frame)
set_count = _edit(Project.set_count)
relink = _edit(Project.relink)
remove_adaptation = _edit(Project.remove_adaptation)
export = _edit(exchange.export, reports=True)  # type: ignore[arg-type]  # no option is named project
import_labels = _edit(_import_labels, reports=True)
find_classes = _edit(_find_classes)
answer_audit = _edit(_answer_audit)
pause = _edit(_pause)


@dataclass(frozen=True)
class Adapt(EditRequest[Adaptation]):
    """Adapts the model to the folder while labelling goes on. A change of model or folder cancels it."""

    def run(self, pipeline: Pipeline, report: Report) -> Job[Adaptation]:
        adapting, images = AdaptationRun(pipeline), pipeline.images

        def work(report: Report) -> EditRequest[Adaptation]:
            def report_unless_replaced(progress: Progress) -> None:
                if pipeline.images is not images:
                    raise Cancelled
                report(progress)

            weights, outcome = adapting.run(report_unless_replaced)
            return _edit(lambda project: adapting.conclude(weights, outcome))()

        return Job(work)
