"""What the user has said of sequences that are still to be labelled: flipped frames, and counts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine.camera_traps import EMPTY
from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.prediction.predictions import Rows, Status
from fewshot_gui.project.edits.sequences import stay_empty, telling_frames
from fewshot_gui.ui.state.proxy import ProjectProxy


@dataclass(frozen=True)
class Split:
    """Whole sequences as the user saw them: the frames that show the animal, and those that stay empty."""

    showing: PathsAt
    empty: PathsAt
    sequences: int
    counts: list[tuple[int, str, int]]  # a counted sequence's first row, one of its paths, and the count


class SequencePaths(PathsAt):
    """The frames of whole sequences. A class that they are given reaches only those that show it."""

    split: Split


class SequenceReview(QObject):
    changed = Signal()

    def __init__(self, project: ProjectProxy) -> None:
        super().__init__(project)
        self._project = project
        self.in_sight = False  # whether the page of sequences is in front
        self.flipped: dict[int, bool] = {}  # by row, whether the user says that it is empty
        self.counts: dict[int, int] = {}  # by row, as stored, for the frames in sight
        self.new_counts: dict[int, int] = {}  # by a sequence's first row, until they are stored
        project.watch({"listing"}, self._forget)

    @property
    def empty_name(self) -> str:
        snapshot = self._project.snapshot
        return EMPTY if snapshot.empty_class is None else snapshot.classes[snapshot.empty_class].name

    def frames(self, row: int | None) -> Rows:
        """Return the frames of a row's sequence, in order of time."""
        sequences = self._project.snapshot.sequences
        return (
            sequences.frames(sequences.number[row])
            if sequences and row is not None
            else np.zeros(0, np.int64)
        )

    def telling(self, rows: Rows) -> Rows:
        """Return the frame that stands for each of the sequences that these rows fill."""
        snapshot = self._project.snapshot
        return telling_frames(snapshot.predictions, rows, self._numbers(rows), snapshot.empty_class)

    def staying_empty(self, rows: Rows) -> NDArray[np.bool_]:
        """Return which frames of whole sequences an animal's key would make empty."""
        snapshot = self._project.snapshot
        empty = stay_empty(snapshot.predictions, rows, self._numbers(rows), snapshot.empty_class)
        for place in np.flatnonzero(np.isin(rows, list(self.flipped))).tolist():
            empty[place] = self.flipped[int(rows[place])]
        return empty

    def count_of(self, frames: Rows) -> int:
        """Return a sequence's count of individuals, or 0."""
        stored = max((self.counts.get(row, 0) for row in frames.tolist()), default=0)
        return self.new_counts.get(int(frames[0]), stored) if len(frames) else 0

    def are_whole(self, rows: Rows) -> bool:
        """Return whether the user is looking at sequences, and these rows fill some."""
        if not (self.in_sight and len(rows) and (sequences := self._project.snapshot.sequences)):
            return False
        numbers = np.unique(sequences.number[rows])
        return bool((sequences.starts[numbers + 1] - sequences.starts[numbers]).sum() == len(rows))

    def paths(self, rows: Rows) -> SequencePaths:
        snapshot, sequences = self._project.snapshot, len(np.unique(self._numbers(rows)))
        paths, empty = snapshot.listing.paths, self.staying_empty(rows)
        showing = rows[~empty & (snapshot.predictions.status[rows] < Status.UNREADABLE)]
        firsts = {int(self.frames(row)[0]) for row in rows[np.isin(rows, [*self.counts, *self.new_counts])]}
        counts = [(row, paths[row], count) for row in firsts if (count := self.count_of(self.frames(row)))]
        found = SequencePaths(paths, rows)
        found.split = Split(PathsAt(paths, showing), PathsAt(paths, rows[empty]), sequences, counts)
        return found

    def take_counts(self, counts: dict[int, int]) -> None:
        """Take in the stored counts, and forget the flips of the frames that have been answered since."""
        status = self._project.snapshot.predictions.status
        self.flipped = {row: each for row, each in self.flipped.items() if status[row] != Status.CONFIRMED}
        self.counts = counts
        self.changed.emit()

    def count_is_stored(self, first: int, count: int) -> None:
        if self.new_counts.get(first) == count:  # or the user has counted on
            self.counts |= dict.fromkeys(self.frames(first).tolist(), self.new_counts.pop(first))

    def _numbers(self, rows: Rows) -> NDArray[np.integer]:
        sequences = self._project.snapshot.sequences
        return sequences.number[rows] if sequences else rows

    def _forget(self) -> None:
        self.flipped, self.counts, self.new_counts = {}, {}, {}
