"""An export's frames by station and time, and the options that the camera-trap formats share."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.formats.study_tables import read_deployments, read_taxa
from fewshot_gui.exchange.options import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.images import LeftOut
from fewshot_gui.items import Mark, Mask, Status, counted, is_by_person, is_guess
from fewshot_gui.items.camera_traps import TrapSettings
from fewshot_gui.items.clocks import format_shift, parse_shift
from fewshot_gui.items.paths import is_clip_name, printable, split_frame_path
from fewshot_gui.items.predictions import ALL
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.stations import Stations
from fewshot_gui.project.camera_traps import FrameClocks, group_into_sequences, shift_clocks
from fewshot_gui.project.queries.sightings import Sightings, individuals
from fewshot_gui.project.study import Study, first_names
from fewshot_gui.sequences.effort import NO_PERIOD
from fewshot_gui.sequences.records import Records


def has_sequences(snapshot: Snapshot) -> bool:
    return snapshot.kind.has_sequences


GAP = Option("gap", "the longest pause within a sequence", float, unit="seconds")
STATION = Option("station", "a metadata column, or how deep the folders are")
SHIFT = Option("shift", "correct clocks, as in 'north=+1h; south=-2d 30m'")
EMPTY = Option("empty", "the class that means that nothing is there")
STATIONS = Option("stations", "a table of station, latitude, longitude, start and end", Path)
TIME_ZONE = Option("time_zone", "that of the cameras' clocks, as in UTC-8")
SPECIES = Option("species", "a table of class and scientific name", Path)
INDEPENDENCE = Option(
    "independence", "the least time between two records of a species at a station", float, unit="minutes"
)
COMPARED_TO = Option(
    "compared_to",
    "what that time is counted from",
    choices={"lastIndependentRecord": "The last independent record", "lastRecord": "The last record"},
)
OPTIONS = (STATION, SHIFT, EMPTY, STATIONS, TIME_ZONE)


class Survey:
    """The frames and sightings of an export. A frame is `counted` if its station's camera ran at its time."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.settings, self.sequences = group_frames(selection)
        predictions = selection.snapshot.predictions
        if selection.options.level == "class":  # the options may have split visits
            predictions = selection.results.named_visits.only_named(predictions, ALL, self.sequences)
        selection.use_predictions(predictions)
        self.study = study_of(selection)
        table = selection.option(STATIONS)
        if table:
            deployments = read_deployments(table, self.sequences.stations, self.study.zone)
            self.study = replace(self.study, deployments=deployments)
        self._videos = [file.path for file in selection.snapshot.listing.left_out if "video" in file.reason]
        folders = [path.rpartition("/")[0] for path in self._videos]
        level = self.settings.station if isinstance(self.settings.station, int) else None
        filmed = Stations.of_subfolders(folders, np.arange(len(folders)), level).names
        self.effort = self.study.effort(self.sequences, unread=filmed)
        self.period = self.effort.periods.of_each_frame(self.sequences)
        self.counted = (self.period != NO_PERIOD) & ~selection.private_files
        self.blank_classes = self.study.blank_classes(selection.classes, empty_class(selection))
        self.sightings = Sightings.of(
            self.sequences, selection.snapshot.predictions, selection.labels, self.blank_classes, self.counted
        )

    def records(self) -> Records:
        return self.sightings.records(self.settings)

    def counts(self) -> NDArray[np.int64]:
        """Return the count of individuals of each sighting, or 0."""
        sightings, pipeline = self.sightings, self._selection.pipeline
        counts, given = np.zeros(len(sightings.rows), np.int64), is_by_person(sightings.marks)
        names = (self._selection.classes[index] for index in sightings.classes[given].tolist())
        rows = sightings.rows[given].tolist()
        counts[given] = individuals(pipeline.store.state, pipeline.images.items, rows, names)
        return counts

    def unchecked(self, class_index: int | None = None) -> Mask:
        """Return the counted frames for which the export takes no label, and so cannot rule out a class."""
        selection, predictions = self._selection, self._selection.snapshot.predictions
        labels = selection.labels
        is_settled: Mask = predictions.in_named_visit | (predictions.status >= Status.UNREADABLE)
        if predictions.exclusive or class_index is None:
            is_settled[labels.rows] = True
            is_settled |= is_by_person(predictions.status)
        else:
            is_settled[labels.rows[np.isin(labels.classes, [class_index, *self.blank_classes])]] = True
        if class_index is not None:
            marks = predictions.of_class(class_index)[0]
            is_settled |= marks == Mark.REJECTED
            if selection.options.has_guesses and not predictions.exclusive:
                is_settled |= marks == Mark.ABSENT
        unchecked: Mask = self.counted & ~is_settled
        return unchecked

    def note_unlabelled(self) -> None:
        """Tell the user of the sequences that gave no record because nobody has said what they show."""
        numbers = self.sequences.number
        without_record = self.unchecked() & ~np.isin(numbers, numbers[self.sightings.rows])
        count = len(
            np.unique(numbers[without_record & is_guess(self._selection.snapshot.predictions.status)])
        )
        if count:
            self._selection.add_note(f"{counted(count, 'sequence')} without a label gave no record")

    def report_problems(self) -> None:
        """Name the frames that are not counted, and note whatever else the table lacks."""
        selection, sequences = self._selection, self.sequences
        paths = selection.snapshot.listing.paths
        selection.count = len(paths)
        uncounted = np.flatnonzero(~self.counted).tolist()
        reasons = {split_frame_path(paths[row])[0]: self._why_not(row) for row in uncounted}  # a clip once
        selection.count -= len(uncounted) - len(reasons)
        selection.left_out += map(LeftOut, reasons, reasons.values())
        if not len(paths):
            raise FewshotError(
                f"{selection.snapshot.folder} holds no frame with a time, so there is no table."
            )
        unlisted = self.study.unlisted(sequences.stations) if self.study.deployments else []
        if unlisted:
            source = selection.option(STATIONS).name if selection.option(STATIONS) else "Study Details"
            selection.add_note(printable(f"{source} has no row for {first_names(unlisted)}"))
        if self._videos:
            selection.add_note(
                f"videos other than MP4, MOV and AVI gave no record ({len(self._videos):,} in all)"
            )
        if not self.blank_classes and selection.classes:
            selection.add_note("no class is the empty one, so every class is a species")
        self._note_clocks()

    def _note_clocks(self) -> None:
        pipeline = self._selection.pipeline
        clocks = FrameClocks(pipeline.images.items, pipeline.metadata)
        reset = [clock.name for clock in clocks.listed(self.settings) if clock.shift is None]
        misfits = [name for name in reset if is_clip_name(split_frame_path(name)[0])]
        reset = [name for name in reset if name not in misfits]
        if misfits:
            advice = "do not fit the files beside them: give the true time of that frame"
            self._selection.add_note(printable(f"the times from {first_names(misfits)} on {advice}"))
        moved = [format_shift(shift) for shift in np.unique(clocks.clip_shift).tolist() if shift]
        if moved:
            self._selection.add_note(
                f"clips were moved by {first_names(moved)} to the clock of their stills or their names"
            )
        if reset:
            self._selection.add_note(
                printable(f"the clock was reset at {first_names(reset)}: give the true time of that frame")
            )
        for shift in self.settings.shifts:
            if shift.seconds and not clocks.frames_of(shift).any():
                name = printable(shift.clock or "a folder")
                self._selection.add_note(
                    f"the clock shift of {name} ({format_shift(shift.seconds)}) fits no frame"
                )

    def _why_not(self, row: int) -> str:
        status = Status(self._selection.snapshot.predictions.status[row])
        if self.sequences.true_time(row) is not None and self.sequences.is_grouped(row):
            return "it was taken outside the dates on which its camera ran"
        reason = self.sequences.why_not_placed(row)
        return f"the file is {status.name.lower()}, so {reason}" if status >= Status.UNREADABLE else reason


def empty_class(selection: Selection) -> int | None:
    """Return the index of the class that means that nothing is there."""
    name, stored = selection.option(EMPTY), selection.pipeline.store.state.empty_class
    if name is not None and name not in selection.classes:
        raise FewshotError(f"There is no class named {name!r}.")
    if name is None and stored:
        name = stored.parent if selection.options.level == "group" and stored.parent else stored.name
    return selection.classes.index(name) if name in selection.classes else None


def study_of(selection: Selection) -> Study:
    """Return the project's study, with the time zone and the scientific names given for this export."""
    study = Study.of(selection.pipeline.store.state)
    table = selection.option(SPECIES)
    taxa = read_taxa(table, selection.classes) if table else {}
    return replace(study, taxa=study.taxa | taxa, time_zone=selection.option(TIME_ZONE) or study.time_zone)


def group_frames(selection: Selection) -> tuple[TrapSettings, Sequences]:
    """Return the project's settings as the options change them, and the frames grouped by those.

    Every export that has stations or times gets them here. The project need not have camera traps turned on.
    """
    pipeline = selection.pipeline
    pipeline.images.read_times(selection.report)
    items, metadata = pipeline.images.items, pipeline.metadata
    settings = pipeline.store.state.settings.traps
    gap, station = selection.option(GAP), selection.option(STATION)
    independence, compared_to = selection.option(INDEPENDENCE), selection.option(COMPARED_TO)
    if gap is not None:
        settings = replace(settings, gap=gap)
    if independence is not None:
        settings = replace(settings, independence=independence)
    if compared_to is not None:
        settings = replace(settings, since_last_sighting=compared_to == "lastRecord")
    if station is not None:
        settings = replace(settings, station=int(station) if re.fullmatch(r"\d{1,3}", station) else station)
    if isinstance(settings.station, str):
        metadata.column(settings.station, selection.report)  # raises if there is no such column
    settings = shift_clocks(settings, _parse_shifts(selection.option(SHIFT) or ""), items, metadata)
    return settings, group_into_sequences(settings, items, metadata)


def _parse_shifts(text: str) -> dict[str, float]:
    """Return the seconds by clock in a text such as "north=+1h; south=-2d 30m"."""
    shifts: dict[str, float] = {}
    for part in filter(str.strip, text.split(";")):
        name, _, shift = part.rpartition("=")
        if not name.strip():
            raise FewshotError(f"The shift {part!r} names no station. Write it as north=+1h.")
        shifts[name.strip()] = parse_shift(shift)
    return shifts
