"""The numbers of objects in a folder, as tables show them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Count:
    """How many items of one class there are in one part of a folder."""

    group: str | None  # the subfolder or the column's value; None for the whole folder
    label: str
    count: int
    low: int | None  # of the 95% interval; None, like `high`, with no sample
    high: int | None


@dataclass(frozen=True, eq=False)
class CountTable:
    """The counts of C labels in G groups. Iterating gives a `Count` for each pair."""

    groups: tuple[str | None, ...]
    labels: tuple[str, ...]
    images: NDArray[np.int64]  # [G]
    done: NDArray[np.int64]  # [G], the images in which a person has boxed every object
    count: NDArray[np.float64]  # [G, C]
    low: NDArray[np.float64]  # [G, C], NaN where there is no interval
    high: NDArray[np.float64]
    statement: str  # what the figures rest on, and what would improve them

    def __iter__(self) -> Iterator[Count]:
        for group in range(len(self.groups)):
            for label in range(len(self.labels)):
                yield self.at(group, label)

    def at(self, group: int, label: int) -> Count:
        count, low, high = (float(array[group, label]) for array in (self.count, self.low, self.high))
        ends = (None, None) if math.isnan(low) else (round(low), round(high))
        return Count(self.groups[group], self.labels[label], round(count), *ends)

    def describe(self, group: int, label: int) -> str:
        """Return a count as text, such as "1,009 (960 to 1,060)"."""
        count = self.at(group, label)
        if count.low is None:
            return f"{count.count:,} (unchecked)"
        if self.done[group] == self.images[group]:
            return f"{count.count:,}"
        return f"{count.count:,} ({count.low:,} to {count.high:,})"
