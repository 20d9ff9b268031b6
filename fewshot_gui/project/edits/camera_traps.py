"""`Project`'s methods for the frames of fixed cameras."""

import os
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.prediction.predictions import Status
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.camera_traps import TrapSettings, turn
from fewshot_gui.project.edits.answers import give_answers
from fewshot_gui.project.edits.sequences import count_individuals, stay_empty
from fewshot_gui.project.targets import require_row
from fewshot_gui.sequences import DEFAULT_GAP, Sequences


class CameraTrapMethods(ProjectBase):
    @property
    def camera_traps(self) -> bool:
        self.pipeline.sync()
        return self.pipeline.store.state.camera_traps

    @check_arguments
    def set_camera_traps(self, on: bool = True) -> None:
        """Treat the images as the frames of fixed cameras, or stop doing so. Call `embed` next."""
        with self.pipeline.edit(f"Turn camera traps {'on' if on else 'off'}") as edit:
            turn(edit, on=bool(on))

    @check_arguments
    def set_sequence_gap(self, seconds: float = DEFAULT_GAP) -> None:
        """Set the longest pause between two frames of one sequence."""
        with self.pipeline.edit("Change the gap between sequences") as edit:
            replace(TrapSettings.of(edit.state), gap=float(seconds)).store(edit)

    @check_arguments
    def set_stations(self, by: str | int | None = None) -> None:
        """Take stations from a metadata column, from the folders that are `by` deep, or from subfolders."""
        with self.pipeline.edit("Change what a station is") as edit:
            if isinstance(by, str):
                self.pipeline.metadata.column(by)
            station = by if by is None or isinstance(by, str) else int(by)
            replace(TrapSettings.of(edit.state), station=station).store(edit)

    @check_arguments
    def shift_clock(self, station: str, seconds: float) -> None:
        """Add this much to the times in a station's files, in place of any earlier shift."""
        with self.pipeline.edit(f"Shift the clock of {station}") as edit:
            settings = TrapSettings.of(edit.state)
            settings.shifted(station, round(seconds, 0), self._catalog, self.pipeline.metadata).store(edit)

    @check_arguments
    def set_empty_class(self, name: str | None = None) -> None:
        """Say which class means that nothing is there. By default it is the one named "empty" or "blank"."""
        with self.pipeline.edit("Choose the empty class") as edit:
            edit.set("empty_class", None if name is None else edit.existing_class(name).id)

    def sequences(self) -> list[list[str]]:
        """Return the paths of each sequence, by station and time. A frame without a time stands alone."""
        sequences = self._sequences()
        return [self._paths(sequences.frames(number)) for number in range(sequences.count)]

    @check_arguments
    def label_sequence(self, path: AnyPath, name: str, *, count: int | None = None) -> None:
        """Label the sequence that holds a frame. Its frames that are empty, or predicted so, become empty.

        If that is all of them, those that a person has not called empty get the class.
        """
        rows, state = self._frames(path), self.pipeline.store.state
        predictions = self.pipeline.results().predictions_of(rows)
        empty = stay_empty(predictions, np.arange(len(rows)), np.zeros(len(rows), int), state.empty_index)
        showing = self._paths(rows[~empty & (predictions.status < Status.UNREADABLE)])
        with self.pipeline.edit(f"Label a sequence as {name}") as edit:
            give_answers(edit, self._catalog, {name: showing}, {})
            if state.empty_class:
                give_answers(edit, self._catalog, {state.empty_class.name: self._paths(rows[empty])}, {})
            if count is not None:
                count_individuals(edit, self._catalog, showing, int(count), name)

    @check_arguments
    def set_count(self, path: AnyPath, count: int | None, name: str | None = None) -> None:
        """Say how many individuals the sequence that holds a frame shows. `name` is one of its classes."""
        frames = self._paths(self._frames(path))
        with self.pipeline.edit("Count individuals") as edit:
            count_individuals(edit, self._catalog, frames, None if count is None else int(count), name)

    def _sequences(self) -> Sequences:
        if not self.camera_traps:
            raise FewshotError("Only a camera-trap project has sequences. Call set_camera_traps first.")
        if not self.pipeline.watcher:  # the window means what it has shown
            self.pipeline.images.read_times()
        sequences = self.pipeline.images.sequences
        assert sequences
        return sequences

    def _frames(self, path: AnyPath) -> NDArray[np.int64]:
        sequences = self._sequences()
        return sequences.frames(sequences.number[require_row(self._catalog, os.fspath(path))])
