"""Which frames of a fixed camera are embedded together, and the keys of their embeddings in the cache.

A frame's embedding depends on the other frames of its batch. So its key joins its own digest with one of the
batch, called the context. That is known before any frame is decoded, and outlasts moving the folder.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import digest
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import Box
from fewshot_gui.sequences import Sequences
from fewshot_gui.sequences.batches import Rows, batches

_SAMPLE = 128  # frames


class Detection(NamedTuple):
    """A detector's most confident box in a frame."""

    box: Box
    confidence: float


@dataclass(frozen=True, eq=False)
class Batch:
    """Frames that are embedded together."""

    catalog: Catalog
    rows: Rows
    numbers: NDArray[np.integer]  # of their sequences, from 0
    detections: list[Detection | None]

    @property
    def files(self) -> list[Path]:
        return [self.catalog.file(row) for row in self.rows.tolist()]

    @cached_property
    def context(self) -> bytes:
        """A digest of the frames' times, sequences and boxes. A frame without a time gives its name."""
        times = np.nan_to_num(self.catalog.captured[self.rows])
        names = [self.catalog.paths[row].rpartition("/")[2] for row in self.rows[times == 0].tolist()]
        return digest(times.tobytes() + self.numbers.tobytes() + ascii([names, self.detections]).encode())


class FramePlan:
    """The batches of one catalog, and a sample of all its frames."""

    def __init__(self, catalog: Catalog, sequences: Sequences, detections: Mapping[int, Detection]) -> None:
        self.catalog, self.sequences, self.detections = catalog, sequences, detections
        self.batches = [
            Batch(
                catalog,
                rows,
                np.unique(sequences.number[rows], return_inverse=True)[1],
                list(map(detections.get, rows.tolist())),
            )
            for rows in batches(sequences, catalog.present)
        ]
        self._batch = np.full(len(catalog), -1)
        for index, batch in enumerate(self.batches):
            self._batch[batch.rows] = index
        rows = sequences.order[catalog.present[sequences.order]]
        rows = rows[:: len(rows) // _SAMPLE + 1]
        self.sample = Batch(catalog, rows, np.arange(len(rows)), [None] * len(rows))

    def follows(self, catalog: Catalog, sequences: Sequences, detections: Mapping[int, Detection]) -> bool:
        """Return whether these would give the same plan."""
        own = self.sequences
        return (catalog is self.catalog and detections is self.detections) and (
            sequences is own
            or (
                np.array_equal(sequences.number, own.number)
                and np.array_equal(sequences.station, own.station)
            )
        )

    def batch_of(self, file: Path) -> Batch | None:
        row = self.catalog.row(file.relative_to(self.catalog.folder).as_posix())
        return None if row is None or self._batch[row] < 0 else self.batches[self._batch[row]]

    def keys(self) -> NDArray[np.void]:
        """Return each row's key. That of a file which has not been read yet finds nothing."""
        keys = self.catalog.digests.copy()
        for batch in self.batches:
            keys[batch.rows] = keys_in(batch.context, keys[batch.rows])
        return keys


def keys_in(context: bytes, digests: NDArray[np.void]) -> NDArray[np.void]:
    """Return the keys of the embeddings that some images have in a context."""
    words = digests.view(np.uint64).reshape(-1, 2) ^ np.frombuffer(context, np.uint64)
    return words.view("V16")[:, 0]
