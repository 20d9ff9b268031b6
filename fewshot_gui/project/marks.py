"""The stored labels as arrays over the folder's rows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.project.catalog import Catalog
from fewshot_gui.project.records import ACCEPTED, CONFIRMED, OUTSIDE, REJECTED, Label, State
from fewshot_gui.project.snapshot import NO_CLASS, Bin, Example, Mark


class Marks:
    """Kept up to date label by label, so that an edit costs the same however many labels there are."""

    def __init__(self, catalog: Catalog, multi_label: bool) -> None:
        self.multi_label = multi_label
        self.class_id = np.zeros(len(catalog), np.int32)  # of an image's one label, or 0
        self.accepted = np.zeros(len(catalog), bool)
        self.examples: dict[int, tuple[list[Label], Example]] = {}  # what a person said, by image
        self.edited: frozenset[int] = frozenset()
        self._columns: dict[int, NDArray[np.int8]] = {}  # by class, with several labels an image
        self._catalog = catalog

    def update(self, state: State, images: Iterable[int]) -> bool:
        """Take in these images' labels. False if one is at a path that the catalog has no row for."""
        edited = set(self.edited)
        for number in images:
            image, labels = state.images[number], list(state.labels.get(number, {}).values())
            row = self._catalog.row(image.path)
            if row is not None:
                self._put(row, labels)
                stale = any(label.revision != image.revision for label in labels)
                (edited.add if stale else edited.discard)(row)
            elif labels and not image.path.startswith(OUTSIDE):
                return False
            if given := [label for label in labels if label.status != ACCEPTED]:
                self.examples[number] = given, Example(image.path, row)
            else:
                self.examples.pop(number, None)
        if edited != self.edited:
            self.edited = frozenset(edited)
        return True

    def given(self, status: str) -> list[tuple[Label, Example]]:
        """The confirmed labels, or the rejected ones."""
        pairs = self.examples.values()
        return [(label, example) for labels, example in pairs for label in labels if label.status == status]

    def table(self, state: State) -> NDArray[np.int8]:
        """[N, bins] of `Mark` with several labels an image, and else [N, 0]."""
        classes = sorted(state.classes) if self.multi_label else []
        table = np.full((len(self.class_id), len(classes)), Mark.PENDING, np.int8)
        for bin, class_id in enumerate(classes):
            table[:, bin] = self._columns.get(class_id, Mark.PENDING)
        return table

    def bins(self, state: State) -> tuple[Bin, ...]:
        examples: dict[int, list[Example]] = {each: [] for each in state.classes}
        for label, example in sorted(self.given(CONFIRMED), key=lambda pair: pair[0].serial):
            examples[label.class_id].append(example)
        rejections = Counter(label.class_id for label, _ in self.given(REJECTED))
        return tuple(
            Bin(each.name, each.colour, tuple(examples[each.id]), each.description, rejections[each.id])
            for each in state.ordered_classes()
        )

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


def bin_of_class(state: State) -> NDArray[np.int16]:
    """A table from a class's id to its place among the bins."""
    table = np.full(max(state.classes, default=0) + 1, NO_CLASS, np.int16)
    table[sorted(state.classes)] = np.arange(len(state.classes))
    return table
