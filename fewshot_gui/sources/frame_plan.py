"""Which frames of a fixed camera are embedded together, and the keys of their embeddings in the cache.

A frame's embedding depends on the other frames of its batch. So its key joins its own digest with one of the
batch, called the context. That is known before any frame is decoded, and outlasts moving the folder.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import digest
from fewshot_gui.items import FileTable, Rows
from fewshot_gui.items.file_table import Digests
from fewshot_gui.items.objects import Detection
from fewshot_gui.items.sequences import Sequences

_SAMPLE = 128  # frames
MOST_FRAMES = 400


@dataclass(frozen=True, eq=False)
class FrameBatch:
    """Frames that are embedded together."""

    files: FileTable
    rows: Rows
    numbers: NDArray[np.integer]  # of their sequences, from 0
    detections: list[Detection | None]

    @property
    def full_paths(self) -> list[Path]:
        return [self.files.full_path(row) for row in self.rows.tolist()]

    @cached_property
    def context(self) -> bytes:
        """A digest of the frames' times, sequences and boxes. A frame without a time gives its name."""
        times = np.nan_to_num(self.files.captured[self.rows])
        names = [self.files.paths[row].rpartition("/")[2] for row in self.rows[times == 0].tolist()]
        return digest(times.tobytes() + self.numbers.tobytes() + ascii([names, self.detections]).encode())


class FramePlan:
    """The batches of one table of files, and a sample of all its frames."""

    def __init__(self, files: FileTable, sequences: Sequences, detections: Mapping[int, Detection]) -> None:
        self._files = files
        self._sequences = sequences
        self._detections = detections
        self.batches: list[FrameBatch] = []
        self._batch_index = np.full(len(files), -1)
        for rows in batches(sequences, files.present):
            self._batch_index[rows] = len(self.batches)
            _, numbers = np.unique(sequences.number[rows], return_inverse=True)
            self.batches.append(FrameBatch(files, rows, numbers, list(map(detections.get, rows.tolist()))))
        present = sequences.order[files.present[sequences.order]]
        sampled = present[:: len(present) // _SAMPLE + 1]
        self.sample = FrameBatch(files, sampled, np.arange(len(sampled)), [None] * len(sampled))

    def follows(self, files: FileTable, sequences: Sequences, detections: Mapping[int, Detection]) -> bool:
        """Return whether these would give the same plan."""
        if files is not self._files or detections is not self._detections:
            return False
        if sequences is self._sequences:
            return True
        same_numbers = np.array_equal(sequences.number, self._sequences.number)
        return same_numbers and np.array_equal(sequences.station, self._sequences.station)

    def batch_of(self, file: Path) -> FrameBatch | None:
        row = self._files.row(file.relative_to(self._files.folder).as_posix())
        if row is None or self._batch_index[row] < 0:
            return None
        return self.batches[int(self._batch_index[row])]

    def keys(self) -> Digests:
        """Return each row's key. That of a file which has not been read yet finds nothing."""
        keys = self._files.digests.copy()
        for batch in self.batches:
            keys[batch.rows] = keys_in(batch.context, keys[batch.rows])
        return keys


def keys_in(context: bytes, digests: Digests) -> Digests:
    """Return the keys of the embeddings that some images have in a context."""
    words = digests.view(np.uint64).reshape(-1, 2) ^ np.frombuffer(context, np.uint64)
    return words.view("V16")[:, 0]


def batches(sequences: Sequences, wanted: NDArray[np.bool_]) -> list[Rows]:
    """Return the wanted rows in batches, each in order of time.

    A station is halved at its longest pauses, so that adding or deleting a frame changes few batches.
    """
    rows = sequences.order[wanted[sequences.order]]
    stations = np.split(rows, np.flatnonzero(np.diff(sequences.station[rows])) + 1) if len(rows) else []
    return [batch for own in stations for batch in _halve(own, sequences.time)]


def _halve(rows: Rows, time: NDArray[np.float64]) -> Iterator[Rows]:
    if len(rows) <= MOST_FRAMES:
        yield rows
        return
    quarter = len(rows) // 4
    pauses = np.nan_to_num(np.diff(time[rows[quarter:-quarter]]))
    cut = quarter + 1 + int(pauses.argmax()) if pauses.any() else len(rows) // 2
    yield from _halve(rows[:cut], time)
    yield from _halve(rows[cut:], time)
