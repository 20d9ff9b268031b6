"""Joining what people have said with what the model says. The people always win."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.project.answers import Answers, Examples, Teaching
from fewshot_gui.project.intake import Intake
from fewshot_gui.project.marks import bin_of_class
from fewshot_gui.project.records import State
from fewshot_gui.project.snapshot import NO_CLASS, Mark, Status, Verdicts, precedence


class Standing:
    """What stands whatever the model says, at one moment. Everything else is pending."""

    def __init__(self, state: State, intake: Intake, teaching: Teaching) -> None:
        catalog, marks = intake.catalog, intake.marks
        self._label = bin_of_class(state)[marks.class_id]
        self._marks = marks.table(state)
        accepted = marks.accepted
        # Byte-identical files share one answer, also one that arrived after it was given.
        if teaching.several:
            self._share_marks(teaching.examples, Mark.CONFIRMED, catalog.slots)
            self._share_marks(teaching.rejections, Mark.REJECTED, catalog.slots)
        else:
            shared = _labels_by_slot(teaching.examples, catalog.slots)
            inherits = (shared != NO_CLASS) & ((self._label == NO_CLASS) | accepted)
            self._label[inherits], accepted = shared[inherits], accepted & ~inherits
        self._status = np.where(self._label == NO_CLASS, Status.PENDING, Status.CONFIRMED).astype(np.int8)
        self._status[accepted] = Status.ACCEPTED
        self._status[list(catalog.errors)] = Status.UNREADABLE
        self._status[~catalog.present] = Status.MISSING

    def verdicts(self, rows: slice | NDArray[np.int64], answers: Answers, unknown_above: float) -> Verdicts:
        status, label, marks = self._status[rows].copy(), self._label[rows].copy(), self._marks[rows].copy()
        pending, answered = status == Status.PENDING, answers.nearest != NO_CLASS
        if marks.shape[1]:
            present = answers.chances >= 2 ** -max(unknown_above, -1)  # a distance is -log2 of the chance
            judged = (marks == Mark.PENDING) & ~np.isnan(answers.chances)
            marks[judged] = np.where(present[judged], Mark.PREDICTED, Mark.ABSENT)
            first = precedence(marks, answers.chances).argmin(1)
            lead = marks[np.arange(len(marks)), first]
            np.copyto(label, first, where=lead <= Mark.PREDICTED, casting="unsafe")
            cases = [lead <= Mark.PREDICTED, lead == Mark.REJECTED, answered]  # the second: no to every class
            status[pending] = np.select(cases, [lead, Status.CONFIRMED, Status.UNKNOWN], Status.PENDING)[
                pending
            ]
        else:
            answered, unknown = pending & answered, answers.novelty > unknown_above
            status[answered] = np.where(unknown[answered], Status.UNKNOWN, Status.PREDICTED)
            np.copyto(label, answers.nearest, where=answered & ~unknown)
        return Verdicts(status, label, *answers, marks)

    def _share_marks(self, given: Examples, mark: Mark, slots: NDArray[np.int64]) -> None:
        for bin in np.unique(given.bins).tolist():
            column = self._marks[:, bin]
            column[
                np.isin(slots, given.slots[given.bins == bin])
                & np.isin(column, (Mark.PENDING, Mark.ACCEPTED))
            ] = mark


def _labels_by_slot(examples: Examples, slots: NDArray[np.int64]) -> NDArray[np.int16]:
    """The label of each slot that is an example's."""
    table = np.full(examples.slots.max(initial=0) + 2, NO_CLASS, np.int16)
    table[examples.slots] = examples.bins
    return table[np.minimum(slots, len(table) - 1)]
