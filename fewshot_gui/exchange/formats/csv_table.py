"""CSV: written plainly, and read as spreadsheets and people save it."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.entries import Columns, Entry, Source, entries_by_class, listed
from fewshot_gui.exchange.selection import Selection, rounded
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import read_lines, unguarded, write_table
from fewshot_gui.images import is_image_name

_FIELDS = ("path", "label", "status", "nearest", "confidence", "novelty", "captured")
_DISTANCE, _STATUS, _CONFIDENCE = "distance:", "status:", "confidence:"
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # lines


def write(selection: Selection, staged: Staged) -> None:
    texts = itertools.chain(selection.classes, selection.snapshot.listing.paths)
    write_table(staged.path, _rows(selection), texts)


def _rows(selection: Selection) -> Iterator[list[object]]:
    classes, several = selection.classes, selection.multi_label
    more = (
        ["labels", *(kind + name for kind in (_STATUS, _CONFIDENCE) for name in classes)] if several else []
    )
    yield [*_FIELDS, *more, *(_DISTANCE + name for name in classes)]
    for item, each in selection.with_predictions():
        row: list[object] = [each.path, item.label, each.status, each.nearest]
        row += [rounded(each.confidence), rounded(each.novelty), item.captured]
        if several:
            row += ["; ".join(label.name for label in item.labels), *item.statuses.values()]
            row += [rounded((each.confidences or {}).get(name)) for name in classes]
        yield row + [rounded((each.distances or {}).get(name)) for name in classes]


def read(path: Path) -> Source:
    lines = read_lines(path)
    delimiter, start, header, columns = _layout(lines[:_HEADER_WITHIN], path)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    statuses = _by_class(header, _STATUS)
    listing = next((at for at, name in enumerate(header) if name.strip().casefold() == "labels"), None)
    entries: list[Entry] = []
    try:
        for row in rows:
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error(f"more cells than the {len(header)} columns")
            cells = [unguarded(cell) for cell in row] + [""] * (len(header) - len(row))
            if statuses:
                if row != header and cells[columns.path].strip():
                    labels = None if listing is None else listed(cells[listing], statuses)
                    by_class = {name: cells[at] for name, at in statuses.items()}
                    first = "" if listing == columns.label else cells[columns.label].strip()
                    entries += entries_by_class(cells[columns.path], first, labels, by_class)
                continue
            if (entry := columns.entry(cells)) is None:
                continue
            if "\n" in entry.label.strip():
                raise csv.Error("a quotation mark that is never closed, or a line break in the class")
            if entry.label != header[columns.label].strip() or entry.reference != header[columns.path]:
                entries.append(entry)  # not a header repeated where two files were joined
    except csv.Error as error:
        raise FewshotError(
            f"{path}, line {start + rows.line_num}: {error}. Put text that holds {delimiter!r} in quotes."
        ) from error
    return Source(entries, list(_by_class(header, _DISTANCE)), typed=not statuses)


def _by_class(header: list[str], kind: str) -> dict[str, int]:
    """Where the columns such as `distance:wren` are."""
    names = enumerate(name.strip() for name in header)
    return {name[len(kind) :].strip(): at for at, name in names if name.casefold().startswith(kind)}


def _layout(lines: list[str], path: Path) -> tuple[str, int, list[str], Columns]:
    """The delimiter, the first line of data, the header and its columns. Titles may come before them."""
    tries = [(at, mark, _cells(line, mark)) for at, line in enumerate(lines) for mark in _DELIMITERS]
    for at, mark, cells in tries:
        if columns := Columns.named(cells, path):
            return mark, at + 1, cells, columns

    # With no names to go by, two columns still explain themselves.
    for at, mark, cells in tries:
        images = [index for index, cell in enumerate(cells) if is_image_name(Path(cell.strip()).name)]
        others = [index for index, cell in enumerate(cells) if cell.strip() and index not in images]
        if len(images) == len(others) == 1:
            return mark, at, [""] * len(cells), Columns(images[0], others[0])
    first = next((line.strip() for line in lines if line.strip()), "")
    raise FewshotError(
        f"{path}: cannot tell which columns hold the image and the class (it starts {first[:60]!r}). "
        "Name them 'path' and 'label'."
    )


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # a huge line is no header
        return []
