"""What the user has said of sequences that are still to be labelled: flipped frames, and counts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.items import Rows, Status, is_by_person, is_known
from fewshot_gui.items.camera_traps import SOMETHING_ABOVE
from fewshot_gui.items.shown import Shown, representative_frames
from fewshot_gui.ui.state.proxy import ProjectProxy


class SequencePaths(PathsAt):
    """The frames of whole sequences. A class that they are given is an answer about those visits."""

    shown: Shown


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

    def frames(self, row: int | None) -> Rows:
        """Return the frames of a row's sequence, in order of time."""
        sequences = self._project.snapshot.sequences
        return np.zeros(0, np.int64) if row is None else sequences.frames(sequences.number[row])

    def tile_frames(self, rows: Rows) -> Rows:
        """Return the frame that stands for each of the sequences that these rows fill."""
        snapshot = self._project.snapshot
        return representative_frames(snapshot.predictions, rows, self._numbers(rows), snapshot.empty_class)

    def cover(self, frames: Rows) -> int:
        """Return the frame to picture a sequence by: that of its tile, unless only others show something."""
        snapshot, row = self._project.snapshot, int(self.tile_frames(frames)[0])
        if snapshot.presence is None or is_known(snapshot.predictions.status[row]):
            return row
        fullest = int(frames[np.nan_to_num(snapshot.presence[frames]).argmax()])
        return fullest if snapshot.presence[row] <= SOMETHING_ABOVE < snapshot.presence[fullest] else row

    def count_unknown(self) -> int:
        """Return the number of sequences whose tile has a question mark. They give no record."""
        predictions = self._project.snapshot.predictions
        tiles = self.tile_frames(np.arange(len(predictions.status)))
        return int(np.count_nonzero(predictions.status[tiles] == Status.UNKNOWN))

    def count_of(self, frames: Rows) -> int:
        """Return a sequence's count of individuals, or 0."""
        stored = max((self.counts.get(row, 0) for row in frames.tolist()), default=0)
        return self.new_counts.get(int(frames[0]), stored) if len(frames) else 0

    def are_whole(self, rows: Rows) -> bool:
        """Return whether the user is looking at sequences, and these rows fill some."""
        sequences = self._project.snapshot.sequences
        if not (self.in_sight and len(rows)):
            return False
        numbers = np.unique(sequences.number[rows])
        return bool((sequences.starts[numbers + 1] - sequences.starts[numbers]).sum() == len(rows))

    def shown(self, rows: Rows) -> Shown:
        """Return whole sequences as they are on screen, with the user's marks and counts."""
        flipped = np.flatnonzero(np.isin(rows, list(self.flipped))).tolist()
        marked_empty = {place: self.flipped[int(rows[place])] for place in flipped}
        counts = {}
        for place in np.flatnonzero(np.isin(rows, [*self.counts, *self.new_counts])).tolist():
            counts[place] = self.count_of(self.frames(int(rows[place])))
        counts = {place: count for place, count in counts.items() if count}
        return replace(self._project.shown(rows), marked_empty=marked_empty, counts=counts)

    def paths(self, rows: Rows) -> SequencePaths:
        paths = SequencePaths(self._project.snapshot.listing.paths, rows)
        paths.shown = self.shown(rows)
        return paths

    def counts_are_stored(self, shown: Shown) -> None:
        """Forget the new counts that went to the engine with the labels of these sequences."""
        listed = self._project.snapshot.listing.paths
        sent = dict(
            zip(shown.paths_at(np.array(list(shown.counts), np.int64)), shown.counts.values(), strict=True)
        )
        for first in list(self.new_counts):
            if listed[first] in sent:
                self.count_is_stored(first, sent[listed[first]])

    def take_counts(self, counts: dict[int, int]) -> None:
        """Take in the stored counts, and forget the flips of the frames that have been answered since."""
        status = self._project.snapshot.predictions.status
        self.flipped = {row: empty for row, empty in self.flipped.items() if not is_by_person(status[row])}
        self.counts = counts
        self.changed.emit()

    def count_is_stored(self, first: int, count: int) -> None:
        if self.new_counts.get(first) == count:  # or the user has counted on
            self.counts |= dict.fromkeys(self.frames(first).tolist(), self.new_counts.pop(first))

    def _numbers(self, rows: Rows) -> NDArray[np.integer]:
        return self._project.snapshot.sequences.number[rows]

    def _forget(self) -> None:
        self.flipped, self.counts, self.new_counts = {}, {}, {}
