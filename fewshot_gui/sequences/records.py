"""Independent records, by the rule of camtrapR's `recordTable`, and their activity by hour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Rows
from fewshot_gui.items.camera_traps import (
    DEFAULT_INDEPENDENCE,
)


class Records(NamedTuple):
    """R records among n sightings, by station, species and time. A sighting is a species in a frame."""

    first: Rows  # [R] the sighting that begins each
    delta: NDArray[np.float64]  # [R] seconds since the one that it was compared with; 0 for the first
    record: Rows  # [n] the record that each sighting belongs to


def independent_records(
    station: NDArray[np.integer],
    species: NDArray[np.integer],
    time: NDArray[np.float64],
    minutes: float = DEFAULT_INDEPENDENCE,
    *,
    since_last_sighting: bool = False,
) -> Records:
    """Return the sightings that come at least `minutes` after the last record of their station and species.

    With `since_last_sighting`, they must come that long after any sighting, independent or not.
    """
    order = np.lexsort((time, species, station))
    time = time[order]
    is_first = np.ones(len(order), bool)  # of its station and species
    is_first[1:] = (np.diff(station[order]) != 0) | (np.diff(species[order]) != 0)
    pause = np.diff(time, prepend=0)
    is_later = is_first | (pause > 0)
    if since_last_sighting:
        is_record = is_first | (is_later & (pause >= 60 * minutes))
    else:
        # On this clock, the next station or species is always far enough away.
        clock = np.cumsum(np.where(is_first, 60 * minutes + 1, pause))
        following = np.maximum(clock.searchsorted(clock + 60 * minutes), clock.searchsorted(clock, "right"))
        is_record, place = np.zeros(len(order), bool), 0
        while place < len(order):
            is_record[place] = True
            place = following[place]
        pause[is_record] = np.diff(time[is_record], prepend=0)
    record = np.empty(len(order), np.int64)
    record[order] = np.cumsum(is_record) - 1
    return Records(order[is_record], np.where(is_first, 0, pause)[is_record], record)
