"""The window's questions about a camera-trap project."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.headers import Headers
from fewshot_gui.items import Rows
from fewshot_gui.project.camera_traps import TrapSettings
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.sightings import Sightings, individuals
from fewshot_gui.project.study import Study
from fewshot_gui.sequences import Stations
from fewshot_gui.sequences.recognising import fires_like_a_trail_camera, names_a_trail_camera

_SAMPLED_FILES = 16


@dataclass(frozen=True, eq=False)
class Activity:
    """The independent records of each class in each hour of the day."""

    classes: list[str]
    records: NDArray[np.int64]  # [C, 24]
    unplaced: int  # frames without a time or a station


def should_offer(pipeline: Pipeline) -> Callable[[], bool]:
    """Return a check of whether the folder looks like a trail camera's, and the user has not been asked."""
    state, files = pipeline.store.state, pipeline.images.files
    was_asked = state.settings.camera_traps is not None or state.settings.camera_traps_declined
    if was_asked or state.objects:
        return lambda: False
    listing, captured = files, files.captured

    def looks_like_a_trail_camera() -> bool:
        step = len(files) // _SAMPLED_FILES + 1
        headers = Headers(files).read(np.arange(0, len(files), step))
        cameras = (camera.decode(errors="ignore") for camera in headers["camera"].tolist())
        if names_a_trail_camera(cameras, listing.subfolders):
            return True
        stations = Stations.of_subfolders(listing.subfolders, listing.subfolder)
        return fires_like_a_trail_camera(stations, captured)

    return looks_like_a_trail_camera


def settings_and_columns(pipeline: Pipeline) -> tuple[TrapSettings, list[str]]:
    """Return the settings, with shifts under the stations' names, and the columns that may give stations."""
    settings, metadata = TrapSettings.of(pipeline.store.state), pipeline.metadata
    shifts = settings.named_shifts(pipeline.images.items, metadata)
    camera_columns = [name for name in metadata.files.names if name.startswith("camera")]
    return replace(settings, shifts=shifts), [*metadata.imported, *camera_columns]


def study(pipeline: Pipeline) -> Study:
    return Study.of(pipeline.store.state)


def counts(pipeline: Pipeline, rows: Rows) -> dict[int, int]:
    """Return the count of individuals, by row, for those of the rows that have one."""
    results = pipeline.results()
    labels = results.predictions_of(rows).labels()
    labelled = rows[labels.rows].tolist()
    names = (results.classes[index] for index in labels.classes)
    numbers = individuals(pipeline.store.state, pipeline.images.items, labelled, names)
    return {row: number for row, number in zip(labelled, numbers, strict=True) if number}


def activity(pipeline: Pipeline) -> Callable[[], Activity | None]:
    """Return the work of counting the records by hour. It gives None if the project has no sequences."""
    results, empty = pipeline.results(), pipeline.store.state.empty_index
    sequences = results.sequences
    if not sequences:
        return lambda: None
    predictions = results.predictions

    def count_records() -> Activity:
        sightings = Sightings.of(sequences, predictions.labels(), empty, sequences.placed)
        records = sightings.by_hour(sightings.records(), len(results.classes))
        return Activity(results.classes, records, int((~sequences.placed).sum()))

    return count_records
