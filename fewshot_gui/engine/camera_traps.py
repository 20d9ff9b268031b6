"""The requests of a camera-trap project, and the records and functions that the window needs for them."""

# mypy: implicit-reexport
# ruff: noqa: F401

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.engine.requests import EditRequest, Job, Query
from fewshot_gui.exchange.formats.study_tables import parse_deployment, read_deployments
from fewshot_gui.index.headers import Headers
from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.progress import Report
from fewshot_gui.project.camera_traps import MAX_GAP, TrapSettings, turn
from fewshot_gui.project.edits.sequences import MAX_COUNT, stay_empty, telling_frames
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.sightings import Sightings, individuals
from fewshot_gui.project.study import CAPTURE_METHODS, SAMPLING_DESIGNS, Deployment, Study
from fewshot_gui.sequences import NO_STATION, Sequences, Stations
from fewshot_gui.sequences.clocks import format_shift, to_datetime, to_seconds
from fewshot_gui.sequences.effort import Periods
from fewshot_gui.sequences.recognising import fires_like_a_trail_camera, names_a_trail_camera
from fewshot_gui.sequences.records import DEFAULT_INDEPENDENCE, hour_of

_SAMPLED_FILES = 16

EMPTY = "empty"
"""The name that the window gives to the empty class where there is none."""


@dataclass(frozen=True)
class ShouldOffer(Query[bool]):
    """Whether the folder looks like a trail camera's, and the user has not been asked."""

    def run(self, pipeline: Pipeline, report: Report) -> bool | Job[bool]:
        state, files = pipeline.store.state, pipeline.images.files
        if (
            state.setting("camera_traps") is not None
            or state.objects
            or state.setting("camera_traps_declined")
        ):
            return False
        listing, captured = files.listing, files.captured

        def work(report: Report) -> bool:
            headers = Headers(files).read(np.arange(len(files))[:: len(files) // _SAMPLED_FILES + 1])
            cameras = (each.decode(errors="ignore") for each in headers["camera"].tolist())
            stations = Stations.of_subfolders(listing.subfolders, listing.subfolder)
            return names_a_trail_camera(cameras, listing.subfolders) or fires_like_a_trail_camera(
                stations, captured
            )

        return Job(work)


@dataclass(frozen=True)
class Decline(EditRequest[None]):
    def run(self, pipeline: Pipeline, report: Report) -> None:
        pipeline.store.note("camera_traps_declined", True)


@dataclass(frozen=True)
class ReadSettings(Query[tuple[TrapSettings, list[str]]]):
    """The settings, with the shifts under the stations' names, and the columns that could give stations."""

    def run(self, pipeline: Pipeline, report: Report) -> tuple[TrapSettings, list[str]]:
        settings, metadata = TrapSettings.of(pipeline.store.state), pipeline.metadata
        columns = [*metadata.imported, *(each for each in metadata.files.names if each.startswith("camera"))]
        return replace(settings, shifts=settings.named_shifts(pipeline.images.catalog, metadata)), columns


@dataclass(frozen=True)
class StoreSettings(EditRequest[None]):
    """Turns camera traps on or off and changes their settings, as one undo step."""

    on: bool = True
    settings: TrapSettings | None = None  # its shifts are the changed ones, for the stations as they were
    empty: str | None = None  # by default the present one, which is made if there is none

    def run(self, pipeline: Pipeline, report: Report) -> None:
        with pipeline.edit("Change the camera-trap settings") as edit:
            if self.on != edit.state.camera_traps:
                edit.title = f"Turn camera traps {'on' if self.on else 'off'}"
                turn(edit, on=self.on)
            if self.settings:
                settings = TrapSettings.of(edit.state)
                for station, seconds in self.settings.shifts.items():
                    settings = settings.shifted(station, seconds, pipeline.images.catalog, pipeline.metadata)
                if isinstance(self.settings.station, str):
                    pipeline.metadata.column(self.settings.station, report)
                replace(self.settings, shifts=settings.shifts).store(edit)
            present = edit.state.empty_class
            if (
                self.on
                and (chosen := edit.ensure_class(self.empty or (present.name if present else EMPTY)))
                != present
            ):
                edit.set("empty_class", chosen.id)


@dataclass(frozen=True)
class ReadStudy(Query[Study]):
    def run(self, pipeline: Pipeline, report: Report) -> Study:
        return Study.of(pipeline.store.state)


@dataclass(frozen=True)
class StoreStudy(EditRequest[None]):
    study: Study

    def run(self, pipeline: Pipeline, report: Report) -> None:
        with pipeline.edit("Change the study's details") as edit:
            self.study.store(edit)


@dataclass(frozen=True)
class ReadDeployments(Query[tuple[Deployment, ...]]):
    table: Path
    stations: tuple[str, ...]

    def run(self, pipeline: Pipeline, report: Report) -> tuple[Deployment, ...]:
        return read_deployments(self.table, self.stations)


@dataclass(frozen=True)
class ReadCounts(Query[dict[int, int]]):
    """The count of individuals of those of some rows that have one."""

    rows: Rows

    def run(self, pipeline: Pipeline, report: Report) -> dict[int, int]:
        results = pipeline.results()
        labels = results.predictions_of(self.rows).labels()
        rows, names = self.rows[labels.rows].tolist(), (results.classes[each] for each in labels.classes)
        counts = individuals(pipeline.store.state, pipeline.images.catalog, rows, names)
        return {row: count for row, count in zip(rows, counts, strict=True) if count}


@dataclass(frozen=True, eq=False)
class Activity:
    """The independent records of each class in each hour of the day."""

    classes: list[str]
    records: NDArray[np.int64]  # [C, 24]
    unplaced: int  # frames without a time or a station


@dataclass(frozen=True)
class ReadActivity(Query[Activity | None]):
    def run(self, pipeline: Pipeline, report: Report) -> Job[Activity | None] | None:
        results, empty = pipeline.results(), pipeline.store.state.empty_index
        if not (sequences := results.sequences):
            return None
        predictions = results.predictions

        def work(report: Report) -> Activity:
            sightings = Sightings.of(sequences, predictions.labels(), empty, sequences.placed)
            records = sightings.by_hour(sightings.records(), len(results.classes))
            return Activity(results.classes, records, int((~sequences.placed).sum()))

        return Job(work)
