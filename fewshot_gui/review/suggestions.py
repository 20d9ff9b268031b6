"""Which images to ask about next: greedy coverage of the folder, weighted by doubt.

Each answer is taken to settle the images around it. So the best question is the one with the most doubt
around it that no example, and no question already chosen, has settled.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats
from fewshot_gui.items.arrays import squared_distances

_RADIUS = 0.01  # the quantile of the distances between images at which an answer's influence is 1/e
_LEAST_DOUBT = 0.02  # so that a sure but unvisited region is visited in the end


def doubt(logits: Floats, unknown: NDArray[np.bool_]) -> Floats:
    """Return how much each image needs a label, from 0 to 1: the odds of its second class to its first.

    Among many classes, that finds the borders better than low confidence does. An unknown image gets 1.
    """
    if logits.shape[1] < 2:
        return unknown.astype(np.float32)
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return np.where(unknown, 1, np.exp(second - first))


def choose_pool(doubt: Floats, size: int) -> NDArray[np.int64]:
    """Return up to `size` of some images that are in random order, to choose questions among.

    Half come from the most doubtful tenth. The others stand for the folder.
    """
    if len(doubt) <= size:
        return np.arange(len(doubt))
    doubtful = np.flatnonzero(doubt >= np.quantile(doubt, 0.9))[: size // 2]
    return np.concatenate([doubtful, np.setdiff1d(np.arange(size), doubtful)])[:size]


def choose_questions(
    pool: Floats,
    doubt: Floats,
    examples: Floats,
    count: int,
    copies_of: Callable[[int], NDArray[np.bool_]] | None = None,
) -> list[int]:
    """Return up to `count` rows of the pool, the most useful first.

    pool [P, E] unlabelled points; doubt [P] from 0 to 1; examples [S, E], maybe none.
    `copies_of(row)` marks that row's near-copies, which are then not offered.
    """
    gaps = squared_distances(pool, pool)
    radius = np.quantile(gaps[::4], _RADIUS + 1 / len(pool) if len(pool) > 2 else 1) + 1e-9
    influence = np.exp(-gaps / radius)
    settled = np.exp(-squared_distances(pool, examples).min(1, initial=np.inf) / radius)
    weight = np.maximum(doubt, _LEAST_DOUBT)
    allowed = np.ones(len(pool), bool)
    gain = weight @ np.maximum(influence - settled[:, None], 0)
    chosen: list[int] = []
    while len(chosen) < count and allowed.any():
        best = int(np.where(allowed, gain, -1).argmax())
        chosen.append(best)
        near = np.flatnonzero(influence[best] > settled)
        before, settled[near] = settled[near, None], influence[best, near]
        gain -= weight[near] @ (np.clip(influence[near], before, settled[near, None]) - before)
        if copies_of:
            allowed &= ~copies_of(best)
        allowed[best] = False
    return chosen
