"""The window's questions about a camera-trap project."""

from collections.abc import Callable

import numpy as np

from fewshot_gui.index.headers import Headers
from fewshot_gui.items import Rows, is_guess
from fewshot_gui.items.camera_traps import Activity, Clock, FieldChoices, TrapSettings
from fewshot_gui.items.stations import Stations
from fewshot_gui.project.camera_traps import (
    FrameClocks,
)
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.sightings import Sightings, individuals
from fewshot_gui.project.study import Study
from fewshot_gui.project.visit_fields import choices_for
from fewshot_gui.sequences.effort import NO_PERIOD
from fewshot_gui.sequences.recognising import fires_like_a_trail_camera, names_a_trail_camera

_SAMPLED_FILES = 16


def should_offer(pipeline: Pipeline) -> Callable[[], bool]:
    """Return a check of whether the folder looks like a trail camera's, and the user has not been asked."""
    state, files = pipeline.store.state, pipeline.images.files
    was_asked = state.settings.camera_traps is not None or state.settings.camera_traps_declined
    if was_asked or pipeline.kind.has_boxes:
        return lambda: False
    captured = files.captured

    def looks_like_a_trail_camera() -> bool:
        step = len(files) // _SAMPLED_FILES + 1
        headers = Headers(files).read(np.arange(0, len(files), step))
        cameras = (camera.decode(errors="ignore") for camera in headers["camera"].tolist())
        if names_a_trail_camera(cameras, files.subfolders):
            return True
        stations = Stations.of_subfolders(files.subfolders, files.subfolder)
        return fires_like_a_trail_camera(stations, captured)

    return looks_like_a_trail_camera


def settings_and_columns(pipeline: Pipeline) -> tuple[TrapSettings, list[str], list[Clock]]:
    """Return the settings, the columns that may give stations, and the clocks that can be shifted."""
    settings, metadata = pipeline.store.state.settings.traps, pipeline.metadata
    camera_columns = [name for name in metadata.files.names if name.startswith("camera")]
    clocks = (
        FrameClocks(pipeline.images.items, metadata).listed(settings) if pipeline.kind.has_sequences else []
    )
    return settings, [*metadata.imported, *camera_columns], clocks


def counts(pipeline: Pipeline, rows: Rows) -> dict[int, int]:
    """Return the count of individuals, by row, for those of the rows that have one."""
    results = pipeline.results()
    predictions = results.predictions_of(rows)
    labels, visits = predictions.labels(), predictions.visit_answers
    labelled = rows[np.append(labels.rows, visits.rows)].tolist()
    names = (results.classes[index] for index in np.append(labels.classes, visits.classes))
    numbers = individuals(pipeline.store.state, pipeline.images.items, labelled, names)
    return {row: number for row, number in zip(labelled, numbers, strict=True) if number}


def visit_fields(pipeline: Pipeline, row: int) -> FieldChoices:
    return choices_for(pipeline.store.state, pipeline.images.items, row)


def activity(pipeline: Pipeline) -> Callable[[], Activity | None]:
    """Return the work of counting the records and the nights. It gives None without sequences."""
    results, state = pipeline.results(), pipeline.store.state
    sequences = results.sequences
    if not pipeline.kind.has_sequences:
        return lambda: None
    predictions = results.predictions
    settings, study = state.settings.traps, Study.of(state)
    blank_classes = study.blank_classes(results.classes, state.empty_index)

    def count_records() -> Activity:
        effort = study.effort(sequences)
        counted = effort.periods.of_each_frame(sequences) != NO_PERIOD
        sightings = Sightings.of(sequences, predictions, predictions.labels(), blank_classes, counted)
        first = sightings.records(settings).first
        is_undated = np.array([not deployment.has_dates for deployment in effort.deployments], bool)
        return Activity(
            classes=results.classes,
            stations=effort.stations,
            nights=effort.periods.nights(len(effort.stations)),
            has_dates=~np.isin(np.arange(len(effort.stations)), effort.periods.station[is_undated]),
            unplaced=int((~counted).sum()),
            independence=settings.independence,
            first_rows=sightings.rows[first],
            station=sightings.station[first],
            species=sightings.classes[first],
            times=sightings.time[first],
            is_guess=is_guess(sightings.marks[first]),
        )

    return count_records
