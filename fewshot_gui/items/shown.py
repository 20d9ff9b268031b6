"""What a person saw when they gave an answer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Mask, Rows, Status, is_by_person
from fewshot_gui.items.predictions import NO_CLASS, Predictions


@dataclass(frozen=True, eq=False)
class Shown:
    """Some items as they were on screen. An edit acts on these, whatever the model has predicted since.

    Every array has an entry for each path, and a place is an index into them.
    """

    paths: Collection[str]
    classes: Sequence[str]  # the names of the predictions' class indices
    predictions: Predictions
    edited: Mask  # the file has changed since a person labelled it
    # Of the frames of whole sequences:
    sequence: NDArray[np.integer] | None = None  # the number of each frame's sequence
    empty_class: int | None = None
    marked_empty: Mapping[int, bool] = field(default_factory=dict)  # by place, as the person has marked it
    counts: Mapping[int, int] = field(default_factory=dict)  # of individuals, by the place of one frame

    confirms_unknown: bool = False  # whether to confirm the class that an unknown item's tile asks about

    def paths_at(self, places: Rows | Mask) -> list[str]:
        return list(self._paths[places])

    def confirmed_animal(self) -> str | None:
        """Return the class, other than the empty one, that a person gave these frames of one sequence."""
        places = np.arange(len(self.paths))
        (place,) = representative_frames(self.predictions, places, np.zeros_like(places), self.empty_class)
        label, status = self.predictions.label[place], self.predictions.status[place]
        if is_by_person(status) and label not in (NO_CLASS, self.empty_class):
            return self.classes[int(label)]
        named = [int(index) for index in self.predictions.visit_answers.classes if index != self.empty_class]
        return self.classes[named[0]] if named else None

    @cached_property
    def _paths(self) -> NDArray[np.object_]:
        return np.array(list(self.paths), object)


def representative_frames(
    predictions: Predictions, rows: Rows, numbers: NDArray[np.integer], empty_class: int | None
) -> Rows:
    """Return the frame on each sequence's tile, in order of `numbers`, which holds each row's sequence.

    It is the surest frame with an animal, and with the visit's own class if a person has named one. Else it
    is a frame without a label, or the least surely empty.
    """
    label, status = predictions.label[rows], predictions.status[rows]
    standing = Status.PREDICTED - np.minimum(status, Status.PREDICTED)  # 2 if confirmed, 1 if accepted
    named = predictions.visit_answers.at(rows).rows
    standing[named[label[named] != empty_class]] = 3
    sureness = np.nan_to_num(predictions.confidence[rows]) + 2 * standing
    rank = np.select(
        [status >= Status.UNREADABLE, label == NO_CLASS, label == empty_class],
        [-np.inf, 0, -1 - sureness],
        1 + sureness,
    )
    order = np.lexsort((-rank, numbers))
    return rows[order[np.unique(numbers[order], return_index=True)[1]]]
