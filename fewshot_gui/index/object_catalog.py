"""The objects in a folder's images, by row. To the layers above, they are what files are in a `Catalog`."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.catalog import Catalog
from fewshot_gui.index.listing import Listing, ObjectPaths
from fewshot_gui.items import Box
from fewshot_gui.items.objects import Boxes, Size
from fewshot_gui.progress import Report, ignore

NO_BOX = np.zeros((1, 4))
"""Of the one row that an unreadable file has, so that it is listed."""


class Columns(NamedTuple):
    """Some rows, in order of file, then from top to bottom."""

    file_rows: NDArray[np.int32]
    boxes: Boxes
    scores: NDArray[np.float32]  # the detector's, or 1 for a box that only a person gave
    digests: NDArray[np.void]
    slots: NDArray[np.int64]


_NO_ROWS = Columns(
    np.empty(0, np.int32),
    np.empty((0, 4)),
    np.empty(0, np.float32),
    np.empty(0, "V16"),
    np.empty(0, np.int64),
)


class ObjectCatalog(Catalog):
    """Its rows never change: `replaced` gives a new catalog. They are arrays, since there may be millions."""

    def __init__(
        self, images: Catalog, columns: Columns = _NO_ROWS, sizes: NDArray[np.int32] | None = None
    ) -> None:
        self._images, self._columns = images, columns
        self.folder, self.files = images.folder, images.files
        self.file_rows, self.boxes, self.scores, self.digests, self.slots = columns
        self.sizes = np.zeros((len(images), 2), np.int32) if sizes is None else sizes  # by file
        self.paths = self._paths = ObjectPaths(
            images.listing.paths, self.file_rows, self.boxes, self.sizes, int(images.versions.sum())
        )
        self.present = images.present[self.file_rows]
        self._captured_from: object = None
        self.follow_images()

    @property
    def images(self) -> Catalog:
        return self._images

    def follow_images(self) -> None:
        """Take in what reading the files has shown."""
        if self._captured_from is not self._images.captured:
            self._captured_from = self._images.captured
            self.captured = self._images.captured[self.file_rows]
        self.errors = {row: why for file, why in self._images.errors.items() for row in self.rows_of(file)}

    def file_row(self, row: int) -> int:
        return int(self.file_rows[row])

    def box(self, row: int) -> Box | None:
        return self._paths.box(row)

    def size(self, file: int) -> Size:
        return self._paths.size(file)

    def rows_of(self, file: int) -> range:
        return self._paths.rows_of(file)

    def rows_by_box(self, file: int) -> dict[Box | None, int]:
        rows = self.rows_of(file)
        return dict(zip(map(Box._make, self.boxes[rows.start : rows.stop].tolist()), rows, strict=True))

    def row(self, path: str) -> int | None:
        return self._paths.row(path)

    def row_as_typed(self, path: str) -> int | None:
        name, mark, fragment = path.rpartition("#")
        file = self._images.row_as_typed(name)
        return self.row(path if file is None else self._images.paths[file] + mark + fragment)

    def row_with_pixels(self, file: int, pixels: tuple[int, ...]) -> int | None:
        return self._paths.row_with_pixels(file, pixels)

    def hash_files(self, rows: Iterable[int], report: Report = ignore) -> None:
        """Do nothing: an object has its digest from the start."""

    def replaced(
        self, files: Mapping[int, tuple[Size, Columns]]
    ) -> "tuple[ObjectCatalog, NDArray[np.int64]]":
        """Return a catalog with other rows for some files, and each old row's new one (-1 in those files)."""
        parts, sizes, moved = [], self.sizes.copy(), np.full(len(self), -1)
        start = count = 0
        for file in [*sorted(files), len(sizes)]:
            rows = self.rows_of(file)
            parts.append(Columns(*(column[start : rows.start] for column in self._columns)))  # type: ignore[arg-type]
            moved[start : rows.start] = np.arange(count, count := count + rows.start - start)
            if file in files:
                sizes[file], columns = files[file]
                parts.append(columns)
                start, count = rows.stop, count + len(columns.slots)
        joined = Columns._make(map(np.concatenate, zip(*parts, strict=True)))
        return ObjectCatalog(self._images, joined, sizes), moved

    @cached_property
    def listing(self) -> Listing:
        files = self._images.listing
        return Listing(self._paths, files.subfolders, files.subfolder[self.file_rows], files.left_out)
