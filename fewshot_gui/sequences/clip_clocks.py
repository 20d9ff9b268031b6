"""Checking the times of a card's clips against those of its stills, or else the times in the clips' names."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Mask, Rows
from fewshot_gui.items.stations import Stations
from fewshot_gui.sequences.resets import files_apart

_ZONES = np.arange(-28, 29) * 1800.0  # seconds
_SAME_TRIGGER = 90  # seconds between a still and the clip that the camera took with it
_SLACK = 600  # seconds, since some cameras write the time at which a clip ended
_LEAST_CLIPS = 3  # to tell a zone without the files' numbers
_TIME_IN_NAME = re.compile(r"(?<!\d)(20\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)[^/]*$")
_MOST_MISFITS = 0.2  # of a card's clips


class ClipClock(NamedTuple):
    """The frames of a card's clips, whose times do not fit its stills or their names."""

    rows: Rows
    shift: float | None  # the seconds that make them fit, if those tell


def check_clips(
    paths: Sequence[str], cards: Stations, captured: NDArray[np.float64], clips: Rows, usable: Mask
) -> Iterator[ClipClock]:
    """Yield the cards whose clips run on another clock, such as true UTC. `clips` is `FileTable.clip_rows`.

    A camera that takes a still with each clip shows the difference. Otherwise the numbers of the files can
    only show that there is one.
    """
    usable = usable & ~np.isnan(captured)
    for card in np.unique(cards.index[usable & (clips >= 0)]).tolist():
        rows = np.flatnonzero(usable & (cards.index == card))
        stills, frames = rows[clips[rows] < 0], rows[clips[rows] >= 0]
        firsts = np.unique(clips[frames])
        if not len(stills):
            shift = _shift_by_names([paths[row] for row in firsts], captured[firsts])
            if shift:
                yield ClipClock(frames, shift)
            continue
        earliest, latest = _between_neighbours(paths, captured, stills, firsts)
        is_checked = np.isfinite(earliest) | np.isfinite(latest)
        shifted = captured[firsts] + _ZONES[:, None]  # [zone, clip]
        misfits = ((shifted < earliest - _SLACK) | (shifted > latest + _SLACK)).sum(1)
        fits = misfits <= _MOST_MISFITS * is_checked.sum()
        times = np.sort(captured[stills])
        with_still = times.searchsorted(shifted + _SAME_TRIGGER) > times.searchsorted(shifted - _SAME_TRIGGER)
        votes = np.where(fits, with_still.sum(1), 0)
        best, as_written = int(votes.argmax()), len(_ZONES) // 2
        is_clear = 2 * votes[best] > len(firsts) and votes[best] > 2 * np.delete(votes, best).max()
        if is_clear and best != as_written and (len(firsts) >= _LEAST_CLIPS or not fits[as_written]):
            yield ClipClock(frames, float(_ZONES[best]))
        elif not fits[as_written]:
            yield ClipClock(frames, None)


def _shift_by_names(paths: Sequence[str], captured: NDArray[np.float64]) -> float:
    """Return the seconds that bring most clips to the times in names such as `VID_20240301_060000.mp4`."""
    named = np.array([_time_in_name(path) for path in paths])
    votes = (np.abs(captured + _ZONES[:, None] - named) <= _SLACK).sum(1)
    return float(_ZONES[votes.argmax()]) if votes.max() >= (1 - _MOST_MISFITS) * len(paths) else 0


def _time_in_name(path: str) -> float:
    found = _TIME_IN_NAME.search(path)
    try:
        year, month, day, hour, minute, second = map(int, found.groups() if found else ())
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return np.nan


def _between_neighbours(
    paths: Sequence[str], captured: NDArray[np.float64], stills: Rows, firsts: Rows
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the times of the stills that are numbered just before and just after each clip, or infinity."""
    earliest, latest = np.full(len(firsts), -np.inf), np.full(len(firsts), np.inf)
    for place, (row, after) in enumerate(zip(firsts, stills.searchsorted(firsts), strict=True)):
        if after > 0 and files_apart(paths[stills[after - 1]], paths[row]) is not None:
            earliest[place] = captured[stills[after - 1]]
        if after < len(stills) and files_apart(paths[row], paths[stills[after]]) is not None:
            latest[place] = captured[stills[after]]
    is_disordered = earliest > latest
    return np.where(is_disordered, -np.inf, earliest), np.where(is_disordered, np.inf, latest)
