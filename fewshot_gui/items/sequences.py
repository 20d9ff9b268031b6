"""The columns of an item table that say where and when: station, corrected time and sequence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Mask, Rows
from fewshot_gui.items.file_table import FileTable
from fewshot_gui.items.stations import NO_STATION, Stations

DEFAULT_GAP = 60.0  # seconds


@dataclass(frozen=True, eq=False)
class Sequences:
    """N items in S sequences, which are numbered by station and then by time.

    An item without a time or a station is a sequence of its own, but a clip is always in one sequence.
    Only a fixed camera's frames have stations and times.
    """

    stations: tuple[str, ...]
    station: NDArray[np.int32]  # [N] index into `stations`, or NO_STATION
    time: NDArray[np.float64]  # [N] seconds since 1970 on the corrected clock, or NaN
    is_reset: NDArray[np.bool_]  # [N] its clock is known to be wrong, and is not corrected
    number: NDArray[np.int32]  # [N] the frame's sequence
    order: NDArray[np.int64]  # [N] the rows by sequence, then time, then row
    starts: NDArray[np.int64]  # [S + 1] where each sequence begins in `order`

    @classmethod
    def of(
        cls,
        stations: Stations,
        time: NDArray[np.float64],
        gap: float = DEFAULT_GAP,
        is_reset: NDArray[np.bool_] | None = None,
        files: FileTable | None = None,
        file_rows: NDArray[np.int32] | slice = slice(None),
    ) -> Self:
        """Group frames that follow each other at a station. `files` says which are frames of clips."""
        is_reset = np.zeros(len(time), bool) if is_reset is None else is_reset
        clips = np.full(len(time), -1) if files is None else files.clip_rows[file_rows]
        if files is not None and (clips >= 0).any():
            stored_files = np.where(clips < 0, np.arange(len(files))[file_rows], clips)
            order = np.lexsort((files.clip_seconds[file_rows], stored_files, time, stations.index))
        else:
            order = np.lexsort((time, stations.index))
        station = stations.index[order]
        begins = np.ones(len(order), bool)
        begins[1:] = ~(np.diff(time[order]) <= gap) | (np.diff(station) != 0) | (station[1:] == NO_STATION)
        begins &= ~_within_clips(clips[order])
        number = np.empty(len(order), np.int32)
        number[order] = np.cumsum(begins) - 1
        starts = np.append(np.flatnonzero(begins), len(order))
        return cls(stations.names, stations.index, time, is_reset, number, order, starts)

    @classmethod
    def without_stations(cls, files: FileTable, file_rows: NDArray[np.int32]) -> "Sequences":
        """Return the sequences of items that no fixed camera took."""
        apart = _each_apart(len(file_rows))
        if not (files.clip_rows >= 0).any():
            return apart
        return cls.of(Stations((), apart.station), apart.time, files=files, file_rows=file_rows)

    def __getstate__(self) -> dict[str, Any]:
        """Return only the number of items, where that says it all: there may be millions."""
        is_trivial = not self.stations and self.shared is None and np.isnan(self.time).all()
        return {"count": self.count} if is_trivial else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(_each_apart(state["count"])) if "count" in state else state)

    @property
    def count(self) -> int:
        return len(self.starts) - 1

    @property
    def shared(self) -> NDArray[np.int32] | None:
        """Each item's sequence, or None if no two items share one."""
        return self.number if self.count < len(self.number) else None

    @cached_property
    def placed(self) -> NDArray[np.bool_]:
        """Which frames have both a station and a true time."""
        placed: NDArray[np.bool_] = (self.station != NO_STATION) & ~np.isnan(self.time) & ~self.is_reset
        return placed

    def why_not_placed(self, row: int) -> str:
        if np.isnan(self.time[row]):
            return "it has no capture time"
        if self.station[row] == NO_STATION:
            return "it has no station"
        return (
            "its camera's clock had been reset, or its clip does not fit the stills, so its date is not known"
        )

    def true_time(self, row: int) -> float | None:
        """Return a frame's corrected time, or None if it has none or its clock had been reset."""
        return None if self.is_reset[row] or np.isnan(self.time[row]) else float(self.time[row])

    def is_grouped(self, row: int) -> bool:
        """Return whether a frame has what it takes to share a sequence with others."""
        return bool(self.station[row] != NO_STATION and not np.isnan(self.time[row]))

    def at_station(self, station: int) -> NDArray[np.int64]:
        """Return the rows of a station's placed frames, in order of time."""
        ordered = self._station_in_order
        rows = self.order[
            ordered.searchsorted(np.int32(station)) : ordered.searchsorted(np.int32(station), "right")
        ]
        return rows[self.placed[rows]]

    @cached_property
    def _station_in_order(self) -> NDArray[np.int32]:
        return self.station[self.order]

    def frames(self, number: int) -> NDArray[np.int64]:
        """Return the rows of one sequence, in order of time."""
        return self.order[self.starts[number] : self.starts[number + 1]]


def _each_apart(count: int) -> Sequences:
    starts = np.arange(count + 1)
    return Sequences(
        stations=(),
        station=np.broadcast_to(np.int32(NO_STATION), count),
        time=np.broadcast_to(np.nan, count),
        is_reset=np.broadcast_to(False, count),
        number=np.arange(count, dtype=np.int32),
        order=starts[:-1],
        starts=starts,
    )


def _within_clips(clips: Rows) -> Mask:
    """Return which places come after a clip's first frame, and no later than its last. A still is -1."""
    places = np.flatnonzero(clips >= 0)
    first = places[np.unique(clips[places], return_index=True)[1]]
    last = places[::-1][np.unique(clips[places][::-1], return_index=True)[1]]
    changes = np.zeros(len(clips) + 1, np.int64)
    changes[first + 1] += 1
    changes[last + 1] -= 1
    return changes.cumsum()[:-1] > 0
