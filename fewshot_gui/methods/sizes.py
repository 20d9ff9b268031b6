"""The size of an object's box, and how common its class is, as evidence beside the embedding of its crop.

Every crop is scaled to one size, so a platelet looks like a red cell. And a method expects the classes of a
folder to be about equally large, so one example of a rare kind would take a third of the cells. Unlike the
columns of `features.py`, size is expected to matter, and counts from the first example on.

A class's log size has Student's t distribution. Size is measured both as a share of the image and in pixels,
since images of another resolution may show the same view or keep the pixel size. The examples weigh the two.

Shapes: S examples, N objects, C classes, U units. NaN is an unknown size.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats

_USUAL_SPREAD = 0.2  # the standard deviation of the log size within a class
_USUAL_WEIGHT = 4.0  # the examples that the usual spread is worth
_POOLED = 10.0  # the examples that the spread within all classes is worth in that of one
_TAILS = 4.0  # the degrees of freedom of Student's t, so that an odd size rules no class out
_MOST_EXAMPLES = (
    10  # of a class, that raise its prior; more would cost a rare class its loosely boxed objects
)


class BoxSizes:
    """The log sizes of objects, by the slot of the embedding. A slot's size never changes."""

    def __init__(self) -> None:
        self._by_slot: Floats = np.full((1, 2), np.nan, np.float32)  # the last row is for any other slot

    def at(self, slots: NDArray[np.int64]) -> Floats:
        by_slot = self._by_slot
        return by_slot[np.minimum(slots, len(by_slot) - 1)]

    def lacks(self, slots: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (slots >= 0) & np.isnan(self._by_slot[:, 0].take(slots, mode="clip"))

    def add(self, slots: NDArray[np.int64], boxes: NDArray[np.float64], pixels: NDArray[np.floating]) -> None:
        """Note the boxes of some objects, in shares, and the number of pixels in each one's image."""
        missing = slots.max(initial=0) + 2 - len(self._by_slot)
        if missing > 0:
            self._by_slot = np.pad(self._by_slot, ((0, 2 * missing), (0, 0)), constant_values=np.nan)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        self._by_slot[slots] = np.log(np.column_stack([areas, areas * pixels]).clip(1e-12)) / 2


@dataclass(frozen=True)
class SizeEvidence:
    """Each class's distribution of sizes, and its prior."""

    means: Floats  # [U, C]
    variances: Floats  # [U, C]
    unit_weights: Floats  # [U, 1], logarithms
    priors: Floats  # [C], logarithms

    @classmethod
    def of(cls, sizes: Floats, labels: NDArray[np.integer], ways: int) -> Self | None:
        """Fit the [S, 2] sizes of the examples. There is no evidence unless every class has one."""
        counts = np.bincount(labels, minlength=ways)
        if ways < 2 or not counts.all():
            return None
        units = sizes.T if np.isfinite(sizes).all() else sizes.T[:1]
        means = np.array([np.bincount(labels, unit) for unit in units]) / counts
        squares = np.array([np.bincount(labels, unit) for unit in np.square(units - means[:, labels])])
        freedom = len(labels) - ways + _USUAL_WEIGHT
        pooled = (squares.sum(1, keepdims=True) + _USUAL_WEIGHT * _USUAL_SPREAD**2) / freedom
        variances = (squares + _POOLED * pooled) / (counts - 1 + _POOLED) * (1 + 1 / counts)
        unit_weights = -freedom / 2 * np.log(pooled / pooled.min())
        priors = np.log(np.minimum(counts, _MOST_EXAMPLES))
        return cls(*(values.astype(np.float32) for values in (means, variances, unit_weights, priors)))

    def __call__(self, sizes: Floats) -> Floats:
        """Return the [N, C] numbers to add to the logits of objects with [N, 2] sizes."""
        gaps = np.nan_to_num(sizes[:, : len(self.means), None] - self.means)
        squares = np.square(gaps) / (_TAILS * self.variances)
        by_unit = self.unit_weights - (np.log(self.variances) + (_TAILS + 1) * np.log1p(squares)) / 2
        logits: Floats = np.logaddexp.reduce(by_unit, axis=1) + self.priors
        return logits
