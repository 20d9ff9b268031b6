"""When each camera ran, and on which of those days it saw a species."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.sequences.grouping import Sequences
from fewshot_gui.sequences.records import DAY, Numbers

NOT_RUNNING = NO_PERIOD = -1


class Periods(NamedTuple):
    """P spans of time in which a camera ran. Both ends belong to a span."""

    station: Numbers
    start: NDArray[np.float64]
    end: NDArray[np.float64]

    @classmethod
    def of_frames(cls, sequences: Sequences) -> Self:
        """Return the span from each station's first frame to its last."""
        rows = sequences.order[sequences.placed[sequences.order]]
        station, first, sizes = np.unique(sequences.station[rows], return_index=True, return_counts=True)
        return cls(
            station.astype(np.int64), sequences.time[rows[first]], sequences.time[rows[first + sizes - 1]]
        )

    def of_each_frame(self, sequences: Sequences) -> Numbers:
        """Return the first span that holds each frame, or NO_PERIOD, shape [N]."""
        found, stations = np.full(len(sequences.time), NO_PERIOD), sequences.station[sequences.order]
        for period, (station, start, end) in reversed(list(enumerate(zip(*self, strict=True)))):
            rows = sequences.order[slice(*stations.searchsorted([station, station + 1]))]
            found[rows[(start <= sequences.time[rows]) & (sequences.time[rows] <= end)]] = period
        return found

    @property
    def days(self) -> range:
        """From the first day on which any camera ran to the last, in days since 1970."""
        return range(int(self.start.min() // DAY), int(self.end.max() // DAY) + 1)

    def detections(
        self, station_count: int, station: NDArray[np.integer], time: NDArray[np.float64]
    ) -> NDArray[np.int8]:
        """Return 1 for a day with a sighting, else 0 or NOT_RUNNING, shape [stations, days]."""
        first = self.days.start
        matrix = np.full((station_count, len(self.days)), NOT_RUNNING, np.int8)
        for each, start, end in zip(*self, strict=True):
            matrix[each, int(start // DAY) - first : int(end // DAY) - first + 1] = 0
        matrix[station, (time // DAY).astype(np.int64) - first] = 1
        return matrix
