"""What a classifier learns from. An image is named by the slot of its embedding, and a class by its index."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, Floats

Slots = NDArray[np.int64]


class BoxSizes:
    """The log sizes of objects, by the slot of the embedding. A slot's size never changes."""

    def __init__(self) -> None:
        self._by_slot: Floats = np.full((1, 2), np.nan, np.float32)  # the last row is for any other slot

    def at(self, slots: NDArray[np.int64]) -> Floats:
        by_slot = self._by_slot
        return by_slot[np.minimum(slots, len(by_slot) - 1)]

    def lacks(self, slots: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (slots >= 0) & np.isnan(self._by_slot[:, 0].take(slots, mode="clip"))

    def usual_image_side(self) -> float:
        """Return the median log size of the objects' images, in pixels, or NaN if none is known."""
        sides = self._by_slot[:, 1] - self._by_slot[:, 0]
        return float(np.nanmedian(sides)) if np.isfinite(sides).any() else np.nan

    def add(self, slots: NDArray[np.int64], boxes: NDArray[np.float64], pixels: NDArray[np.floating]) -> None:
        """Note the boxes of some objects, in shares, and the number of pixels in each one's image."""
        missing = slots.max(initial=0) + 2 - len(self._by_slot)
        if missing > 0:
            self._by_slot = np.pad(self._by_slot, ((0, 2 * missing), (0, 0)), constant_values=np.nan)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        self._by_slot[slots] = np.log(np.column_stack([areas, areas * pixels]).clip(1e-12)) / 2


class Pairs(NamedTuple):
    """Distinct pairs of a class and an image, in order."""

    classes: NDArray[np.int64]
    slots: Slots

    @classmethod
    def of(cls, classes: NDArray[np.integer], slots: Slots) -> "Pairs":
        """Sort the pairs, so that a fit depends neither on the order of labelling nor on copies."""
        keys = np.sort(classes.astype(np.int64) << 40 | slots)
        return cls(*np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 40))

    @classmethod
    def none(cls) -> "Pairs":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    def without(self, slots: Slots) -> "Pairs":
        kept = ~np.isin(self.slots, slots)
        return Pairs(self.classes[kept], self.slots[kept])

    def of_class(self, index: int) -> Slots:
        return self.slots[slice(*self.classes.searchsorted([index, index + 1]))]


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers about the folder's images, which count beside their embeddings."""

    names: tuple[str, ...]
    slots: Slots  # [N], distinct
    values: NDArray[np.float64]  # [N, F], NaN where there is none
    reference: int | None = None  # how many of the first rows show what is usual; by default all do


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """People's answers about images that have an embedding, and the words for the classes."""

    class_ids: NDArray[np.int64]  # [C], which stay when the classes are reordered
    exclusive: bool  # whether the classes exclude each other
    yes: Pairs
    no: Pairs
    boxes: dict[int, dict[int, tuple[Box, ...]]]  # by class, then slot
    words: dict[int, str]  # of the classes whose name or description the model can read
    names: list[str]  # of all classes, if any has words
    features: Features | None = None
    sizes: BoxSizes | None = None  # if the items have boxes

    def without(self, slots: Slots) -> "TrainingSet":
        """Return this set less all answers to some images."""
        yes, no = self.yes.without(slots), self.no.without(slots)
        boxes = {}
        for index, by_slot in self.boxes.items():
            kept = {slot: by_slot[slot] for slot in yes.of_class(index).tolist() if slot in by_slot}
            if kept:
                boxes[index] = kept
        return replace(self, yes=yes, no=no, boxes=boxes)

    @property
    def class_count(self) -> int:
        return len(self.class_ids)

    @property
    def answered_slots(self) -> Slots:
        """The images that have a yes or a no. One with several answers comes several times."""
        return np.append(self.yes.slots, self.no.slots)

    @property
    def score_width(self) -> int:
        """How many probabilities `ImageScores` keeps for each image, beside that of its nearest class."""
        return 0 if self.exclusive else self.class_count
