"""Turning a table of any format into annotations."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED, TAGGED, Annotation, LabelSet, ReadOptions
from fewshot_gui.exchange.cells import Cell, are_split_by_spaces, split_labels, text_of, tick
from fewshot_gui.exchange.columns import (
    LABEL_NAMES,
    PATH_NAMES,
    Columns,
    Table,
    column_key,
    find_columns,
    image_columns,
    names_image,
    names_prediction,
)
from fewshot_gui.exchange.matching import file_name
from fewshot_gui.exchange.text import unescape_formula

DISTANCE, STATUS, CONFIDENCE = "distance:", "status:", "confidence:"  # each is followed by a class
TAG = "tag:"
HEADER_WITHIN = 50  # rows

_UNCHECKED = frozenset(
    {"predicted", "absent", "dubious", "machine", "unverified", "unconfirmed", "suggested"}
)
_ECOTAXA_TYPES = frozenset({"[t]", "[f]"})


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> tuple[int | None, int] | None:
    """Return the positions of the header, if any, and of the first row of data. Titles may come first.

    Returns None if no row has the usual column names or names an image.
    """
    rows = [[cell.strip() for cell in row] for row in rows[:HEADER_WITHIN]]
    wide = [at for at, row in enumerate(rows) if sum(map(bool, row)) > 1 and not set(row) <= _ECOTAXA_TYPES]
    keys = {at: set(map(column_key, rows[at])) for at in wide}
    for at in wide:
        if keys[at] & set(PATH_NAMES) and keys[at] & LABEL_NAMES:
            return at, at + 1
    for first, row in enumerate(rows):
        if len(row) > 1 and _is_data(row, options):
            above = [at for at in wide if at < first]
            header = next((at for at in above[::-1] if keys[at] & set(PATH_NAMES)), None)
            if header is None and above and len(rows[above[-1]]) >= len(row):
                # Rows above the first known image are data too, if they are ids like it.
                is_id = not any(map(names_image, row))
                full = (at for at in above if sum(map(bool, rows[at])) + 1 >= sum(map(bool, row)))
                header = next(full, above[0]) if is_id else above[-1]
            return header, first if header is None else header + 1
    return None


def table_from(source: str, rows: Iterable[tuple[int, list[str]]], options: ReadOptions) -> Table:
    """Return the table in numbered rows of text, without titles, empty rows or repeated headers."""
    rows = iter(rows)
    start = list(itertools.islice(rows, HEADER_WITHIN))
    widths = [sum(bool(cell.strip()) for cell in row) for _, row in start]
    if not any(widths):
        raise FewshotError(f"{source}: is empty. Check that it is the right file.")
    widest = widths.index(max(widths))
    at, first = find_header([row for _, row in start], options) or (widest, widest + 1)
    names = None if at is None else [name.strip() for name in start[at][1]]
    header = names or [""] * max(len(row) for _, row in start[first:])
    # An export has a column of scores for every class. They are never read, and would fill the memory.
    is_kept = [not name.startswith((DISTANCE, CONFIDENCE)) for name in header]
    cells: list[list[Cell]] = []
    lines = []
    for line, row in itertools.chain(start[first:], rows):
        if "".join(row[len(header) :]).strip():
            raise FewshotError(
                f"{source}, line {line}: more cells than the {len(header)} columns. "
                "Put text that holds the separator in quotes."
            )
        row = row[: len(header)] + [""] * (len(header) - len(row))
        is_header = names and all(cell.strip() == name for cell, name in zip(row, names, strict=True))
        if not is_header and any(cell.strip() not in ("", *_ECOTAXA_TYPES) for cell in row):
            if "'" in "".join(row) or not all(is_kept):
                row = [
                    unescape_formula(cell) if kept else "" for cell, kept in zip(row, is_kept, strict=True)
                ]
            cells.append([*row])
            lines.append(line)
    return Table(source, list(map(unescape_formula, header)), cells, lines)


def read_table(table: Table, options: ReadOptions) -> LabelSet:
    """Return a table's labels and tags, or raise `AmbiguousSource` if its columns are in doubt."""
    has_labels = table.find("label", "labels") is not None and not options.layout.label_columns
    if not (has_labels and (tags := _columns_by_class(table, TAG))):
        return _read_classes(table, options)
    kept = [at for at in range(len(table.header)) if at not in tags.values()]
    rest = replace(
        table, header=[table.header[at] for at in kept], rows=[[row[at] for at in kept] for row in table.rows]
    )
    columns = replace(image_columns(table, options), status=None, ticks=tuple(tags.values()))
    ticked = (each for each in _read_ticks(table, columns, options) if each.status != "rejected")
    tagged = [Annotation(each.reference, each.label[len(TAG) :].strip(), TAGGED) for each in ticked]
    return LabelSet.joined([_read_classes(rest, options), LabelSet(tagged)])


def _read_classes(table: Table, options: ReadOptions) -> LabelSet:
    classes = list(_columns_by_class(table, DISTANCE))
    statuses = {} if options.layout.label_columns else _columns_by_class(table, STATUS)
    said = {text.casefold() for at in statuses.values() for text in set(table.texts(at))}
    only_noes = table.find("labels") is None and table.find("label") is not None and said <= {"", "rejected"}
    if statuses and not only_noes:
        return LabelSet(list(_read_statuses(table, image_columns(table, options), statuses)), classes)
    columns = find_columns(table, options)
    if columns.label is None:
        return LabelSet(
            list(_read_ticks(table, columns, options)), [table.header[at] for at in columns.ticks]
        )
    annotations = list(_read_labels(table, columns, columns.label, options, classes))
    for name, at in statuses.items():
        annotations += [
            Annotation(reference_in(row, columns), name, "rejected") for row in table.rows if _cell(row, at)
        ]
    name = table.header[columns.label]
    if names_prediction(name) and not options.layout.label_columns:
        return LabelSet(
            annotations, classes, f"the only column of classes, {name!r}, was taken as your labels"
        )
    return LabelSet(annotations, classes)


def annotations_by_class(
    reference: str, label: str, labels: Sequence[str] | None, statuses: Mapping[str, object]
) -> Iterator[Annotation]:
    """Yield the answers in a multi-label export's row: its first label, its list, and each class's status.

    Where the labels differ from the model's statuses, a person has edited the labels. Where they differ from
    a person's, either may have been edited, so both are yielded, and the import reports the conflict.
    """
    for name in filter(None, dict.fromkeys([*statuses, *(labels or ()), label])):
        status = str(statuses.get(name) or "").strip().casefold()
        was_yes = status in ("confirmed", "accepted", PREDICTED)
        is_listed = was_yes if labels is None else name in labels
        if (is_listed or (name == label and not was_yes)) != was_yes:
            yield Annotation(reference, name, "rejected" if was_yes else "confirmed")
            if status in ("confirmed", "rejected"):
                yield Annotation(reference, name, status)
        elif was_yes or status == "rejected":
            yield Annotation(reference, name, status)


def _is_data(row: Sequence[str], options: ReadOptions) -> bool:
    """Return whether a row names an image: by a file name, or else by an id that is no column's name."""
    if any(map(names_image, row)):
        return True
    is_header = any(column_key(cell) in PATH_NAMES for cell in row)
    return not is_header and any(file_name(cell).casefold() in options.image_names for cell in row)


def _columns_by_class(table: Table, prefix: str) -> dict[str, int]:
    """Return where the columns such as `distance:wren` are."""
    names = enumerate(table.header)
    return {name[len(prefix) :].strip(): at for at, name in names if name.casefold().startswith(prefix)}


def _folded(name: str) -> str:
    """Return a class name without the differences that an editor may introduce unasked."""
    return unicodedata.normalize("NFKC", name).casefold()


def _cell(row: list[Cell], column: int | None) -> str:
    return "" if column is None else text_of(row[column])


def reference_in(row: list[Cell], columns: Columns) -> str:
    """Return the image that a row names."""
    path = cell if isinstance(cell := row[columns.path], str) else text_of(cell)
    return f"{folder}/{path.strip()}" if (folder := _cell(row, columns.folder)) else path


def _statuses(table: Table, columns: Columns) -> list[str]:
    """Return who gave each row's label, in the project's words."""
    if columns.status is None:
        return ["confirmed"] * len(table.rows)
    is_flag = not column_key(table.header[columns.status]).endswith(("status", "method"))  # as "verified"

    def translate(word: str) -> str:
        if is_flag:
            return PREDICTED if word in ("false", "no", "n", "0") else "confirmed"
        return PREDICTED if word in _UNCHECKED else word if word in ("accepted", "rejected") else "confirmed"

    statuses = [translate(text.casefold()) for text in table.texts(columns.status)]
    if table.find("annotationid") is None:
        return statuses
    # Label Studio repeats the status that a task was exported with, after a person has annotated it.
    return ["confirmed" if status == PREDICTED else status for status in statuses]


def _read_labels(
    table: Table, columns: Columns, label: int, options: ReadOptions, classes: list[str]
) -> Iterator[Annotation]:
    known, nearest = options.classes.union(classes), table.find("nearest")
    separators = ";|," if options.multi_label else ""
    plural = column_key(table.header[label]).endswith(("labels", "tags", "ids", "classes"))
    if separators and are_split_by_spaces(set(table.texts(label)), known, plural=plural):
        separators = " "
    names = {cell: split_labels(cell, known, separators) for cell in {row[label] for row in table.rows}}
    for line, row, status in zip(table.lines, table.rows, _statuses(table, columns), strict=True):
        for name in names[row[label]]:
            if "\n" in name:
                raise FewshotError(
                    f"{table.source}, line {line}: a quotation mark that is never closed, or a line break "
                    "in the class. Correct that row."
                )
            # A predicted row whose label is no longer the model's choice was corrected by hand.
            corrected = status == PREDICTED and _folded(_cell(row, nearest)) not in ("", _folded(name))
            yield Annotation(reference_in(row, columns), name, "confirmed" if corrected else status)


def _read_ticks(table: Table, columns: Columns, options: ReadOptions) -> Iterator[Annotation]:
    """Yield a yes for each tick and, with several labels, a no for each written no. A blank says nothing."""
    for line, row, status in zip(table.lines, table.rows, _statuses(table, columns), strict=True):
        for column in columns.ticks:
            try:
                ticked = tick(_cell(row, column))
            except ValueError:
                raise FewshotError(
                    f"{table.source}, line {line}: {_cell(row, column)!r} under {table.title(column)!r} "
                    "is not a tick. Write 1 or x for yes, and 0 or nothing for no."
                ) from None
            if ticked or (ticked is False and options.multi_label and status == "confirmed"):
                yield Annotation(
                    reference_in(row, columns), table.title(column), status if ticked else "rejected"
                )


def _read_statuses(table: Table, columns: Columns, statuses: dict[str, int]) -> Iterator[Annotation]:
    first, listed = table.find("label"), table.find("labels")
    for row in table.rows:
        if (reference := reference_in(row, columns)).strip():
            labels = None if listed is None else split_labels(row[listed], statuses)
            by_class = {name: row[at] for name, at in statuses.items()}
            yield from annotations_by_class(reference, _cell(row, first), labels, by_class)
