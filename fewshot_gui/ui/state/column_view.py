"""Filtering and grouping the grid by a column of metadata, or by file name. Plain numpy, for any thread."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Paths
from fewshot_gui.items.column import NO_VALUE, Column
from fewshot_gui.ui.formatting import readable

MOST_LISTED = 300  # values. A column with more is filtered by typing, and its numbers are grouped in ranges.

_RANGES = 12


@dataclass(frozen=True)
class ColumnFilter:
    """A column above the grid, and what its images must have in it. What is None lets all through."""

    name: str
    value: str | None = None  # "" for the images that have none
    low: float | None = None
    high: float | None = None
    text: str = ""  # that the value contains

    def passes(self, column: Column) -> NDArray[np.bool_]:
        """Return whether each row passes, shape [N]."""
        wanted = np.ones(len(column.values) + 1, bool)  # by value, and last for none
        if self.value is not None:
            wanted &= [value == self.value for value in (*column.values, "")]
        if self.text:
            wanted &= [self.text.casefold() in value.casefold() for value in (*column.values, "")]
        if column.value_numbers is not None:
            numbers = np.append(column.value_numbers, np.nan)
            wanted &= (self.low is None or numbers >= self.low) & (self.high is None or numbers <= self.high)
        return wanted[column.codes]


def sort_keys(column: Column) -> NDArray[np.float64]:
    """Return a number for each row that puts it in order, or NaN if it has no value."""
    numbers = column.numbers
    return np.where(column.codes == NO_VALUE, np.nan, column.codes) if numbers is None else numbers


@lru_cache(1)
def in_groups(column: Column) -> Column:
    """Return a column to group by: itself, or a few ranges with about as many images each."""
    numbers = column.numbers if len(column.values) > MOST_LISTED else None
    if numbers is None:
        return column
    known = np.isfinite(numbers)
    quantiles = np.quantile(numbers[known], np.arange(1, _RANGES) / _RANGES)
    digits = 1 - int(np.floor(np.log10(np.ptp(quantiles) or 1)))
    for more in range(6):  # as few digits as keep the edges apart
        edges = np.unique(quantiles.round(digits + more))
        if len(edges) == len(np.unique(quantiles)):
            break
    marks = [f"{edge:.12g}" for edge in edges]
    titles = f"under {marks[0]}", *(f"{a} to under {b}" for a, b in pairwise(marks)), f"{marks[-1]} and over"
    codes = np.where(known, edges.searchsorted(numbers, "right"), NO_VALUE).astype(np.int32)
    return Column(column.name, titles, codes)


@lru_cache(1)
def paths_matching(paths: Paths, text: str) -> NDArray[np.bool_]:
    """Return which paths contain every word of a text, in any letter case. A star separates words too."""
    folded, found = _folded_paths(paths), np.ones(len(paths), bool)
    for word in re.split(r"[\s*]+", _folded(text).replace("\\", "/")):
        found &= np.strings.find(folded, word) >= 0
    return found


@lru_cache(1)
def _folded_paths(paths: Paths) -> NDArray[np.str_]:
    return np.fromiter(map(_folded, paths), np.dtypes.StringDType(), len(paths))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", readable(text)).casefold()
