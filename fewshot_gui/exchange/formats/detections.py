"""For each species, a matrix of station by day: 1 if it was seen, 0 if not, NA if the camera did not run."""

from collections.abc import Iterator

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.sequences.clocks import to_datetime
from fewshot_gui.sequences.effort import NOT_RUNNING
from fewshot_gui.sequences.records import DAY

MAX_DAYS = 3660
_LONG_SILENCE = 30  # days without a frame, after which the camera may not have been running
_CELLS = {NOT_RUNNING: "NA", 0: 0, 1: 1}


def write(selection: Selection, staged: Staged) -> None:
    frames = survey.Survey(selection)
    if frames.deployments:
        frames.note_what_is_uncertain()
        _note_silences(selection, frames)
        texts = [*selection.classes, *frames.sequences.stations]
        write_table(staged.path, _rows(selection, frames), texts, staged.target)


def _rows(selection: Selection, frames: survey.Survey) -> Iterator[list[object]]:
    stations, periods, sightings = frames.sequences.stations, frames.periods, frames.sightings
    if len(periods.days) > MAX_DAYS:
        first, last = (
            f"{to_datetime(times[at]).date()} at {stations[periods.station[at]]}"
            for times, at in ((periods.start, periods.start.argmin()), (periods.end, periods.end.argmax()))
        )
        raise FewshotError(
            f"The frames run from {first} to {last}, and the limit is {MAX_DAYS:,} days. "
            "Shift the clock that was wrong, or give that station's dates."
        )
    yield ["Species", "Station", *(to_datetime(DAY * day).date() for day in periods.days)]
    for index, name in sorted(enumerate(selection.classes), key=lambda each: each[1]):
        if index != frames.empty_class:
            own = sightings.labels.classes == index
            matrix = periods.detections(len(stations), sightings.station[own], sightings.time[own])
            for station, days in zip(stations, matrix.tolist(), strict=True):
                yield [name, station, *(_CELLS[each] for each in days)]


def _note_silences(selection: Selection, frames: survey.Survey) -> None:
    rows = frames.sequences.order[frames.counted[frames.sequences.order]]
    guessed = np.array([None in (each.start, each.end) for each in frames.deployments])[frames.period[rows]]
    days = np.diff(frames.sequences.time[rows]) / DAY * (np.diff(frames.period[rows]) == 0) * guessed[1:]
    if days.max(initial=0) > _LONG_SILENCE:
        row = rows[days.argmax()]
        station, since = frames.sequences.stations[frames.sequences.station[row]], frames.sequences.time[row]
        selection.add_note(
            f"{station} took no frame for {days.max():.0f} days after {to_datetime(since).date()}, "
            "and counts as running unless you give its dates"
        )


FORMAT = Format(
    "Detection matrix",
    "A CSV that says, for each species and station, on which days it was seen",
    write,
    ".csv",
    include="all",
    whole_images_only=True,
    other_suffixes=(".tsv",),
    options=survey.OPTIONS,
    is_useful=survey.has_sequences,
)
