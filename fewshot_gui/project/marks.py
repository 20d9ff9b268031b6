"""The stored labels as arrays over the folder's rows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import ACCEPTED, CONFIRMED, REJECTED, Example, Image, Label
from fewshot_gui.prediction.predictions import NO_CLASS, Mark
from fewshot_gui.project.snapshot import ClassSummary
from fewshot_gui.storage.state import State


class Marks:
    """Kept up to date label by label, so that an edit costs the same however many labels there are."""

    def __init__(self, catalog: Catalog, multi_label: bool) -> None:
        self.multi_label = multi_label
        self.class_id = np.zeros(len(catalog), np.int32)  # of an image's one label, or 0
        self.accepted = np.zeros(len(catalog), bool)
        self.examples: dict[int, tuple[list[Label], Example]] = {}  # what a person said, by first record
        self.edited: frozenset[int] = frozenset()
        self._columns: dict[int, NDArray[np.int8]] = {}  # by class, with several labels an image
        self._rows: dict[int, list[int]] = {}  # of each labelled picture
        self._catalog = catalog

    def update(self, state: State, images: Iterable[int]) -> bool:
        """Take in these pictures' labels. False if one is missing and the catalog has no row for it."""
        pictures = {twins[0]: twins for twins in map(state.twins, images)}
        edited, complete = set(self.edited), True
        for image in (each for twins in pictures.values() for each in twins):
            self.examples.pop(image, None)
            for row in self._rows.pop(image, ()):
                self._put(row, [])
                edited.discard(row)
        answers = {first: labels for first in pictures if (labels := list(state.answers(first).values()))}
        holding = self._catalog.rows_holding(filter(None, (state.images[each].digest for each in answers)))
        for first, labels in answers.items():
            records = [state.images[each] for each in pictures[first]]
            rows = self._rows[first] = self._rows_of(records, holding.get(records[0].digest or b"", []))
            for row in rows:
                self._put(row, labels)
            if any(label.revision != records[0].revision for label in labels):
                edited.update(rows)
            given = [label for label in labels if label.status != ACCEPTED]
            if given and (example := self._example(records, rows)):
                self.examples[first] = given, example
            labelled = (each for each in records if each.id in state.labels and not each.is_outside)
            complete &= bool(rows) or all(self._catalog.row(each.path) is not None for each in labelled)
        if edited != self.edited:
            self.edited = frozenset(edited)
        return complete

    def given(self, status: str) -> list[tuple[Label, Example]]:
        """The confirmed labels, or the rejected ones."""
        pairs = self.examples.values()
        return [(label, example) for labels, example in pairs for label in labels if label.status == status]

    def table(self, state: State) -> NDArray[np.int8]:
        """[N, bins] of `Mark` with several labels an image, and else [N, 0]."""
        classes = sorted(state.classes) if self.multi_label else []
        table = np.full((len(self.class_id), len(classes)), Mark.PENDING, np.int8)
        for class_index, class_id in enumerate(classes):
            table[:, class_index] = self._columns.get(class_id, Mark.PENDING)
        return table

    def classes(self, state: State) -> tuple[ClassSummary, ...]:
        examples: dict[int, list[Example]] = {each: [] for each in state.classes}
        for label, example in sorted(self.given(CONFIRMED), key=lambda pair: pair[0].serial):
            examples[label.class_id].append(example)
        rejections = Counter(label.class_id for label, _ in self.given(REJECTED))
        return tuple(
            ClassSummary(
                each.name, each.colour, tuple(examples[each.id]), each.description, rejections[each.id]
            )
            for each in state.ordered_classes()
        )

    def _rows_of(self, records: list[Image], holding: list[int]) -> list[int]:
        """Return the rows that hold a picture, and those at its paths whose content is not known."""
        catalog = self._catalog
        at_paths = ((each, row) for each in records if (row := catalog.row(each.path)) is not None)
        own = [row for each, row in at_paths if not each.digest or catalog.digest(row) in (None, each.digest)]
        return sorted(dict.fromkeys(own + holding), key=lambda row: catalog.digest(row) is None)

    def _example(self, records: list[Image], rows: list[int]) -> Example | None:
        """Return None while another picture is at its path, and the folder has not been searched for it."""
        present = [row for row in rows if self._catalog.present[row]]
        if not present and (outside := [each for each in records if each.is_outside]):
            return Example(outside[0].path, None)
        return next((Example(self._catalog.paths[row], row) for row in present + rows), None)

    def _put(self, row: int, labels: list[Label]) -> None:
        if not self.multi_label:
            self.class_id[row] = labels[0].class_id if labels else 0
            self.accepted[row] = bool(labels) and labels[0].status == ACCEPTED
            return
        for column in self._columns.values():
            column[row] = Mark.PENDING
        for label in labels:
            if label.class_id not in self._columns:
                self._columns[label.class_id] = np.full(len(self.class_id), Mark.PENDING, np.int8)
            self._columns[label.class_id][row] = Mark[label.status.upper()]


def class_index_by_id(state: State) -> NDArray[np.int16]:
    """A table from a class's id to its place among the bins."""
    table = np.full(max(state.classes, default=0) + 1, NO_CLASS, np.int16)
    table[sorted(state.classes)] = np.arange(len(state.classes))
    return table
