"""An export's frames by station and time, and the options that the camera-trap formats share."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.formats.study_tables import read_deployments, read_taxa
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.prediction.predictions import Mark, Status
from fewshot_gui.project.camera_traps import TrapSettings
from fewshot_gui.project.queries.sightings import Sightings, individuals
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.project.study import Study
from fewshot_gui.sequences import NO_STATION, Sequences
from fewshot_gui.sequences.clocks import parse_shift
from fewshot_gui.sequences.effort import NO_PERIOD
from fewshot_gui.sequences.records import Numbers


def has_sequences(snapshot: Snapshot) -> bool:
    return snapshot.sequences is not None


def never(_: Snapshot) -> bool:
    """For an option that stands in for a setting of the project. The window changes the setting itself."""
    return False


GAP = Option("gap", "Gap", "the longest pause within a sequence", float, unit="seconds", is_useful=never)
STATION = Option("station", "Station", "a metadata column, or how deep the folders are", is_useful=never)
SHIFT = Option("shift", "Shift", "correct clocks, as in 'north=+1h; south=-2d 30m'", is_useful=never)
EMPTY = Option("empty", "Empty", "the class that means that nothing is there", is_useful=never)
STATIONS = Option(
    "stations", "Stations", "a table of station, latitude, longitude, start and end", Path, is_useful=never
)
SPECIES = Option("species", "Species", "a table of class and scientific name", Path, is_useful=never)
OPTIONS = (STATION, SHIFT, EMPTY, STATIONS)


class Survey:
    """Places the chosen frames. Those without a time or a station are named, and left out."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self.sequences = sequences = _sequences(selection)
        self.empty_class = empty_class(selection)
        self.study = study_of(selection)
        if table := selection.option(STATIONS):
            self.study = replace(self.study, deployments=read_deployments(table, sequences.stations))
            listed = {each.station for each in self.study.deployments}
            if unlisted := [name for name in sequences.stations if name not in listed]:
                selection.add_note(printable(f"{table.name} has no row for {', '.join(unlisted)}"))
        self.deployments, self.periods = self.study.periods(sequences)
        self.period = self.periods.of_each_frame(sequences)
        self.counted = self.period != NO_PERIOD
        for row in selection.rows[~self.counted[selection.rows]].tolist():
            selection.left_out.append(LeftOut(selection.snapshot.listing.paths[row], self._why_not(row)))
        if not len(self.deployments) and not selection.left_out:
            raise FewshotError(
                f"{selection.snapshot.folder} holds no frame with a time, so there is no table."
            )
        self.sightings = Sightings.of(sequences, selection.labels, self.empty_class, self.counted)

    def counts(self) -> Numbers:
        """Return the count of individuals of each sighting, or 0."""
        labels, pipeline = self.sightings.labels, self._selection.pipeline
        counts, given = np.zeros(len(labels.rows), np.int64), labels.marks == Mark.CONFIRMED
        state, catalog = pipeline.store.state, pipeline.images.catalog
        names = (self._selection.classes[each] for each in labels.classes[given].tolist())
        counts[given] = individuals(state, catalog, labels.rows[given].tolist(), names)
        return counts

    def note_what_is_uncertain(self) -> None:
        """Tell the user of frames that a table counts as nothing, and of a missing empty class."""
        selection = self._selection
        without = self.counted & (selection.snapshot.predictions.status != Status.CONFIRMED)
        without[selection.labels.rows] = False
        if count := int(without.sum()):
            selection.add_note(f"{count:,} frame{'s' * (count != 1)} without a label gave no record")
        if self.empty_class is None and selection.classes:
            selection.add_note("no class is the empty one, so every class is a species")

    def _why_not(self, row: int) -> str:
        if (status := self._selection.snapshot.predictions.status[row]) >= Status.UNREADABLE:
            return f"the file is {Status(status).name.lower()}, and has no capture time"
        if np.isnan(self.sequences.time[row]):
            return "it has no capture time"
        if self.sequences.station[row] == NO_STATION:
            return "it has no station"
        return "it was taken outside the dates of its station"


def empty_class(selection: Selection) -> int | None:
    """Return the index of the class that means that nothing is there."""
    stored = selection.pipeline.store.state.empty_class
    if (name := selection.option(EMPTY)) is not None and name not in selection.classes:
        raise FewshotError(f"There is no class named {name!r}.")
    if name is None and stored:
        name = (selection.options.level == "group" and stored.parent) or stored.name
    return selection.classes.index(name) if name in selection.classes else None


def study_of(selection: Selection) -> Study:
    """Return the project's study, with the scientific names that were given for this export."""
    study = Study.of(selection.pipeline.store.state)
    table = selection.option(SPECIES)
    return replace(study, taxa=study.taxa | read_taxa(table, selection.classes)) if table else study


def _sequences(selection: Selection) -> Sequences:
    """Group the frames as the project does, or as the options say. Any kind of project can be grouped."""
    pipeline = selection.pipeline
    pipeline.images.read_times(selection.report)
    catalog, metadata, settings = (
        pipeline.images.catalog,
        pipeline.metadata,
        TrapSettings.of(pipeline.store.state),
    )
    if (gap := selection.option(GAP)) is not None:
        settings = replace(settings, gap=gap)
    if (station := selection.option(STATION)) is not None:
        settings = replace(settings, station=int(station) if re.fullmatch(r"\d{1,3}", station) else station)
    if isinstance(settings.station, str):
        metadata.column(settings.station, selection.report)  # says so if there is none
    for each in filter(str.strip, (selection.option(SHIFT) or "").split(";")):
        name, _, shift = each.rpartition("=")
        if not name.strip():
            raise FewshotError(f"The shift {each!r} names no station. Write it as north=+1h.")
        settings = settings.shifted(name.strip(), parse_shift(shift), catalog, metadata)
    return settings.group(catalog, metadata)
