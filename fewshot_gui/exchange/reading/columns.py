"""Which columns of a table hold the image, its place, its box and its class. In doubt the user is asked."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.annotations import AmbiguousSource, Edges, ImageReference
from fewshot_gui.exchange.reading.boxes import from_centre, from_corner, from_edges
from fewshot_gui.exchange.reading.cells import BLANKS, are_ticks, is_number, number_in, tick
from fewshot_gui.exchange.reading.matching import Matcher
from fewshot_gui.exchange.reading.references import file_name, names_image, place_key
from fewshot_gui.exchange.reading.tables import PATH_NAMES, TAG, Table, column_key
from fewshot_gui.items.imported import Layout

# All names of columns are as `column_key` gives them.
LABEL_NAMES = frozenset(
    {"label", "labels", "class", "classes", "classname", "classlabel", "labelname", "classification"}
    | {"category", "categoryname", "species", "tag", "tags", "choice", "choices", "target", "annotation"}
    | {"commonname", "scientificname", "speciesname", "taxon", "keywords", "objectannotationcategory"}
    | {"classid", "classindex", "labelid", "categoryid", "speciesid", "labeltext", "categories"}
)
STATUS_NAMES = (
    *("status", "objectannotationstatus", "annotationstatus", "classificationmethod", "identifiedby"),
    *("humanverified", "verified", "validated", "reviewed", "checked"),
)
PLACE_NAME = re.compile(
    r"(metadata)?(station|site|cam(era)?|trap|deployment|location|locality|place|plot|transect|plate|well"
    r"|slide|tank|tray|batch)(id|name|code|no|number)?"
)
_FOLDER_NAMES = ("relativepath", "subfolder", "directory", "dir", "folderpath", "filepath", "path", "folder")
_ROW_NUMBERS = frozenset({"id", "index", "unnamed0"})
# What tools add to every row, which is no rival to a column of classes.
_BOOKKEEPING = _ROW_NUMBERS.union(
    {"annotationid", "annotator", "createdat", "updatedat", "leadtime", "agreement", "author", "answered"},
    {"rootfolder", "datetime", "date", "time", "utcoffset", "imagequality", "deleteflag", "width", "height"},
    {"split", "notes", "note", "comment", "comments", "unlabeled", "unlabelled", *STATUS_NAMES},
)
# The signatures of Label Studio and Timelapse, in which the user names the column of classes.
_TOOLS_WITH_OWN_NAMES = ("annotator", "deleteflag")
_PREDICTION = re.compile("predict|^pred(s|class|label)?$|guess|^top1$|^(model|ai|auto)(label|class|species)$")
_SCORE = re.compile("probab|confidence|(conf|prob|score)$")
_REUSED_NAME = re.compile(r"[a-z0-9_]{4}\d{4}(\.\w+)?")  # as cameras number their files: IMG_0001, PICT0001

_BOX_PREFIX = re.compile("^(bbox|box|boundingbox)")
_BOX_COLUMNS: dict[str, Callable[[Iterable[object]], Edges]] = {
    "xmin ymin xmax ymax": from_edges,
    "minx miny maxx maxy": from_edges,
    "x1 y1 x2 y2": from_edges,
    "xtl ytl xbr ybr": from_edges,
    "left top right bottom": from_edges,
    "xcenter ycenter w h": from_centre,
    "centerx centery w h": from_centre,
    "cx cy w h": from_centre,
    "xmin ymin w h": from_corner,
    "left top w h": from_corner,
    "x y w h": from_corner,
}


@dataclass(frozen=True)
class ImageColumns:
    """The columns that together name a row's image."""

    path: int
    folder: int | None = None  # where the path column holds only the file's name
    places: tuple[int, ...] = ()

    def references(self, table: Table) -> list[ImageReference]:
        """Return the image of each row."""
        cells = [row[self.path] for row in table.rows]
        paths = [cell if isinstance(cell, str) else "; ".join(cell) for cell in cells]
        places = [table.texts(column) for column in self.places]
        images = []
        for row, (folder, path) in enumerate(zip(table.texts(self.folder), paths, strict=True)):
            own_places = tuple(texts[row] for texts in places if texts[row].casefold() not in BLANKS)
            images.append(ImageReference(f"{folder}/{path.strip()}" if folder else path, own_places))
        return images


@dataclass(frozen=True)
class BoxColumns:
    """The four columns of a box, and those of the image's size if the table has them."""

    columns: list[int]
    edges: Callable[[Iterable[object]], Edges]
    width: int | None
    height: int | None


@dataclass(frozen=True)
class ClassColumns:
    """One column of class names, or a column of ticks for each class."""

    columns: list[int]
    are_ticks: bool


def steers_import(name: str) -> bool:
    """Return whether a column's name says that it holds the class, the status or the folder."""
    return column_key(name) in {*LABEL_NAMES, *STATUS_NAMES, *_FOLDER_NAMES, "annotationid"}


def is_our_export(table: Table) -> bool:
    return {"path", "label", "status", "nearest"} <= set(table.keys)


def find_image_columns(table: Table, matcher: Matcher, layout: Layout) -> ImageColumns:
    """Return the columns that name the image, or raise `AmbiguousSource`."""
    if layout.path_column is not None:
        return with_places(table, matcher, table.require(layout.path_column))
    if is_our_export(table):
        return ImageColumns(table.keys.index("path"))
    candidates = columns_of_images(table, matcher)
    if not candidates and (not table.rows or table.find(*PATH_NAMES) is not None):
        return ImageColumns(table.find(*PATH_NAMES) or 0)  # the rows are then reported as not matched
    if len({tuple(map(file_name, table.sample(column))) for column in candidates}) == 1:
        fullest = max(candidates, key=lambda column: _path_rank(table, matcher, column))
        return with_places(table, matcher, fullest)
    named = [column for column in candidates if table.keys[column] in PATH_NAMES]
    if named:
        return with_places(
            table, matcher, min(named, key=lambda column: PATH_NAMES.index(table.keys[column]))
        )
    choices = {
        table.title(column): replace(layout, path_column=table.title(column))
        for column in [*candidates, *table.columns]
    }
    raise AmbiguousSource(
        f"{table.source}: cannot tell which columns hold the image and the class, of "
        f"{table.listed(table.columns, 'and')}. Give --path-column and --label-column "
        "(in Python, path_column= and label_column=).",
        table.preview("Which column names the image?", choices),
    )


def columns_of_images(table: Table, matcher: Matcher) -> list[int]:
    """Return the columns that hold file names, those of the project first, or else ids of its images."""
    samples = {column: table.sample(column) for column in table.columns}
    files = [column for column, texts in samples.items() if any(map(names_image, texts))]
    ours = [column for column, texts in samples.items() if any(map(matcher.named, texts))]
    ours = [column for column in ours if table.keys[column] not in LABEL_NAMES]
    ids = [column for column in ours if table.keys[column] in PATH_NAMES[:-1]]
    if files or ids:
        return [column for column in files if column in ours] or ids or files
    # Row numbers, counts and class numbers look like the ids of images that are named by number.
    words = [column for column in ours if not all(map(is_number, samples[column]))]
    return words or [column for column in ours if table.keys[column] == "id"] or ours[:1]


def with_places(table: Table, matcher: Matcher, path: int) -> ImageColumns:
    """Return a column of images with those that say where each is: its folder, station or plate."""
    texts = table.sample(path)
    others = [column for column in table.columns if column != path]
    folder, has_folders = None, any(re.search(r"[/\\]", text) for text in texts)
    if not has_folders:
        named = (table.keys.index(key) for key in _FOLDER_NAMES if key in table.keys)
        folders = (column for column in named if column != path and _names_folders(table, matcher, column))
        folder = next(folders, None)
    # Where a name could be several images, a column of any name may tell them apart.
    are_reused = any(_REUSED_NAME.fullmatch(text.casefold()) or matcher.named(text)[1:] for text in texts)
    are_whole = has_folders and 2 * sum(map(matcher.has_path, texts)) > len(texts)
    places = []
    for column in others:
        key = table.keys[column]
        is_named = PLACE_NAME.fullmatch(key)
        is_unknown = key not in LABEL_NAMES and key not in _BOOKKEEPING and not _PREDICTION.search(key)
        if column == folder or not (is_named or (are_reused and is_unknown)):
            continue
        names = set(table.texts(column))
        if are_whole or folder is not None:  # only the project's own folder is then left to tell
            is_place = is_named and matcher.own_name in map(place_key, names)
        elif is_named:
            is_place = any(map(matcher.is_place, names))
        else:
            is_place = any(place_key(name) in matcher.subfolders and not is_number(name) for name in names)
        if is_place:
            places.append(column)
    return ImageColumns(path, folder, tuple(places))


def check_places(table: Table, matcher: Matcher, images: ImageColumns, layout: Layout) -> None:
    """Ask before matching camera files by name alone, if the rows are of stations that are not here."""
    if layout.path_column is not None or images.places or images.folder is not None:
        return
    names = table.sample(images.path)
    if not names or not all(_REUSED_NAME.fullmatch(name.casefold()) for name in names):
        return
    are_in_subfolders = any("/" in path for name in names for path in matcher.named(name))
    for column in table.columns:
        places = sorted(set(table.sample(column)))
        is_named = PLACE_NAME.fullmatch(table.keys[column]) or table.keys[column] in _FOLDER_NAMES
        if is_named and column != images.path and places and (places[1:] or are_in_subfolders):
            title = table.title(images.path)
            raise AmbiguousSource(
                f"{table.source}: no folder is named like its {table.title(column)!r}, such as "
                f"{places[0]!r}, and cameras reuse file names. To match by name alone, give "
                f"--path-column {title!r} (in Python, path_column=).",
                table.preview(
                    f"No folder is named {places[0]}. Are these rows about this folder's images?",
                    {"Yes, match them by file name alone": replace(layout, path_column=title)},
                ),
            )


def find_box_columns(table: Table) -> BoxColumns | None:
    """Return the columns of a box, if the table has one of the usual sets of names."""
    if is_our_export(table):  # each path ends in its box
        return None
    by_name: dict[str, int] = {}
    for column in sorted(table.columns, key=lambda column: not _BOX_PREFIX.match(table.keys[column])):
        by_name.setdefault(_BOX_PREFIX.sub("", table.keys[column]).replace("centre", "center"), column)
    if "width" in by_name and "height" in by_name:
        by_name = {"w": by_name["width"], "h": by_name["height"]} | by_name
    for names, edges in _BOX_COLUMNS.items():
        if all(name in by_name for name in names.split()):
            columns = [by_name[name] for name in names.split()]
            sides = (table.find(f"image{side}", f"img{side}", side) for side in ("width", "height"))
            return BoxColumns(columns, edges, *(None if side in columns else side for side in sides))
    return None


def find_score_column(table: Table) -> int | None:
    """Return the column of a model's confidence, if there is one."""
    for column in table.columns:
        if _SCORE.search(table.keys[column]) and ":" not in table.header[column]:
            scores = [number_in(text) for text in set(table.texts(column)) if text.casefold() not in BLANKS]
            most = 1 if "score" in table.keys[column] else 100  # a score may also be a grade
            if scores and all(score is not None and 0 <= score <= most for score in scores):
                return column
    return None


def names_prediction(table: Table, column: int) -> bool:
    """Return whether a column's name says that a model filled it."""
    return bool(_PREDICTION.search(table.keys[column]))


def find_class_columns(
    table: Table, layout: Layout, path: int, taken: Collection[int | None]
) -> ClassColumns:
    """Return the columns that the user chose, or else the one reading that the table allows.

    `taken` are the columns that have another use. Raises `AmbiguousSource`.
    """
    chosen = [table.require(name) for name in layout.label_columns]
    if path in chosen:
        raise FewshotError(f"{table.source}: one column cannot hold both the image and the class.")
    if is_our_export(table):
        chosen = chosen or [table.keys.index("label")]
    if chosen:
        return ClassColumns(chosen, len(chosen) > 1 or _has_only_ticks(table, chosen[0]))

    taken = {path, *taken, *table.with_prefix(TAG).values()}
    others = [column for column in table.columns if column not in taken]
    candidates = [column for column in others if not _is_bookkeeping(table, column)]
    ticks = [column for column in candidates if table.keys[column] and are_ticks(set(table.texts(column)))]
    filled = [column for column in candidates if any(table.texts(column))]
    named = [column for column in candidates if table.keys[column] in LABEL_NAMES]
    if len(ticks) > 1 and filled and set(filled) <= set(ticks):
        if _are_one_for_each_class(table, ticks):
            return ClassColumns(ticks, True)
    elif named:
        column = _named_class_column(table, named, filled)
        if column is not None:
            return ClassColumns([column], False)
    else:
        column = _lone_class_column(table, filled, others)
        if column is not None:
            return ClassColumns([column], _has_only_ticks(table, column))
    likely = sorted(filled, key=lambda column: column not in named)
    raise which_class(
        table, layout, likely or [column for column in others if any(table.texts(column))], ticks
    )


def _are_one_for_each_class(table: Table, ticks: list[int]) -> bool:
    """Return whether tick columns are all classes. One may be called "target", if no row has two ticks."""
    keys = [table.keys[column] for column in ticks if table.keys[column] in LABEL_NAMES]
    if any(key.startswith(("label", "class")) for key in keys):  # the classes 0 and 1, beside a flag
        return False
    rows = set(zip(*map(table.texts, ticks), strict=True))
    return not keys or all(sum(bool(tick(text)) for text in row) <= 1 for row in rows)


def _named_class_column(table: Table, named: list[int], filled: list[int]) -> int | None:
    """Return the one column with a usual name for the class, unless another may spell out its numbers."""
    used = _without_repeats(table, [column for column in named if column in filled])
    if not used:  # nothing has been labelled yet
        return named[0]
    labels = [column for column in used if table.keys[column] == "label" and not _is_numeric(table, column)]
    first, *rivals = labels or used
    return None if rivals or any(_spells_out(table, column, first) for column in filled) else first


def _lone_class_column(table: Table, filled: list[int], others: list[int]) -> int | None:
    """Return the only column beside the image, apart from row numbers or what a known tool adds."""
    likely = _without_repeats(table, filled)
    beside = {table.keys[column] for column in others if column not in filled and any(table.texts(column))}
    is_alone = beside <= {"", *_ROW_NUMBERS} or not beside.isdisjoint(_TOOLS_WITH_OWN_NAMES)
    return likely[0] if len(likely) == 1 and is_alone and not names_prediction(table, likely[0]) else None


def which_class(table: Table, layout: Layout, likely: list[int], ticks: list[int]) -> FewshotError:
    """Return the question which of these columns holds a person's labels."""
    likely = list(dict.fromkeys(likely))
    if not likely:
        return FewshotError(f"{table.source}: holds no labels. Add a column 'label' beside the images.")
    choices = {
        table.title(column): replace(layout, label_columns=(table.title(column),)) for column in likely
    }
    counts = [column for column in likely if _is_numeric(table, column) and table.header[column]]
    for group in (sorted({*ticks, *counts}), ticks):
        if len(group) > 1:
            title = f"A column for each class: {table.listed(group, 'and')}"
            choices[title] = replace(layout, label_columns=tuple(map(table.title, group)))
    if any(names_prediction(table, column) for column in likely):
        problem = f"holds a model's predictions, and a person's class could be in {table.listed(likely)}"
    else:
        problem = f"the class could be in {table.listed(likely)}"
    return AmbiguousSource(
        f"{table.source}: {problem}. Give --label-column (in Python, label_column=), more than once for a "
        "tick column per class.",
        table.preview("Which column holds the class that a person gave?", choices),
    )


def _path_rank(table: Table, matcher: Matcher, column: int) -> tuple[bool, int]:
    """Return a rank that prefers the path within the project's folder, and then a path to a name."""
    texts = table.sample(column)
    return all(map(matcher.has_path, texts)), sum(map(len, texts))


def _names_folders(table: Table, matcher: Matcher, column: int) -> bool:
    names = {place_key(file_name(text.rstrip("/\\"))) for text in set(table.texts(column))}
    return any(name in matcher.subfolders or name == matcher.own_name for name in names if name)


def _is_bookkeeping(table: Table, column: int) -> bool:
    is_row_number = column == 0 and not table.keys[0] and any(table.keys)  # as pandas and R write them
    return is_row_number or table.keys[column] in _BOOKKEEPING or any(map(names_image, table.sample(column)))


def _is_numeric(table: Table, column: int) -> bool:
    return all(is_number(text) or text.casefold() in BLANKS for text in set(table.texts(column)))


def _has_only_ticks(table: Table, column: int) -> bool:
    """Return whether a column has ticks and blanks. One with a written no holds two classes, as 0 and 1."""
    texts = set(table.texts(column))
    is_named_after_class = table.keys[column] and table.keys[column] not in LABEL_NAMES
    return bool(is_named_after_class) and are_ticks(texts) and set(map(tick, texts)) == {True, None}


def _spells_out(table: Table, names: int, numbers: int) -> bool:
    """Return whether one column has a name for each number of another."""
    if not _is_numeric(table, numbers) or _is_numeric(table, names):
        return False
    pairs = set(zip(table.texts(names), table.texts(numbers), strict=True))
    return len(pairs) == len({name for name, _ in pairs}) == len({number for _, number in pairs})


def _without_repeats(table: Table, columns: list[int]) -> list[int]:
    """Drop each column that only repeats another, as the same text or as a number for each name."""
    if len(columns) > 8:  # comparing every pair would be slow, and leave more than one
        return columns
    distinct = {tuple(table.texts(column)): column for column in reversed(columns)}.values()
    return sorted(
        column for column in distinct if not any(_spells_out(table, other, column) for other in distinct)
    )
