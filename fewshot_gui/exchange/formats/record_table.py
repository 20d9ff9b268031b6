"""The table of independent records that camtrapR's `recordTable` makes, and its analyses take."""

from collections.abc import Iterator

import numpy as np

from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import survey
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_table
from fewshot_gui.prediction.predictions import Mark
from fewshot_gui.sequences.clocks import to_datetime
from fewshot_gui.sequences.records import DEFAULT_INDEPENDENCE

_COLUMNS = (
    *("Station", "Species", "DateTimeOriginal", "Date", "Time"),
    *("delta.time.secs", "delta.time.mins", "delta.time.hours", "delta.time.days"),
    *("Directory", "FileName", "n_images", "Count", "Status"),
)
INDEPENDENCE = Option(
    "independence",
    "Independent after",
    "the least time between two records of a species at a station",
    float,
    DEFAULT_INDEPENDENCE,
    "minutes",
)
COMPARED_TO = Option(
    "compared_to",
    "Counted from",
    "what that time is counted from",
    default="lastIndependentRecord",
    choices={"lastIndependentRecord": "The last independent record", "lastRecord": "The last record"},
)


def write(selection: Selection, staged: Staged) -> None:
    rows = list(_rows(selection, survey.Survey(selection)))
    texts = (cell for row in rows for cell in row if isinstance(cell, str))
    write_table(staged.path, [_COLUMNS, *rows], texts, staged.target)


def _rows(selection: Selection, frames: survey.Survey) -> Iterator[list[object]]:
    sightings, snapshot = frames.sightings, selection.snapshot
    since_last = selection.option(COMPARED_TO) == "lastRecord"
    records = sightings.records(selection.option(INDEPENDENCE), since_last_sighting=since_last)
    counts, marks = np.zeros(len(records.first), np.int64), np.full(len(records.first), Mark.PREDICTED)
    np.maximum.at(counts, records.record, frames.counts())
    np.minimum.at(marks, records.record, sightings.labels.marks)
    predicted = (
        f", {unchecked:,} of them only predicted" if (unchecked := (marks == Mark.PREDICTED).sum()) else ""
    )
    selection.add_note(f"{len(marks):,} record{'s' * (len(marks) != 1)}{predicted}")
    frames.note_what_is_uncertain()

    rows, species = (
        sightings.labels.rows[records.first].tolist(),
        sightings.labels.classes[records.first].tolist(),
    )
    stations = [frames.sequences.stations[each] for each in sightings.station[records.first].tolist()]
    names = [selection.classes[each] for each in species]
    for at in sorted(range(len(rows)), key=lambda at: (stations[at], names[at])):
        time, file = (
            to_datetime(frames.sequences.time[rows[at]]),
            snapshot.folder / snapshot.listing.paths[rows[at]],
        )
        seconds = round(float(records.delta[at]))
        minutes = round(seconds / 60, 1)
        hours = round(minutes / 60, 1)  # from the rounded figure, as camtrapR does
        yield [
            *(stations[at], names[at], time, time.date(), time.time()),
            *(seconds, minutes, hours, round(hours / 24, 1)),
            *(file.parent.as_posix(), file.name, int(records.moments[at])),
            *(int(counts[at]) or None, Mark(marks[at]).name.lower()),
        ]


FORMAT = Format(
    "Record table",
    "A CSV of the independent records of each species at each station, as camtrapR makes it",
    write,
    ".csv",
    include="all",
    whole_images_only=True,
    other_suffixes=(".tsv",),
    options=(INDEPENDENCE, COMPARED_TO, *survey.OPTIONS),
    is_useful=survey.has_sequences,
)
