"""Independent records, by the rule of camtrapR's `recordTable`, and their activity by hour."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.sequences.clocks import DAY, HOUR

DEFAULT_INDEPENDENCE = 30.0  # minutes

Numbers = NDArray[np.int64]


class Records(NamedTuple):
    """R records among n sightings, by station, species and time. A sighting is a species in a frame."""

    first: Numbers  # [R] the sighting that begins each
    delta: NDArray[np.float64]  # [R] seconds since the one that it was compared with; 0 for the first
    record: Numbers  # [n] the record that each sighting belongs to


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
    time, opens = time[order], np.ones(len(order), bool)
    opens[1:] = (np.diff(station[order]) != 0) | (np.diff(species[order]) != 0)
    pause = np.diff(time, prepend=0)
    distinct = opens | (pause > 0)
    if since_last_sighting:
        begins = opens | (distinct & (pause >= 60 * minutes))
    else:
        # On this clock, the next station or species is always far enough away.
        clock = np.cumsum(np.where(opens, 60 * minutes + 1, pause))
        following = np.maximum(clock.searchsorted(clock + 60 * minutes), clock.searchsorted(clock, "right"))
        begins, place = np.zeros(len(order), bool), 0
        while place < len(order):
            begins[place], place = True, following[place]
        pause[begins] = np.diff(time[begins], prepend=0)
    record = np.empty(len(order), np.int64)
    record[order] = np.cumsum(begins) - 1
    return Records(order[begins], np.where(opens, 0, pause)[begins], record)


def by_hour(species: NDArray[np.integer], time: NDArray[np.float64], species_count: int) -> Numbers:
    """Return how many records each species has in each hour of the day, shape [species_count, 24]."""
    cells = 24 * species.astype(np.int64) + hour_of(time)
    return np.bincount(cells, minlength=24 * species_count).reshape(-1, 24)


def hour_of(time: NDArray[np.float64]) -> Numbers:
    return (time % DAY // HOUR).astype(np.int64)
