"""The shares of a folder's classes, as tables and plots show them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Share:
    """One class's share of the images in one part of a folder, from 0 to 1."""

    group: str | None  # the subfolder or the column's value; None for the whole folder
    label: str
    share: float
    low: float | None  # of the 95% interval; None, like `high`, with no sample
    high: float | None
    images: int  # in the group
    confirmed: int  # those of them that a person gave this label


@dataclass(frozen=True, eq=False)
class ShareTable:
    """The shares of C labels in G groups. Iterating gives a `Share` for each pair."""

    groups: tuple[str | None, ...]
    labels: tuple[str, ...]
    images: NDArray[np.int64]  # [G]
    confirmed: NDArray[np.int64]  # [G, C]
    share: NDArray[np.float64]  # [G, C]
    low: NDArray[np.float64]  # [G, C], NaN where there is no interval
    high: NDArray[np.float64]
    statement: str  # what the figures rest on, and what would improve them
    unjudged: int = 0  # images that are not counted, because the model has not judged them
    per: str | None = None  # a column of volumes, if the figures are concentrations instead of shares

    def __iter__(self) -> Iterator[Share]:
        for index, group in enumerate(self.groups):
            columns = (array[index].tolist() for array in (self.share, self.low, self.high, self.confirmed))
            for label, share, low, high, confirmed in zip(self.labels, *columns, strict=True):
                if math.isnan(low):
                    low = high = None
                yield Share(group, label, share, low, high, int(self.images[index]), confirmed)

    def interval(self, group: int, label: int) -> str:
        """Return an interval as text, or nothing if there is none."""
        low, high = self.low[group, label], self.high[group, label]
        if math.isnan(low):
            return ""
        return "exact" if low == high else f"{self.format(low)} to {self.format(high)}"

    def format(self, figure: float) -> str:
        if self.per is None:
            return percentage(figure)
        return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def percentage(share: float) -> str:
    """Return a share such as 0%, 0.04%, 3.2% or 41.7%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.2%}" if share < 0.01 else f"{share:.1%}"
