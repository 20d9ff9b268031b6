"""Frames in batches: a few hundred of one station, close in time, which show each other the background."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Rows
from fewshot_gui.items.sequences import Sequences

MOST_FRAMES = 400


def batches(sequences: Sequences, wanted: NDArray[np.bool_]) -> list[Rows]:
    """Return the wanted rows in batches, each in order of time.

    A station is halved at its longest pauses, so that adding or deleting a frame changes few batches.
    """
    rows = sequences.order[wanted[sequences.order]]
    stations = np.split(rows, np.flatnonzero(np.diff(sequences.station[rows])) + 1) if len(rows) else []
    return [batch for own in stations for batch in _halve(own, sequences.time)]


def _halve(rows: Rows, time: NDArray[np.float64]) -> Iterator[Rows]:
    if len(rows) <= MOST_FRAMES:
        yield rows
        return
    quarter = len(rows) // 4
    pauses = np.nan_to_num(np.diff(time[rows[quarter:-quarter]]))
    cut = quarter + 1 + int(pauses.argmax()) if pauses.any() else len(rows) // 2
    yield from _halve(rows[:cut], time)
    yield from _halve(rows[cut:], time)
