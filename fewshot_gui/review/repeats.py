"""Near-duplicates and bursts.

Similarity is judged on the trunk's own embeddings, and not in a method's space, which stretches whatever
differences a folder has.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

Pairs = NDArray[np.int64]  # [n, 2]

BURST_GAP = 2.0  # seconds between frames
BURST_LENGTH = 10  # frames; a longer run is a time-lapse or a production line

SAME_MOMENT = 60.0  # seconds; pictures that were taken further apart are not copies, however alike

_NEAR_GAPS = 0.004, 0.03  # the least and most that near-copies' cosine may fall short of 1
_NEAR_SHARE = 0.16  # of the gap between two random images of the folder
_WIDTH = 128
_NEIGHBOURS = 8
_CHUNK = 4096


def sketch(embeddings: NDArray[np.floating], parts: tuple[int, ...]) -> NDArray[np.float32]:
    """Return [n, 128] unit vectors whose cosine is about the mean cosine of the parts."""
    split = np.split(embeddings.astype(np.float32), np.cumsum(parts)[:-1], axis=1)
    return _unit(np.hstack([_unit(part) for part in split]) @ _projection(sum(parts)))


def near_cosine(sample: NDArray[np.float32]) -> float:
    """Return the cosine from which two sketches are near-copies. It is higher where all images are alike."""
    typical_gap = 1 - float(np.square(sample.mean(0)).sum())
    return 1 - float(np.clip(_NEAR_SHARE * typical_gap, *_NEAR_GAPS))


def near_copies(count: int, sketches: Callable[[slice], NDArray[np.float32]], near: float) -> Pairs:
    """Return the pairs of near-copies among `count` images, found through an approximate index."""
    from usearch.index import Index

    index = Index(
        ndim=_WIDTH, metric="cos", dtype="f16", connectivity=12, expansion_add=48, expansion_search=32
    )
    blocks = [slice(start, min(start + _CHUNK, count)) for start in range(0, count, _CHUNK)]
    pairs = [np.empty((0, 2), np.int64)]
    for block in blocks:
        keys, vectors = np.arange(block.start, block.stop), sketches(block)
        index.add(keys, vectors, threads=1)  # with more threads, the index would differ from run to run
        found = index.search(vectors, min(_NEIGHBOURS, len(index)), threads=1)
        others, gaps = np.atleast_2d(found.keys).astype(np.int64), np.atleast_2d(found.distances)
        rows, columns = np.nonzero((gaps <= 1 - near) & (others != keys[:, None]))
        pairs.append(np.column_stack([keys[rows], others[rows, columns]]))
    return np.concatenate(pairs)


def bursts(captured: NDArray[np.float64], subfolder: NDArray[np.int32]) -> Pairs:
    """Return the pairs of consecutive frames in a subfolder. `captured` is in seconds, or NaN."""
    order = np.lexsort((captured, subfolder))
    joined = (np.diff(captured[order]) <= BURST_GAP) & (np.diff(subfolder[order]) == 0)
    run = np.cumsum(~joined)
    short = np.bincount(run, weights=joined)[run] < BURST_LENGTH
    pairs: Pairs = np.column_stack([order[:-1], order[1:]])[joined & short]
    return pairs


def join(count: int, pairs: Pairs) -> NDArray[np.int32]:
    """Return a group number for each of `count` images, the same for any that a chain of pairs connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    groups: NDArray[np.int32] = connected_components(graph, directed=False)[1]
    return groups


def around_centres(
    groups: NDArray[np.int32], pairs: Pairs, captured: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Merge the groups that pairs of images connect, without chains.

    The group with the most neighbours takes them in, then the next that is still free, and so on.
    An image without a time takes in none that has one, since it could join any two moments.
    """
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    own, other = captured[pairs].T
    linked = groups[pairs[np.isnan(other) | (np.abs(own - other) <= SAME_MOMENT)]]
    linked = np.unique(linked[linked[:, 0] != linked[:, 1]], axis=0)
    centres, starts, sizes = np.unique(linked[:, 0], return_index=True, return_counts=True)
    merged, free = np.arange(len(groups), dtype=np.int32), np.ones(len(groups), bool)
    for place in np.argsort(-sizes, kind="stable").tolist():
        if free[centre := centres[place]]:
            members = np.append(linked[starts[place] :][: sizes[place], 1], centre)
            merged[members[free[members]]], free[members] = centre, False
    return merged[groups]


@cache
def _projection(width: int) -> NDArray[np.float32]:
    noise = np.random.default_rng(0).standard_normal((max(width, _WIDTH), _WIDTH), np.float32)
    return np.linalg.qr(noise).Q[:width]


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    unit: NDArray[np.float32] = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)
    return unit
