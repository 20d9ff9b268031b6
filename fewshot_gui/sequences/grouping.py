"""Frames to sequences: those of one station that follow each other within a gap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.sequences.stations import NO_STATION, Stations

DEFAULT_GAP = 60.0  # seconds


@dataclass(frozen=True, eq=False)
class Sequences:
    """N frames in S sequences, which are numbered by station and then by time.

    A frame without a time or a station is a sequence of its own.
    """

    stations: tuple[str, ...]
    station: NDArray[np.int32]  # [N] index into `stations`, or NO_STATION
    time: NDArray[np.float64]  # [N] seconds since 1970 on the corrected clock, or NaN
    number: NDArray[np.int32]  # [N] the frame's sequence
    order: NDArray[np.int64]  # [N] the rows by sequence, then time, then row
    starts: NDArray[np.int64]  # [S + 1] where each sequence begins in `order`

    @classmethod
    def of(
        cls,
        stations: Stations,
        captured: NDArray[np.float64],
        gap: float = DEFAULT_GAP,
        shifts: Mapping[str, float] | None = None,
    ) -> Self:
        """Group frames. `shifts` holds the seconds to add to a station's clock."""
        shift = np.array([*((shifts or {}).get(name, 0.0) for name in stations.names), 0.0])
        time = captured + shift[stations.index]
        order = np.lexsort((time, stations.index))
        station = stations.index[order]
        begins = np.ones(len(order), bool)
        begins[1:] = ~(np.diff(time[order]) <= gap) | (np.diff(station) != 0) | (station[1:] == NO_STATION)
        number = np.empty(len(order), np.int32)
        number[order] = np.cumsum(begins) - 1
        starts = np.append(np.flatnonzero(begins), len(order))
        return cls(stations.names, stations.index, time, number, order, starts)

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @property
    def placed(self) -> NDArray[np.bool_]:
        """Which frames have both a station and a time."""
        placed: NDArray[np.bool_] = (self.station != NO_STATION) & ~np.isnan(self.time)
        return placed

    def frames(self, number: int) -> NDArray[np.int64]:
        """Return the rows of one sequence, in order of time."""
        return self.order[self.starts[number] : self.starts[number + 1]]
