"""Taking labels from another tool, as one undo step."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.colleagues import is_project_file, merge_project
from fewshot_gui.exchange.conflicts import Policy
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import READERS
from fewshot_gui.exchange.formats.folders import class_level_choices
from fewshot_gui.exchange.matched import MatchedLabels
from fewshot_gui.exchange.reading.annotations import PREVIEW_ROWS, AmbiguousSource, LabelSet
from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.storing import LabelImport
from fewshot_gui.exchange.storing_objects import ObjectImport
from fewshot_gui.images import is_image_name, scan
from fewshot_gui.items.imported import Imported, Layout, OnConflict, Preview
from fewshot_gui.items.paths import printable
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
    format: str | None = None,
    report: Report = ignore,
) -> Imported:
    """Label the project's images from a table, class folders, XMP keywords, an export or a project file.

    Where the source contradicts a person's answer, `on_conflict` says whether to "keep" or "replace" that
    answer, and the result counts them. By default the later of the two stands.
    If nothing matches, that is an error.
    If the source is ambiguous, the error says which of the other options settles it. A column is a name or a
    number from 1, and several label columns are ticks, one a class. `class_level` counts folders from 1.
    """
    labels = [label_column] if isinstance(label_column, str | int) else label_column or ()
    images = None if path_column is None else str(path_column)
    layout = Layout(images, tuple(map(str, labels)), class_level, format)
    return import_source(project, absolute(source), layout, on_conflict or "corrections", report)


def import_source(project: Project, path: Path, layout: Layout, policy: Policy, report: Report) -> Imported:
    """Do what `import_labels` does. Without a policy, raise `Conflicts` if there are any."""
    pipeline = project.pipeline
    pipeline.refresh(report)
    if is_project_file(path):
        if layout != Layout():
            raise FewshotError(f"{path}: a project has no columns or class level. Leave those options out.")
        imported = merge_project(pipeline, path, policy, report)
    else:
        source = source_for(project, path, layout)
        imported = store_labels(pipeline, source, read_source(source), policy, report)
    project.finish_copying()
    return imported


def source_for(project: Project, path: Path, layout: Layout) -> Source:
    """Return a file or folder with what its reader may know about the project."""
    matcher = Matcher(project.pipeline.images.files)
    return Source(
        path, layout, matcher, project.classes, project.multi_label, project.pipeline.kind.has_boxes
    )


def store_labels(
    pipeline: Pipeline, source: Source, labels: LabelSet, policy: Policy, report: Report
) -> Imported:
    matched = MatchedLabels(pipeline, source, labels, report)
    with pipeline.edit(f"Import {printable(source.path.name)}") as edit:
        importer = ObjectImport if pipeline.kind.has_boxes else LabelImport
        return importer(pipeline, edit, matched, policy).store()


def read_source(source: Source) -> LabelSet:
    """Return the labels in a file or a folder. Raises `AmbiguousSource` where the user must choose."""
    try:
        if not source.is_folder and not source.path.stat().st_size and source.suffix != ".txt":
            raise FewshotError(f"{source.path}: is empty. Check that it is the right file.")
        name, source = _find_format(source)
        labels = _read_as(READERS[name], source)
    except OSError as error:
        raise FewshotError(f"{error.filename or source.path}: {error.strerror}. Check the path.") from error
    if source.is_folder and not source.objects and source.layout == Layout():
        _check_boxes_against_folders(source, name, labels)
    return labels


def examples_in(
    folder: Path, class_level: int | None, tell: Callable[[str], object]
) -> dict[str, list[Path]]:
    """Return the image files of each class in a folder of examples.

    It is meant to hold a subfolder for each class. So in doubt those are the classes, and `tell` hears of it.
    """
    scan(folder)  # names the cause if it is no folder
    try:
        labels = read_source(Source(folder, Layout(class_level=class_level)))
    except AmbiguousSource as error:
        choices = error.preview.choices.items()
        levels = {layout.class_level: title for title, layout in choices if layout.class_level}
        if not levels:
            raise
        title = levels[min(levels)].removeprefix("Folders at ")
        tell(f"the classes are the folders at {title}. --class-level changes that.")
        return examples_in(folder, min(levels), tell)
    examples: dict[str, dict[Path, None]] = defaultdict(dict)
    for annotation in labels.annotations:
        if annotation.image.file and annotation.status in ("confirmed", "accepted") and not annotation.visit:
            examples[annotation.label][annotation.image.file] = None
    if not examples:
        raise FewshotError(f"{folder}: no labelled images. Put each class's examples in a subfolder.")
    return {name: list(files) for name, files in sorted(examples.items())}


def _find_format(source: Source) -> tuple[str, Source]:
    """Return the format that the user chose, or whose signature the source has, or else that may fit it.

    The source comes back too, since a folder may stand for the one file of boxes in it.
    """
    layout, path = source.layout, source.path
    if layout.class_level is not None:
        if not source.is_folder:
            raise FewshotError(f"{path}: not a folder, so it has no class level. Leave that option out.")
        return "folders", source
    if layout.format is not None:
        if layout.format not in READERS:
            raise FewshotError(
                f"No format {layout.format!r} can be read. Choose one of {', '.join(READERS)}."
            )
        return layout.format, source
    names = sorted(READERS, key=lambda name: READERS[name].is_fallback)
    name = next((name for name in names if READERS[name].detect(source)), None)
    if name == "folders" and source.objects and not source.manifest.classes:
        files = [*source.files(".json"), *source.files(".csv"), *source.files(".xml")]
        if len(files) == 1:
            return _find_format(source.at(files[0]))
        name = None
    if name:
        return name, source
    if is_image_name(path.name):
        raise FewshotError(f"{path}: an image, not a file of labels. To import keywords, give its folder.")
    if source.suffix in (".html", ".htm", ".onnx"):
        raise FewshotError(f"{path}: a report or a model holds no image's label. Import a CSV export.")
    titles = ", ".join(reader.title for reader in READERS.values())
    raise FewshotError(f"{path}: not in a format that can be read here. Those are {titles}.")


def _read_as(reader: Format, source: Source) -> LabelSet:
    assert reader.read
    try:
        return reader.read(source)
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError, RecursionError) as error:
        lack = f"{error} is missing" if isinstance(error, KeyError) else "a value is not of the expected kind"
        raise FewshotError(f"{source.path}: not valid as {reader.title}: {lack}. Export it again.") from error


def _check_boxes_against_folders(source: Source, name: str, labels: LabelSet) -> None:
    """Ask what labels whole images, if a folder has both files of boxes and possible class folders."""
    boxes = [annotation for annotation in labels.annotations if annotation.box]
    choices = class_level_choices(source) if boxes else {}
    if choices:
        title, level = READERS[name].title, next(iter(choices.values())).class_level
        rows = [[box.image.path, box.label] for box in boxes[:PREVIEW_ROWS]]
        raise AmbiguousSource(
            f"{source.path}: the classes could be the folders, or those of its {title} boxes. "
            f"Give --class-level {level} or --format {name} (in Python, class_level= or format=).",
            Preview(
                "What gives the classes?", ["Image", "Box"], rows, choices | {title: Layout(format=name)}
            ),
        )
