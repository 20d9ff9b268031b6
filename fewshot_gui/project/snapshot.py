"""The values that a project hands to its views. They pickle quickly, and need neither torch nor Qt."""

import enum
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Box, Framing
from fewshot_gui.images import LeftOut
from fewshot_gui.progress import Progress
from fewshot_gui.project.classes import words_for

NO_CLASS = -1


class Status(enum.IntEnum):
    """Where an image's label stands. `Prediction.status` is the name in lower case."""

    CONFIRMED = 0
    ACCEPTED = 1
    PREDICTED = 2
    UNKNOWN = 3
    PENDING = 4  # not read yet, or read while no class has an example
    UNREADABLE = 5
    MISSING = 6


class Mark(enum.IntEnum):
    """Where one class stands for one image, in a project with several labels an image."""

    CONFIRMED = Status.CONFIRMED
    ACCEPTED = Status.ACCEPTED
    PREDICTED = Status.PREDICTED  # up to here, the image has the class
    ABSENT = 3  # the model's no
    PENDING = 4
    REJECTED = 5  # a person's no


@dataclass(frozen=True)
class Prediction:
    """What a project knows about one image. A field with no value is None."""

    path: str
    label: str | None
    status: str
    nearest: str | None
    confidence: float | None
    novelty: float | None
    distances: Mapping[str, float] | None
    labels: tuple[str, ...] = ()  # all of the image's classes, from `label` on
    # Where an image may have several labels, by class:
    statuses: Mapping[str, str] | None = None
    confidences: Mapping[str, float] | None = None  # the probability that the class is there


@dataclass(frozen=True)
class Picture:
    """An example from outside the folder, as the bytes of an image file."""

    name: str
    data: bytes


class Paths(Sequence[str]):
    """Many paths in one buffer, so that a million of them cross between processes in milliseconds."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        encoded = [os.fsencode(path) for path in paths]
        self._buffer = b"".join(encoded)
        self._offsets = np.cumsum([0, *map(len, encoded)])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return (os.fsdecode(self._buffer[start:end]) for start, end in pairwise(self._offsets.tolist()))

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        row = range(len(self))[row]
        return os.fsdecode(self._buffer[self._offsets[row] : self._offsets[row + 1]])


@dataclass(frozen=True, eq=False)
class Listing:
    """The folder's images, and the labelled ones that have gone, in name order. A row indexes these."""

    paths: Paths
    subfolders: tuple[str, ...]  # sorted; "" is the folder itself
    subfolder: NDArray[np.int32]  # [N] index into `subfolders`
    left_out: tuple[LeftOut, ...]


@dataclass(frozen=True)
class Example:
    """A confirmed picture, at one of its paths. `path` is what `Project.label` and `Project.unlabel` take."""

    path: str
    row: int | None  # None for a copy from outside the folder, which `Workspace.content` returns


@dataclass(frozen=True)
class Bin:
    """A class. Its place among the bins is its index in the arrays, and gives its key."""

    name: str
    colour: str  # "#rrggbb"
    examples: tuple[Example, ...]  # the newest last
    description: str = ""
    rejections: int = 0  # images that a person said do not show it


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The answers for some rows, or for all of them. A missing number is NaN."""

    status: NDArray[np.int8]  # Status
    label: NDArray[np.int16]  # index into the bins, or NO_CLASS
    nearest: NDArray[np.int16]
    confidence: NDArray[np.float32]
    novelty: NDArray[np.float32]
    # [n, bins] with several labels an image, and else [n, 0]. `label` is then the first of `labels_of`.
    chances: NDArray[np.float32]
    marks: NDArray[np.int8]  # Mark

    def has(self, bin: int) -> NDArray[np.bool_]:
        """Which rows have a class, whoever gave it."""
        mask: NDArray[np.bool_] = (
            self.marks[:, bin] <= Mark.PREDICTED if self.marks.shape[1] else self.label == bin
        )
        return mask

    def labels_of(self, row: int) -> list[int]:
        """A row's classes: a person's first, then the likeliest."""
        if not self.marks.shape[1]:
            return [] if self.label[row] == NO_CLASS else [int(self.label[row])]
        order = precedence(self.marks[row], self.chances[row]).argsort(kind="stable")
        return [bin for bin in order.tolist() if self.marks[row, bin] <= Mark.PREDICTED]

    def unanswered(self, rows: slice | NDArray[np.int64] = slice(None)) -> NDArray[np.bool_]:
        """Which of these rows a person could still say something about."""
        status, marks = self.status[rows], self.marks[rows]
        if not marks.shape[1]:
            return np.isin(status, (Status.PENDING, Status.PREDICTED, Status.UNKNOWN))
        # A class that has nothing to go by is pending everywhere, which leaves no image open by itself.
        judged = np.isin(marks, (Mark.PREDICTED, Mark.ABSENT)).any(1)
        mask: NDArray[np.bool_] = (judged | (marks == Mark.PENDING).all(1)) & (status <= Status.PENDING)
        return mask


def not_asked(marks: NDArray[np.int8]) -> NDArray[np.bool_]:
    return (marks >= Mark.PREDICTED) & (marks <= Mark.PENDING)


def precedence(marks: NDArray[np.int8], chances: NDArray[np.float32]) -> NDArray[np.float64]:
    """Lowest for the class that comes first among an image's labels."""
    order: NDArray[np.float64] = 2.0 * marks - np.nan_to_num(chances)
    return order


@dataclass(frozen=True)
class Reading:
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
    bins: tuple[Bin, ...]
    verdicts: Verdicts
    unreadable: Mapping[int, str]  # the reason, by row
    unknown_above: float  # the novelty above which an image is unknown
    edited: frozenset[int]  # rows whose file has changed since a person labelled it
    reading: Reading
    undo: str | None  # the title of the step that undo would take back
    redo: str | None

    @property
    def is_taught(self) -> bool:
        """Whether some class has an example, or words that the model can read."""
        return any(
            each.examples or (self.reads_words and words_for(each.name, each.description))
            for each in self.bins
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
