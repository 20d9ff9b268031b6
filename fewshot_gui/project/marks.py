"""The stored labels as arrays over the folder's rows."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.project.catalog import Catalog
from fewshot_gui.project.records import ACCEPTED, OUTSIDE, Label, State
from fewshot_gui.project.snapshot import NO_CLASS, Bin, Example


class Marks:
    """Kept up to date label by label, so that an edit costs the same however many labels there are."""

    def __init__(self, catalog: Catalog) -> None:
        self.class_id = np.zeros(len(catalog), np.int32)  # 0 where there is no label
        self.accepted = np.zeros(len(catalog), bool)
        self.examples: dict[int, tuple[Label, Example]] = {}  # the confirmed labels, by image
        self.edited: frozenset[int] = frozenset()
        self._catalog = catalog

    def update(self, state: State, images: Iterable[int]) -> bool:
        """Take in these images' labels. False if one is at a path that the catalog has no row for."""
        edited = set(self.edited)
        for number in images:
            image, label = state.images[number], state.labels.get(number)
            row = self._catalog.row(image.path)
            if row is not None:
                self.class_id[row] = label.class_id if label else 0
                self.accepted[row] = label is not None and label.status == ACCEPTED
                (edited.add if label and label.revision != image.revision else edited.discard)(row)
            elif label and not image.path.startswith(OUTSIDE):
                return False
            if label and label.status != ACCEPTED:
                self.examples[number] = label, Example(image.path, row)
            else:
                self.examples.pop(number, None)
        if edited != self.edited:
            self.edited = frozenset(edited)
        return True

    def bins(self, state: State) -> tuple[Bin, ...]:
        examples: dict[int, list[Example]] = {each: [] for each in state.classes}
        for label, example in sorted(self.examples.values(), key=lambda pair: pair[0].serial):
            examples[label.class_id].append(example)
        return tuple(
            Bin(each.name, each.colour, tuple(examples[each.id])) for each in state.ordered_classes()
        )


def bin_of_class(state: State) -> NDArray[np.int16]:
    """A table from a class's id to its place among the bins."""
    table = np.full(max(state.classes, default=0) + 1, NO_CLASS, np.int16)
    table[sorted(state.classes)] = np.arange(len(state.classes))
    return table
