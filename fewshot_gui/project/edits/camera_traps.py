"""`Project`'s methods for the frames of fixed cameras."""

import os
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items import Rows, counted
from fewshot_gui.items.answers import EMPTY
from fewshot_gui.items.camera_traps import DEFAULT_INDEPENDENCE, TrapSettings
from fewshot_gui.items.replies import Answered
from fewshot_gui.items.sequences import DEFAULT_GAP, Sequences
from fewshot_gui.items.shown import Shown
from fewshot_gui.locations import folder_name, resolved
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.camera_traps import (
    shift_clocks,
)
from fewshot_gui.project.edits.answers import OnConflict, RollBack, give_answers
from fewshot_gui.project.edits.cards import copy_card
from fewshot_gui.project.edits.sequences import VisitNamer, check_count, count_individuals, shown_visits
from fewshot_gui.project.study import Study
from fewshot_gui.project.targets import Targets, require_row
from fewshot_gui.project.visit_fields import store_fields


class CameraTrapMethods(ProjectBase):
    @property
    def camera_traps(self) -> bool:
        return self._state.camera_traps

    @check_arguments
    def set_camera_traps(
        self,
        on: bool = True,
        *,
        empty_class: str | None = None,
        settings: TrapSettings | None = None,
        shifts: Mapping[str, float] | None = None,
    ) -> None:
        """Treat the images as the frames of fixed cameras, or stop doing so. Call `embed` next.

        `empty_class` is created if need be. By default it is the present one, or else "empty".
        `settings` replaces all but the shifts. `shifts` names the stations as they were before this call.
        """
        with self._edit("Change the camera-trap settings") as edit:
            if on and edit.state.objects:
                raise FewshotError(
                    "This project labels objects, and camera traps label frames. Start another project."
                )
            if on != edit.state.camera_traps:
                edit.title = f"Turn camera traps {'on' if on else 'off'}"
                edit.settings.camera_traps = on
            stored = self._shifted(shifts or {})
            if settings and isinstance(settings.station, str):
                self.pipeline.metadata.column(settings.station)  # raises if there is no such column
            edit.settings.traps = replace(settings or stored, shifts=stored.shifts)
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
        with self._edit("Change the gap between sequences") as edit:
            edit.settings.traps = replace(edit.settings.traps, gap=seconds)

    @check_arguments
    def set_stations(self, by: str | int | None = None) -> None:
        """Take stations from a metadata column, from the folders that are `by` deep, or from subfolders."""
        with self._edit("Change what a station is") as edit:
            if isinstance(by, str):
                self.pipeline.metadata.column(by)
            edit.settings.traps = replace(edit.settings.traps, station=by)

    @check_arguments
    def shift_clock(self, station: str, seconds: float) -> None:
        """Add this much to the times in a station's files, in place of any earlier shift.

        For the frames after a reset of the clock, give the path of the first one as the `station`.
        """
        self._read_times()
        with self._edit(f"Shift the clock of {station}") as edit:
            edit.settings.traps = self._shifted({station: round(seconds, 0)})

    @check_arguments
    def set_independence(
        self, minutes: float = DEFAULT_INDEPENDENCE, *, since_last_sighting: bool = False
    ) -> None:
        """Set the least time between two records of a species at a station, for every table and plot.

        It counts from the last record, or with `since_last_sighting` from the species' last frame.
        """
        with self._edit("Change the interval between records") as edit:
            edit.settings.traps = replace(
                edit.settings.traps, independence=minutes, since_last_sighting=since_last_sighting
            )

    @check_arguments
    def set_empty_class(self, name: str | None = None) -> None:
        """Say which class means that nothing is there. By default it is the one named "empty" or "blank"."""
        with self._edit("Choose the empty class") as edit:
            edit.settings.empty_class = None if name is None else edit.existing_class(name).id

    @check_arguments
    def set_study(self, study: Study) -> None:
        """Store the details of the study, which Camtrap DP and the detection matrix need."""
        with self._edit("Change the study's details") as edit:
            study.store(edit)

    def sequences(self) -> list[list[str]]:
        """Return the paths of each sequence, by station and time. A frame without a time stands alone."""
        sequences = self._sequences()
        return [self._paths(sequences.frames(number)) for number in range(sequences.count)]

    @check_arguments
    def label_sequence(self, path: AnyPath, name: str, *, count: int | None = None) -> None:
        """Say what the visit that holds a frame shows.

        The empty class is given to every frame. With an animal, which frames show it stays a prediction.
        """
        shown = self._show(self._frames(path))
        if count is not None:
            if name == self._empty_name():
                raise FewshotError("An empty sequence has no individuals to count.")
            check_count(count)
            shown = replace(shown, counts=dict.fromkeys(range(len(shown.paths)), count))
        self.label_sequences(shown, name)

    @check_arguments
    def label_sequences(self, shown: Shown, name: str, *, on_conflict: OnConflict = "ask") -> Answered:
        """Do what `label_sequence` does for whole sequences as a person saw them, as one step.

        The result counts sequences. A single one is corrected without a question, as a single image is.
        """
        self.pipeline.sync()
        visits, unreadable = list(shown_visits(shown)), list[str]()
        try:
            with self._edit(f"Label {counted(len(visits), 'sequence')} as {name}") as edit:
                namer = VisitNamer(edit, self._items, unreadable.append)
                conflicts = sum(namer.name(visit, name, replaces=on_conflict != "keep") for visit in visits)
                if conflicts and on_conflict == "ask" and len(visits) > 1:
                    raise RollBack
                changed = any(edit.changes())
        except RollBack:
            return Answered(False, False, len(visits), conflicts, (), {})
        named = len(visits) - conflicts if on_conflict == "keep" else len(visits)
        return Answered(True, changed, named, conflicts, tuple(unreadable), {name: named})

    @check_arguments
    def confirm_sequences(self, shown: Shown) -> int:
        """Give whole sequences the class on their tiles, and return how many needed it.

        A person's answers stay.
        """
        self.pipeline.sync()
        confirmed = 0
        with self._edit() as edit:
            namer = VisitNamer(edit, self._items, lambda _: None)
            for visit in shown_visits(shown):
                is_disputed = visit.tile_classes == [self._empty_name()] and not all(
                    visit.marked_empty.values()
                )
                if visit.tile_classes and not visit.is_settled and not is_disputed:
                    contradicted = [namer.name(visit, name, replaces=False) for name in visit.tile_classes]
                    confirmed += not all(contradicted)
            edit.title = f"Confirm {counted(confirmed, 'sequence')}"
        return confirmed

    @check_arguments
    def set_frame_empty(self, path: AnyPath, empty: bool = True) -> str | None:
        """Label a frame as empty, or with the animal that a person gave its sequence, and return that class.

        If the sequence has no such animal, the frame only loses its label, and the result is None.
        """
        animal = self._show(self._frames(path)).confirmed_animal()
        if animal is None:
            with self._edit("Unlabel 1 image") as edit:
                self._withdraw(edit, path)
            return None
        name = self._empty_name() if empty else animal
        with self._edit() as edit:
            give_answers(edit, self._items, {name: path}, {})
        return name

    @check_arguments
    def set_count(self, path: AnyPath, count: int | None, name: str | None = None) -> None:
        """Say how many individuals the sequence that holds a frame shows. `name` is one of its classes."""
        frames = self._paths(self._frames(path))
        with self._edit("Count individuals") as edit:
            count_individuals(edit, self._items, frames, count, name)

    @check_arguments
    def set_fields(self, path: AnyPath, fields: Mapping[str, str | None]) -> None:
        """Give the visit that holds a frame values of your own, such as {"sex": "female"}. None removes one.

        If the visit shows two species, the values are those of this frame's.
        """
        rows, own = self._frames(path), require_row(self._items, os.fspath(path))
        animals = {row: self._show(np.array([row])).confirmed_animal() for row in rows.tolist()}
        animal = animals[own] or self._show(rows).confirmed_animal()
        frames = self._paths(row for row in animals if animals[row] in (None, animal))
        with self._edit("Change a visit's fields") as edit:
            targets = Targets(edit.state, self._items).resolve(frames)
            store_fields(edit, [edit.item(*target).image for target in targets], fields)

    @check_arguments
    def add_card(self, card: AnyPath, station: str, progress: Report = ignore) -> int:
        """Copy a card's stills and clips to a station's folder, and return how many it did not have yet.

        The station may be new. What was taught holds for the card too. Call `embed` next.
        """
        self.pipeline.sync()
        is_root = station == "." or (
            station == folder_name(self.folder) and not (self.folder / station).is_dir()
        )
        if not station.strip():
            raise FewshotError("Name the station at which the card was.")
        copied = copy_card(resolved(card), self.folder, "" if is_root else station, progress)
        self.pipeline.images.take_scan(scan_if_there(self.folder))
        return copied

    def _shifted(self, seconds: Mapping[str, float]) -> TrapSettings:
        settings = self.pipeline.store.state.settings.traps
        return shift_clocks(settings, seconds, self._items, self.pipeline.metadata)

    def _empty_name(self) -> str:
        empty = self.pipeline.store.state.empty_class
        return empty.name if empty else EMPTY

    def _sequences(self) -> Sequences:
        if not self.camera_traps:
            raise FewshotError("Only a camera-trap project has sequences. Call set_camera_traps first.")
        self._read_times()
        return self._items.sequences

    def _frames(self, path: AnyPath) -> Rows:
        sequences = self._sequences()
        return sequences.frames(sequences.number[require_row(self._items, os.fspath(path))])
