"""Hugging Face's imagefolder. The split is always a folder, or words in file names would be taken for it."""

import re
from collections import defaultdict
from collections.abc import Mapping

from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines
from fewshot_gui.items import is_by_person

_METADATA = "metadata.jsonl"
_NAMES_A_FILE = re.compile(r"(.*_)?file_names?", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d(:\d\d){0,2}(Z|[-+]\d\d(:?\d\d)?)?)?")
_POSITION = re.compile(
    r"latitude|longitude|easting|northing|coordinates|^long$|(?<![a-z])(lat|lon|lng|gps|utm)(?![a-z])"
)


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    copier, metadata = ImageCopier(selection), ExportedMetadata(selection)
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
    copier.manifest.others = [_METADATA]
    copier.manifest.write(staged.path)


def _as_text(value: str) -> str:
    """Return a value that `datasets` takes as text. It refuses a column whose type differs between splits.

    So a blank is never null, and a date is written with slashes.
    """
    return value.replace("-", "/", 2) if _DATE.fullmatch(value) else value


def _with_safe_keys(fields: Mapping[str, object]) -> dict[str, object]:
    """Return fields of which `datasets` opens none as an image, as it does with `x_file_name`."""
    return {f"{key}_" if _NAMES_A_FILE.fullmatch(key) else key: value for key, value in fields.items()}


FORMAT = Format(
    "Hugging Face",
    "Images and their metadata, for the imagefolder loader of datasets",
    write,
    labelled_only=True,
    copies=True,
    splits=True,
    options=(FILE_METADATA,),
)
