"""Joining what people have said with what the model says. The people always win."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.methods.table import PRESENT_ABOVE
from fewshot_gui.prediction.predictions import NO_CLASS, Mark, Predictions, Status, precedence
from fewshot_gui.prediction.training_set import Scores
from fewshot_gui.project.indexer import Indexer
from fewshot_gui.project.marks import class_index_by_id
from fewshot_gui.storage.state import State


class Standing:
    """What stands whatever the model says, at one moment. Everything else is pending."""

    def __init__(self, state: State, indexer: Indexer) -> None:
        catalog, marks = indexer.catalog, indexer.marks
        self._label = class_index_by_id(state)[marks.class_id]
        self._marks = marks.table(state)
        self._status = np.where(self._label == NO_CLASS, Status.PENDING, Status.CONFIRMED).astype(np.int8)
        self._status[marks.accepted] = Status.ACCEPTED
        self._status[list(catalog.errors)] = Status.UNREADABLE
        self._status[~catalog.present] = Status.MISSING

    def predictions(
        self, rows: slice | NDArray[np.int64], answers: Scores, unknown_above: float
    ) -> Predictions:
        status, label, marks = self._status[rows].copy(), self._label[rows].copy(), self._marks[rows].copy()
        pending, answered = status == Status.PENDING, answers.nearest != NO_CLASS
        if marks.shape[1]:
            present = answers.probabilities >= PRESENT_ABOVE ** max(unknown_above, -1)  # see `SeveralLabels`
            judged = (marks == Mark.PENDING) & ~np.isnan(answers.probabilities)
            marks[judged] = np.where(present[judged], Mark.PREDICTED, Mark.ABSENT)
            first = precedence(marks, answers.probabilities).argmin(1)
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
        return Predictions(status, label, *answers, marks)
