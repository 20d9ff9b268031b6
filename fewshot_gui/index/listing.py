"""The paths of a folder, in a form that pickles quickly."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import LeftOut
from fewshot_gui.items import Box
from fewshot_gui.items.objects import Boxes, Size, object_path


class Paths(Sequence[str]):
    """Many paths in one buffer, so that a million of them cross between processes in milliseconds."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        encoded = [os.fsencode(path) for path in paths]
        self._buffer = b"".join(encoded)
        self._offsets = np.cumsum([0, *map(len, encoded)])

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

    def _path(self, row: int) -> str:
        return os.fsdecode(self._buffer[self._offsets[row] : self._offsets[row + 1]])


class ObjectPaths(Paths):
    """The paths of objects, each made on demand from its file and its box."""

    def __init__(
        self, files: Paths, file_rows: NDArray[np.int32], boxes: Boxes, sizes: NDArray[np.int32]
    ) -> None:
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
