"""When each camera ran, and on which of those days it saw a species."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Rows
from fewshot_gui.items.clocks import DAY
from fewshot_gui.items.sequences import Sequences

NOT_KNOWN = NO_PERIOD = -1
LONGEST_SILENCE = 30  # days without a frame in which a camera without dates still counts as running

Span = tuple[float, float]
"""A start and an end in seconds, which both belong to it."""


class Periods(NamedTuple):
    """P spans of time in which a camera ran."""

    station: NDArray[np.int64]
    start: NDArray[np.float64]
    end: NDArray[np.float64]

    @classmethod
    def of(cls, spans: list[tuple[int, float, float]]) -> Self:
        """Return the periods that have these stations, starts and ends."""
        stations, starts, ends = np.array(spans, np.float64).reshape(-1, 3).T
        return cls(stations.astype(np.int64), starts, ends)

    @classmethod
    def of_frames(cls, sequences: Sequences) -> Self:
        """Return the span from each station's first frame to its last."""
        rows = sequences.order[sequences.placed[sequences.order]]
        station, first, sizes = np.unique(sequences.station[rows], return_index=True, return_counts=True)
        last = first + sizes - 1
        return cls(station.astype(np.int64), sequences.time[rows[first]], sequences.time[rows[last]])

    def of_each_frame(self, sequences: Sequences) -> NDArray[np.int64]:
        """Return the first span that holds each frame, or NO_PERIOD, shape [N]."""
        found = np.full(len(sequences.time), NO_PERIOD)
        for period in reversed(range(len(self.station))):
            rows = sequences.at_station(self.station[period])
            times = sequences.time[rows]
            found[rows[(self.start[period] <= times) & (times <= self.end[period])]] = period
        return found

    def nights(self, station_count: int) -> NDArray[np.int64]:
        """Return each station's trap-nights: the midnights through which a camera ran there."""
        midnights = self.end // DAY - self.start // DAY
        return np.bincount(self.station, midnights, minlength=station_count).astype(np.int64)

    @property
    def days(self) -> range:
        """From the first day on which any camera ran to the last, in days since 1970."""
        return range(int(self.start.min() // DAY), int(self.end.max() // DAY) + 1)


def detection_matrix(
    periods: Periods, days: range, station_count: int, sequences: Sequences, seen: Rows, unchecked: Rows
) -> NDArray[np.int8]:
    """Return a matrix of station by day, given the frames in which a species was seen and might be.

    A cell is 1 for a day with a sighting. It is 0 if the camera ran and no frame of the day is unchecked.
    """
    matrix = np.full((station_count, len(days)), NOT_KNOWN, np.int8)
    for station, start, end in zip(*periods, strict=True):
        matrix[station, int(start // DAY) - days.start : int(end // DAY) - days.start + 1] = 0
    for rows, value in ((unchecked, NOT_KNOWN), (seen, 1)):
        matrix[sequences.station[rows], (sequences.time[rows] // DAY).astype(np.int64) - days.start] = value
    return matrix


def without_outages(span: Span, outages: Iterable[Span]) -> list[Span]:
    """Return the parts of a span that lie outside every outage."""
    start, end = span
    parts = []
    for outage_start, outage_end in sorted(outages):
        parts.append((start, min(end, outage_start - 1)))
        start = max(start, outage_end + 1)
    parts.append((start, end))
    return [(start, end) for start, end in parts if start <= end]


def silences(sequences: Sequences, station: int) -> list[Span]:
    """Return the pauses between a station's frames that are too long to assume that its camera ran."""
    times = sequences.time[sequences.at_station(station)]
    before = np.flatnonzero(np.diff(times) > LONGEST_SILENCE * DAY)
    return list(zip((times[before] + 1).tolist(), (times[before + 1] - 1).tolist(), strict=True))


def undated_spans(sequences: Sequences, station: int) -> Iterator[Span]:
    """Yield the spans in which a station's frames with a reset clock may have been taken.

    Each runs from the file before those frames to the next frame that has a true time.
    """
    rows = np.flatnonzero((sequences.station == station) & ~np.isnan(sequences.time))
    is_reset, times = sequences.is_reset[rows], sequences.time[rows]
    for first in np.flatnonzero(np.diff(is_reset.astype(int), prepend=0) == 1).tolist():
        before = times[first - 1] if first else -np.inf
        yield before + 1, times[~is_reset & (times > before)].min(initial=np.inf) - 1
