"""Taking labels from another tool, as one undo step."""

import os
from collections.abc import Sequence
from pathlib import Path

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import Layout, ReadOptions
from fewshot_gui.exchange.boxes.sources import detections_in, read_boxes
from fewshot_gui.exchange.colleagues import Disagreement, Unsettled, is_project_file, merge_project
from fewshot_gui.exchange.imported import Conflicts, Imported, OnConflict
from fewshot_gui.exchange.importing_boxes import import_boxes, import_detections
from fewshot_gui.exchange.matched_labels import (
    match_labels,
)
from fewshot_gui.exchange.matching import image_names
from fewshot_gui.exchange.sources import read_source
from fewshot_gui.exchange.text import printable
from fewshot_gui.locations import absolute
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import Project
from fewshot_gui.project.pipeline import Pipeline


@check_arguments
def import_labels(
    project: Project,
    source: str | os.PathLike[str],
    *,
    on_conflict: OnConflict | None = None,
    path_column: str | int | None = None,
    label_column: str | int | Sequence[str | int] | None = None,
    class_level: int | None = None,
    report: Report = ignore,
) -> Imported:
    """Label the project's images from a table, class folders, XMP keywords, an export or a project file.

    Where the source contradicts a person's answer, `on_conflict` says whether to "keep" or "replace" that
    answer, and the result counts them. By default it is replaced, unless an earlier import kept it, or the
    source's picture has other bytes. If nothing matches, that is an error.
    If the source is ambiguous, the error says which of the other options settles it. A column is a name or a
    number from 1, and several label columns are ticks, one a class. `class_level` counts folders from 1.
    """
    if on_conflict not in (None, "keep", "replace"):
        raise FewshotError(f"on_conflict must be 'keep' or 'replace', not {on_conflict!r}.")
    labels = [label_column] if isinstance(label_column, str | int) else label_column or ()
    layout = Layout(None if path_column is None else str(path_column), tuple(map(str, labels)), class_level)
    path, is_default = absolute(source), on_conflict is None
    return import_source(project, path, layout, on_conflict or "replace", report, is_default=is_default)


def import_source(
    project: Project,
    path: Path,
    layout: Layout,
    on_conflict: OnConflict | None,
    report: Report,
    *,
    is_default: bool = False,
) -> Imported:
    """Do what `import_labels` does. With no `on_conflict`, raise `Conflicts` if there are any."""
    pipeline = project.pipeline
    pipeline.refresh(report)
    if is_project_file(path):
        return _import_project(pipeline, path, layout, on_conflict, report, is_default)
    if pipeline.store.state.objects and layout == Layout() and (boxes := read_boxes(path)):
        return import_boxes(project, boxes, path, on_conflict, report)
    if pipeline.store.state.camera_traps and (boxes := detections_in(path)):
        return import_detections(pipeline, boxes, path, report)
    images = pipeline.images.items.paths
    known = frozenset(project.classes), image_names(project.folder, images)
    options = ReadOptions(layout, project.multi_label, *known)
    labels = match_labels(project, read_source(path, options), path, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        return labels.store(edit, on_conflict)


def _import_project(
    pipeline: Pipeline,
    path: Path,
    layout: Layout,
    on_conflict: OnConflict | None,
    report: Report,
    is_default: bool,
) -> Imported:
    if layout != Layout():
        raise FewshotError(f"{path}: a project has no columns or class level. Leave those options out.")

    def takes(disagreement: Disagreement) -> bool:
        return on_conflict == "replace" and not (is_default and disagreement.picture_differs)

    reconsiders = on_conflict == "replace" and not is_default
    try:
        merged = merge_project(
            pipeline, path, takes if on_conflict else None, report, reconsiders=reconsiders
        )
    except Unsettled as unsettled:
        raise Conflicts(len(unsettled.merged.disagreements)) from None
    return Imported(
        merged.matched,
        merged.unmatched,
        predictions=0,
        replaced=merged.replaced,
        kept=len(merged.disagreements) - merged.replaced,
        assumed=merged.notes,
        disagreements=merged.disagreements,
        agreement=merged.agreement,
    )
