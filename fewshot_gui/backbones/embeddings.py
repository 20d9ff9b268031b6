"""One model's stored embeddings, by the digest of each image's content."""

from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.storage import Claim, disk_errors
from fewshot_gui.backbones.table import KEY, DiskTable
from fewshot_gui.errors import FewshotError

_HALF = np.dtype("<f2")
_VIEWS_AT_ONCE = 4096


class Embeddings(AbstractContextManager["Embeddings"]):
    """A table of embeddings, never evicted while open. A slot is a row, the same in every process."""

    def __init__(self, folder: Path, width: int, views: int = 1) -> None:
        self.views = views
        self._width = width
        self.folder = folder  # files derived from the embeddings may live, and be evicted, here too
        with disk_errors(folder):
            self._claim = Claim(folder)
            self._table = DiskTable(folder, views * width * _HALF.itemsize)

    def slots(self, digests: NDArray[np.void]) -> NDArray[np.int64]:
        """Return the slot of each "V16" digest, or -1 where it has no embedding."""
        with disk_errors(self.folder):
            return self._table.find(digests)

    def slot(self, digest: bytes) -> int:
        return int(self.slots(np.frombuffer(digest, KEY))[0])

    def digests(self, slots: NDArray[np.int64]) -> NDArray[np.void]:
        with disk_errors(self.folder):
            return self._table.keys(slots)

    def load(self, slots: NDArray[np.int64], view: NDArray[np.int64] | int = 0) -> NDArray[np.float16]:
        """Return one view of each image, shape [n, D]."""
        if self.views == 1:
            return self.load_views(slots)[:, 0]
        loaded, views = np.empty((len(slots), self._width), _HALF), np.broadcast_to(view, len(slots))
        for rows in np.array_split(np.arange(len(slots)), len(slots) * self.views // _VIEWS_AT_ONCE + 1):
            distinct, index = np.unique(slots[rows], return_inverse=True)
            loaded[rows] = self.load_views(distinct)[index, views[rows]]
        return loaded

    def load_views(self, slots: NDArray[np.int64]) -> NDArray[np.float16]:
        """Return every view of each image, shape [n, V, D]."""
        with disk_errors(self.folder):
            rows = self._table.load(np.asarray(slots, np.int64))
        return rows.view(_HALF).reshape(len(rows), self.views, self._width)

    def extend(self, digests: NDArray[np.void], embeddings: NDArray[np.floating]) -> NDArray[np.int64]:
        """Store [n, V * D] embeddings, and return their slots."""
        if not (np.abs(embeddings) <= np.finfo(_HALF).max).all():  # NaN fails too
            raise FewshotError("The model's trunk gives numbers that are out of range. Choose another model.")
        with disk_errors(self.folder):
            return self._table.add(digests, np.ascontiguousarray(embeddings, _HALF).view(np.uint8))

    def add(self, digest: bytes, embedding: NDArray[np.floating]) -> int:
        return int(self.extend(np.frombuffer(digest, KEY), embedding[None])[0])

    def close(self) -> None:
        self._table.close()
        self._claim.release()

    def __exit__(self, *_: object) -> None:
        self.close()
