"""CSV: written plainly, and read as spreadsheets and people save it."""

import csv
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import LabelSet, ReadOptions
from fewshot_gui.exchange.authors import AUTHORS, ExportedAuthors
from fewshot_gui.exchange.cells import is_number
from fewshot_gui.exchange.columns import Table, names_image
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.frame_columns import frame_cells, frame_titles
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.selection import Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.tables import (
    CONFIDENCE,
    DISTANCE,
    HEADER_WITHIN,
    STATUS,
    TAG,
    find_header,
    read_table,
    table_from,
)
from fewshot_gui.exchange.text import read_lines, write_table

_FIELDS = ("path", "label", "status", "nearest", "confidence", "novelty", "captured")
_DELIMITERS = ",;\t| "


def write(selection: Selection, staged: Staged) -> None:
    snapshot = selection.snapshot
    metadata, authors = ExportedMetadata(selection), ExportedAuthors(selection)
    texts = itertools.chain(
        selection.classes,
        (tag.name for tag in snapshot.tags),
        snapshot.sequences.stations if snapshot.sequences else (),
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
    yield [*header, *frame_titles(selection), *authors.header]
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
        yield [*row, *frame_cells(selection, image), *authors.record(image.row).values()]


def read(path: Path, options: ReadOptions) -> LabelSet:
    return read_table(table_in(path, options), options)


def table_in(path: Path | zipfile.Path, options: ReadOptions) -> Table:
    lines = read_lines(path)
    delimiter = _find_delimiter(lines[:HEADER_WITHIN], options)
    return table_from(str(path), _parse(str(path), lines, delimiter), options)


def _find_delimiter(lines: list[str], options: ReadOptions) -> str:
    """Return the delimiter that gives a header or images, and the most rows as wide as the first."""

    def score(delimiter: str) -> tuple[bool, bool, int, bool]:
        rows = [_split(line, delimiter) for line in lines]
        if not (found := find_header(rows, options)):
            return False, delimiter != " ", sum(len(row) > 1 for row in rows), False
        header, first = found
        width = len(rows[first if header is None else header])
        regular = sum(len(row) == width for row in rows[first:])
        # A name may hold spaces, so they split a line only if nothing else does.
        is_likely = delimiter != " " and 2 * regular >= sum(map(any, rows[first:]))
        return True, is_likely, regular, header is not None  # decimal commas split every row but the header

    scores = {delimiter: score(delimiter) for delimiter in _DELIMITERS}
    return max(scores, key=scores.__getitem__)


def _parse(path: str, lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row with the number of its last line."""
    if delimiter == " ":
        yield from enumerate(map(_split_by_spaces, lines), 1)
        return
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            yield rows.line_num, row
    except csv.Error as error:
        raise FewshotError(f"{path}, line {rows.line_num}: {error}. Check its quotation marks.") from error


def _split(line: str, delimiter: str) -> list[str]:
    try:
        rows = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        return _split_by_spaces(line) if delimiter == " " else next(rows)
    except csv.Error:  # a huge line is no header
        return []


def _split_by_spaces(line: str) -> list[str]:
    """Split a line such as `left door.jpg deep dent` after the image's suffix, and around any numbers."""
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
    end = next((at + 1 for at, word in enumerate(words) if names_image(word)), None)
    if end is None or end == len(words):
        return words
    numbers = list(itertools.takewhile(is_number, words[end:]))
    name = " ".join(words[end + len(numbers) :])
    return [" ".join(words[:end]), *numbers, *filter(None, [name])]


FORMAT = Format(
    "CSV",
    "One row per image, with its label, status, confidence, capture time and distances",
    write,
    ".csv",
    include="all",
    other_suffixes=(".tsv",),
    options=(FILE_METADATA, AUTHORS),
)
