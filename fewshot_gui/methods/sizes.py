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
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.items import Floats

_USUAL_SPREAD = 0.2  # the standard deviation of the log size within a class
_USUAL_WEIGHT = 4.0  # the examples that the usual spread is worth
_POOLED = 10.0  # the examples that the spread within all classes is worth in that of one
_TAILS = 4.0  # the degrees of freedom of Student's t, so that an odd size rules no class out
_MOST_EXAMPLES = (
    10  # of a class, that raise its prior; more would cost a rare class its loosely boxed objects
)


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

    def __call__(self, sizes: Tensor) -> Tensor:
        """Return the [N, C] numbers to add to the logits of objects with [N, 2] sizes."""
        means, variances = torch.tensor(self.means), torch.tensor(self.variances)
        gaps = sizes[:, : len(means), None] - means
        squares = torch.where(gaps.isnan(), 0, gaps).square() / (_TAILS * variances)
        by_unit = torch.tensor(self.unit_weights) - (variances.log() + (_TAILS + 1) * squares.log1p()) / 2
        return by_unit.logsumexp(1) + torch.tensor(self.priors)
