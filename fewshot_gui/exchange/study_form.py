"""Turns a study's details into the text of the window's form, and back."""

from collections.abc import Sequence
from pathlib import Path

from fewshot_gui.exchange.formats.study_tables import read_deployments
from fewshot_gui.items.camera_traps import StudyForm
from fewshot_gui.items.clocks import parse_zone, to_datetime
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.study import Deployment, DeploymentText, Study

_MIDNIGHT, _DAY_END = " 00:00:00", " 23:59:59"


def fill_in(pipeline: Pipeline) -> StudyForm:
    """Return the stored details, with a row for every station and every class but the empty one."""
    study = Study.of(pipeline.store.state)
    return StudyForm(
        study.title,
        study.contact,
        study.time_zone,
        study.sampling_design,
        study.capture_method,
        study.individual_animals,
        _station_rows(pipeline, study.deployments),
        [[name, study.taxon(name)] for name in _species(pipeline).values()],
    )


def read_stations(pipeline: Pipeline, table: Path, time_zone: str) -> list[list[str]]:
    """Return the form's rows for a file of stations."""
    zone = parse_zone(time_zone) if time_zone else None
    return _station_rows(pipeline, read_deployments(table, _stations(pipeline), zone))


def parse(pipeline: Pipeline, form: StudyForm) -> Study:
    """Return the study that a form describes, or raise at the first mistake in it."""
    zone = parse_zone(form.time_zone) if form.time_zone else None
    deployments = [
        DeploymentText(station, latitude, longitude, start, end, _parse_outages(outages)).parse(zone)
        for station, latitude, longitude, start, end, outages in form.stations
    ]
    return Study(
        form.title,
        form.contact,
        form.time_zone,
        form.sampling_design,
        form.capture_method,
        form.individual_animals,
        tuple(stay for stay in deployments if stay != Deployment(stay.station)),
        Study.of(pipeline.store.state).taxa | {row[0]: row[1] for row in form.species},
    )


def lacking(pipeline: Pipeline, form: StudyForm) -> list[str]:
    """Return what Camtrap DP requires and a form lacks, in words."""
    study, results = parse(pipeline, form), pipeline.results()
    in_use = set(results.predictions.labels().classes.tolist())
    species = sorted(name for index, name in _species(pipeline).items() if index in in_use)
    deployments = study.effort(results.sequences).deployments
    return list(study.lacking(deployments, species).values())


def _stations(pipeline: Pipeline) -> tuple[str, ...]:
    return pipeline.images.items.sequences.stations


def _species(pipeline: Pipeline) -> dict[int, str]:
    """Return the name of every class but the empty one, by index."""
    names = enumerate(pipeline.results().classes)
    return {index: name for index, name in names if index != pipeline.store.state.empty_index}


def _station_rows(pipeline: Pipeline, deployments: Sequence[Deployment]) -> list[list[str]]:
    listed = {deployment.station for deployment in deployments}
    unlisted = [Deployment(name) for name in _stations(pipeline) if name not in listed]
    return sorted(map(_cells, [*deployments, *unlisted]), key=lambda cells: cells[0])


def _cells(deployment: Deployment) -> list[str]:
    degrees = ["" if value is None else str(value) for value in (deployment.latitude, deployment.longitude)]
    outages = [f"{_typed(start, _MIDNIGHT)} to {_typed(end, _DAY_END)}" for start, end in deployment.outages]
    dates = _typed(deployment.start, _MIDNIGHT), _typed(deployment.end, _DAY_END)
    return [deployment.station, *degrees, *dates, "; ".join(outages)]


def _typed(seconds: float | None, implied: str) -> str:
    return "" if seconds is None else str(to_datetime(seconds)).removesuffix(implied)


def _parse_outages(text: str) -> list[tuple[str, str]]:
    """Return the start and the end of each breakdown in a text. One date alone is one day."""
    parts = [part.partition(" to ") for part in text.split(";") if part.strip()]
    return [(start.strip(), end.strip() or start.strip()) for start, _, end in parts]
