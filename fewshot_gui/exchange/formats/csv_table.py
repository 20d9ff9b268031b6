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
    tags = (each.name for each in selection.snapshot.tags)
    stations = sequences.stations if (sequences := selection.snapshot.sequences) else ()
    texts = itertools.chain(selection.classes, tags, stations, selection.snapshot.listing.paths)
    metadata, authors = ExportedMetadata(selection), ExportedAuthors(selection)
    rows = metadata.added_to(_rows(selection, authors), selection.rows)
    write_table(staged.path, rows, itertools.chain(texts, metadata.texts(), authors.texts()), staged.target)


def _rows(selection: Selection, authors: ExportedAuthors) -> Iterator[list[object]]:
    classes = selection.classes
    listing, scored = (["labels"], classes) if selection.multi_label else ([], [])
    by_class = {STATUS: selection.status_classes, CONFIDENCE: scored, DISTANCE: classes}
    by_class[TAG] = [each.name for each in selection.snapshot.tags]
    titles = (kind + name for kind, names in by_class.items() for name in names)
    yield [*_FIELDS, *listing, *titles, *frame_titles(selection), *authors.header]
    for item in selection:
        each = selection.results[item.row]
        row: list[object] = [each.path, item.label, each.status, each.nearest]
        row += [rounded(each.confidence), rounded(each.novelty), item.captured]
        row += ["; ".join(label.name for label in item.labels)] * len(listing) + [*item.statuses.values()]
        row += [rounded((each.confidences or {}).get(name)) for name in scored]
        row += [rounded((each.distances or {}).get(name)) for name in classes]
        yield [
            *row,
            *map(int, item.tags.values()),
            *frame_cells(selection, item),
            *authors.record(item.row).values(),
        ]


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
