"""Finding the columns of a table that hold the image and its class, from their names and their contents."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREVIEW_ROWS, AmbiguousSource, Layout, Preview, ReadOptions
from fewshot_gui.exchange.cells import Cell, are_ticks, is_number, text_of, tick
from fewshot_gui.exchange.matching import file_name
from fewshot_gui.images import is_image_name

# Column names as `column_key` gives them. Those of paths and ids are in order of preference.
PATH_NAMES = (
    *("path", "filepath", "imagepath", "imgpath", "relativepath", "fullpath", "sourcefile", "filename"),
    *("file", "imagefile", "imagefilename", "imgfilename", "imagename", "image", "img", "photo", "picture"),
    *("imageid", "objectid", "id"),
)
LABEL_NAMES = frozenset(
    {"label", "labels", "class", "classes", "classname", "classlabel", "labelname", "classification"}
    | {"category", "categoryname", "species", "tag", "tags", "choice", "choices", "target", "annotation"}
    | {"commonname", "scientificname", "speciesname", "taxon", "keywords", "objectannotationcategory"}
    | {"classid", "classindex", "labelid", "categoryid", "speciesid"}
)
_FOLDER_NAMES = ("relativepath", "subfolder", "directory", "dir", "folderpath", "filepath", "path", "folder")
_STATUS_NAMES = (
    *("status", "objectannotationstatus", "annotationstatus", "classificationmethod"),
    *("humanverified", "verified", "validated"),
)
_ROW_NUMBERS = frozenset({"id", "index", "unnamed0"})
# What tools add to every row, which is no rival to a column of classes.
_BOOKKEEPING = _ROW_NUMBERS.union(
    {"annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement"},
    {"rootfolder", "datetime", "date", "time", "utcoffset", "imagequality", "deleteflag", "width", "height"},
    {"nearest", "confidence", "novelty", "captured", "split", "notes", "note", "comment", "comments"},
    {"unlabeled", "unlabelled", *_STATUS_NAMES},
)
_PREDICTION = re.compile("predict|^preds?$|guess")
_SCORE = re.compile("probab|confidence")
_SAMPLE = 200  # rows that decide which column names the image


@dataclass(frozen=True)
class Table:
    """A header, and rows of the same length, each with its number in the file."""

    source: str  # the file, and the sheet if any, for messages
    header: list[str]  # empty names if the file has none
    rows: list[list[Cell]]
    lines: Sequence[int]

    def find(self, *keys: str) -> int | None:
        """Return the column of the first of these names that the header has."""
        own = [column_key(name) for name in self.header]
        return next((own.index(key) for key in keys if key in own), None)

    def texts(self, column: int, limit: int | None = None) -> Iterator[str]:
        return (text_of(row[column]) for row in itertools.islice(self.rows, limit))

    def title(self, column: int) -> str:
        """Return what `--label-column` calls the column: its name if that is unique, else its number."""
        name = self.header[column]
        return name if name and self.header.count(name) == 1 else str(column + 1)


@dataclass(frozen=True)
class Columns:
    """Where a table has each field."""

    path: int
    folder: int | None  # where the path column holds only the file's name
    status: int | None
    label: int | None = None
    ticks: tuple[int, ...] = ()  # one column for each class, in place of `label`


def joined_tables(source: str, tables: Sequence[Table]) -> Table:
    """Return the rows of several tables as one, with every column that any has."""
    if len(tables) == 1:
        return tables[0]
    alike = all(each.header == tables[0].header for each in tables)
    header = (
        tables[0].header if alike else list(dict.fromkeys(name for each in tables for name in each.header))
    )
    rows: list[list[Cell]] = []
    for table in tables:
        by_name = (dict(zip(table.header, row, strict=True)) for row in table.rows)
        rows += table.rows if alike else ([own.get(name, "") for name in header] for own in by_name)
    return Table(source, header, rows, [line for each in tables for line in each.lines])


def steers_import(name: str) -> bool:
    """Return whether a column's name says that it holds the class, the status or the folder."""
    return column_key(name) in {*LABEL_NAMES, *_STATUS_NAMES, *_FOLDER_NAMES, "annotationid"}


def column_key(name: str) -> str:
    """Return a column's name without letter case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


def image_columns(table: Table, options: ReadOptions) -> Columns:
    """Return the columns that say which image a row is about, and who labelled it."""
    chosen = options.layout.path_column
    path = _guess_path(table, options) if chosen is None else find_column(table, chosen)
    folder = None
    if not any(re.search(r"[/\\]", text) for text in table.texts(path, _SAMPLE)):
        named = (at for key in _FOLDER_NAMES if (at := table.find(key)) is not None and at != path)
        folder = next((at for at in named if _names_folders(table, at, options)), None)
    return Columns(path, folder, table.find(*_STATUS_NAMES))


def find_columns(table: Table, options: ReadOptions) -> Columns:
    """Return all of a table's columns, or raise `AmbiguousSource`."""
    columns = image_columns(table, options)
    chosen = [find_column(table, name) for name in options.layout.label_columns] or _guess_labels(
        table, columns
    )
    if columns.path in chosen:
        raise FewshotError(f"{table.source}: one column cannot hold both the image and the class.")
    folder, status = (None if at in chosen else at for at in (columns.folder, columns.status))
    if len(chosen) > 1 or _is_lone_tick_column(table, chosen[0]):
        return Columns(columns.path, folder, status, ticks=tuple(chosen))
    return Columns(columns.path, folder, status, label=chosen[0])


def names_image(text: str) -> bool:
    """Return whether a cell is the path or address of an image file."""
    return is_image_name(file_name(text))


def names_prediction(name: str) -> bool:
    """Return whether a column's name says that a model filled it."""
    return bool(_PREDICTION.search(column_key(name)))


def find_column(table: Table, wanted: str) -> int:
    """Return the column with this name, or else this number."""
    if wanted in table.header:
        return table.header.index(wanted)
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(table.header):
        return int(wanted) - 1
    if column_key(wanted) and (found := table.find(column_key(wanted))) is not None:
        return found
    titles = _listed(table, range(len(table.header)))
    raise FewshotError(f"{table.source}: has no column {wanted!r}. Choose {titles}.")


def _guess_path(table: Table, options: ReadOptions) -> int:
    """Return the column that names the project's images best: by file names, or else by ids."""
    keys = [column_key(name) for name in table.header]
    samples = [[text for text in table.texts(at, _SAMPLE) if text] for at in range(len(keys))]
    has_files = [any(map(names_image, sample)) for sample in samples]

    def rank(at: int) -> tuple[bool, bool, bool, int]:
        is_ours = any(file_name(text).casefold() in options.image_names for text in samples[at])
        if keys[at] not in PATH_NAMES[:-1] and all(map(is_number, samples[at])):
            # Row numbers and class numbers look like images that are named by number.
            is_ours &= not any(has_files) and (keys[at] == "id" or len(set(samples[at])) == len(samples[at]))
        is_named = keys[at] in PATH_NAMES and bool(samples[at] or not table.rows)
        return is_ours, has_files[at], is_named, -PATH_NAMES.index(keys[at]) if is_named else 0

    ranks = {at: rank(at) for at in range(len(keys)) if keys[at] not in LABEL_NAMES}
    best = [at for at in ranks if ranks[at] == max(ranks.values()) and any(ranks[at])]
    if best and len({tuple(map(file_name, samples[at])) for at in best}) == 1:
        return max(best, key=lambda at: sum(map(len, samples[at])))  # the path, rather than the name
    if best and all(is_number(text) for at in best for text in samples[at]):
        return best[0]
    choices = {
        table.title(at): replace(options.layout, path_column=table.title(at)) for at in range(len(keys))
    }
    raise AmbiguousSource(
        f"{table.source}: cannot tell which columns hold the image and the class, of "
        f"{_listed(table, range(len(keys)), 'and')}. Give --path-column and --label-column "
        "(in Python, path_column= and label_column=).",
        preview_of(table, "Which column names the image?", choices),
    )


def _names_folders(table: Table, column: int, options: ReadOptions) -> bool:
    """Return whether a column names some of the project's folders."""
    names = {file_name(text.rstrip("/\\")).casefold() for text in set(table.texts(column))}
    return any(f"{name}/" in options.image_names for name in names)


def _guess_labels(table: Table, columns: Columns) -> list[int]:
    """Return the column of classes, or a tick column for each class."""
    keys = [column_key(name) for name in table.header]
    if not keys[0] and any(keys) and _is_numeric(table, 0):
        keys[0] = "index"  # as pandas and R write their row numbers
    others = [at for at in range(len(keys)) if at != columns.path]
    filled = [at for at in others if any(table.texts(at))]
    named = [at for at in others if keys[at] in LABEL_NAMES]
    unknown = [
        at
        for at in others
        if at not in (*named, columns.folder)
        and keys[at] not in _BOOKKEEPING
        and not any(map(names_image, table.texts(at, _SAMPLE)))
    ]
    ticks = [at for at in unknown if keys[at] and are_ticks(table.texts(at))]
    unknown = [at for at in unknown if at in filled]

    if used := [at for at in named if at in filled]:
        likely = _without_class_numbers(table, used + _names_for_numbers(table, used, unknown))
        likely = [at for at in likely if keys[at] == "label" and not _is_numeric(table, at)] or likely
        is_clear = likely[0] in used or _is_name_of_class(table, likely[0])
    elif named:  # nothing has been labelled yet
        return named[:1]
    elif unknown and len(ticks) > 1 and set(unknown) <= set(ticks):
        return ticks
    else:
        likely = _without_class_numbers(table, unknown or filled)
        beside = {keys[at] for at in filled if at not in (*likely, columns.folder)}
        is_clear = (
            beside <= _ROW_NUMBERS
            or ("annotator" in beside and likely == unknown)  # Label Studio lets the user name the column
            or any(_is_name_of_class(table, at) for at in likely)
        )
    if (
        len(likely) == 1
        and is_clear
        and not _SCORE.search(keys[likely[0]])
        and (likely == filled or not names_prediction(keys[likely[0]]))
    ):
        return likely
    raise _which_class(table, columns.path, likely, filled, ticks)


def _is_numeric(table: Table, column: int) -> bool:
    """Return whether most of a column's cells are numbers. A stray "n/a" does not make it text."""
    texts = Counter(filter(None, table.texts(column)))
    return 2 * sum(count for text, count in texts.items() if is_number(text)) >= texts.total()


def _correspond(table: Table, one: int, other: int) -> bool:
    """Return whether each value of one column always comes with the same value of the other."""
    pairs = set(zip(table.texts(one), table.texts(other), strict=True))
    return len(pairs) == len({first for first, _ in pairs}) == len({second for _, second in pairs})


def _names_for_numbers(table: Table, named: list[int], free: list[int]) -> list[int]:
    """Return the other columns that may spell out the classes, if the named ones hold only numbers."""
    if not all(_is_numeric(table, at) for at in named):
        return []
    repeats = len(set(table.texts(named[0]))) < len(table.rows)  # else any column of text corresponds
    texts = (at for at in free if not _is_numeric(table, at) and _correspond(table, named[0], at))
    return [at for at in texts if repeats or _is_name_of_class(table, at)]


def _is_name_of_class(table: Table, column: int) -> bool:
    return bool(re.search("^name$|label|class|categ|species|^$", column_key(table.header[column])))


def _without_class_numbers(table: Table, candidates: list[int]) -> list[int]:
    """Drop each column that only repeats another, as the same text or as a number for each name."""
    if len(candidates) > 8:  # comparing every pair would be slow, and leave more than one
        return candidates
    kept: list[int] = []
    for at in sorted(candidates, key=lambda each: _is_numeric(table, each)):
        if not any(
            list(table.texts(at)) == list(table.texts(other))
            or (_is_numeric(table, at) and not _is_numeric(table, other) and _correspond(table, at, other))
            for other in kept
        ):
            kept.append(at)
    return sorted(kept)


def _is_lone_tick_column(table: Table, column: int) -> bool:
    """Return whether a column has ticks and blanks. One with a written no holds two classes, as 0 and 1."""
    texts, key = set(table.texts(column)), column_key(table.header[column])
    if not key or key in LABEL_NAMES or not are_ticks(texts):
        return False
    return {tick(text) for text in texts} == {True, None}


def _which_class(
    table: Table, path: int, likely: list[int], filled: list[int], ticks: list[int]
) -> FewshotError:
    if not filled:
        return FewshotError(f"{table.source}: holds no labels. Add a column 'label' beside the images.")
    choices = {table.title(at): Layout(table.title(path), (table.title(at),)) for at in [*likely, *filled]}
    counts = [at for at in likely if _is_numeric(table, at) and table.header[at]]
    for group in (sorted({*ticks, *counts}), ticks):
        if len(group) > 1 and not any(column_key(table.header[at]) in LABEL_NAMES for at in group):
            title = f"A column for each class: {_listed(table, group, 'and')}"
            choices[title] = Layout(table.title(path), tuple(map(table.title, group)))
    return AmbiguousSource(
        f"{table.source}: the class could be in {_listed(table, likely if likely[1:] else filled)}. "
        "Give --label-column (in Python, label_column=), more than once for a tick column per class.",
        preview_of(table, "Which column holds the class?", choices),
    )


def preview_of(table: Table, question: str, choices: dict[str, Layout]) -> Preview:
    """Return a table's first rows, with a question about it."""
    header = [table.title(at) for at in range(len(table.header))]
    return Preview(question, header, [list(map(text_of, row)) for row in table.rows[:PREVIEW_ROWS]], choices)


def _listed(table: Table, columns: Collection[int], conjunction: str = "or") -> str:
    titles = [repr(table.title(at)[:40]) for at in list(columns)[:8]]
    *first, last = titles + [f"{len(columns) - 8} more"] * (len(columns) > 8) or ["none"]
    return f"{', '.join(first)} {conjunction} {last}" if first else last
