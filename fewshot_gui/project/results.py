"""What people and the model together say about every image, at one moment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.catalog import NO_SLOT
from fewshot_gui.items import CONFIRMED, REJECTED, Box, Example
from fewshot_gui.items.classes import words_for
from fewshot_gui.prediction.predictions import NO_CLASS, Mark, Prediction, Predictions, Status
from fewshot_gui.prediction.training_set import Examples, Scores, TrainingSet
from fewshot_gui.project.indexer import Indexer
from fewshot_gui.project.marks import class_index_by_id
from fewshot_gui.project.snapshot import Details, Neighbour
from fewshot_gui.project.standing import Standing
from fewshot_gui.storage.state import State

if TYPE_CHECKING:
    from fewshot_gui.prediction.fit import Fit

_BLOCK = 256  # rows whose distances are computed together
_NEIGHBOURS = 6


def training_set_of(state: State, indexer: Indexer, *, reads_words: bool) -> TrainingSet:
    table = class_index_by_id(state)

    def given(status: str) -> Examples:
        found = [
            (example, slot, label)
            for label, example in indexer.marks.given(status)
            if (slot := indexer.slot_of(label.image, example)) != NO_SLOT
        ]
        slots, classes = (
            np.array([(slot, label.class_id) for _, slot, label in found], np.int64).reshape(-1, 2).T
        )
        boxes = {(int(table[label.class_id]), slot): label.boxes() for _, slot, label in found if label.box}
        return Examples([each[0] for each in found], slots, table[classes], boxes)

    classes = dict(enumerate(state.ordered_classes())) if reads_words else {}
    words = {
        class_index: text
        for class_index, each in classes.items()
        if (text := words_for(each.name, each.description))
    }
    undescribed = {
        class_index: each.name for class_index, each in classes.items() if class_index not in words
    }
    return TrainingSet(
        given(CONFIRMED), given(REJECTED), words, undescribed, state.multi_label * len(state.classes)
    )


class Results(Sequence[Prediction]):
    """Later edits do not change it. Nothing is scored until it is asked for."""

    def __init__(
        self,
        state: State,
        indexer: Indexer,
        training_set: TrainingSet,
        fit: "Fit | None",
        unknown_above: float,
    ) -> None:
        self.paths = indexer.catalog.paths
        self.classes = [each.name for each in state.ordered_classes()]
        self.slots = indexer.catalog.slots.copy()
        self.multi_label = state.multi_label
        self.framing = state.framing
        self.training_set = training_set
        self.examples = training_set.examples
        self.fit = fit
        self.unknown_above = unknown_above
        self._standing = Standing(state, indexer)
        self._block: tuple[int, NDArray[np.float32]] | None = None

    @cached_property
    def predictions(self) -> Predictions:
        answers = (
            self.fit.scores(self.slots) if self.fit else Scores.none(len(self), self.training_set.several)
        )
        return self._standing.predictions(slice(None), answers, self.unknown_above)

    def predictions_of(self, rows: NDArray[np.int64]) -> Predictions:
        """A few rows, without waiting for the whole folder."""
        fit, slots = self.fit, self.slots[rows]
        answers = fit.scores_for_few(slots) if fit else Scores.none(len(rows), self.training_set.several)
        return self._standing.predictions(rows, answers, self.unknown_above)

    def details(self, row: int) -> Details:
        slot, deciding = int(self.slots[row]), dict[str, Box]()
        if self.fit and self.framing.tiled and slot != NO_SLOT:
            views = zip(self.fit.class_indices.tolist(), self.fit.deciding_views(slot), strict=True)
            deciding = {self.classes[class_index]: self.framing.boxes()[view] for class_index, view in views}
        drawn = {
            self.classes[class_index]: boxes
            for (class_index, own), boxes in self.examples.drawn.items()
            if own == slot
        }
        return Details(self[row], self.neighbours(row), deciding, drawn)

    def distances_to(self, class_indices: NDArray[np.int16]) -> NDArray[np.float32]:
        """Each row's distance to the bin that is given for it, or NaN."""
        found = np.full(len(self), np.nan, np.float32)
        if self.fit:
            for start in range(0, len(self), step := 16 * _BLOCK):
                block = slice(start, start + step)
                rows, columns = np.nonzero(class_indices[block, None] == self.fit.class_indices)
                found[start + rows] = self.fit.distances(self.slots[block])[rows, columns]
        return found

    def neighbours(self, row: int) -> tuple[Neighbour, ...]:
        if self.fit is None or self.slots[row] == NO_SLOT:
            return ()
        gaps = self.fit.gaps(self.slots[row], self.examples.slots)
        found: dict[Example, Neighbour] = {}  # an image with several labels comes once
        for each in np.argsort(gaps, kind="stable").tolist():
            if len(found) == _NEIGHBOURS:
                break
            if (example := self.examples.examples[each]).row != row:
                found.setdefault(
                    example,
                    Neighbour(example, self.classes[self.examples.class_indices[each]], float(gaps[each])),
                )
        return tuple(found.values())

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

    def _prediction(self, row: int) -> Prediction:
        predictions = self.predictions
        labels = tuple(self.classes[class_index] for class_index in predictions.labels_of(row))
        said = Prediction(
            self.paths[row],
            next(iter(labels), None),
            Status(predictions.status[row]).name.lower(),
            nearest=None,
            confidence=None,
            novelty=None,
            distances=None,
            labels=labels,
            statuses=self._statuses(row) if self.multi_label else None,
        )
        if self.fit is None or predictions.nearest[row] == NO_CLASS:
            return said
        block, within = divmod(row, _BLOCK)
        if self._block is None or self._block[0] != block:
            self._block = block, self.fit.distances(self.slots[block * _BLOCK : (block + 1) * _BLOCK])
        names = {class_index: self.classes[class_index] for class_index in self.fit.class_indices.tolist()}
        return replace(
            said,
            nearest=self.classes[predictions.nearest[row]],
            confidence=float(predictions.confidence[row]),
            novelty=float(predictions.novelty[row]),
            distances=dict(zip(names.values(), self._block[1][within].tolist(), strict=True)),
            confidences={
                name: float(predictions.probabilities[row, class_index])
                for class_index, name in names.items()
            }
            if self.multi_label
            else None,
        )

    def _statuses(self, row: int) -> dict[str, str]:
        marks = self.predictions.marks[row].tolist()
        return {name: Mark(mark).name.lower() for name, mark in zip(self.classes, marks, strict=True)}
