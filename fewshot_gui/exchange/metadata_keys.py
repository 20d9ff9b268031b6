"""Finding which images each row of a table of metadata describes.

A row names an image, or a group of them: a subfolder, a part of file names such as a well, or a value of a
column that was imported before. Further columns, such as a plate, may say where the image or group is.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fewshot_gui.exchange.reading.annotations import AmbiguousSource
from fewshot_gui.exchange.reading.cells import is_number
from fewshot_gui.exchange.reading.columns import (
    PLACE_NAME,
    ImageColumns,
    columns_of_images,
    find_image_columns,
    with_places,
)
from fewshot_gui.exchange.reading.matching import Groups, Matcher, parents
from fewshot_gui.exchange.reading.references import names_image, place_key
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.tables import PATH_NAMES, Table, column_key
from fewshot_gui.images import LeftOut
from fewshot_gui.items.column import NO_VALUE
from fewshot_gui.items.imported import Layout
from fewshot_gui.progress import Report
from fewshot_gui.project.metadata import FolderMetadata

_SUBFOLDER, _NAME_PART, _IMPORTED = "subfolder", "sample", "imported value"


@dataclass
class RowMatches:
    """The row of a table that describes each image and subfolder."""

    keys: list[int]  # the columns that were matched, the finest first
    file_columns: Collection[int] = ()  # those of them that name files
    by_path: dict[str, int] = field(default_factory=dict)
    by_folder: dict[str, int] = field(default_factory=dict)
    unmatched: list[LeftOut] = field(default_factory=list)


class GroupColumn(NamedTuple):
    """A column whose values name groups of images."""

    column: int
    kind: str
    groups: Groups  # of subfolders, or else of images
    keys: list[str]  # each row's, into `groups`

    @property
    def hits(self) -> set[str]:
        """The keys that name a group."""
        return self.groups.keys() & self.keys


def match_rows(
    table: Table, source: Source, chosen: Sequence[int], metadata: FolderMetadata, report: Report
) -> RowMatches:
    """Return the images of each row. Raises `AmbiguousSource` if no column names any, or two disagree.

    `chosen` are the key columns that the user gave.
    """
    matcher = source.matcher
    files = [column for column in columns_of_images(table, matcher) if column in chosen or not chosen]
    # Numbers and words that fit the ids of images may as well be those of groups.
    if not any(table.keys[column] in PATH_NAMES[:-1] or _holds_file_names(table, column) for column in files):
        keys = _group_keys(table, matcher, chosen, metadata)
        if keys:
            return _match_groups(table, matcher, keys)
    if files or chosen:
        return _match_images(table, source, _image_keys(table, matcher, files, chosen), report)
    raise AmbiguousSource(
        f"{table.source}: no column names images, subfolders or samples of this project. "
        "Check that it is the right file, or give --key-column (in Python, key_column=).",
        table.preview(
            "Which column names the image, its subfolder or its sample?", _choices(table, table.columns)
        ),
    )


def _holds_file_names(table: Table, column: int) -> bool:
    return any(map(names_image, table.sample(column)))


def _choices(table: Table, columns: Sequence[int]) -> dict[str, Layout]:
    return {table.title(column): Layout(table.title(column)) for column in columns}


def _image_keys(
    table: Table, matcher: Matcher, files: list[int], chosen: Sequence[int]
) -> list[ImageColumns]:
    """Return the columns that name a row's image. A field may have a column of files for each channel."""
    named = [{path for text in table.sample(column) for path in matcher.named(text)} for column in files]
    if len(files) > 1 and all(named) and sum(map(len, named)) == len(set().union(*named)):
        return [with_places(table, matcher, column) for column in files]
    if not chosen:
        try:
            return [find_image_columns(table, matcher, Layout())]
        except AmbiguousSource:
            raise _which_key(table, files) from None
    key = with_places(table, matcher, [*files, *chosen][0])
    places = dict.fromkeys(
        column for column in (*key.places, *chosen) if column not in (key.path, key.folder)
    )
    return [replace(key, places=tuple(places))]


def _match_images(table: Table, source: Source, keys: list[ImageColumns], report: Report) -> RowMatches:
    files = [key.path for key in keys]
    matches, rows_of = RowMatches([*files, *keys[0].places], files), defaultdict(list)
    for key in keys:
        images = key.references(table)
        named = dict.fromkeys(image for image in images if image.path.strip())
        found, unmatched = source.matcher.find_all(named, source.start_of_paths, report)
        matches.unmatched += unmatched
        for row, image in enumerate(images):
            if image not in named and len(keys) == 1:
                matches.unmatched.append(LeftOut(f"line {table.lines[row]}", "names no image"))
            for path in found.get(image, ()):
                rows_of[path].append(row)
    for path, rows in rows_of.items():
        reason = _disagreement(table, rows, matches.keys)
        if reason:
            matches.unmatched.append(LeftOut(path, reason))
        else:
            matches.by_path[path] = rows[0]
    return matches


def _group_keys(
    table: Table, matcher: Matcher, chosen: Sequence[int], metadata: FolderMetadata
) -> list[GroupColumn]:
    """Return the columns that together name each row's group, the finest first."""
    candidates = (_best_grouping(table, column, matcher, metadata) for column in table.columns)
    fitting = {candidate.column: candidate for candidate in candidates if candidate.hits}
    if chosen and chosen[0] not in fitting:
        return []

    def rank(candidate: GroupColumn) -> tuple[int, bool, bool]:
        # When a corrected table is imported again, every column is one that was imported before.
        return len(candidate.hits), candidate.kind != _IMPORTED, not all(map(is_number, candidate.hits))

    best = fitting[chosen[0]] if chosen else max(fitting.values(), key=rank, default=None)
    if best is None:
        return []
    others = [other for other in fitting.values() if other is not best]
    rivals = [
        other.column
        for other in others
        if rank(other) == rank(best) and other.groups is best.groups and other.hits & best.hits
        if other.keys != best.keys
    ]
    if rivals and not chosen:
        raise _which_key(table, sorted([best.column, *rivals]))
    keys = [best]
    for other in others:
        is_same_level = other.groups is best.groups and bool(other.hits & best.hits)
        is_place = PLACE_NAME.fullmatch(table.keys[other.column]) or not all(map(is_number, other.hits))
        may_narrow = is_place and other.kind != _IMPORTED and not is_same_level
        if other.column in chosen or (may_narrow and _narrows(other, best, table)):
            keys.append(other)
    keys.sort(key=_depth, reverse=True)
    if keys[0].kind == _NAME_PART:  # a plate that is no subfolder is the project's own folder, or elsewhere
        for column in table.columns:
            names = table.texts(column)
            names_places = PLACE_NAME.fullmatch(table.keys[column]) and any(map(matcher.is_place, set(names)))
            if names_places and column not in fitting:
                keys.append(
                    GroupColumn(column, _SUBFOLDER, {matcher.own_name: [""]}, list(map(place_key, names)))
                )
    return keys


def _narrows(other: GroupColumn, best: GroupColumn, table: Table) -> bool:
    """Return whether a second column is part of the key, and not just a fact that some paths also hold."""
    if PLACE_NAME.fullmatch(table.keys[other.column]):
        return True
    is_needed = len(set(zip(best.keys, other.keys, strict=True))) > len(set(best.keys))
    return is_needed or (other.kind == _SUBFOLDER and best.kind != _SUBFOLDER)


def _depth(key: GroupColumn) -> float:
    """Return how deep a column's groups lie. Files are below any subfolder."""
    if key.kind != _SUBFOLDER:
        return np.inf
    return max(folder.count("/") for hit in key.hits for folder in key.groups[hit])


def _best_grouping(table: Table, column: int, matcher: Matcher, metadata: FolderMetadata) -> GroupColumn:
    """Return a column with the kind of group that it names most of. "3" under "Plate" may be "Plate_3"."""
    texts, name = table.texts(column), table.header[column]
    spellings = [[place_key(text) for text in texts]]
    if all(text.isdecimal() for text in table.sample(column)):
        spellings.append([place_key(f"{name}{text}") for text in texts])
        if table.keys[column] in ("column", "col") and "row" in table.keys:  # a well in two columns
            letters = table.texts(table.find("row"))
            spellings.append([place_key(letter + text) for letter, text in zip(letters, texts, strict=True)])
    groupings = [(_SUBFOLDER, matcher.subfolders), *((_NAME_PART, part) for part in matcher.name_parts)]
    candidates = (GroupColumn(column, kind, groups, keys) for kind, groups in groupings for keys in spellings)
    best = max(candidates, key=lambda candidate: len(candidate.hits))
    for groups in _imported_groups(name, matcher, metadata):
        imported = GroupColumn(column, _IMPORTED, groups, spellings[0])
        if len(imported.hits) >= len(best.hits) and not _only_repeats(imported, best):
            return imported
    return best


def _only_repeats(imported: GroupColumn, by_path: GroupColumn) -> bool:
    """Return whether an imported column groups the images as their subfolders or names already do."""
    for key in imported.hits:
        members = set(by_path.groups.get(key, ()))
        if any(members.isdisjoint([path, *parents(path)]) for path in imported.groups[key]):
            return False
    return True


def _imported_groups(name: str, matcher: Matcher, metadata: FolderMetadata) -> Iterator[Groups]:
    """Yield the images by their values in each imported column of this name."""
    for known in metadata.imported:
        if column_key(known) == column_key(name):
            column, groups = metadata.tables.column(known), defaultdict(list)
            keys = list(map(place_key, column.values))
            for row in np.flatnonzero(column.codes != NO_VALUE).tolist():
                groups[keys[column.codes[row]]].append(matcher.paths[row])
            yield dict(groups)


def _match_groups(table: Table, matcher: Matcher, keys: list[GroupColumn]) -> RowMatches:
    finest, *places = keys
    matches = RowMatches([key.column for key in keys])
    rows_of = defaultdict(list)
    for row, names in enumerate(zip(*(key.keys for key in keys), strict=True)):
        rows_of[names].append(row)
    members_of = _members_by_keys(finest, places)
    for names in sorted(rows_of, key=lambda names: len(names[0])):  # so that the longest start counts
        rows, members = rows_of[names], members_of.get(names, [])
        reason = _disagreement(table, rows, matches.keys) if members else f"no such {finest.kind}"
        if not reason and finest.kind == _SUBFOLDER and len(members) > 1:
            reason = f"could be {members[0]} or {members[1]}; give its path within the folder"
        if reason:
            written = " ".join(str(table.rows[rows[0]][key.column]) for key in reversed(keys)).strip()
            matches.unmatched.append(LeftOut(written or f"line {table.lines[rows[0]]}", reason))
        elif finest.kind == _SUBFOLDER:
            matches.by_folder[members[0]] = rows[0]
        else:
            matches.by_path |= dict.fromkeys(members, rows[0])
    for path in matcher.paths if matches.by_folder else ():
        closest = next((folder for folder in parents(path) if folder in matches.by_folder), None)
        if closest is not None:
            matches.by_path[path] = matches.by_folder[closest]
    return matches


def _members_by_keys(finest: GroupColumn, places: list[GroupColumn]) -> dict[tuple[str, ...], list[str]]:
    """Return the finest column's images or subfolders by a key for each column. A blank place is any."""
    lookups: list[dict[str, list[str]]] = [defaultdict(list) for _ in places]  # each one's keys, by path
    for place, lookup in zip(places, lookups, strict=True):
        for key in place.hits:
            for path in place.groups[key]:
                lookup[path].append(key)
    members = defaultdict(list)
    for key in finest.hits:
        for member in finest.groups[key]:
            paths = [member, *parents(member), ""]
            own_places = [["", *(name for path in paths for name in lookup[path])] for lookup in lookups]
            for keys in set(itertools.product([key], *own_places)):
                members[keys].append(member)
    return members


def _which_key(table: Table, columns: Sequence[int]) -> AmbiguousSource:
    return AmbiguousSource(
        f"{table.source}: a row's images could be named by {table.listed(columns)}, which disagree. "
        "Give --key-column (in Python, key_column=).",
        table.preview("Which column names the image, its subfolder or its sample?", _choices(table, columns)),
    )


def _disagreement(table: Table, rows: list[int], keys: Collection[int]) -> str:
    """Return why the rows of one image or group cannot be used, or "" if they are alike."""
    first = table.rows[rows[0]]
    for row in rows[1:]:
        if any(cell != first[column] for column, cell in enumerate(table.rows[row]) if column not in keys):
            return f"lines {table.lines[rows[0]]} and {table.lines[row]} give it different values"
    return ""
