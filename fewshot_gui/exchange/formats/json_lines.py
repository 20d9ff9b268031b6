"""JSON Lines: the fields of the CSV, with the distances as one object."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import LabelSet, ReadOptions
from fewshot_gui.exchange.authors import AUTHORS, ExportedAuthors
from fewshot_gui.exchange.cells import Cell, labels_in
from fewshot_gui.exchange.columns import LABEL_NAMES, Table, column_key
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.selection import ExportedImage, Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.tables import STATUS, TAG, read_table
from fewshot_gui.exchange.text import printable, write_json_lines


def write(selection: Selection, staged: Staged) -> None:
    metadata, authors = ExportedMetadata(selection), ExportedAuthors(selection)
    records = (
        _record(image, selection) | authors.record(image.row) | metadata.record(image.row)
        for image in selection
    )
    write_json_lines(staged.path, records)


def _record(image: ExportedImage, selection: Selection) -> dict[str, object]:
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
    return record | image.tag_record


def _rounded(numbers: Mapping[str, float] | None) -> object:
    return numbers and {name: rounded(value) for name, value in numbers.items()}


def read(path: Path, records: Sequence[tuple[int, Any]], options: ReadOptions) -> LabelSet:
    """Return the labels in JSON objects, each with its line. The keys are the columns of a table."""
    rows = [_cells(record, f"{path}, line {line}") for line, record in records]
    header = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(key, "") for key in header] for row in rows]
    return read_table(Table(str(path), header, cells, [line for line, _ in records]), options)


def _cells(record: object, where: str) -> dict[str, Cell]:
    if not isinstance(record, dict):
        raise FewshotError(f"{where}: not an object. Give each record a 'path' and a 'label'.")
    cells: dict[str, Cell] = {}
    for key, value in record.items():
        if key == "statuses" and isinstance(value, dict):
            cells |= {STATUS + name: str(status or "") for name, status in value.items()}
        elif (
            key == "tags"
            and isinstance(value, dict)
            and all(isinstance(each, bool) for each in value.values())
        ):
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
)
