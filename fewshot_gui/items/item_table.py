"""The items of a project, by row: what is labelled, scored, shown and exported."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Floats, Mask, Rows
from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.file_table import Digests, DigestTable, FileTable, LeftOut
from fewshot_gui.items.kind import ItemKind
from fewshot_gui.items.objects import NO_SIZE, Boxes, Size, pixel_box
from fewshot_gui.items.outline import BorderRule, is_counted
from fewshot_gui.items.paths import Paths, file_of, object_path, split_object_path
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.progress import Report, ignore

NO_BOX = (0.0, 0.0, 0.0, 0.0)
"""The box of the one row that an unreadable file has among parts, so that the file is listed."""

_BOX_HASH_FACTORS = np.random.default_rng(0).integers(2**64, size=4, dtype=np.uint64) | np.uint64(1)


class Parts(NamedTuple):
    """The columns of items that are parts of files, in order of file, then from top to bottom."""

    file_rows: NDArray[np.int32] = np.empty(0, np.int32)
    boxes: Boxes = np.empty((0, 4))
    scores: Floats = np.empty(0, np.float32)  # the detector's, or 1 for a box that only a person gave
    digests: Digests = np.empty(0, "V16")
    slots: NDArray[np.int64] = np.empty(0, np.int64)

    def between(self, start: int, stop: int) -> "Parts":
        return Parts._make(column[start:stop] for column in self)


@dataclass(eq=False, repr=False)
class ItemTable(DigestTable):
    """One row for each item, as arrays, since there may be millions.

    Without `parts`, each file is one item, and the two tables share their columns. With them, a file has any
    number of items. The rows never change: `replaced` gives a new table. A pickled copy, as the window has,
    holds only the paths, the files and the boxes.
    """

    kind: ItemKind
    files: FileTable
    parts: Parts | None = None
    sizes: NDArray[np.int32] | None = None  # with parts: each file's width and height, shape [F, 2]

    def __post_init__(self) -> None:
        columns = self.files if self.parts is None else self.parts
        self.digests = columns.digests
        self.slots = columns.slots
        self.present = self.files.present if self.parts is None else self.files.present[self.file_rows]
        self.sequences = Sequences.without_stations(self.files, self.file_rows)
        """Each item's sequence, station and corrected time. A source replaces the record as a whole."""
        self._captured: tuple[object, NDArray[np.float64]] | None = None

    @classmethod
    def without_rows(cls, kind: ItemKind, files: FileTable) -> Self:
        """Return a table of parts in which no file has any yet."""
        return cls(kind, files, Parts(), np.zeros((len(files), 2), np.int32))

    def __getstate__(self) -> dict[str, object]:
        parts = None if self.parts is None else Parts(self.file_rows, self.boxes)
        return {"kind": self.kind, "files": self.files, "parts": parts, "sizes": self.sizes}

    def __len__(self) -> int:
        return len(self.files if self.parts is None else self.parts.file_rows)

    @property
    def folder(self) -> Path:
        return self.files.folder

    @property
    def left_out(self) -> tuple[LeftOut, ...]:
        return self.files.left_out

    @property
    def paths(self) -> Paths:
        return self.files.paths if self.parts is None else self._part_paths

    @cached_property
    def file_rows(self) -> NDArray[np.int32]:
        """Each item's row in `files`."""
        return np.arange(len(self), dtype=np.int32) if self.parts is None else self.parts.file_rows

    @property
    def boxes(self) -> Boxes:
        """Each item's box. That of a whole file is WHOLE."""
        return np.broadcast_to(np.array(WHOLE), (len(self), 4)) if self.parts is None else self.parts.boxes

    @property
    def scores(self) -> Floats:
        """How sure the detector is of each item, or 1 for an item that it did not find."""
        return np.broadcast_to(np.float32(1), len(self)) if self.parts is None else self.parts.scores

    @property
    def subfolders(self) -> tuple[str, ...]:
        return self.files.subfolders

    @cached_property
    def subfolder(self) -> NDArray[np.int32]:
        """Each item's index into `subfolders`."""
        return self.files.subfolder if self.parts is None else self.files.subfolder[self.file_rows]

    @property
    def captured(self) -> NDArray[np.float64]:
        """Each item's capture time or NaN. It is the same array until a time changes."""
        by_file = self.files.captured
        if self.parts is None:
            return by_file
        if self._captured is None or self._captured[0] is not by_file:
            self._captured = by_file, by_file[self.file_rows]
        return self._captured[1]

    @property
    def errors(self) -> Mapping[int, str]:
        """Why items cannot be read, by row."""
        if self.parts is None:
            return self.files.errors
        return {row: reason for file, reason in self.files.errors.items() for row in self.rows_of(file)}

    def file_row(self, row: int) -> int:
        return row if self.parts is None else int(self.file_rows[row])

    def file(self, row: int) -> str:
        """Return the path of an item's file, relative to the folder."""
        return self.files.paths[self.file_row(row)]

    def full_path(self, row: int) -> Path:
        """Return an item's file, as a path that can be opened."""
        return self.files.full_path(self.file_row(row))

    def box(self, row: int) -> Box | None:
        """Return an item's box, or None if the item is a whole file."""
        if self.parts is None:
            return None
        box = Box(*self.parts.boxes[row].tolist())
        return None if box == NO_BOX else box

    def size(self, file: int) -> Size:
        """Return the width and height of a file that has parts, or else NO_SIZE."""
        if self.sizes is None:
            return NO_SIZE
        width, height = self.sizes[file].tolist()
        return width, height

    def pixel_sides(self) -> NDArray[np.float64]:
        """Return the width and height of each part, shape [N, 2]."""
        assert self.sizes is not None
        sides: NDArray[np.float64] = (self.boxes[:, 2:] - self.boxes[:, :2]) * self.sizes[self.file_rows]
        return sides

    def clock_corrections(self, rows: int | slice = slice(None)) -> NDArray[np.float64]:
        """Return the seconds from these items' capture times to their corrected times."""
        corrections: NDArray[np.float64] = np.nan_to_num(self.sequences.time[rows] - self.captured[rows])
        return corrections

    def is_counted(self, rule: BorderRule) -> Mask:
        """Return which items count, under a rule for objects at the border of their image."""
        if self.sizes is None or rule == "all":
            return np.ones(len(self), bool)
        return is_counted(self.boxes, self.sizes[self.file_rows], rule)

    def rows_of(self, file: int) -> range:
        """Return the rows of a file's items."""
        if self.parts is None:
            return range(file, file + 1)
        start, stop = self.file_rows.searchsorted(np.array([file, file + 1], np.int32)).tolist()
        return range(start, stop)

    def rows_by_box(self, file: int) -> dict[Box | None, int]:
        """Return the rows of a file's items, by box. A whole file's is None."""
        if self.parts is None:
            return {None: file}
        rows = self.rows_of(file)
        boxes = map(Box._make, self.parts.boxes[rows.start : rows.stop].tolist())
        return dict(zip(boxes, rows, strict=True))

    def row(self, path: str, box: Box | None = None) -> int | None:
        """Return the row of an item's path, or of a box in the file at a path."""
        file = self.files.row(path)
        if self.parts is None:
            return file
        if file is not None:
            return next((row for row in self.rows_of(file) if self.box(row) == box), None)
        file = self.files.row(file_of(path))
        if file is None:
            return None
        split = split_object_path(path)
        if split:
            return self.row_with_pixels(file, split[1])
        return next((row for row in self.rows_of(file) if self.paths[row] == path), None)

    def row_as_typed(self, path: str) -> int | None:
        """Return the row of a path, whether its accents are composed or decomposed."""
        name = path if self.parts is None else file_of(path)
        file = self.files.row_as_typed(name)
        return None if file is None else self.row(self.files.paths[file] + path.removeprefix(name))

    def row_with_pixels(self, file: int, pixels: tuple[int, ...]) -> int | None:
        """Return the row of a file's item that has this x, y, width and height."""
        size = self.size(file)
        height = max(size[1], 1)
        rows = self.rows_with_top(file, (pixels[1] - 1) / height, (pixels[1] + 1) / height)
        lefts = self.boxes[rows, 0] * size[0]
        for row in (rows.start + np.flatnonzero(abs(lefts - pixels[0]) <= 1)).tolist():
            box = self.box(row)
            if box and pixel_box(box, size) == pixels:
                return int(row)
        return None

    def rows_with_top(self, file: int, least: float, most: float) -> slice:
        """Return the rows of a file's items whose top edge is in this range."""
        rows, tops = self.rows_of(file), self.boxes[:, 1]
        start = bisect_left(tops, least, rows.start, rows.stop)
        return slice(start, bisect_right(tops, most, start, rows.stop))

    def locate(self, path: str) -> tuple[str, Box | None]:
        """Return the file and the box of an item's path."""
        row = None if self.parts is None else self.row(path)
        return (path, None) if row is None else (self.file(row), self.box(row))

    def hash_files(self, rows: Iterable[int], report: Report = ignore) -> None:
        """Find the digests that these rows lack. A part has its digest from the start."""
        if self.parts is None:
            self.files.hash_files(rows, report)

    def replaced(self, by_file: Mapping[int, tuple[Size, Parts]]) -> "tuple[ItemTable, Rows]":
        """Return a table with other parts for some files, and each old row's new row (-1 in those files)."""
        assert self.parts is not None
        assert self.sizes is not None
        pieces, sizes, moved = [], self.sizes.copy(), np.full(len(self), -1)
        start = count = 0  # the next old row, and the new rows so far
        for file, (size, parts) in sorted(by_file.items()):
            rows = self.rows_of(file)
            kept = rows.start - start
            moved[start : rows.start] = np.arange(count, count + kept)
            pieces += [self.parts.between(start, rows.start), parts]
            sizes[file] = size
            start, count = rows.stop, count + kept + len(parts.slots)
        moved[start:] = np.arange(count, count + len(self) - start)
        pieces.append(self.parts.between(start, len(self)))
        joined = Parts._make(map(np.concatenate, zip(*pieces, strict=True)))
        return ItemTable(self.kind, self.files, joined, sizes), moved

    def lists_the_same(self, other: "ItemTable") -> bool:
        """Return whether the window, which holds a pickled copy, could not tell two tables apart."""
        own, theirs = self.files, other.files
        if (self.kind, own.folder, own.left_out) != (other.kind, theirs.folder, theirs.left_out):
            return False
        has_same_parts = self.parts is None or (
            np.array_equal(self.file_rows, other.file_rows) and np.array_equal(self.boxes, other.boxes)
        )
        return has_same_parts and own.version == theirs.version and own.paths.same_as(theirs.paths)

    def rows_in(self, new: "ItemTable") -> Rows:
        """Return the row that each of these items has in a later table, or -1."""
        if self.parts is None and new.parts is None:
            return _places_among(self.paths, new.paths)
        if self.parts is None or new.parts is None or not len(new):
            return np.full(len(self), -1)
        file_rows = self.file_rows
        if self.files is not new.files:
            file_rows = _places_among(self.files.paths, new.files.paths)[file_rows].astype(np.int32)
        before, now = _part_keys(file_rows, self.boxes), _part_keys(new.file_rows, new.boxes)
        order = now.argsort(kind="stable")
        rows = order[now[order].searchsorted(before).clip(max=len(now) - 1)]
        return np.where(now[rows] == before, rows, -1)

    @cached_property
    def _part_paths(self) -> Paths:
        assert self.sizes is not None
        return PartPaths(self.files.paths, self.sizes, self.file_rows, self.boxes)


class PartPaths(Paths):
    """The paths of parts, each made on demand from its file and its box."""

    def __init__(
        self, files: Paths, sizes: NDArray[np.int32], file_rows: NDArray[np.int32], boxes: Boxes
    ) -> None:
        self._list = None
        self._files, self._sizes = files, sizes
        self._file_rows, self._boxes = file_rows, boxes

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__

    def __len__(self) -> int:
        return len(self._file_rows)

    def __iter__(self) -> Iterator[str]:
        return map(self._path, range(len(self)))

    def _path(self, row: int) -> str:
        file, box = int(self._file_rows[row]), Box(*self._boxes[row].tolist())
        if box == NO_BOX:
            return self._files[file]
        width, height = self._sizes[file].tolist()
        return object_path(self._files[file], box, (width, height))


def _places_among(old: Paths, new: Paths) -> Rows:
    """Return the place of each old path among the new, or -1. Both are sorted."""
    if old.same_as(new):
        return np.arange(len(old))
    places = []
    later = iter(new)
    place, candidate = 0, next(later, None)
    for path in old:
        while candidate is not None and candidate < path:
            place, candidate = place + 1, next(later, None)
        places.append(place if candidate == path else -1)
    return np.array(places, np.int64)


def _part_keys(file_rows: NDArray[np.int32], boxes: Boxes) -> NDArray[np.int64]:
    """Return each part's file, then a hash of its box. The keys are nearly in order, and so sort quickly."""
    hashes = (boxes.view(np.uint64) >> np.uint64(11)) @ _BOX_HASH_FACTORS >> np.uint64(24)
    keys: NDArray[np.int64] = file_rows.astype(np.int64) << 40 | hashes.astype(np.int64)
    return keys
