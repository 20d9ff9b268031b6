"""The paths of a folder, in a form that pickles quickly."""

import bisect
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import LeftOut
from fewshot_gui.items import Box
from fewshot_gui.items.objects import Boxes, Size, object_path, pixel_box, split_object_path


class Paths(Sequence[str]):
    """Many paths in one buffer, so that a million of them cross between processes in milliseconds."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        joined = os.fsencode("\0".join(["", *paths, ""]))
        separators = np.flatnonzero(np.frombuffer(joined, np.uint8) == 0)
        self._buffer = joined.replace(b"\0", b"")
        self._offsets = separators - np.arange(len(separators))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return (os.fsdecode(self._buffer[start:end]) for start, end in pairwise(self._offsets.tolist()))

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        return self._path(range(len(self))[row])

    def same_as(self, other: "Paths") -> bool:
        return self._buffer == other._buffer and np.array_equal(self._offsets, other._offsets)

    def _path(self, row: int) -> str:
        return os.fsdecode(self._buffer[self._offsets[row] : self._offsets[row + 1]])


class ObjectPaths(Paths):
    """The paths of objects, each made on demand from its file and its box."""

    def __init__(
        self, files: Paths, file_rows: NDArray[np.int32], boxes: Boxes, sizes: NDArray[np.int32], scan: int
    ) -> None:
        self.scan = scan  # differs once a file has been changed
        self.files, self.sizes = files, sizes  # by file
        self.file_rows, self.boxes = file_rows, boxes  # by row, in order of file

    def __len__(self) -> int:
        return len(self.file_rows)

    def __iter__(self) -> Iterator[str]:
        return map(self._path, range(len(self)))

    def box(self, row: int) -> Box | None:
        """Return a row's box. The row of an unreadable file has none."""
        box = Box(*self.boxes[row].tolist())
        return box if box.right else None

    def size(self, file: int) -> Size:
        width, height = self.sizes[file].tolist()
        return width, height

    def rows_of(self, file: int) -> range:
        return range(*self.file_rows.searchsorted(np.array([file, file + 1], np.int32)).tolist())

    def file_at(self, path: str) -> int:
        """Return the place of a file's path among the files, or where it would be."""
        return bisect.bisect_left(self.files, path)

    def row(self, path: str) -> int | None:
        """Return the row of an object, or that of an unreadable file."""
        if own := self._rows_in(path):
            return None if self.box(own[0]) else own[0]
        if (rows := self._rows_in(path.rpartition("#")[0])) and (split := split_object_path(path)):
            return self.row_with_pixels(int(self.file_rows[rows[0]]), split[1])
        return next((row for row in rows if self._path(row) == path), None)

    def row_with_pixels(self, file: int, pixels: tuple[int, ...]) -> int | None:
        """Return the row of a file's object that has this x, y, width and height."""
        rows, size = self.rows_of(file), self.size(file)
        near = np.flatnonzero(abs(self.boxes[rows.start : rows.stop, 0] * size[0] - pixels[0]) <= 1).tolist()
        boxes = ((rows[each], self.box(rows[each])) for each in near)
        return next((row for row, box in boxes if box and pixel_box(box, size) == pixels), None)

    def _rows_in(self, path: str) -> range:
        file = self.file_at(path)
        return self.rows_of(file) if self.files[file : file + 1] == [path] else range(0)

    def _path(self, row: int) -> str:
        file, box = int(self.file_rows[row]), self.box(row)
        return object_path(self.files[file], box, self.size(file)) if box else self.files[file]


@dataclass(frozen=True, eq=False)
class Listing:
    """The folder's images, and the labelled ones that have gone, in name order. A row indexes these.

    In a project that finds objects, it lists the objects of those images instead.
    """

    paths: Paths
    subfolders: tuple[str, ...]  # sorted; "" is the folder itself
    subfolder: NDArray[np.int32]  # [N] index into `subfolders`
    left_out: tuple[LeftOut, ...]

    @property
    def objects(self) -> ObjectPaths | None:
        return self.paths if isinstance(self.paths, ObjectPaths) else None

    @property
    def files(self) -> Paths:
        """Every image, also those without objects."""
        return self.paths if self.objects is None else self.objects.files

    def file(self, row: int) -> str:
        """Return the path of a row's file."""
        return self.files[row if self.objects is None else int(self.objects.file_rows[row])]

    def box(self, row: int) -> Box | None:
        return None if self.objects is None else self.objects.box(row)

    def row(self, path: str, box: Box | None = None) -> int | None:
        """Return the row of a path, or of a box in the file at that path."""
        if self.objects is None:
            row = bisect.bisect_left(self.paths, path)
            return row if self.paths[row : row + 1] == [path] else None
        if box is None:
            return self.objects.row(path)
        return next(
            (row for row in self.objects.rows_of(self.objects.file_at(path)) if self.box(row) == box), None
        )

    def locate(self, path: str) -> tuple[str, Box | None]:
        """Return the file and the box of a row's path."""
        row = None if self.objects is None else self.objects.row(path)
        return (path, None) if row is None else (self.file(row), self.box(row))
