"""Telling which format a file or folder of labels has, and reading it."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import (
    PREVIEW_ROWS,
    AmbiguousSource,
    Annotation,
    LabelSet,
    Layout,
    Preview,
    ReadOptions,
)
from fewshot_gui.exchange.columns import LABEL_NAMES, column_key
from fewshot_gui.exchange.formats import (
    camera_traps,
    csv_table,
    ecotaxa,
    fiftyone,
    folders,
    json_lines,
    keywords,
    label_studio,
    xlsx,
)
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.tables import read_table
from fewshot_gui.exchange.text import check_size, read_json, read_lines
from fewshot_gui.images import is_image_name, scan
from fewshot_gui.images.class_levels import class_levels

# What Hugging Face and Roboflow call the file that labels the images beside it.
_FOLDER_TABLES = ("metadata.jsonl", "metadata.csv", "_classes.csv", "_annotations.coco.json")


def read_source(path: Path, options: ReadOptions) -> LabelSet:
    """Return the labels in a file or a folder. Raises `AmbiguousSource` where the user must choose."""
    try:
        if path.is_dir():
            return _read_folder(path, options)
        if options.layout.class_level is not None:
            raise FewshotError(f"{path}: not a folder, so it has no class level. Leave that option out.")
        return _read_file(path, options)
    except OSError as error:
        raise FewshotError(f"{error.filename or path}: {error.strerror}. Check the path.") from error


def examples_in(
    folder: Path, class_level: int | None, tell: Callable[[str], object]
) -> dict[str, list[Path]]:
    """Return the image files of each class in a folder of examples.

    It is meant to hold a subfolder for each class. So in doubt those are the classes, and `tell` hears of it.
    """
    scan(folder)  # names the cause if it is no folder
    try:
        found = read_source(folder, ReadOptions(Layout(class_level=class_level)))
    except AmbiguousSource as error:
        levels = {
            title: each.class_level for title, each in error.preview.choices.items() if each.class_level
        }
        if not levels:
            raise
        title = min(levels, key=levels.__getitem__)
        tell(
            f"the classes are the folders at {title.removeprefix('Folders at ')}. --class-level changes that."
        )
        return examples_in(folder, levels[title], tell)
    examples = defaultdict(list)
    for each in found.annotations:
        if each.file and each.status in ("confirmed", "accepted"):
            examples[each.label].append(each.file)
    if not examples:
        raise FewshotError(f"{folder}: no labelled images. Put each class's examples in a subfolder.")
    return dict(sorted(examples.items()))


def _read_file(path: Path, options: ReadOptions) -> LabelSet:
    if path.suffix.lower() == ".zip":  # its images may take it past the limit
        return read_table(ecotaxa.read_table_of(path, options), options)
    check_size(path)
    match path.suffix.lower():
        case ".json" | ".jsonl" | ".ndjson":
            return _read_json(path, options)
        case ".xlsx" | ".xlsm":
            return xlsx.read(path, options)
        case ".xmp":
            return keywords.read_sidecar(path, options)
        case ".html" | ".htm" | ".onnx":
            raise FewshotError(f"{path}: a report or a model holds no image's label. Import a CSV export.")
    if is_image_name(path.name):
        raise FewshotError(f"{path}: an image, not a file of labels. To import keywords, give its folder.")
    with path.open("rb") as file:  # an export may have been given any name
        is_json = file.read(3).startswith((b'{"', b'[{"'))
    return _read_json(path, options) if is_json else csv_table.read(path, options)


def _read_json(path: Path, options: ReadOptions) -> LabelSet:
    records = list(read_json(path))
    try:
        match records:
            case [(_, [{"data": dict()}, *_] as tasks)]:
                return label_studio.read(tasks)
            case [(_, {"data": dict(), "annotations": _}), *_]:
                return label_studio.read([task for _, task in records])
            case [(line, list(items))]:
                records = [(line, item) for item in items]
            case [(_, {"detection_categories": _})]:
                raise FewshotError(
                    f"{path}: holds only MegaDetector's predictions. Import a person's labels, or import it "
                    "into a project of objects to classify its boxes."
                )
            case [(_, {"images": list()} as dataset)]:
                return camera_traps.read(dataset, options)
            case [(_, {"labels": dict()} as dataset)]:
                return fiftyone.read(dataset, path.parent)
            case [(line, dict(labels))] if all(is_image_name(Path(key).name) for key in labels):
                records = [(line, {"path": key, "label": label}) for key, label in labels.items()]
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise FewshotError(
            f"{path}: not FiftyOne labels or Label Studio tasks or COCO annotations. Export one, or a CSV."
        ) from error
    if not records:
        raise FewshotError(f"{path}: holds no labels. Check that it is the right file.")
    return json_lines.read(path, records, options)


def _read_folder(root: Path, options: ReadOptions) -> LabelSet:
    if options.layout.class_level is None:
        for name in (fiftyone.LABELS, label_studio.TASKS):
            if (root / name).is_file():
                return _read_file(root / name, options)
    paths = scan(root).paths
    if options.layout.class_level is not None or Manifest.read(root).classes:
        return folders.read(root, paths, options)
    tables = [file for name in _FOLDER_TABLES for file in sorted([*root.glob(name), *root.glob(f"*/{name}")])]
    if options.layout == Layout() and class_levels(set(map(folders.folders_of, paths))):
        tables = list(filter(_names_classes, tables))  # beside class folders, it may hold captions or dates
    if tables:
        return _read_folder_tables(root, tables, options)
    found = keywords.find(root, paths)
    if found and _keywords_are_classes(root, paths, found, options):
        return keywords.read(root, found, options)
    if options.layout != Layout():
        raise FewshotError(
            f"{root}: holds no table or keywords, so it has no columns. Give the table's file."
        )
    return folders.read(root, paths, options)


def _names_classes(table: Path) -> bool:
    """Return whether a table is one of labels, by its file name or by the names in its first line."""
    if table.stem != "metadata":
        return True
    first = "".join(read_lines(table)[:1])
    return not LABEL_NAMES.isdisjoint(map(column_key, re.findall(r"[\w ]+", first)))


def _read_folder_tables(root: Path, tables: list[Path], options: ReadOptions) -> LabelSet:
    """Return the labels of tables whose paths start from the table's own folder."""
    converted = Manifest.read(root).converted

    def locate(each: Annotation, folder: Path) -> Annotation:
        return replace(each, file=folder / each.reference.strip(), original=converted.get(each.reference))

    found = {table: _read_file(table, options) for table in tables}
    annotations = [locate(each, table.parent) for table in tables for each in found[table].annotations]
    return replace(LabelSet.joined(list(found.values())), annotations=annotations)


def _keywords_are_classes(
    root: Path, paths: list[str], found: dict[str, keywords.Keywords], options: ReadOptions
) -> bool:
    """Return whether the keywords give the classes, rather than the folders. Raises if either might."""
    tree = set(map(folders.folders_of, paths))
    levels = class_levels(tree, options.classes)
    names = {each[level] for each in tree for level in levels if len(each) > level}
    if options.layout.label_columns or not names:
        return True
    words = {path: {name for group in own.groups.values() for name in group} for path, own in found.items()}
    if all(own & set(folders.folders_of(path)) for path, own in words.items()):
        return len(levels) > 1  # they agree with the folders, and say which level
    if any(each.exported for each in found.values()):
        return True
    if 2 * len(found) < len(paths):
        return False
    if len(names) == 1 or len(set(map(frozenset, words.values()))) == 1:
        return len(names) == 1  # only one of the two tells the images apart
    groups = dict.fromkeys(group for each in found.values() for group in each.groups)
    choices = {f"XMP {group}": Layout(label_columns=(group,)) for group in groups}
    choices |= {f"Folders at {title}": each for title, each in folders.level_choices(tree, levels).items()}
    rows = [[path, "; ".join(sorted(own))] for path, own in list(words.items())[:PREVIEW_ROWS]]
    raise AmbiguousSource(
        f"{root}: the classes could be the folders or the XMP keywords. Give --class-level {levels[0] + 1}, "
        f"or import with --label-column {next(iter(groups))!r} (in Python, class_level= or label_column=).",
        Preview("What gives the classes?", ["Image", "Keywords"], rows, choices),
    )
