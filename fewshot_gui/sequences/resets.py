"""Finding the frames that a camera took after its clock had gone back to the maker's date."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Rows
from fewshot_gui.items.clocks import DAY, to_datetime
from fewshot_gui.items.stations import Stations

_LONG_JUMP = 300 * DAY
_MOST_STEPS_BACK = 5  # with more, the order of the files says nothing about time
_MOST_SKIPPED = 10  # file numbers, which videos and deleted frames use up
_NUMBERED = re.compile(r"([^/]*?)(\d{1,9})[^\d/]*\.\w+(#t=[\d.]+)?$")


def find_resets(paths: Sequence[str], cards: Stations, captured: NDArray[np.float64]) -> Iterator[Rows]:
    """Yield the rows of each run of frames whose clock had been reset. Rows are in order of path.

    A run begins where the next numbered file is dated most of a year earlier, or on an earlier 1 January.
    Frames from a 1 January that lie most of a year before the card's others are such a run too.
    """
    timed = np.flatnonzero(~np.isnan(captured))
    timed = timed[cards.index[timed].argsort(kind="stable")]
    for rows in np.split(timed, np.flatnonzero(np.diff(cards.index[timed])) + 1):
        times = captured[rows]
        steps_back = (np.flatnonzero(np.diff(times) < -DAY) + 1).tolist()
        if not len(rows) or len(steps_back) > _MOST_STEPS_BACK:
            continue
        for start in [0, *steps_back]:
            end = _end_of_run(times, start)
            follows_on = start > 0 and bool(files_apart(paths[rows[start - 1]], paths[rows[start]]))
            if _is_reset(times, start, end, follows_on=follows_on):
                yield rows[start:end]


def _end_of_run(times: NDArray[np.float64], start: int) -> int:
    """Return the place of the next frame at which the clock jumps, forward or back."""
    steps = np.diff(times[start:])
    jumps = (steps < -DAY) | (steps > _LONG_JUMP)
    if start:  # the clock has been set again
        jumps |= (steps > 30 * DAY) & (times[start + 1 :] > times[start - 1])
    return start + 1 + int(jumps.argmax()) if jumps.any() else len(times)


def _is_reset(times: NDArray[np.float64], start: int, end: int, *, follows_on: bool) -> bool:
    first = to_datetime(times[start])
    is_new_year = (first.month, first.day) == (1, 1)
    if follows_on:
        return is_new_year or bool(times[start - 1] - times[start] > _LONG_JUMP)
    later = times[times > times[start:end].max()]
    return is_new_year and len(later) > 0 and bool(later.min() - times[end - 1] > _LONG_JUMP)


def files_apart(path: str, next_path: str) -> int | None:
    """Return by how much the second file's number is higher, or None unless it follows closely."""
    name, next_name = _NUMBERED.search(path), _NUMBERED.search(next_path)
    if not (name and next_name) or name[1] != next_name[1]:
        return None
    step = int(next_name[2]) - int(name[2])
    return step if 0 <= step <= _MOST_SKIPPED else None
