"""Predictions for one image and for many. They pickle quickly, and need neither torch nor Qt."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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


@dataclass(frozen=True, eq=False)
class Predictions:
    """The answers for some rows, or for all of them. A missing number is NaN."""

    status: NDArray[np.int8]  # Status
    label: NDArray[np.int16]  # index into the bins, or NO_CLASS
    nearest: NDArray[np.int16]
    confidence: NDArray[np.float32]
    novelty: NDArray[np.float32]
    # [n, bins] with several labels an image, and else [n, 0]. `label` is then the first of `labels_of`.
    probabilities: NDArray[np.float32]
    marks: NDArray[np.int8]  # Mark

    def has(self, class_index: int) -> NDArray[np.bool_]:
        """Which rows have a class, whoever gave it."""
        mask: NDArray[np.bool_] = (
            self.marks[:, class_index] <= Mark.PREDICTED if self.marks.shape[1] else self.label == class_index
        )
        return mask

    def labels_of(self, row: int) -> list[int]:
        """A row's classes: a person's first, then the likeliest."""
        if not self.marks.shape[1]:
            return [] if self.label[row] == NO_CLASS else [int(self.label[row])]
        order = precedence(self.marks[row], self.probabilities[row]).argsort(kind="stable")
        return [
            class_index for class_index in order.tolist() if self.marks[row, class_index] <= Mark.PREDICTED
        ]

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


def precedence(marks: NDArray[np.int8], probabilities: NDArray[np.float32]) -> NDArray[np.float64]:
    """Lowest for the class that comes first among an image's labels."""
    order: NDArray[np.float64] = 2.0 * marks - np.nan_to_num(probabilities)
    return order
