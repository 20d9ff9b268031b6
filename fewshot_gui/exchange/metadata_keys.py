"""Finding which images each row of a table of metadata describes.

A row names one image, or a group of them: a subfolder, a value of a column that was imported before, or
the start of file names.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fewshot_gui.exchange.annotations import AmbiguousSource, Annotation, Layout, ReadOptions
from fewshot_gui.exchange.cells import is_number
from fewshot_gui.exchange.columns import (
    PATH_NAMES,
    Columns,
    Table,
    column_key,
    find_column,
    image_columns,
    names_image,
    preview_of,
)
from fewshot_gui.exchange.matching import Matcher, NoMatch, image_names
from fewshot_gui.exchange.tables import reference_in
from fewshot_gui.images import LeftOut
from fewshot_gui.items.column import NO_VALUE
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.metadata import FolderMetadata

_SAMPLE = 200  # rows that decide which column is the key
_SEPARATOR = re.compile(r"[-_. ]")
_PADDING = re.compile(r"(?<![^/])0+(?=\d+(/|$))")

Groups = dict[str, list[str]]
"""Paths by a folded key."""


@dataclass
class Matches:
    """The images that a table describes."""

    key: int  # the column that was matched
    kind: str  # of what a row describes: "image", "subfolder" or "sample"
    records: dict[str, int] = field(default_factory=dict)  # a row of the table, by path
    folders: dict[str, int] = field(default_factory=dict)  # the same, by subfolder
    unmatched: list[LeftOut] = field(default_factory=list)


class KeyMatcher:
    """Matches tables to a folder's files, whose `paths` are in the order of the rows of `metadata`."""

    def __init__(self, folder: Path, paths: Sequence[str], metadata: FolderMetadata) -> None:
        self._folder, self._paths, self._metadata = folder, paths, metadata
        self.options = ReadOptions(image_names=image_names(folder, paths))

    def reading_options(self) -> ReadOptions:
        """Return options with which a table's reader takes a row that names a group for data."""
        groups = {name.removesuffix("/") for name in self._subfolders}
        return replace(self.options, image_names=self.options.image_names | groups)

    def match(self, table: Table, source: Path, key_column: str | None, report: Report) -> Matches:
        """Return the images of each row. Raises `AmbiguousSource` if no column names any."""
        chosen = None if key_column is None else find_column(table, key_column)
        images = None
        with suppress(AmbiguousSource):
            images = image_columns(table, replace(self.options, layout=Layout(key_column)))
        if images and self._names_images(table, images.path, surely=True):
            return self._match_images(table, images, source, report)
        if found := self._match_groups(table, range(len(table.header)) if chosen is None else [chosen]):
            return found
        if images and (chosen is not None or self._names_images(table, images.path, surely=False)):
            return self._match_images(table, images, source, report)
        choices = {table.title(at): Layout(table.title(at)) for at in range(len(table.header))}
        raise AmbiguousSource(
            f"{table.source}: no column names images, subfolders or samples of {self._folder}. "
            "Check that it is the right file, or give --key-column (in Python, key_column=).",
            preview_of(table, "Which column names the image, its subfolder or its sample?", choices),
        )

    def _names_images(self, table: Table, column: int, *, surely: bool) -> bool:
        """Return whether a column holds images. Numbers and words may be those of groups too."""
        texts = list(table.texts(column, _SAMPLE))
        if any(map(names_image, texts)):
            return True
        is_named = column_key(table.header[column]) in PATH_NAMES[:-1]
        names = (_folded(text).rpartition("/")[2] for text in texts)
        return (is_named or not surely) and any(name in self.options.image_names for name in names)

    def _match_images(self, table: Table, columns: Columns, source: Path, report: Report) -> Matches:
        annotations = [Annotation(reference_in(row, columns), "") for row in table.rows]
        matcher, rows_of = Matcher(self._folder, self._paths, annotations, source), defaultdict(list)
        found = Matches(columns.path, "image")
        for record, each in enumerate(annotations):
            try:
                if not each.reference.strip():
                    raise NoMatch("names no image")
                for path in matcher.find(each):
                    rows_of[path].append(record)
            except NoMatch as error:
                found.unmatched.append(LeftOut(each.reference or f"line {table.lines[record]}", str(error)))
            if not record % 1000:
                report(Progress("Matching", record, len(annotations), "row"))
        for path, records in rows_of.items():
            if reason := _disagreement(table, records, columns.path):
                found.unmatched.append(LeftOut(path, reason))
            else:
                found.records[path] = records[0]
        return found

    def _match_groups(self, table: Table, candidates: Sequence[int]) -> Matches | None:
        """Return the matches of the column that names the most groups, if any names one."""
        ranked = ((*self._best_grouping(table, at), at) for at in candidates)
        (count, *_), groups, at = max(ranked, key=lambda each: each[0])
        if not count:
            return None
        found = Matches(at, "subfolder" if groups is self._subfolders else "sample")
        rows_of = defaultdict(list)
        for record, text in enumerate(table.texts(at)):
            rows_of[_folded(text)].append(record)
        for key in sorted(rows_of, key=len):  # so that the closest subfolder or the longest start counts
            first, members = rows_of[key][0], groups.get(key, [])
            reason = _disagreement(table, rows_of[key], at) if members else f"no such {found.kind}"
            if not reason and groups is self._subfolders and len(members) > 1:
                reason = f"could be {members[0]} or {members[1]}; give its path within the folder"
            if reason:
                found.unmatched.append(
                    LeftOut(str(table.rows[first][at]) or f"line {table.lines[first]}", reason)
                )
            else:
                (found.folders if groups is self._subfolders else found.records).update(
                    dict.fromkeys(members, first)
                )
        for path in self._paths if found.folders else ():
            if parents := [each for each in _parents(path) if each in found.folders]:
                found.records[path] = found.folders[parents[0]]
        return found

    def _best_grouping(self, table: Table, column: int) -> tuple[tuple[int, bool, bool], Groups]:
        """Return how well a column serves as the key, and the groups that it names.

        When a corrected table is imported again, every column is one that was imported before. So among
        equals, one that names subfolders or files wins.
        """
        texts = {_folded(text) for text in table.texts(column, _SAMPLE)} - {""}
        counts = [
            (sum(text in each for text in texts), each) for each in self._groupings(table.header[column])
        ]
        count, groups = max(counts, key=lambda each: each[0])
        return (count, count == max(counts[-2][0], counts[-1][0]), not all(map(is_number, texts))), groups

    def _groupings(self, name: str) -> Iterator[Groups]:
        """Yield the ways in which a column of this name may group the images, the likeliest first."""
        for known in self._metadata.imported:
            if column_key(known) == column_key(name):
                column, groups = self._metadata.tables.column(known), defaultdict(list)
                keys = list(map(_folded, column.values))
                for row in np.flatnonzero(column.codes != NO_VALUE).tolist():
                    groups[keys[column.codes[row]]].append(self._paths[row])
                folders = ((self._subfolders.get(key, ()), own) for key, own in groups.items())
                if not all(named and own[0].startswith(f"{named[0]}/") for named, own in folders):
                    yield dict(groups)  # unless it only repeats the subfolders
        yield self._subfolders
        yield self._starts

    @cached_property
    def _subfolders(self) -> Groups:
        """The subfolders, by their path and by each shorter ending of it."""
        folders = {
            each
            for path in {f"{path.rpartition('/')[0]}/" for path in self._paths}
            for each in _parents(path)
        }
        groups = defaultdict(list)
        for folder in sorted(folders):
            parts = _folded(folder).split("/")
            for start in range(len(parts)):
                groups["/".join(parts[start:])].append(folder)
        return {key: [each for each in own if _folded(each) == key] or own for key, own in groups.items()}

    @cached_property
    def _starts(self) -> Groups:
        """The images, by each start of their names that ends before a separator."""
        groups = defaultdict(list)
        for path in self._paths:
            stem = path.rpartition("/")[2].rpartition(".")[0]
            for separator in _SEPARATOR.finditer(stem, 1):
                groups[_folded(stem[: separator.start()])].append(path)
        return dict(groups)


def _parents(path: str) -> Iterator[str]:
    """Yield the subfolders that a file is in, the closest first."""
    while path := path.rpartition("/")[0]:
        yield path


def _folded(key: str) -> str:
    """Return a key without letter case, or the zeros before a number, which a spreadsheet drops."""
    key = unicodedata.normalize("NFC", key).casefold().replace("\\", "/").strip("/ ").removeprefix("./")
    return _PADDING.sub("", key)


def _disagreement(table: Table, records: list[int], key: int) -> str:
    """Return why the rows of one image or group cannot be used, or "" if they are alike."""
    first = table.rows[records[0]]
    for record in records[1:]:
        if any(at != key and cell != first[at] for at, cell in enumerate(table.rows[record])):
            return f"lines {table.lines[records[0]]} and {table.lines[record]} give it different values"
    return ""
