"""Tables of text, from CSV or Excel files as people save them."""

import csv
import itertools
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cached_property
from pathlib import Path

from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.reading.annotations import PREVIEW_ROWS
from fewshot_gui.exchange.reading.cells import Cell, is_number, text_of
from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.exchange.reading.references import names_image, place_key
from fewshot_gui.exchange.reading.source import Source, check_size, read_lines
from fewshot_gui.exchange.text import unescape_formula
from fewshot_gui.images import is_image_name
from fewshot_gui.items.imported import Layout, Preview

# The prefixes of an export's columns for each class or tag.
DISTANCE, STATUS, CONFIDENCE, TAG = "distance:", "status:", "confidence:", "tag:"
# The names of a column of images, as `column_key` gives them, in order of preference.
PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "fullpath", "sourcefile", "filename"),
    *("file", "imagefile", "imagefilename", "imgfilename", "imagename", "image", "img", "photo", "picture"),
    *("imageid", "objectid", "id"),
)
WORKBOOKS = (".xlsx", ".xlsm")
MAX_COLUMNS = 5000

_MAX_CELLS = 20_000_000  # of a workbook
_HEADER_WITHIN = 50  # rows
_SAMPLE = 200  # rows that show what a column holds
_DELIMITERS = "\t;,|"
_ECOTAXA_TYPES = frozenset({"[t]", "[f]"})


@dataclass(frozen=True)
class Table:
    """A header, and rows of the same length, each with its number in the file."""

    source: str  # the file, and the sheet if any, for messages
    header: list[str]  # empty names if the file has none
    rows: list[list[Cell]]
    lines: Sequence[int]
    note: str = ""  # what the user should know about how it was read
    separator: str = ","  # of a text file's cells

    @cached_property
    def keys(self) -> list[str]:
        """The columns' names, as `column_key` gives them."""
        return [column_key(name) for name in self.header]

    @property
    def columns(self) -> range:
        return range(len(self.header))

    def find(self, *keys: str) -> int | None:
        """Return the column of the first of these names that the header has."""
        return next((self.keys.index(key) for key in keys if key in self.keys), None)

    def require(self, wanted: str) -> int:
        """Return the column that a user gave by its name or its number."""
        if wanted in self.header:
            return self.header.index(wanted)
        if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(self.header):
            return int(wanted) - 1
        if column_key(wanted) and column_key(wanted) in self.keys:
            return self.keys.index(column_key(wanted))
        raise FewshotError(f"{self.source}: has no column {wanted!r}. Choose {self.listed(self.columns)}.")

    def with_prefix(self, prefix: str) -> dict[str, int]:
        """Return the columns such as `distance:wren`, by what follows the prefix."""
        return {
            name[len(prefix) :].strip(): column
            for column, name in enumerate(self.header)
            if name.casefold().startswith(prefix)
        }

    def texts(self, column: int | None) -> list[str]:
        """Return a column's cells. Those of no column are blank."""
        return [""] * len(self.rows) if column is None else [text_of(row[column]) for row in self.rows]

    def sample(self, column: int) -> list[str]:
        """Return the filled cells of some rows, from all over the table."""
        rows = self.rows[:: len(self.rows) // _SAMPLE + 1]
        return [text_of(row[column]) for row in rows if text_of(row[column])]

    def title(self, column: int) -> str:
        """Return what `--label-column` calls the column: its name if that is unique, else its number."""
        name = self.header[column]
        return name if name and self.header.count(name) == 1 else str(column + 1)

    def listed(self, columns: Collection[int], conjunction: str = "or") -> str:
        """Return the titles of some columns, for a message."""
        titles = [repr(self.title(column)[:40]) for column in itertools.islice(columns, 8)]
        if len(columns) > 8:
            titles.append(f"{len(columns) - 8} more")
        *first, last = titles or ["none"]
        return f"{', '.join(first)} {conjunction} {last}" if first else last

    def preview(self, question: str, choices: dict[str, Layout]) -> Preview:
        """Return the first rows, with a question about them."""
        rows = [list(map(text_of, row)) for row in self.rows[:PREVIEW_ROWS]]
        return Preview(question, [self.title(column) for column in self.columns], rows, choices)


def column_key(name: str) -> str:
    """Return a column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_table(source: Source) -> Table:
    """Return the table in a CSV, TSV or Excel file. Sheets that have the first one's columns are joined."""
    if is_image_name(source.path.name) or source.suffix in (".json", ".jsonl", ".xls", ".ods", ".fewshot"):
        raise FewshotError(f"{source.path}: not a table. Give a CSV, TSV or .xlsx file.")
    try:
        if source.suffix not in WORKBOOKS:
            return read_csv(source.path, source.matcher)
        sheets = read_workbook(source.path, source.matcher)
    except OSError as error:
        raise explained(error) from error
    alike = [sheet for sheet in sheets if sheet.header == sheets[0].header]
    others = [sheet.source.rpartition(", sheet ")[2] for sheet in sheets if sheet.header != sheets[0].header]
    note = f"left out for having other columns: sheet {', '.join(others)}" if others else ""
    return replace(joined_tables(sheets[0].source, alike), note=note)


def joined_tables(source: str, tables: Sequence[Table]) -> Table:
    """Return the rows of several tables as one, with every column that any has."""
    lines = [line for table in tables for line in table.lines]
    if all(table.header == tables[0].header for table in tables):
        return Table(source, tables[0].header, [row for table in tables for row in table.rows], lines)
    header = list(dict.fromkeys(name for table in tables for name in table.header))
    records = (dict(zip(table.header, row, strict=True)) for table in tables for row in table.rows)
    return Table(source, header, [[record.get(name, "") for name in header] for record in records], lines)


def read_csv(file: Path | zipfile.Path, matcher: Matcher) -> Table:
    """Return the table in a text file that is split by commas, semicolons, tabs, bars or spaces."""
    lines = read_lines(file)
    start = [line for line in lines[:_HEADER_WITHIN] if line.strip()]
    for line in start[:2]:
        _check_width(str(file), max(map(line.count, _DELIMITERS)))

    def evidence(delimiter: str) -> tuple[int, int]:
        """Return how many lines it splits so that a cell is an image or a header's, and how many at all."""
        rows = [_split(line, delimiter) for line in start if delimiter in line]
        rows = [row for row in rows if len(row) > 1]
        return sum(_has_path_name(row) or any(map(matcher.named, row)) for row in rows), len(rows)

    delimiter = max(_DELIMITERS, key=evidence)
    telling, split = evidence(delimiter)
    if not telling and 2 * split < len(start):
        return _table_from(str(file), enumerate(map(_split_by_spaces, lines), 1), matcher)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        table = _table_from(str(file), ((reader.line_num, row) for row in reader), matcher)
    except csv.Error as error:
        raise FewshotError(f"{file}, line {reader.line_num}: {error}. Check its quotation marks.") from error
    return replace(table, separator=delimiter)


def read_workbook(file: Path, matcher: Matcher) -> list[Table]:
    """Return the visible sheets that name images or subfolders, or else the first."""
    sheets = _read_sheets(file)
    wanted = [
        name
        for name, rows in sheets.items()
        if any(len(row) > 1 and _is_data(row, matcher) for row in rows[:_HEADER_WITHIN])
    ]
    return [
        _table_from(f"{file}, sheet {name!r}", enumerate(sheets[name], 1), matcher)
        for name in wanted or list(sheets)[:1]
    ]


def _table_from(source: str, numbered: Iterator[tuple[int, list[str]]], matcher: Matcher) -> Table:
    """Return the table in numbered rows of text, without titles, empty rows or repeated headers."""
    numbered = ((line, row) for line, row in numbered if any(_is_filled(cell) for cell in row))
    start = list(itertools.islice(numbered, _HEADER_WITHIN))
    if not start:
        raise FewshotError(f"{source}: is empty. Check that it is the right file.")
    _check_width(source, max(len(row) for _, row in start))
    first, has_header = _find_start([row for _, row in start], matcher)
    if has_header:
        header = [name.strip() for name in start[first][1]]
    else:
        header = [""] * max(len(row) for _, row in start[first:])
    # An export has a column of scores for every class. They are never read, and would fill the memory.
    unread = [column for column, name in enumerate(header) if name.startswith((DISTANCE, CONFIDENCE))]
    rows: list[list[Cell]] = []
    lines = []
    for line, row in itertools.chain(start[first:], numbered):
        if "".join(row[len(header) :]).strip():
            raise FewshotError(
                f"{source}, line {line}: more cells than the {len(header)} columns. "
                "Put text that holds the separator in quotes."
            )
        row = row[: len(header)] + [""] * (len(header) - len(row))
        if all(cell.strip() == name for cell, name in zip(row, header, strict=True)):
            continue
        for column in unread:
            row[column] = ""
        rows.append([*map(unescape_formula, row)] if "'" in "".join(row) else [*row])
        lines.append(line)
    return Table(source, list(map(unescape_formula, header)), rows, lines)


def _find_start(rows: Sequence[Sequence[str]], matcher: Matcher) -> tuple[int, bool]:
    """Return the table's first row, below any titles, and whether that row is a header."""
    widths = [sum(map(_is_filled, row)) for row in rows]
    data = next((index for index, row in enumerate(rows) if len(row) > 1 and _is_data(row, matcher)), None)
    above = [index for index, width in enumerate(widths[:data]) if width > 1]
    named = [index for index in above if _has_path_name(rows[index])]
    if named:
        return max(named, key=lambda index: (widths[index], index)), True
    if data is None:
        return widths.index(max(widths)), True
    if not above or len(rows[above[-1]]) < widths[data]:
        return data, False
    if any(map(names_image, rows[data])):
        return above[-1], True
    # Rows above the first known id are data too. The header of row numbers may be blank.
    return next((index for index in above if widths[index] + 1 >= widths[data]), above[0]), True


def _is_data(row: Sequence[str], matcher: Matcher) -> bool:
    """Return whether a row names an image file, or one of the project's images or subfolders."""
    if any(map(names_image, row)):
        return True
    is_known = any(matcher.named(cell) or place_key(cell) in matcher.subfolders for cell in row)
    return is_known and not _has_path_name(row)


def _has_path_name(row: Sequence[str]) -> bool:
    return any(column_key(cell) in PATH_NAMES for cell in row)


def _is_filled(cell: str) -> bool:
    return bool(cell.strip()) and cell.strip() not in _ECOTAXA_TYPES


def _check_width(source: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FewshotError(f"{source}: more than {MAX_COLUMNS:,} columns, which is the limit. Delete some.")


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a huge line is no header
        return []


def _split_by_spaces(line: str) -> list[str]:
    """Split a line such as `left door.jpg deep dent` after the image's suffix, and around any numbers."""
    words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
    end = next((index + 1 for index, word in enumerate(words) if names_image(word)), None)
    if end is None:
        return words
    numbers = list(itertools.takewhile(is_number, words[end:]))
    name = " ".join(words[end + len(numbers) :])
    return [" ".join(words[:end]), *numbers, *filter(None, [name])]


def _read_sheets(file: Path) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook  # slow to import

    check_size(file)
    with file.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles and extensions
        try:
            with closing(load_workbook(stream, read_only=True, data_only=True)) as workbook:
                visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
                for sheet in visible:
                    sheet.reset_dimensions()  # some writers state them wrongly
                return {sheet.title: list(_sheet_rows(file, sheet.values)) for sheet in visible}
        except FewshotError:
            raise
        except Exception as error:  # zip, XML and openpyxl each have errors of their own
            raise FewshotError(
                f"{file}: not a readable Excel workbook. Save it as CSV, or again without a password."
            ) from error


def _sheet_rows(file: Path, rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    cells = 0
    for row in rows:
        cells += len(row) + 1
        if cells > _MAX_CELLS:
            raise FewshotError(f"{file}: more than {_MAX_CELLS:,} cells, which is the limit. Save it as CSV.")
        yield list(map(_cell_text, row))


def _cell_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():  # a workbook has no dates without a time
        return str(value.date())
    return "" if value is None else str(value)
