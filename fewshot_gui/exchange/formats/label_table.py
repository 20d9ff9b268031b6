"""The table with a row for each image, as CSV or JSON Lines. Both are read as people and tools save them."""

from collections import UserString
from collections.abc import Iterator

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format, as_table
from fewshot_gui.exchange.formats.fields import AUTHORS, FILE_METADATA, PREFIX, ExportedMetadata, fields_of
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.cells import Cell, is_number, labels_in
from fewshot_gui.exchange.reading.columns import LABEL_NAMES, steers_import
from fewshot_gui.exchange.reading.references import names_image
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.table_labels import read_labels
from fewshot_gui.exchange.reading.tables import (
    PATH_NAMES,
    STATUS,
    TAG,
    WORKBOOKS,
    Table,
    column_key,
    read_csv,
    read_workbook,
)
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json_lines
from fewshot_gui.images import is_image_name

_NO_TABLES = (".xml", ".html", ".htm", ".onnx", ".xls", ".ods", ".yaml", ".yml")


def _csv_rows(selection: Selection) -> Iterator[list[object]]:
    """Yield the fields, and then the metadata. A name that is taken, or would be misread, gets a prefix."""
    metadata, table = ExportedMetadata(selection), list(fields_of(selection))
    header = [fields.prefix + name for fields in table for name in fields.names]
    taken = {*header, "private"}
    misread = {name for name in metadata.names if name in taken or ":" in name or steers_import(name)}
    yield [*header, *(PREFIX + name if name in misread else name for name in metadata.names)]
    for image in selection:
        row: list[object] = []
        for fields in table:
            row += fields.values(image) or [None] * len(fields.names)
        yield [*map(_cell, row), *map(_metadata_cell, metadata.of(image.row).values())]


def _cell(value: object) -> object:
    if isinstance(value, list):
        return "; ".join(value)
    return int(value) if isinstance(value, bool) else value


def _metadata_cell(text: str) -> object:
    """Return text for `write_table`, which would take a negative number for a formula."""
    return UserString(text) if text.startswith("-") and is_number(text) else text


def _write_json_lines(selection: Selection, staged: Staged) -> None:
    metadata, table = ExportedMetadata(selection), list(fields_of(selection))

    def record_of(image: ExportedImage) -> dict[str, object]:
        record: dict[str, object] = {}
        for fields in table:
            values = fields.values(image)
            named = None if values is None else dict(zip(fields.names, values, strict=True))
            record.update({fields.group: named} if fields.group else named or {})
        return record | metadata.record(image.row)

    write_json_lines(staged.path, map(record_of, selection))


def _is_table(source: Source) -> bool:
    """Any file that nothing else claims may be a table."""
    is_other = source.is_json or source.suffix in _NO_TABLES or is_image_name(source.path.name)
    return not (source.is_folder or is_other)


def read_spreadsheet(source: Source) -> LabelSet:
    """Return the labels in a text file, or on each of a workbook's visible sheets that names images."""
    if source.suffix in WORKBOOKS:
        sheets = read_workbook(source.path, source.matcher)
        return LabelSet.joined(read_labels(sheet, source) for sheet in sheets)
    return read_labels(read_csv(source.path, source.matcher), source)


def _is_records(source: Source) -> bool:
    """A list of records, a lone record, or an object from paths to classes."""
    if isinstance(source.json, dict):
        return any(column_key(key) in PATH_NAMES or names_image(key) for key in source.json)
    return isinstance(source.json, list)


def read_records(source: Source) -> LabelSet:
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


CSV = Format(
    "CSV",
    "One row per image, with its label, status, confidence, capture time and distances",
    as_table(_csv_rows),
    ".csv",
    include="all",
    options=(FILE_METADATA, AUTHORS),
    detect=_is_table,
    read=read_spreadsheet,
    is_fallback=True,
)
JSON_LINES = Format(
    "JSON Lines",
    "The same as CSV, as one object per line",
    _write_json_lines,
    ".jsonl",
    include="all",
    other_suffixes=(".ndjson", ".json"),
    options=(FILE_METADATA, AUTHORS),
    detect=_is_records,
    read=read_records,
    is_fallback=True,
)
