"""Hugging Face's imagefolder. The split is always a folder, or words in file names would be taken for it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import label_table
from fewshot_gui.exchange.formats.fields import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.formats.folders import folders_of
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.columns import LABEL_NAMES
from fewshot_gui.exchange.reading.source import Source, read_lines
from fewshot_gui.exchange.reading.tables import column_key, read_csv
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines
from fewshot_gui.images.class_levels import class_levels
from fewshot_gui.items import is_by_person
from fewshot_gui.items.imported import Layout

_METADATA = "metadata.jsonl"
_NAMES_A_FILE = re.compile(r"(.*_)?file_names?", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d(:\d\d){0,2}(Z|[-+]\d\d(:?\d\d)?)?)?")
_POSITION = re.compile(
    r"latitude|longitude|easting|northing|coordinates|^long$|(?<![a-z])(lat|lon|lng|gps|utm)(?![a-z])"
)
_ROBOFLOW_TABLE = "_classes.csv"  # the same layout, with a tick column for each class


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    copier, metadata = ImageCopier(selection, staged), ExportedMetadata(selection)
    columns = metadata.names
    if not selection.option(FILE_METADATA):
        columns = [name for name in columns if not _POSITION.search(name.lower())]
    if len(columns) < len(metadata.names):
        selection.add_note("columns of coordinates left out")

    records = defaultdict(list)
    for image in selection:
        folder = staged.path / ("validation" if image.row in held_out else "train")
        file = copier.copy(image, folder)
        if not file:
            continue
        record: dict[str, object] = {"file_name": file.name}
        if selection.multi_label:
            record["labels"] = [label.name for label in image.labels]
        else:
            record |= {"label": image.label, "status": image.status}
        statuses = image.statuses
        if image.row in held_out:
            statuses = {
                name: status if status and is_by_person(status) else "" for name, status in statuses.items()
            }
        values = metadata.of(image.row)
        nested: dict[str, Mapping[str, object]] = {
            "statuses": statuses,
            "tags": image.tags,
            "metadata": {name: _as_text(values[name]) for name in columns},
        }
        record |= {key: _with_safe_keys(fields) for key, fields in nested.items() if fields}
        records[folder].append(record)
    for folder, split in records.items():
        write_json_lines(folder / _METADATA, split)


def _as_text(value: str) -> str:
    """Return a value that `datasets` takes as text. It refuses a column whose type differs between splits.

    So a blank is never null, and a date is written with slashes.
    """
    return value.replace("-", "/", 2) if _DATE.fullmatch(value) else value


def _with_safe_keys(fields: Mapping[str, object]) -> dict[str, object]:
    """Return fields of which `datasets` opens none as an image, as it does with `x_file_name`."""
    return {f"{key}_" if _NAMES_A_FILE.fullmatch(key) else key: value for key, value in fields.items()}


def detect(source: Source) -> bool:
    return source.is_folder and bool(_tables(source))


def read(source: Source) -> LabelSet:
    """Return the labels in each split's table, whose paths start from the table's own folder."""
    parts = []
    for file in _tables(source):
        table = source.at(file)
        if file.name == _ROBOFLOW_TABLE and source.layout == Layout():
            path, *classes = read_csv(file, source.matcher).header
            ticks = tuple(name for name in classes if name != "Unlabeled")
            table = replace(table, layout=Layout(path, ticks))
        part = label_table.read_records(table) if table.is_json else label_table.read_spreadsheet(table)
        annotations = []
        for annotation in part.annotations:
            name = annotation.image.path.strip()
            image = replace(source.copy_of(file.parent / name, name, name), size=annotation.image.size)
            annotations.append(replace(annotation, image=image))
        parts.append(replace(part, annotations=annotations))
    return LabelSet.joined(parts)


def _tables(source: Source) -> list[Path]:
    """Return the tables in a folder and in its splits. Beside class folders, one may hold only captions."""
    root, names = source.path, ("metadata.jsonl", "metadata.csv", _ROBOFLOW_TABLE)
    files = [file for name in names for file in sorted([*root.glob(name), *root.glob(f"*/{name}")])]
    if files and source.layout == Layout() and class_levels(set(map(folders_of, source.images))):
        return [file for file in files if file.name == _ROBOFLOW_TABLE or _names_a_label(file)]
    return files


def _names_a_label(table: Path) -> bool:
    first_line = "".join(read_lines(table)[:1])
    return any(column_key(word) in LABEL_NAMES for word in re.findall(r"[\w ]+", first_line))


FORMAT = Format(
    "Hugging Face",
    "Images and their metadata, for the imagefolder loader of datasets",
    write,
    labelled_only=True,
    copies=True,
    splits=True,
    options=(FILE_METADATA,),
    detect=detect,
    read=read,
)
