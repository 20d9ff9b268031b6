"""What people and the model together say about every image, at one moment."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.project.answers import Answers, Examples
from fewshot_gui.project.catalog import NO_SLOT
from fewshot_gui.project.intake import Intake
from fewshot_gui.project.marks import bin_of_class
from fewshot_gui.project.records import State
from fewshot_gui.project.snapshot import NO_CLASS, Neighbour, Prediction, Status, Verdicts

if TYPE_CHECKING:
    from fewshot_gui.project.fit import Fit

_BLOCK = 256  # rows whose distances are computed together
_NEIGHBOURS = 6


def examples_of(state: State, intake: Intake) -> Examples:
    found = [
        (example, slot, label.class_id)
        for image, (label, example) in intake.marks.examples.items()
        if (slot := intake.slot_of(image, example)) != NO_SLOT
    ]
    slots, classes = np.array([each[1:] for each in found], np.int64).reshape(-1, 2).T
    return Examples([each[0] for each in found], slots, bin_of_class(state)[classes])


class Results(Sequence[Prediction]):
    """Later edits do not change it. Nothing is scored until it is asked for."""

    def __init__(
        self, state: State, intake: Intake, examples: Examples, fit: "Fit | None", unknown_above: float
    ) -> None:
        catalog, marks = intake.catalog, intake.marks
        self.paths = catalog.paths
        self.classes = [each.name for each in state.ordered_classes()]
        self.slots = catalog.slots.copy()
        self.examples = examples
        self.fit = fit
        self.unknown_above = unknown_above
        self._block: tuple[int, NDArray[np.float32]] | None = None

        # What stands whatever the model says. Every other row is pending.
        self._label = bin_of_class(state)[marks.class_id]
        shared = _labels_by_slot(examples, self.slots)
        inherits = (shared != NO_CLASS) & ((self._label == NO_CLASS) | marks.accepted)
        self._label[inherits] = shared[inherits]
        self._status = np.where(self._label == NO_CLASS, Status.PENDING, Status.CONFIRMED).astype(np.int8)
        self._status[marks.accepted & ~inherits] = Status.ACCEPTED
        self._status[list(catalog.errors)] = Status.UNREADABLE
        self._status[~catalog.present] = Status.MISSING

    @cached_property
    def verdicts(self) -> Verdicts:
        answers = self.fit.answers(self.slots) if self.fit else Answers.none(len(self))
        return self._combine(slice(None), answers)

    def verdicts_of(self, rows: NDArray[np.int64]) -> Verdicts:
        """A few rows, without waiting for the whole folder."""
        answers = self.fit.answers_for_few(self.slots[rows]) if self.fit else Answers.none(len(rows))
        return self._combine(rows, answers)

    def distances_to(self, bins: NDArray[np.int16]) -> NDArray[np.float32]:
        """Each row's distance to the bin that is given for it, or NaN."""
        found = np.full(len(self), np.nan, np.float32)
        if self.fit:
            for start in range(0, len(self), step := 16 * _BLOCK):
                block = slice(start, start + step)
                rows, columns = np.nonzero(bins[block, None] == self.fit.bins)
                found[start + rows] = self.fit.distances(self.slots[block])[rows, columns]
        return found

    def neighbours(self, row: int) -> tuple[Neighbour, ...]:
        if self.fit is None or self.slots[row] == NO_SLOT:
            return ()
        gaps = self.fit.gaps(self.slots[row], self.examples.slots)
        others = (each for each in np.argsort(gaps).tolist() if self.examples.examples[each].row != row)
        return tuple(
            Neighbour(self.examples.examples[each], self.classes[self.examples.bins[each]], float(gaps[each]))
            for each, _ in zip(others, range(_NEIGHBOURS), strict=False)
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Prediction]:
        return map(self._prediction, range(len(self)))

    @overload
    def __getitem__(self, row: int) -> Prediction: ...
    @overload
    def __getitem__(self, row: slice) -> list[Prediction]: ...
    def __getitem__(self, row: int | slice) -> Prediction | list[Prediction]:
        rows = range(len(self))[row]
        return self._prediction(rows) if isinstance(rows, int) else list(map(self._prediction, rows))

    def _combine(self, rows: slice | NDArray[np.int64], answers: Answers) -> Verdicts:
        status, label = self._status[rows].copy(), self._label[rows].copy()
        answered = (status == Status.PENDING) & (answers.nearest != NO_CLASS)
        unknown = answers.novelty > self.unknown_above
        status[answered] = np.where(unknown[answered], Status.UNKNOWN, Status.PREDICTED)
        np.copyto(label, answers.nearest, where=answered & ~unknown)
        return Verdicts(status, label, *answers)

    def _prediction(self, row: int) -> Prediction:
        verdicts = self.verdicts
        path, status = self.paths[row], Status(verdicts.status[row]).name.lower()
        label = None if verdicts.label[row] == NO_CLASS else self.classes[verdicts.label[row]]
        if self.fit is None or verdicts.nearest[row] == NO_CLASS:
            return Prediction(path, label, status, None, None, None, None)
        block, within = divmod(row, _BLOCK)
        if self._block is None or self._block[0] != block:
            self._block = block, self.fit.distances(self.slots[block * _BLOCK : (block + 1) * _BLOCK])
        names = (self.classes[each] for each in self.fit.bins.tolist())
        return Prediction(
            path,
            label,
            status,
            nearest=self.classes[verdicts.nearest[row]],
            confidence=float(verdicts.confidence[row]),
            novelty=float(verdicts.novelty[row]),
            distances=dict(zip(names, self._block[1][within].tolist(), strict=True)),
        )


def _labels_by_slot(examples: Examples, slots: NDArray[np.int64]) -> NDArray[np.int16]:
    """The label of each slot that is an example's, since byte-identical files share one answer."""
    table = np.full(examples.slots.max(initial=0) + 2, NO_CLASS, np.int16)
    table[examples.slots] = examples.bins
    return table[np.minimum(slots, len(table) - 1)]
