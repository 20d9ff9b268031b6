"""The labels of a folder's images, from people's answers and the model's scores. People always win.

Shapes: N images, which are named by their rows, and C classes, which are named by their indices.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, Floats, Mark, Mask, Rows, Status, is_by_person, is_guess
from fewshot_gui.items.arrays import sorted_unique

NO_CLASS = -1
ALL = slice(None)

Index = int | slice | Rows
"""One row, or several. As in numpy, the result for one row lacks the first axis."""

Marks = NDArray[np.int8]

Threshold = float | Floats
"""The novelty above which an image is unknown. In an inspection each image has its own."""


@dataclass(frozen=True)
class Prediction:
    """What a project knows about one image or object. A field with no value is None."""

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
    box: Box | None = None  # of an object


class Answers(NamedTuple):
    """Stored answers, one entry for each pair of an image and a class, in order of row."""

    rows: Rows
    classes: NDArray[np.int16]
    marks: Marks  # confirmed, accepted or rejected; for a frame of a named visit, predicted or absent

    def where(self, entries: Mask | Rows) -> "Answers":
        return Answers(self.rows[entries], self.classes[entries], self.marks[entries])

    def about_visits(self) -> "Answers":
        return self.where(is_guess(self.marks))

    def yeses(self) -> "Answers":
        return self.where(self.marks <= Mark.PREDICTED)

    def rejected(self) -> "Answers":
        return self.where(self.marks == Mark.REJECTED)

    def patched(self, rows: Rows, newer: "Answers") -> "Answers":
        """Return these answers with those of some rows replaced. `newer` numbers those rows from 0."""
        return self.where(~np.isin(self.rows, rows)).joined(newer._replace(rows=rows[newer.rows]))

    def differing_rows(self, other: "Answers") -> Rows:
        """Return the rows whose answers are not the same in both."""
        own, theirs = (
            (rows << 24) + (classes.astype(np.int64) << 8) + marks for rows, classes, marks in (self, other)
        )
        differing: Rows = np.setxor1d(sorted_unique(own), sorted_unique(theirs), assume_unique=True) >> 24
        return np.unique(differing)

    def joined(self, other: "Answers") -> "Answers":
        both = Answers(
            np.append(self.rows, other.rows),
            np.append(self.classes, other.classes),
            np.append(self.marks, other.marks),
        )
        return both.where(both.rows.argsort(kind="stable"))

    def at(self, rows: Rows) -> "Answers":
        """Return the answers for some rows, which are renumbered from 0."""
        first = self.rows.searchsorted(rows)
        counts = self.rows.searchsorted(rows, "right") - first
        entries = np.arange(counts.sum()) + np.repeat(first + counts - counts.cumsum(), counts)
        return self.where(entries)._replace(rows=np.repeat(np.arange(len(rows)), counts))


class ImageScores(NamedTuple):
    """The model's output for n images. An image without any has NO_CLASS and NaN."""

    nearest: NDArray[np.int16]
    confidence: Floats
    novelty: Floats
    probabilities: Floats  # [n, C], or [n, 0] where only the nearest class's is kept

    @classmethod
    def none(cls, count: int, width: int) -> "ImageScores":
        floats = (np.full(shape, np.nan, np.float32) for shape in (count, count, (count, width)))
        return cls(np.full(count, NO_CLASS, np.int16), *floats)

    def at(self, rows: Rows) -> "ImageScores":
        return ImageScores(
            self.nearest[rows], self.confidence[rows], self.novelty[rows], self.probabilities[rows]
        )

    def put(self, rows: slice | Rows, other: "ImageScores") -> None:
        self.nearest[rows], self.confidence[rows], self.novelty[rows], self.probabilities[rows] = other


class Labels(NamedTuple):
    """One entry for each label that an image has, whoever gave it, in order of row."""

    rows: Rows  # places among the rows that were asked for
    classes: NDArray[np.int64]
    marks: Marks
    probabilities: Floats  # NaN where the model has none


@dataclass(frozen=True, eq=False)
class Predictions(ABC):
    """The labels and scores of N images, in any kind of project. `rules.py` holds the two kinds."""

    exclusive: ClassVar[bool]

    class_count: int
    threshold: float  # the least probability of a predicted label
    status: NDArray[np.int8]  # Status
    label: NDArray[np.int16]  # the first of `labels_of`, or NO_CLASS
    nearest: NDArray[np.int16]
    confidence: Floats  # the probability of `nearest`, or NaN
    novelty: Floats  # NaN for an image that has not been scored
    visit_answers: Answers  # the classes that a person gave to visits, at each frame that is not settled

    @classmethod
    @abstractmethod
    def of(cls, class_count: int, answers: Answers, scores: ImageScores, unknown_above: Threshold) -> Self:
        """Join answers and scores."""

    @abstractmethod
    def marks(self, rows: Index = ALL) -> Marks:
        """Return the `Mark` of every class, shape [n, C]. For a whole folder, prefer `labels`."""

    @abstractmethod
    def probabilities(self, rows: Index = ALL) -> Floats:
        """Return the probability of every class, shape [n, C]. It is NaN where it has not been kept."""

    @abstractmethod
    def of_class(self, index: int) -> tuple[Marks, Floats]:
        """Return one class's column of `marks` and of `probabilities`, shape [N] each."""

    @abstractmethod
    def labels(self, rows: slice | Rows = ALL) -> Labels:
        """Return the labels of these rows."""

    @abstractmethod
    def labels_of(self, row: int) -> list[int]:
        """Return an image's classes: a person's first, then the likeliest."""

    @abstractmethod
    def count_with(self, groups: Sequence[Sequence[int]]) -> list[int]:
        """Return, for each group of classes, how many images have a label in it."""

    @abstractmethod
    def rejections(self) -> Answers:
        """Return every no that a person has given."""

    @abstractmethod
    def unanswered(self, rows: slice | Rows = ALL) -> Mask:
        """Return which rows a person could still be asked about."""

    @abstractmethod
    def contested(self, sure: float) -> Mask:
        """Return the images in which a second class is in doubt: neither that sure nor that unlikely."""

    @abstractmethod
    def doubt(self, logits: Floats | None = None) -> Floats:
        """Return how much each image needs an answer, from 0 to 1. Their `logits` may make it more exact."""

    @abstractmethod
    def changes_since(
        self, old: "Predictions", places: Sequence[int] | None = None, rows: slice | Rows = ALL
    ) -> NDArray[np.int64]:
        """Return how many of each row's labels the model has changed. None has, if the rule is another.

        `places` holds the new index of each old class, or NO_CLASS, if classes have moved.
        """

    @property
    def in_named_visit(self) -> Mask:
        """Which frames are covered by an answer about their visit."""
        covered = np.zeros(len(self.status), bool)
        covered[self.visit_answers.rows] = True
        return covered

    def likeliest_of(self, row: int) -> list[int]:
        """Return an image's classes, or else the nearest, if it has been scored."""
        return self.labels_of(row) or [index for index in [int(self.nearest[row])] if index != NO_CLASS]

    def favoured(self, rows: Rows) -> Mask:
        """Return the classes that the scores speak for, also in unknown or labelled images, shape [n, C]."""
        return self.probabilities(rows) >= self.threshold

    def at(self, rows: Rows) -> Self:
        """Return the predictions of some rows, which are renumbered from 0."""
        columns = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        answers = {name: value.at(rows) for name, value in vars(self).items() if isinstance(value, Answers)}
        return replace(self, **columns, **answers)  # type: ignore[arg-type]

    def patched(self, rows: Rows, newer: Self) -> Self:
        """Return a copy in which `rows` have the predictions of `newer`, which has the same classes."""
        columns = {name: value.copy() for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        for name, column in columns.items():
            column[rows] = getattr(newer, name)
        answers = {
            name: value.patched(rows, getattr(newer, name))
            for name, value in vars(self).items()
            if isinstance(value, Answers)
        }
        return replace(self, **columns, **answers)  # type: ignore[arg-type]


def is_open(predictions: Predictions, rows: slice | Rows = ALL, index: int | None = None) -> Mask:
    """Return which rows a person has yet to finish, or to answer for one class. A named visit is done."""
    mask = predictions.unanswered(rows)
    if predictions.exclusive:  # an image with a no to every class still needs a name
        mask |= predictions.status[rows] == int(Status.UNKNOWN)
    if len(predictions.visit_answers.rows):
        mask &= ~predictions.in_named_visit[rows]
    return mask if index is None else mask & is_guess(predictions.marks(rows)[:, index])


def countable(predictions: Predictions) -> Mask:
    """Return the rows that a share is of: those with a file that can be read."""
    return predictions.status <= Status.PENDING


def fully_answered(predictions: Predictions) -> Mask:
    """Return the rows about which there is nothing left to ask. An accepted label is still a prediction."""
    if predictions.exclusive or not predictions.class_count:
        answered: Mask = is_by_person(predictions.status)
    else:
        answered = np.all(is_by_person(predictions.marks()), axis=1)
    return answered | ~countable(predictions)
