"""The examples as a bounded number of centres, for methods that compare an image with each of them."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Space, Support
from fewshot_gui.methods.folder import hash_rows

_MOST_CENTRES = 3072
_MOST_PAIRS = 120_000_000  # of an image and a centre, which bounds the time to score a folder
_PAIRS_AT_ONCE = 500_000  # so that they stay in the processor's cache


@dataclass(frozen=True)
class Centres:
    """M distinct examples, or means of a few nearby examples of one class."""

    points: Tensor  # [M, E]
    labels: Tensor  # [M]
    sizes: Tensor  # [M], the examples that each stands for
    keys: Tensor  # [M] int64, sorted, and the same for the same centre in another fit

    @classmethod
    def of(cls, space: Space, support: Support) -> Self:
        """Return every example, or as many centres as the size of the folder allows.

        Then the largest classes keep an equal number of their examples, and each other one is averaged into
        the nearest of those. The choice goes by hash, so one edit changes few centres.
        """
        most = min(_MOST_CENTRES, _MOST_PAIRS // len(space.points))
        hashes, distinct = (hash_rows(support.points) ^ support.labels).unique(return_inverse=True)
        rows = torch.empty_like(hashes).scatter_(0, distinct, torch.arange(len(distinct)))
        points, labels = support.points[rows], support.labels[rows]
        counts, owner = labels.bincount(), torch.arange(len(labels))
        if len(labels) > most:
            totals = torch.minimum(torch.arange(1, most + 1)[:, None], counts).sum(1)
            quota = max(int((totals <= most).sum()), 1)
            for members in labels.argsort(stable=True).split(counts.tolist()):
                if len(members) > quota:
                    kept, others = members[:quota], members[quota:]
                    owner[others] = kept[(points[others] @ points[kept].T).argmax(1)]
        kept, owner, sizes = owner.unique(return_inverse=True, return_counts=True)
        means = points.new_zeros(len(kept), points.shape[1]).index_add(0, owner, points) / sizes[:, None]
        keys, order = torch.zeros_like(kept).index_add(0, owner, hashes).sort()
        return cls(means[order], labels[kept][order], sizes[order], keys)


def chunks(points: Tensor, centres: int) -> tuple[Tensor, ...]:
    """Return the points in pieces that are quick to compare with so many centres."""
    return points.split(max(_PAIRS_AT_ONCE // centres, 512))
