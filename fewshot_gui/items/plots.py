"""Histograms and a confusion matrix, from the distances of n images to C classes."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats

Counts = NDArray[np.int64]

_BARS = 60


@dataclass(frozen=True, eq=False)
class Histograms:
    """The images' distances to each class, in B bars."""

    classes: list[str]
    edges: NDArray[np.float64]  # [B + 1]
    nearest: Counts  # [C, B], of the images that the scores give to the class
    others: Counts  # [C, B]
    examples: list[Floats]  # by class, its examples' distances

    @classmethod
    def of(
        cls,
        classes: list[str],
        distances: Floats,
        favoured: NDArray[np.bool_],
        examples: list[Floats],
        threshold: float,
    ) -> Self:
        """Count [n, C] distances in bars that span the examples, the threshold and nearly all images."""
        spread = np.quantile(distances, [0, 0.995]) if len(distances) else np.empty(0)
        spanned = np.concatenate([*examples, [threshold], spread])
        edges = np.linspace(spanned.min(), spanned.max() + 1e-6, _BARS + 1)
        bars = np.minimum(edges.searchsorted(distances, "right") - 1, _BARS - 1)
        counts = np.zeros((2, len(classes), _BARS), np.int64)
        np.add.at(counts, (favoured.astype(int), np.arange(len(classes)), bars), 1)
        return cls(classes, edges, counts[1], counts[0], examples)


class ConfusedPair(NamedTuple):
    one: str
    other: str
    in_doubt: int  # images that are predicted as either, and might be the other


@dataclass(frozen=True, eq=False)
class Matrix:
    """How close the classes are. Row i is about the images that are nearest to class i."""

    classes: list[str]
    distance: NDArray[np.float64]  # [C, C], their mean distance to each class, or NaN
    in_doubt: Counts  # [C, C], how many of them might be of each other class

    @classmethod
    def of(cls, classes: list[str], distances: Floats, nearest: NDArray[np.integer], pairs: Counts) -> Self:
        """Sum up [n, C] distances, and the [m, 2] likeliest classes of the images in doubt."""
        totals, in_doubt = np.zeros((len(classes),) * 2), np.zeros((len(classes),) * 2, np.int64)
        np.add.at(totals, nearest, distances)
        np.add.at(in_doubt, tuple(pairs.T), 1)
        sizes = np.bincount(nearest, minlength=len(classes))[:, None]
        return cls(classes, totals / np.where(sizes, sizes, np.nan), in_doubt)

    @property
    def closeness(self) -> NDArray[np.float64]:
        """How near each row's images are to each class: 1 as near as to their own, and 0 the farthest."""
        beyond = self.distance - self.distance.diagonal()[:, None]
        beyond[np.isnan(beyond)] = farthest = np.nanmax(beyond, initial=1e-9)
        closeness: NDArray[np.float64] = (1 - beyond / farthest).clip(0, 1)
        return closeness

    def most_confused(self, count: int) -> list[ConfusedPair]:
        """Return the pairs with the most images in doubt. Among equals, the closest come first."""
        ones, others = np.triu_indices(len(self.classes), 1)
        doubts, closeness = ((matrix + matrix.T)[ones, others] for matrix in (self.in_doubt, self.closeness))
        return [
            ConfusedPair(self.classes[ones[at]], self.classes[others[at]], int(doubts[at]))
            for at in np.lexsort((-closeness, -doubts))[:count]
        ]


@dataclass(frozen=True, eq=False)
class Chart:
    """The map. A spot on it is a complex number, or NaN."""

    spots: NDArray[np.complex64]  # by row
    prototypes: dict[str, complex]
