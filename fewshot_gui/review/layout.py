"""A 2-D map of a folder that keeps neighbours together, and holds still as images arrive.

A sample is laid out by t-SNE. Every other image is placed among its nearest neighbours in the sample.
Labels play no part, so they never move anything.

A spot on the map is one complex number. Shapes: n points of width E.
"""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from fewshot_gui.items.arrays import largest
from fewshot_gui.methods.linear import product
from fewshot_gui.parallel import in_parallel, one_thread
from fewshot_gui.review.tsne import tsne

Spots = NDArray[np.complex64]
Ids = NDArray[np.int64]
Load = Callable[[Ids], Tensor]
"""Returns the [n, E] points of some ids."""

_SAMPLE = 2000
_WIDTH = 48  # principal axes in which neighbours are found
_PLACED_AMONG = 10
_CHUNK = 1024
_MOST_NEW = 0.3  # the share of the sample that may be new before it is laid out again


class MapLayout:
    """The spots of a growing set of images, which are named by small whole numbers."""

    def __init__(self) -> None:
        self._spots: Spots = np.empty(0, np.complex64)  # by id; NaN for none
        self._sample: Ids = np.empty(0, np.int64)

    def spots(self, ids: Ids) -> Spots:
        """Return the spots of some ids: NaN for one that has none, and for -1."""
        return np.append(self._spots, np.complex64("nan"))[np.minimum(ids, len(self._spots))]

    def cover(self, ids: Ids, load: Load) -> None:
        """Give a spot to each of a folder's distinct, sorted ids."""
        self._spots = self.spots(np.arange(max(len(self._spots), ids[-1] + 1)))
        self._sample = self._sample[np.isin(self._sample, ids)]
        # The lowest hashes, so that a few more images change only a few members of the sample.
        hashes = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        sample = np.sort(ids[np.argpartition(hashes, min(_SAMPLE, len(ids)) - 1)[:_SAMPLE]])
        if np.isin(sample, self._sample, invert=True).mean() > _MOST_NEW:
            points = load(sample)
            start = self.locator(load)(points) if len(self._sample) > _PLACED_AMONG else None
            self._spots[:] = np.nan
            with one_thread():  # in its thousands of small steps, threads would wait for any busy core
                self._sample, self._spots[sample] = sample, _lay_out(points, start)
        waiting = ids[np.isnan(self._spots[ids])]
        if len(waiting):
            locate = self.locator(load)
            chunks = np.split(waiting, range(_CHUNK, len(waiting), _CHUNK))
            with one_thread():
                placed = list(in_parallel(lambda chunk: locate(load(chunk)), chunks))
            self._spots[waiting] = np.concatenate(placed)

    def locator(self, load: Load) -> Callable[[Tensor], Spots]:
        """Return a function that gives the spots of any points, such as prototypes."""
        points, spots = load(self._sample), self._spots[self._sample]
        axes = _principal_axes(points)
        landmarks = points @ axes
        return lambda others: _place(others @ axes, landmarks, spots)


def _lay_out(points: Tensor, start: Spots | None) -> Spots:
    """Return spots by t-SNE. From `start` it hardly exaggerates, so that clusters stay where they were."""
    reduced = (points - points.mean(0)) @ _principal_axes(points)
    places = reduced[:, :2] / (reduced[:, 0].std(correction=0) + 1e-12)
    if len(points) > _PLACED_AMONG:
        first = places / 100 if start is None else torch.view_as_real(torch.from_numpy(start))
        noise = torch.randn(first.shape, generator=torch.Generator().manual_seed(0))
        # Without noise, points on one spot would never part.
        places = tsne(reduced, first + noise / 1000, exaggeration=12 if start is None else 1.5)
    spots: Spots = torch.view_as_complex(places.contiguous()).numpy()
    return spots


def _place(points: Tensor, landmarks: Tensor, spots: Spots) -> Spots:
    """Return the mode of each point's neighbours' spots. Their mean could fall between two clusters."""
    # Less the squared distance, but for a term that is the same for all landmarks.
    columns = torch.cat([2 * landmarks.T, -landmarks.square().sum(1)[None]])
    closeness, nearest = largest(product(pad(points, (0, 1), value=1), columns).numpy(), _PLACED_AMONG)
    excess = closeness[:, :1] - closeness
    weights = np.exp(-excess / (excess[:, -1:] / 2 + 1e-12))
    around = spots[nearest]  # [n, k]
    pairs = around[:, :, None] - around[:, None]
    crowd = (weights[:, None] / (1 + pairs.real**2 + pairs.imag**2)).sum(2)
    placed: Spots = around[np.arange(len(around)), crowd.argmax(1)]
    for _ in range(2):
        shares = weights / (9 + np.abs(around - placed[:, None]) ** 2)
        placed = (shares * around).sum(1) / shares.sum(1)
    return placed


def _principal_axes(points: Tensor) -> Tensor:
    """Return the principal axes, the widest first, shape [E, _WIDTH]."""
    centred = points - points.mean(0)
    axes: Tensor = torch.linalg.eigh((centred.T @ centred).double()).eigenvectors.float()
    return axes.flip(1)[:, :_WIDTH]
