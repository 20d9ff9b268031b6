"""The table of the edits that the window can send."""

from collections.abc import Callable
from pathlib import Path
from typing import Concatenate

from fewshot_gui import exchange
from fewshot_gui.engine.calls import Arguments, Call, CallKind, Reply
from fewshot_gui.exchange import study_form
from fewshot_gui.exchange.colleagues import merge_project as merge_project_file
from fewshot_gui.exchange.importing import import_source
from fewshot_gui.exchange.reading.annotations import AmbiguousSource
from fewshot_gui.items.camera_traps import StudyForm
from fewshot_gui.items.imported import (
    Conflicts,
    Disagreement,
    Imported,
    ImportedMetadata,
    Layout,
    OnConflict,
    Preview,
)
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import Project


def edit(
    method: Callable[Concatenate[Project, Arguments], Reply],
    *,
    repeatable: bool = False,
    needs_model: bool = True,
) -> Callable[Arguments, Call[Reply]]:
    """Return a function with the parameters of a `Project` method, which makes a call to that method."""
    return lambda *args, **kwargs: Call(method, args, kwargs, CallKind.EDIT, repeatable, needs_model)


answer = edit(Project.answer, repeatable=True, needs_model=False)
label = edit(Project.label, needs_model=False)
toggle_label = edit(Project.toggle_label, needs_model=False)
move_label = edit(Project.move_label, repeatable=True, needs_model=False)
unlabel = edit(Project.unlabel, needs_model=False)
confirm = edit(Project.confirm, repeatable=True, needs_model=False)
reject_predictions = edit(Project.reject_predictions, repeatable=True, needs_model=False)
allow_several_labels = edit(Project.allow_several_labels)
add_examples_from = edit(Project.add_examples_from)
undo = edit(Project.undo, needs_model=False)
redo = edit(Project.redo, needs_model=False)

add_class = edit(Project.add_class)
describe = edit(Project.describe)
rename_class = edit(Project.rename_class)
recolour_class = edit(Project.recolour_class)
merge_classes = edit(Project.merge_classes)
delete_class = edit(Project.delete_class)
arrange_classes = edit(Project.arrange_classes)
set_key = edit(Project.set_key)
set_private = edit(Project.set_private)
tag = edit(Project.tag, needs_model=False)
toggle_tag = edit(Project.toggle_tag, needs_model=False)

start_finding_objects = edit(Project.start_finding_objects)
stop_finding_objects = edit(Project.stop_finding_objects)
delete_objects = edit(Project.delete_objects)
move_object = edit(Project.move_object)
mark_done = edit(Project.mark_done)
stop_outlining = edit(Project.stop_outlining)
set_outline = edit(Project.set_outline)
set_border_rule = edit(Project.set_border_rule)

set_camera_traps = edit(Project.set_camera_traps)
decline_camera_traps = edit(Project.decline_camera_traps)
label_sequences = edit(Project.label_sequences, repeatable=True, needs_model=False)
confirm_sequences = edit(Project.confirm_sequences, repeatable=True, needs_model=False)
set_frame_empty = edit(Project.set_frame_empty)
set_count = edit(Project.set_count)
set_fields = edit(Project.set_fields)
add_card = edit(Project.add_card)

use = edit(Project.use)
frame = edit(Project.frame)
set_normal = edit(Project.set_normal)
set_unknown_threshold = edit(Project.set_unknown_threshold)
remove_adaptation = edit(Project.remove_adaptation)
use_features = edit(Project.use_features)
remove_metadata = edit(Project.remove_metadata)
set_pixel_size = edit(Project.set_pixel_size)
audit_questions = edit(Project.audit_questions)
answer_audit_question = edit(Project.answer_audit_question)
sample_questions = edit(Project.sample_questions)
draw_images = edit(Project.draw_images)
relink = edit(Project.relink)


def _pause(project: Project, paused: bool) -> None:
    """Pause or resume embedding. Resuming also tries again after a problem."""
    project.pipeline.runner.pause(paused)


def _set_study(project: Project, form: StudyForm) -> None:
    project.set_study(study_form.parse(project.pipeline, form))


# An import that needs a decision changes nothing, and replies with the question for the user.


def _import_labels(
    project: Project, source: Path, layout: Layout, on_conflict: OnConflict | None, report: Report = ignore
) -> Imported | Preview | Conflicts:
    try:
        return import_source(project, source, layout, on_conflict, report)
    except AmbiguousSource as error:
        return error.preview
    except Conflicts as conflicts:
        return conflicts


def _import_metadata(
    project: Project, source: Path, key_column: str | None, report: Report = ignore
) -> ImportedMetadata | Preview:
    try:
        return exchange.import_metadata(project, source, key_column=key_column, report=report)
    except AmbiguousSource as error:
        return error.preview


def _merge_project(
    project: Project, file: Path, taken: frozenset[Disagreement] | None, report: Report = ignore
) -> Imported | Conflicts:
    """`taken` holds the disagreements that the user has settled in the colleague's favour."""
    project.pipeline.refresh(report)
    try:
        return merge_project_file(project.pipeline, file, taken, report)
    except Conflicts as conflicts:
        return conflicts


pause = edit(_pause)
set_study = edit(_set_study)
import_labels = edit(_import_labels)
import_metadata = edit(_import_metadata)
merge_project = edit(_merge_project)
export = edit(exchange.export)  # type: ignore[arg-type]  # no option is named project
