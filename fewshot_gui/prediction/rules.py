"""The two rules for turning scores into labels: classes exclude each other, or they are independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mark, Mask, Rows, Status, is_guess
from fewshot_gui.items.predictions import (
    ALL,
    NO_CLASS,
    Answers,
    ImageScores,
    Index,
    Labels,
    Marks,
    Predictions,
    Threshold,
)
from fewshot_gui.methods.table import PRESENT_ABOVE
from fewshot_gui.review import suggestions


@dataclass(frozen=True, eq=False)
class Exclusive(Predictions):
    """An image has at most one label. Nothing here has the size N x C.

    An image with a no to every class belongs to one that has not been made yet, so it is unknown.
    """

    exclusive = True

    _label_marks: Marks  # of each image's label; ABSENT or PENDING if it has none
    _rejections: Answers

    @classmethod
    def of(cls, class_count: int, answers: Answers, scores: ImageScores, unknown_above: Threshold) -> Self:
        predicted = (scores.nearest != NO_CLASS) & (scores.novelty <= unknown_above)
        label = np.where(predicted, scores.nearest, NO_CLASS).astype(np.int16)
        marks = np.where(np.isnan(scores.novelty), np.int8(Mark.PENDING), np.int8(Mark.ABSENT))
        marks[predicted] = Mark.PREDICTED
        yes = answers.where(answers.marks <= Mark.PREDICTED)
        label[yes.rows], marks[yes.rows] = yes.classes, yes.marks
        status = marks.copy()  # the numbers agree, and ABSENT is UNKNOWN
        return cls(
            class_count, 0, status, label, *scores[:3], answers.about_visits(), marks, answers.rejected()
        )

    def marks(self, rows: Index = ALL) -> Marks:
        own = self._label_marks[rows][..., None]
        others = np.where(own == Mark.PENDING, own, np.int8(Mark.ABSENT))
        marks = np.where(self._one_hot(self.label, rows), own, others)
        no = self._rejections.at(np.arange(len(self.label))[rows] if isinstance(rows, slice) else np.r_[rows])
        np.atleast_2d(marks)[no.rows, no.classes] = Mark.REJECTED
        return marks

    def probabilities(self, rows: Index = ALL) -> Floats:
        return np.where(self._one_hot(self.nearest, rows), self.confidence[rows][..., None], np.nan)

    def of_class(self, index: int) -> tuple[Marks, Floats]:
        own = self._label_marks
        marks = np.where((self.label == index) | (own == Mark.PENDING), own, np.int8(Mark.ABSENT))
        marks[self._rejections.rows[self._rejections.classes == index]] = Mark.REJECTED
        return marks, np.where(self.nearest == index, self.confidence, np.nan)

    def labels(self, rows: slice | Rows = ALL) -> Labels:
        label = self.label[rows]
        found = np.flatnonzero(label != NO_CLASS)
        probabilities = np.where(self.nearest[rows] == label, self.confidence[rows], np.nan)
        return Labels(found, label[found].astype(int), self._label_marks[rows][found], probabilities[found])

    def labels_of(self, row: int) -> list[int]:
        return [] if self.label[row] == NO_CLASS else [int(self.label[row])]

    def count_with(self, groups: Sequence[Sequence[int]]) -> list[int]:
        sizes = np.bincount(self.label - NO_CLASS, minlength=self.class_count + 1)[1:].tolist()
        return [sum(sizes[index] for index in group) for group in groups]

    def rejections(self) -> Answers:
        return self._rejections

    def unanswered(self, rows: slice | Rows = ALL) -> Mask:
        status = self.status[rows]  # which numpy would widen to compare it with an enum
        scored = (status == int(Status.PREDICTED)) | (status == int(Status.UNKNOWN))
        mask: Mask = (status == int(Status.PENDING)) | (scored & (self.nearest[rows] != NO_CLASS))
        return mask

    def contested(self, sure: float) -> Mask:
        return self.confidence < sure

    def doubt(self, logits: Floats | None = None) -> Floats:
        unknown = self.status == Status.UNKNOWN
        if logits is not None:
            return suggestions.doubt(logits, unknown)
        return np.where(unknown, 1, np.nan_to_num(1 - self.confidence, nan=1))

    def changes_since(
        self, old: Predictions, places: Sequence[int] | None = None, rows: slice | Rows = ALL
    ) -> NDArray[np.int64]:
        before = old.label[rows]
        if places is not None:  # the label of a deleted class differs from every other, and from none
            before = np.array([*(-2 if place == NO_CLASS else place for place in places), NO_CLASS])[before]
        by_model = (old.status[rows] != Status.CONFIRMED) & (self.status[rows] != Status.CONFIRMED)
        changed: Mask = by_model & (before != self.label[rows]) & old.exclusive
        return changed.astype(np.int64)

    def _one_hot(self, classes: NDArray[np.int16], rows: Index) -> Mask:
        mask: Mask = classes[rows][..., None] == np.arange(self.class_count)
        return mask


@dataclass(frozen=True, eq=False)
class Independent(Predictions):
    """Each class is a question of yes or no. An image with a person's no to every class is confirmed."""

    exclusive = False

    _marks: Marks  # [N, C]
    _probabilities: Floats  # [N, C]

    @classmethod
    def of(cls, class_count: int, answers: Answers, scores: ImageScores, unknown_above: Threshold) -> Self:
        assert not isinstance(unknown_above, np.ndarray)
        probabilities = scores.probabilities
        threshold = PRESENT_ABOVE ** max(unknown_above, -1)  # a distance is the logarithm to that base
        marks = np.where(np.isnan(probabilities), np.int8(Mark.PENDING), np.int8(Mark.ABSENT))
        marks[probabilities >= threshold] = Mark.PREDICTED
        marks[answers.rows, answers.classes] = answers.marks
        first = _rank(marks, probabilities).argmin(1) if class_count else scores.nearest
        best = marks.min(1) if class_count else np.full(len(marks), Mark.PENDING)
        cases = best <= Mark.PREDICTED, best == Mark.REJECTED, scores.nearest != NO_CLASS
        status = np.select(cases, [best, Status.CONFIRMED, Status.UNKNOWN], Status.PENDING).astype(np.int8)
        label = np.where(cases[0], first, NO_CLASS).astype(np.int16)
        return cls(
            class_count, threshold, status, label, *scores[:3], answers.about_visits(), marks, probabilities
        )

    def marks(self, rows: Index = ALL) -> Marks:
        return self._marks[rows]

    def probabilities(self, rows: Index = ALL) -> Floats:
        return self._probabilities[rows]

    def of_class(self, index: int) -> tuple[Marks, Floats]:
        return self._marks[:, index], self._probabilities[:, index]

    def labels(self, rows: slice | Rows = ALL) -> Labels:
        marks = self._marks[rows]
        places, classes = found = np.nonzero(marks <= Mark.PREDICTED)
        return Labels(places, classes, marks[found], self._probabilities[rows][found])

    def labels_of(self, row: int) -> list[int]:
        order = _rank(self._marks[row], self._probabilities[row]).argsort(kind="stable")
        return [index for index in order.tolist() if self._marks[row, index] <= Mark.PREDICTED]

    def count_with(self, groups: Sequence[Sequence[int]]) -> list[int]:
        has = np.ascontiguousarray((self._marks <= int(Mark.PREDICTED)).T)
        return [int(np.count_nonzero(has[list(group)].any(0))) for group in groups]

    def rejections(self) -> Answers:
        rows, classes = np.nonzero(self._marks == Mark.REJECTED)
        return Answers(rows, classes.astype(np.int16), self._marks[rows, classes])

    def unanswered(self, rows: slice | Rows = ALL) -> Mask:
        marks = self._marks[rows]
        # A class without examples is pending everywhere, which alone leaves no image open.
        scored = ((marks == Mark.PREDICTED) | (marks == Mark.ABSENT)).any(1)
        mask: Mask = (scored | (marks == Mark.PENDING).all(1)) & (self.status[rows] <= Status.PENDING)
        return mask

    def contested(self, sure: float) -> Mask:
        second = np.sort(np.nan_to_num(self._probabilities), 1)[:, -2:][:, 0]
        return (second > 1 - sure) & (second < sure)

    def doubt(self, logits: Floats | None = None) -> Floats:
        by_class = 1 - np.abs(2 * np.nan_to_num(self._probabilities) - 1)
        most = (by_class * is_guess(self._marks)).max(1, initial=0)
        return np.where(self.nearest == NO_CLASS, 1, most)

    def changes_since(
        self, old: Predictions, places: Sequence[int] | None = None, rows: slice | Rows = ALL
    ) -> NDArray[np.int64]:
        now = self._marks[rows]
        if old.exclusive or (places is None and old.class_count != self.class_count):
            return np.zeros(len(now), np.int64)
        padded = np.full((len(now), self.class_count + 1), Mark.PENDING, np.int8)  # the last is NO_CLASS's
        before = padded[:, :-1]
        padded[:, slice(-1) if places is None else list(places)] = old.marks(rows)
        flipped = (before == Mark.PREDICTED) != (now == Mark.PREDICTED)
        counts: NDArray[np.int64] = (flipped & is_guess(before) & is_guess(now)).sum(1)
        return counts


def _rank(marks: Marks, probabilities: Floats) -> Floats:
    """Return numbers that are lowest for the class that comes first among an image's labels."""
    rank: Floats = 2.0 * marks - np.nan_to_num(probabilities)
    return rank
