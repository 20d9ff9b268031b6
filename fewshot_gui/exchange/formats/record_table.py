"""The table of independent records that camtrapR's `recordTable` makes, and its analyses take."""

import math
from collections.abc import Iterator

import numpy as np

from fewshot_gui.exchange.format import Format, as_table
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.selection import Selection, rounded
from fewshot_gui.items import Mark, counted, is_guess
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.paths import stored_file
from fewshot_gui.project.visit_fields import fields_of, values_in_use

_COLUMNS = (
    *("Station", "Species", "DateTimeOriginal", "Date", "Time"),
    *("delta.time.secs", "delta.time.mins", "delta.time.hours", "delta.time.days"),
    *("Directory", "FileName", "n_images", "Count", "Status", "Confidence"),
)


def round_as_r(number: float) -> float:
    """Return a number to one decimal as R 4 gives it: the nearer candidate, or the even one of a tie."""
    tenths = math.floor(number * 10)
    lower, upper = tenths / 10, math.ceil(number * 10) / 10
    if number - lower == upper - number:
        return upper if tenths % 2 else lower
    return lower if number - lower < upper - number else upper


def _rows(selection: Selection) -> Iterator[list[object]]:
    fields, taken = (
        list(values_in_use(selection.pipeline.store.state)),
        {name.casefold() for name in _COLUMNS},
    )
    yield [*_COLUMNS, *(f"metadata_{name}" if name.casefold() in taken else name for name in fields)]

    frames = survey.Survey(selection)
    sightings, snapshot, records = frames.sightings, selection.snapshot, frames.records()
    total, unchecked = len(records.first), int(is_guess(sightings.marks[records.first]).sum())
    note = counted(total, "record")
    selection.add_note(f"{note}, {unchecked:,} of them only predicted" if unchecked else note)
    frames.note_unlabelled()
    frames.report_problems()

    counts = np.zeros(total, np.int64)
    np.maximum.at(counts, records.record, frames.counts())
    seconds_seen = np.unique([records.record, frames.sequences.time[sightings.rows]], axis=1)
    frame_counts = np.bincount(seconds_seen[0].astype(np.int64), minlength=total)
    stations = [frames.sequences.stations[index] for index in sightings.station[records.first].tolist()]
    species = [selection.classes[index] for index in sightings.classes[records.first].tolist()]
    state, items = selection.pipeline.store.state, selection.pipeline.images.items
    by_record = np.split(
        sightings.rows[records.record.argsort(kind="stable")], np.bincount(records.record).cumsum()
    )
    for record in sorted(range(total), key=lambda record: (stations[record], species[record])):
        first = records.first[record]
        time = to_datetime(sightings.time[first])
        file = stored_file(snapshot.listing.full_path(sightings.rows[first]))
        values = fields_of(state, items, by_record[record].tolist())
        seconds = round(float(records.delta[record]))
        minutes = round_as_r(seconds / 60)
        hours = round_as_r(minutes / 60)  # from the rounded figure, as camtrapR does
        yield [
            *(stations[record], species[record], time, time.date(), time.time()),
            *(seconds, minutes, hours, round_as_r(hours / 24)),
            *(file.parent.as_posix(), file.name, int(frame_counts[record]), int(counts[record]) or None),
            *(Mark(sightings.marks[first]).name.lower(), rounded(sightings.confidence[first])),
            *("; ".join(values.get(name, ())) for name in fields),
        ]


FORMAT = Format(
    "Record table",
    "A CSV of the independent records of each species at each station, as camtrapR makes it",
    as_table(_rows),
    ".csv",
    include="all",
    counts_visits=True,
    whole_images_only=True,
    options=(survey.INDEPENDENCE, survey.COMPARED_TO, *survey.OPTIONS),
    is_useful=survey.has_sequences,
)
