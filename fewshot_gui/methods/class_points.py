"""The examples by class, for methods whose cost grows with every example."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Support

_MOST_EXAMPLES = 320
_LEAST_SHARE = 5


def thinned(support: Support) -> Support:
    """Return a few hundred examples at most. The largest classes keep typical and odd ones alike."""
    share = max(support.quota(_MOST_EXAMPLES), _LEAST_SHARE)
    if support.counts.max() <= share:
        return support
    oddness = (support.points - support.means[support.labels]).detach().norm(dim=1)
    ranked = oddness.argsort()
    classes = ranked[support.labels[ranked].argsort(stable=True)].split(support.counts.long().tolist())
    kept = torch.cat(
        [rows[torch.linspace(0, len(rows) - 1, min(share, len(rows))).round().long()] for rows in classes]
    )
    return Support(support.points[kept], support.labels[kept], support.ways)


@dataclass(frozen=True)
class ClassPoints:
    """Up to K points for each class, padded to one tensor."""

    points: Tensor  # [C, K, E]
    filled: Tensor  # [C, K] bool

    @classmethod
    def of(cls, support: Support) -> Self:
        counts = support.counts.long()
        slots = torch.arange(int(counts.max()))
        rows = (counts.cumsum(0) - counts)[:, None] + torch.minimum(slots, counts[:, None] - 1)
        return cls(support.points[support.labels.argsort(stable=True)[rows]], slots < counts[:, None])

    @classmethod
    def of_means(cls, support: Support) -> Self:
        return cls(support.means[:, None], torch.ones(support.ways, 1, dtype=torch.bool))

    def gaps_to(self, points: Tensor) -> Tensor:
        """Return [Q, C, K] half squared distances from [Q, E] points, or from [Q, C, E], one a class."""
        own = points if points.ndim == 3 else points[:, None]
        products = torch.einsum("qce,cke->qck" if points.ndim == 3 else "qe,cke->qck", points, self.points)
        gaps = (own.square().sum(2, keepdim=True) + self.points.square().sum(2)) / 2 - products
        return gaps.clamp(min=0).masked_fill(~self.filled, torch.inf)

    def gaps_within(self, centres: "ClassPoints") -> Tensor:
        """Return the [C, K, M] distances from each point to the centres of its own class."""
        return centres.gaps_to(self.points.transpose(0, 1)).transpose(0, 1)

    def farthest_from(self, centres: "ClassPoints", beyond: Tensor | float) -> "ClassPoints":
        """Return each class's point that is farthest from its centres, if it is more than `beyond`."""
        gap, slot = self.gaps_within(centres).amin(2).masked_fill(~self.filled, -1).max(1)
        return ClassPoints(self.points[torch.arange(len(slot)), slot, None], (gap > beyond)[:, None])

    def beside(self, other: "ClassPoints") -> "ClassPoints":
        return ClassPoints(
            torch.cat([self.points, other.points], 1), torch.cat([self.filled, other.filled], 1)
        )

    def recentre(self, centres: "ClassPoints", sharpness: Tensor) -> "ClassPoints":
        """Return the centres after one step of soft k-means inside each class."""
        gaps = self.gaps_within(centres)
        shares = soft_nearest(gaps, sharpness) * self.filled[:, :, None]
        mass = shares.sum(1)[:, :, None]
        return ClassPoints((shares.mT @ self.points + 1e-6 * centres.points) / (mass + 1e-6), centres.filled)


def soft_nearest(gaps: Tensor, sharpness: Tensor) -> Tensor:
    """Return soft-minimum weights along the last axis. Empty slots get 0."""
    empty = gaps.isinf()
    return (-sharpness * gaps.masked_fill(empty, 0)).masked_fill(empty, -torch.inf).softmax(-1)
