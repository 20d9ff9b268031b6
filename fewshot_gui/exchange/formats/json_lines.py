"""JSON Lines: the fields of the CSV, with the distances as one object."""

from collections.abc import Mapping
from datetime import datetime

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.frame_columns import FrameColumns
from fewshot_gui.exchange.metadata_columns import AUTHORS, FILE_METADATA, ExportedAuthors, ExportedMetadata
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.cells import Cell, labels_in
from fewshot_gui.exchange.reading.columns import LABEL_NAMES
from fewshot_gui.exchange.reading.references import names_image
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.table_labels import read_labels
from fewshot_gui.exchange.reading.tables import PATH_NAMES, STATUS, TAG, Table, column_key
from fewshot_gui.exchange.selection import ExportedImage, Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines
from fewshot_gui.items.paths import printable


def write(selection: Selection, staged: Staged) -> None:
    metadata, authors = ExportedMetadata(selection), ExportedAuthors(selection)
    frames = FrameColumns(selection)
    records = (
        _record(image, selection, frames) | authors.record(image.row) | metadata.record(image.row)
        for image in selection
    )
    write_json_lines(staged.path, records)


def _record(image: ExportedImage, selection: Selection, frames: FrameColumns) -> dict[str, object]:
    prediction = selection.results[image.row]
    record: dict[str, object] = {
        "path": printable(image.path),
        "label": image.label,
        "status": prediction.status,
        "nearest": prediction.nearest,
        "confidence": rounded(prediction.confidence),
        "novelty": rounded(prediction.novelty),
        "captured": image.captured and image.captured.isoformat(),
        "distances": _rounded(prediction.distances),
    }
    if selection.multi_label:
        record["labels"] = [label.name for label in image.labels]
        record["confidences"] = _rounded(prediction.confidences)
    if selection.multi_label or image.statuses:
        record["statuses"] = image.statuses
    if selection.private_names:
        record["private"] = selection.private_in(image)
    for name, cell in zip(frames.header, frames.cells(image), strict=True):
        record[name] = cell.isoformat() if isinstance(cell, datetime) else cell
    return record | image.tag_record


def _rounded(numbers: Mapping[str, float] | None) -> object:
    return numbers and {name: rounded(value) for name, value in numbers.items()}


def detect(source: Source) -> bool:
    """A list of records, a lone record, or an object from paths to classes."""
    if isinstance(source.json, dict):
        return any(column_key(key) in PATH_NAMES or names_image(key) for key in source.json)
    return isinstance(source.json, list)


def read(source: Source) -> LabelSet:
    """Return the labels in JSON objects, whose keys are the columns of a table."""
    records = source.records
    match records:
        case [(line, list(items))]:
            records = [(line, item) for item in items]
        case [(line, dict(labels))] if all(map(names_image, labels)):
            records = [(line, {"path": path, "label": label}) for path, label in labels.items()]
    if not records:
        return LabelSet([])
    rows = [_cells(record, f"{source.path}, line {line}") for line, record in records]
    header = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(key, "") for key in header] for row in rows]
    return read_labels(Table(str(source.path), header, cells, [line for line, _ in records]), source)


def _cells(record: object, where: str) -> dict[str, Cell]:
    """Return a record's values as the cells that the same export has in CSV."""
    if not isinstance(record, dict):
        raise FewshotError(f"{where}: not an object. Give each record a 'path' and a 'label'.")
    cells: dict[str, Cell] = {}
    for key, value in record.items():
        is_mapping = isinstance(value, dict)
        if key == "statuses" and is_mapping:
            cells |= {STATUS + name: str(status or "") for name, status in value.items()}
        elif key == "tags" and is_mapping and all(isinstance(has, bool) for has in value.values()):
            cells |= {TAG + name: str(has) for name, has in value.items()}
        elif key not in ("distances", "confidences", "metadata"):
            try:
                cells[key] = labels_in(value)
            except (ValueError, RecursionError):
                if column_key(key) in LABEL_NAMES:
                    raise FewshotError(f"{where}: the label is not text. Give a class, or a list.") from None
    return cells


FORMAT = Format(
    "JSON Lines",
    "The same as CSV, as one object per line",
    write,
    ".jsonl",
    include="all",
    other_suffixes=(".ndjson", ".json"),
    options=(FILE_METADATA, AUTHORS),
    detect=detect,
    read=read,
    is_fallback=True,
)
