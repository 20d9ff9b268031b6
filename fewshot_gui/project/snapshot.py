"""The values that a project hands to its views. They pickle quickly, and need neither torch nor Qt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Framing
from fewshot_gui.images import LeftOut
from fewshot_gui.index.listing import Listing, Paths
from fewshot_gui.items import Box, Example
from fewshot_gui.items.classes import words_for
from fewshot_gui.prediction.predictions import Prediction, Predictions
from fewshot_gui.progress import Progress

NO_ROW = -1


class Examples(Sequence[Example]):
    """A class's examples in a few buffers, so that thousands of them pickle at once."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.rows = np.array([NO_ROW if each.row is None else each.row for each in examples], np.int64)
        self._paths = Paths(each.path for each in examples)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, place: int) -> Example: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Example, ...]: ...
    def __getitem__(self, place: int | slice) -> Example | tuple[Example, ...]:
        if isinstance(place, slice):
            return tuple(self[each] for each in range(len(self))[place])
        return Example(self._paths[place], None if self.rows[place] == NO_ROW else int(self.rows[place]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Examples) and len(self) == len(other) and self[:] == other[:]


@dataclass(frozen=True)
class ClassSummary:
    """A class. Its place among the bins is its index in the arrays, and gives its key."""

    name: str
    colour: str  # "#rrggbb"
    examples: Examples  # the newest last
    description: str = ""
    rejections: int = 0  # images that a person said do not show it


@dataclass(frozen=True)
class EmbeddingStatus:
    """How far the background reading has come."""

    progress: Progress | None  # None when there is nothing left to do
    seconds_left: float | None
    paused: bool
    problem: str | None  # why reading cannot go on, such as a trunk that could not be downloaded


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A project at one moment. A field that has not changed since the last one is the same object."""

    file: Path
    folder: Path
    model: str
    method: str
    multi_label: bool
    framing: Framing
    reads_words: bool
    adapted: bool
    listing: Listing
    captured: NDArray[np.float64]  # [N] seconds since 1970 on the camera's clock, or NaN
    classes: tuple[ClassSummary, ...]
    predictions: Predictions
    unreadable: Mapping[int, str]  # the reason, by row
    unknown_above: float  # the novelty above which an image is unknown
    edited: frozenset[int]  # rows whose file has changed since a person labelled it
    reading: EmbeddingStatus
    undo: str | None  # the title of the step that undo would take back
    redo: str | None

    @property
    def is_taught(self) -> bool:
        """Whether some class has an example, or words that the model can read."""
        return any(
            each.examples or (self.reads_words and words_for(each.name, each.description))
            for each in self.classes
        )

    def unused_files(self) -> list[LeftOut]:
        """The unreadable images, then what the scan left out."""
        unreadable = (LeftOut(self.listing.paths[row], why) for row, why in sorted(self.unreadable.items()))
        return [*unreadable, *self.listing.left_out]


@dataclass(frozen=True)
class Neighbour:
    """An example that is close to the selected image."""

    example: Example
    label: str
    distance: float


@dataclass(frozen=True)
class Details:
    """Why one image has its prediction."""

    prediction: Prediction
    neighbours: tuple[Neighbour, ...]  # the closest first
    deciding: Mapping[str, Box] = field(default_factory=dict)  # by class, the tile that is most like it
    drawn: Mapping[str, tuple[Box, ...]] = field(default_factory=dict)  # by class, a person's boxes
