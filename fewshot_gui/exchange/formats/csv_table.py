"""CSV: written plainly, and read as spreadsheets and people save it."""

import itertools
from collections.abc import Iterator

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.frame_columns import FrameColumns
from fewshot_gui.exchange.metadata_columns import AUTHORS, FILE_METADATA, ExportedAuthors, ExportedMetadata
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.table_labels import read_labels
from fewshot_gui.exchange.reading.tables import (
    CONFIDENCE,
    DISTANCE,
    STATUS,
    TAG,
    WORKBOOKS,
    read_csv,
    read_workbook,
)
from fewshot_gui.exchange.selection import Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.images import is_image_name
from fewshot_gui.items import ItemTable
from fewshot_gui.items.objects import pixel_box

_FIELDS = ("path", "label", "status", "nearest", "confidence", "novelty", "captured")
_BOX_FIELDS = ("image", "box_x", "box_y", "box_width", "box_height")
_NO_TABLES = (".xml", ".html", ".htm", ".onnx", ".xls", ".ods", ".yaml", ".yml")


def write(selection: Selection, staged: Staged) -> None:
    snapshot = selection.snapshot
    metadata, authors = ExportedMetadata(selection), ExportedAuthors(selection)
    texts = itertools.chain(
        selection.classes,
        (tag.name for tag in snapshot.tags),
        snapshot.sequences.stations,
        snapshot.listing.paths,
        metadata.texts(),
        authors.texts(),
    )
    write_table(
        staged.path, metadata.added_to(_rows(selection, authors), selection.rows), texts, staged.target
    )


def _rows(selection: Selection, authors: ExportedAuthors) -> Iterator[list[object]]:
    scored_classes = selection.classes if selection.multi_label else []
    header = [*_FIELDS, "labels"] if selection.multi_label else [*_FIELDS]
    header += [STATUS + name for name in selection.status_classes]
    header += [CONFIDENCE + name for name in scored_classes]
    header += [DISTANCE + name for name in selection.classes]
    header += [TAG + tag.name for tag in selection.snapshot.tags]
    if selection.private_names:
        header.append("private")
    snapshot = selection.snapshot
    if snapshot.kind.has_boxes:
        header += _BOX_FIELDS
    is_counted = None if snapshot.border == "all" else snapshot.listing.is_counted(snapshot.border)
    if is_counted is not None:
        header.append("counted")
    frames = FrameColumns(selection)
    yield [*header, *frames.header, *authors.header]
    for image in selection:
        prediction = selection.results[image.row]
        row: list[object] = [image.path, image.label, prediction.status, prediction.nearest]
        row += [rounded(prediction.confidence), rounded(prediction.novelty), image.captured]
        if selection.multi_label:
            row.append("; ".join(label.name for label in image.labels))
        row += image.statuses.values()
        row += [rounded((prediction.confidences or {}).get(name)) for name in scored_classes]
        row += [rounded((prediction.distances or {}).get(name)) for name in selection.classes]
        row += map(int, image.tags.values())
        if selection.private_names:
            row.append("; ".join(selection.private_in(image)))
        if snapshot.kind.has_boxes:
            row += _box_cells(snapshot.listing, image.row)
        if is_counted is not None:
            row.append(int(is_counted[image.row]))
        yield [*row, *frames.cells(image), *authors.record(image.row).values()]


def _box_cells(items: ItemTable, row: int) -> list[object]:
    box, size = items.box(row), items.size(items.file_row(row))
    return [items.file(row), *(pixel_box(box, size) if box and any(size) else [None] * 4)]


def detect(source: Source) -> bool:
    """Any file that nothing else claims may be a table."""
    is_other = source.is_json or source.suffix in _NO_TABLES or is_image_name(source.path.name)
    return not (source.is_folder or is_other)


def read(source: Source) -> LabelSet:
    """Return the labels in a text file, or on each of a workbook's visible sheets that names images."""
    if source.suffix in WORKBOOKS:
        sheets = read_workbook(source.path, source.matcher)
        return LabelSet.joined(read_labels(sheet, source) for sheet in sheets)
    return read_labels(read_csv(source.path, source.matcher), source)


FORMAT = Format(
    "CSV",
    "One row per image, with its label, status, confidence, capture time and distances",
    write,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
    options=(FILE_METADATA, AUTHORS),
    detect=detect,
    read=read,
    is_fallback=True,
)
