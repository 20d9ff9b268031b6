"""Near-duplicates and bursts.

Similarity is judged on the trunk's own embeddings, and not in a method's space, which stretches whatever
differences a folder has.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Rows
from fewshot_gui.items.arrays import in_chunks, largest, sorted_unique, unit
from fewshot_gui.parallel import one_thread

Pairs = NDArray[np.int64]  # [n, 2]
Sketches = NDArray[np.floating]  # [n, 128]

BURST_GAP = 2.0  # seconds between frames
BURST_LENGTH = 10  # frames; a longer run is a time-lapse or a production line

SAME_MOMENT = 60.0  # seconds; pictures that were taken further apart are not copies, however alike

_NEAR_GAPS = 0.004, 0.03  # the least and most that near-copies' cosine may fall short of 1
_NEAR_SHARE = 0.16  # of the gap between two random images of the folder
_WIDTH = 128
_NEIGHBOURS = 8
_ALL_PAIRS = 5000  # images, up to which each is compared with every other
_PROBES = 3
_CELL = 160  # images for each centre, at most
_CENTRES_PER_HUB = 10
_AROUND_HUB = 640  # centres
_CHUNK = 512


def sketch(embeddings: NDArray[np.floating], parts: tuple[int, ...]) -> NDArray[np.float32]:
    """Return [n, 128] unit vectors whose cosine is about the mean cosine of the parts."""
    import torch  # converts from float16 several times as fast as numpy

    from fewshot_gui.methods.linear import product

    joined = torch.from_numpy(embeddings).to(torch.float32, copy=True)
    for part in joined.split(list(parts), 1):
        part /= torch.linalg.vector_norm(part, dim=1, keepdim=True) + 1e-12
    return unit(product(joined, torch.from_numpy(_projection(sum(parts)))).numpy())


def near_cosine(sample: NDArray[np.float32]) -> float:
    """Return the cosine from which two sketches are near-copies. It is higher where all images are alike."""
    typical_gap = 1 - float(np.square(sample.mean(0)).sum())
    return 1 - float(np.clip(_NEAR_SHARE * typical_gap, *_NEAR_GAPS))


def near_copies(sketches: Sketches, near: float) -> Pairs:
    """Return pairs of near-copies, with the few closest for each image.

    Comparing all pairs would take too long. So each image belongs to the nearest of some centres, and is
    compared with the images of the three nearest, as in an inverted file index. That misses a few pairs.
    """
    if len(sketches) < 2:
        return np.empty((0, 2), np.int64)
    cells = 1
    if len(sketches) > _ALL_PAIRS:
        cells = max(round(2 * len(sketches) ** 0.5), len(sketches) // _CELL)
    with one_thread():
        probes = _nearest_centres(sketches, _evenly_spaced(sketches, cells))
        members = _places_by_value(probes[:, 0], cells)
        visitors = (places // probes.shape[1] for places in _places_by_value(probes.ravel(), cells))
        pairs = [_close(sketches, *cell, near) for cell in zip(visitors, members, strict=True)]
    return np.concatenate(pairs)


def _nearest_centres(sketches: Sketches, centres: Floats) -> Rows:
    """Return the few nearest centres of each sketch, the nearest first.

    Many centres are narrowed down first. The sketches are grouped by their nearest of a few hubs, and each
    group is compared only with the centres around its mean.
    """
    hubs = _evenly_spaced(centres, len(centres) // _CENTRES_PER_HUB if len(centres) > _AROUND_HUB else 1)
    every_row = in_chunks(np.arange(len(sketches)), _CHUNK)
    nearest_hub = np.concatenate([(_at(sketches, rows) @ hubs.T).argmax(1) for rows in every_row])
    nearest = np.empty((len(sketches), min(_PROBES, len(centres))), np.int64)
    for members in filter(len, _places_by_value(nearest_hub, len(hubs))):
        middle = _at(sketches, members[:: len(members) // _CHUNK + 1]).mean(0)
        around = np.sort(np.argsort(-(centres @ middle))[:_AROUND_HUB])
        candidates = centres[around].T
        for rows in in_chunks(members, _CHUNK):
            nearest[rows] = around[largest(_at(sketches, rows) @ candidates, _PROBES)[1]]
    return nearest


def _close(sketches: Sketches, visitors: Rows, members: Rows, near: float) -> Pairs:
    """Return the pairs of each visitor with its closest near-copies among the sorted members."""
    pairs, theirs = [np.empty((0, 2), np.int64)], _at(sketches, members).T
    for rows in in_chunks(visitors, _CHUNK) if len(members) else ():
        cosines = _at(sketches, rows) @ theirs
        own_column = members.searchsorted(rows).clip(max=len(members) - 1)
        is_member = members[own_column] == rows
        cosines[is_member, own_column[is_member]] = -1
        matched = cosines.max(1) >= near
        if matched.any():
            closest, columns = largest(cosines[matched], _NEIGHBOURS)
            found = np.nonzero(closest >= near)
            pairs.append(np.column_stack([rows[matched][found[0]], members[columns[found]]]))
    return np.concatenate(pairs)


def _evenly_spaced(sketches: Sketches, count: int) -> Floats:
    return _at(sketches, np.linspace(0, len(sketches) - 1, count).astype(int))


def _at(sketches: Sketches, rows: Rows) -> Floats:
    """Return some sketches in float32."""
    import torch

    return torch.from_numpy(sketches.take(rows, 0)).float().numpy()


def _places_by_value(values: Rows, count: int) -> list[Rows]:
    """Return the places of each value from 0 to `count` - 1."""
    return np.split(values.argsort(kind="stable"), np.bincount(values, minlength=count).cumsum()[:-1])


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
    links = []  # each as one number, since sorting millions of rows would take minutes
    for own, other in (pairs.T, pairs.T[::-1]):
        may_take = np.isnan(captured[other]) | (np.abs(captured[own] - captured[other]) <= SAME_MOMENT)
        may_take &= groups[own] != groups[other]
        links.append(sorted_unique(groups[own[may_take]] * np.int64(len(groups)) + groups[other[may_take]]))
    takers, neighbours = np.divmod(sorted_unique(np.concatenate(links)), len(groups))
    centres, starts, sizes = np.unique(takers, return_index=True, return_counts=True)
    merged, free = np.arange(len(groups), dtype=np.int32), np.ones(len(groups), bool)
    for place in np.argsort(-sizes, kind="stable").tolist():
        centre = centres[place]
        if free[centre]:
            members = np.append(neighbours[starts[place] :][: sizes[place]], centre)
            merged[members[free[members]]], free[members] = centre, False
    return merged[groups]


@cache
def _projection(width: int) -> NDArray[np.float32]:
    noise = np.random.default_rng(0).standard_normal((max(width, _WIDTH), _WIDTH), np.float32)
    return np.linalg.qr(noise).Q[:width]
