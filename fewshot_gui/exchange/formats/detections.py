"""For each species, a matrix of station by day: 1 if it was seen, 0 if not, and NA if that is not known."""

from collections.abc import Iterator

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format, as_table
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.items.clocks import DAY, to_datetime
from fewshot_gui.items.paths import printable
from fewshot_gui.project.study import first_names
from fewshot_gui.sequences.effort import LONGEST_SILENCE, NOT_KNOWN, detection_matrix, silences

MAX_DAYS = 3660
_CELLS = {NOT_KNOWN: "NA", 0: 0, 1: 1}


def _rows(selection: Selection) -> Iterator[list[object]]:
    frames = survey.Survey(selection)
    frames.report_problems()
    if not frames.effort.deployments:  # every frame is then left out, which the export reports
        return
    _require_few_days(frames)
    _note_silences(selection, frames)
    stations, periods, sightings = frames.effort.stations, frames.effort.periods, frames.sightings
    days, ever_unchecked = frames.effort.stays.days, np.zeros(len(frames.counted), bool)
    yield ["Species", "Station", *(to_datetime(DAY * day).date() for day in days)]
    for name in sorted(selection.classes):
        index = selection.classes.index(name)
        if index in frames.blank_classes:
            continue
        seen, unchecked = sightings.rows[sightings.classes == index], frames.unchecked(index)
        ever_unchecked |= unchecked
        matrix = detection_matrix(
            periods, days, len(stations), frames.sequences, seen, np.flatnonzero(unchecked)
        )
        for station, cells in sorted(zip(stations, matrix.tolist(), strict=True)):
            yield [name, station, *(_CELLS[cell] for cell in cells)]
    count = len(np.unique(frames.sequences.number[ever_unchecked]))
    if count:
        selection.add_note(f"days are NA where a sequence is unchecked ({count:,} in all)")


def _require_few_days(frames: survey.Survey) -> None:
    stations, periods = frames.effort.stations, frames.effort.stays
    if len(periods.days) > MAX_DAYS:
        first, last = periods.start.argmin(), periods.end.argmax()
        raise FewshotError(
            f"The frames run from {to_datetime(periods.start[first]).date()} at "
            f"{stations[periods.station[first]]} to {to_datetime(periods.end[last]).date()} at "
            f"{stations[periods.station[last]]}, and the limit is {MAX_DAYS:,} days. "
            "Shift the clock that was wrong, or give that station's dates."
        )


def _note_silences(selection: Selection, frames: survey.Survey) -> None:
    """Name the stations that took no frame, and those whose long pauses are NA for want of dates."""
    sequences, effort = frames.sequences, frames.effort
    if len(effort.stations) > len(sequences.stations):
        names = first_names(effort.stations[len(sequences.stations) :])
        selection.add_note(printable(f"there is no frame from {names}"))
    undated = {deployment.station for deployment in effort.deployments if not deployment.has_dates}
    silent = [
        name
        for index, name in enumerate(sequences.stations)
        if name in undated and silences(sequences, index)
    ]
    if silent:
        note = (
            f"pauses of over {LONGEST_SILENCE} days at {first_names(silent)} are NA until you give the dates"
        )
        selection.add_note(printable(note))


FORMAT = Format(
    "Detection matrix",
    "A CSV that says, for each species and station, on which days it was seen",
    as_table(_rows),
    ".csv",
    include="accepted",
    counts_visits=True,
    whole_images_only=True,
    options=survey.OPTIONS,
    is_useful=survey.has_sequences,
)
