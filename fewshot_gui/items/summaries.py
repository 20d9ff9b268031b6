"""The classes and tags of a snapshot, and its normal class."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Example, Mask, Paths, Rows
from fewshot_gui.items.intervals import share_interval
from fewshot_gui.items.predictions import NO_CLASS

NO_ROW = -1


class Examples(Sequence[Example]):
    """A class's examples in a few buffers, so that thousands of them pickle at once."""

    def __init__(self, examples: Sequence[Example]) -> None:
        rows = [NO_ROW if example.row is None else example.row for example in examples]
        self.rows = np.array(rows, np.int64)
        self._paths = Paths(example.path for example in examples)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, place: int) -> Example: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Example, ...]: ...
    def __getitem__(self, place: int | slice) -> Example | tuple[Example, ...]:
        if isinstance(place, slice):
            return tuple(self[index] for index in range(len(self))[place])
        return Example(self._paths[place], None if self.rows[place] == NO_ROW else int(self.rows[place]))

    def moved(self, new_rows: NDArray[np.int64]) -> "Examples":
        """Return the same examples at other rows."""
        other = copy.copy(self)
        other.rows = new_rows[self.rows]
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Examples) and np.array_equal(self.rows, other.rows) and self[:] == other[:]


@dataclass(frozen=True)
class ClassSummary:
    """A class as views see it. Its place among the classes is its index in the arrays."""

    name: str
    colour: str  # "#rrggbb"
    examples: Examples  # the newest last; a named visit is listed by its first frame
    description: str = ""
    rejections: int = 0  # images that a person said do not show it
    parent: str | None = None  # the name of its group, whose members are next to each other
    key: str | None = None  # the one that the user picked
    is_private: bool = False


@dataclass(frozen=True, eq=False)
class TagSummary:
    """A tag as views see it."""

    name: str
    colour: str  # "#rrggbb"
    rows: Rows  # that carry it, sorted
    files: Rows  # the same, unless the rows are objects
    key: str | None = None
    is_private: bool = False

    def is_on(self, rows: int | Rows) -> Mask:
        """Return whether each of these rows carries the tag."""
        found: Mask = self.rows.searchsorted(rows, "right") > self.rows.searchsorted(rows)
        return found


@dataclass(frozen=True)
class InspectionSummary:
    """The normal class, and what its examples and the labelled defects say of the threshold."""

    normal: int  # the index of the class
    false_alarms: float
    good: int = 0  # examples
    defects: int = 0
    missed: int = 0  # of the defects, each judged as if it had no label

    @property
    def good_needed(self) -> int:
        """The fewest good examples among which one is expected beyond the threshold."""
        return math.ceil(1 / self.false_alarms) - 1

    def about_false_alarms(self) -> str:
        if self.good < self.good_needed:
            return (
                f"Too few good examples to know the false alarms: {self.good:,}, "
                f"and {100 * self.false_alarms:g}% needs {self.good_needed:,}."
            )
        return f"About {100 * self.false_alarms:g}% of good parts are flagged, by {self.good:,} examples."

    def about_misses(self) -> str:
        if not self.defects:
            return "Label some defects to see how many would be missed."
        low, high = share_interval(self.missed, self.defects)
        return (
            f"It would miss {self.missed:,} of {self.defects:,} labelled defects "
            f"(95% interval: {low:.0%} to {high:.0%})."
        )


def moved_classes(old: tuple[ClassSummary, ...], new: tuple[ClassSummary, ...]) -> list[int]:
    """Return the new index of each old class, or NO_CLASS. A class that was renamed keeps its place."""
    places = {class_.name: index for index, class_ in enumerate(new)}
    renamed = len(old) == len(new)
    return [places.get(class_.name, index if renamed else NO_CLASS) for index, class_ in enumerate(old)]
