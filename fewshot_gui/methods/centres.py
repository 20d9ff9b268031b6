"""The examples as a bounded number of centres, for methods that compare an image with each of them."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Space, Support
from fewshot_gui.methods.folder import hash_rows

_MOST_CENTRES = 3072
_MOST_PAIRS = 30_000_000  # of an image and a centre, which bounds the time to score a large folder
_LEAST_PER_CLASS = 10  # on average. With fewer, leaving one out says little of the accuracy.
_PAIRS_AT_ONCE = 500_000  # so that they stay in the processor's cache


@dataclass(frozen=True)
class Centres:
    """M distinct examples, or means of a few nearby examples of one class."""

    points: Tensor  # [M, E]
    labels: Tensor  # [M]
    sizes: Tensor  # [M], the examples that each stands for
    keys: Tensor  # [M] int64, the same for the same centre in another fit

    @classmethod
    def of(cls, space: Space, support: Support) -> Self:
        """Return each of some `distinct` examples, or as many centres as the folder's size allows, by key.

        Then the largest classes keep an equal number of their examples, and each other one is averaged into
        the nearest of those. The choice goes by hash, so one edit changes few centres.
        """
        most = min(_MOST_CENTRES, max(_MOST_PAIRS // len(space.points), _LEAST_PER_CLASS * support.ways))
        hashes, order = _hashes(support).sort()
        labels, by_class = support.labels[order].sort(stable=True)
        points, hashes, counts = (
            support.points.index_select(0, order[by_class]),
            hashes[by_class],
            labels.bincount(),
        )
        quota = max(support.quota(most), 1)

        owner, start = torch.arange(len(labels)), 0
        for count in counts.tolist():
            if count > quota:
                others = slice(start + quota, start + count)
                owner[others] = start + (points[others] @ points[start : start + quota].T).argmax(1)
            start += count
        kept, owner, sizes = owner.unique(return_inverse=True, return_counts=True)
        means = points.new_zeros(len(kept), points.shape[1]).index_add(0, owner, points) / sizes[:, None]
        keys = torch.zeros_like(kept).index_add(0, owner, hashes)
        return cls(means, labels[kept], sizes, keys).take(keys.argsort())

    def take(self, rows: Tensor) -> Self:
        return type(self)(self.points[rows], self.labels[rows], self.sizes[rows], self.keys[rows])


def distinct(support: Support) -> Support:
    """Return the examples without repeats, which say nothing new, and would vouch for each other."""
    hashes, groups = _hashes(support).unique(return_inverse=True)
    if len(hashes) == len(groups):
        return support
    rows = torch.empty_like(hashes).scatter_(0, groups, torch.arange(len(groups)))
    return Support(support.points[rows], support.labels[rows], support.ways)


def _hashes(support: Support) -> Tensor:
    return hash_rows(support.points) ^ support.labels


def chunks(points: Tensor, centres: int) -> tuple[Tensor, ...]:
    """Return the points in pieces that are quick to compare with so many centres."""
    return torch.split(points, max(_PAIRS_AT_ONCE // centres, 512))
