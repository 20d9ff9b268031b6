"""`Project`'s methods for the frames of fixed cameras."""

import os
from dataclasses import replace

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Rows, Status
from fewshot_gui.prediction.predictions import NO_CLASS
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.camera_traps import TrapSettings, turn
from fewshot_gui.project.edits.answers import Answered, OnConflict, answer_or_ask, give_answers
from fewshot_gui.project.edits.sequences import (
    EMPTY,
    confirm_answers,
    count_individuals,
    label_answers,
    sequence_indices,
    store_counts,
    tile_classes,
)
from fewshot_gui.project.shown import Shown
from fewshot_gui.project.study import Study
from fewshot_gui.project.targets import require_row
from fewshot_gui.sequences import DEFAULT_GAP, Sequences
from fewshot_gui.storage.edit import Edit


class CameraTrapMethods(ProjectBase):
    @property
    def camera_traps(self) -> bool:
        self.pipeline.sync()
        return self.pipeline.store.state.camera_traps

    @check_arguments
    def set_camera_traps(
        self, on: bool = True, *, empty_class: str | None = None, settings: TrapSettings | None = None
    ) -> None:
        """Treat the images as the frames of fixed cameras, or stop doing so. Call `embed` next.

        `empty_class` is created if need be. By default it is the present one, or else "empty".
        The shifts in `settings` are the changed ones, and name the stations as they were before this call.
        """
        with self.pipeline.edit("Change the camera-trap settings") as edit:
            if bool(on) != edit.state.camera_traps:
                edit.title = f"Turn camera traps {'on' if on else 'off'}"
                turn(edit, on=bool(on))
            if settings:
                self._store_trap_settings(edit, settings)
            if on:
                chosen = edit.ensure_class(empty_class or self._empty_name())
                if empty_class and chosen != edit.state.empty_class:
                    edit.settings.empty_class = chosen.id

    def decline_camera_traps(self) -> None:
        """Stop the window from offering camera traps for this project. This is not an undo step."""
        self.pipeline.sync()
        with self.pipeline.store.changing_settings() as settings:
            settings.camera_traps_declined = True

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
            edit.settings.empty_class = None if name is None else edit.existing_class(name).id

    @check_arguments
    def set_study(self, study: Study) -> None:
        """Store the details of the study, which Camtrap DP and the detection matrix need."""
        with self.pipeline.edit("Change the study's details") as edit:
            study.store(edit)

    def sequences(self) -> list[list[str]]:
        """Return the paths of each sequence, by station and time. A frame without a time stands alone."""
        sequences = self._sequences()
        return [self._paths(sequences.frames(number)) for number in range(sequences.count)]

    @check_arguments
    def label_sequence(self, path: AnyPath, name: str, *, count: int | None = None) -> None:
        """Label the sequence that holds a frame. Its frames that are empty, or predicted so, become empty.

        If that is all of them, those that a person has not called empty get the class.
        """
        shown = self._show(self._frames(path))
        if count is not None:
            if name == self._empty_name():
                raise FewshotError("An empty sequence has no individuals to count.")
            shown = replace(shown, counts={0: int(count)})
        self.label_sequences(shown, name)

    @check_arguments
    def label_sequences(self, shown: Shown, name: str, *, on_conflict: OnConflict = "ask") -> Answered:
        """Do what `label_sequence` does for whole sequences as a person saw them, as one step.

        A single sequence is corrected without a question, as a single image is.
        """
        self.pipeline.sync()
        sequences = len(np.unique(sequence_indices(shown)))
        return answer_or_ask(
            self.pipeline,
            label_answers(shown, name, self._empty_name()),
            {},
            "replace" if sequences == 1 and on_conflict == "ask" else on_conflict,
            f"Label {_count_sequences(sequences)} as {name}",
            then=lambda edit: store_counts(edit, self._catalog, shown, name),
        )

    @check_arguments
    def confirm_sequences(self, shown: Shown) -> int:
        """Give whole sequences the class on their tiles, and return how many needed it.

        A person's answers stay.
        """
        self.pipeline.sync()
        status = shown.predictions.status
        is_open = (status != Status.CONFIRMED) & (status < Status.UNREADABLE)
        sequences = len(np.unique(sequence_indices(shown)[is_open & (tile_classes(shown) != NO_CLASS)]))
        answer_or_ask(
            self.pipeline,
            confirm_answers(shown, self._empty_name()),
            {},
            "keep",
            f"Confirm {_count_sequences(sequences)}",
            then=lambda edit: store_counts(edit, self._catalog, shown),
        )
        return sequences

    @check_arguments
    def set_frame_empty(self, path: AnyPath, empty: bool = True) -> str | None:
        """Label a frame as empty, or with the animal that a person gave its sequence, and return that class.

        If the sequence has no such animal, the frame only loses its label, and the result is None.
        """
        shown, empty_name = self._show(self._frames(path)), self._empty_name()
        animal = shown.confirmed_animal()
        if animal is None:
            with self.pipeline.edit("Unlabel 1 image") as edit:
                self._withdraw(edit, path)
            return None
        name, other = (empty_name, animal) if empty else (animal, empty_name)
        with self.pipeline.edit() as edit:
            give_answers(edit, self._catalog, {name: path}, {})
            if edit.multi_label and other in shown.classes:
                self._withdraw(edit, path, other)
        return name

    @check_arguments
    def set_count(self, path: AnyPath, count: int | None, name: str | None = None) -> None:
        """Say how many individuals the sequence that holds a frame shows. `name` is one of its classes."""
        frames = self._paths(self._frames(path))
        with self.pipeline.edit("Count individuals") as edit:
            count_individuals(edit, self._catalog, frames, None if count is None else int(count), name)

    def _store_trap_settings(self, edit: Edit, new: TrapSettings) -> None:
        shifted = TrapSettings.of(edit.state)
        for station, seconds in new.shifts.items():
            shifted = shifted.shifted(station, seconds, self._catalog, self.pipeline.metadata)
        if isinstance(new.station, str):
            self.pipeline.metadata.column(new.station)  # raises if there is no such column
        replace(new, shifts=shifted.shifts).store(edit)

    def _empty_name(self) -> str:
        empty = self.pipeline.store.state.empty_class
        return empty.name if empty else EMPTY

    def _sequences(self) -> Sequences:
        if not self.camera_traps:
            raise FewshotError("Only a camera-trap project has sequences. Call set_camera_traps first.")
        if not self.pipeline.is_live:  # in a window, keep the sequences that are on screen
            self.pipeline.images.read_times()
        sequences = self.pipeline.images.sequences
        assert sequences
        return sequences

    def _frames(self, path: AnyPath) -> Rows:
        sequences = self._sequences()
        return sequences.frames(sequences.number[require_row(self._catalog, os.fspath(path))])


def _count_sequences(count: int) -> str:
    return "1 sequence" if count == 1 else f"{count:,} sequences"
