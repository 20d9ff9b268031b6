"""t-SNE (van der Maaten and Hinton 2008) for a few thousand points.

At that size, summing over all pairs by matrix products is several times as fast as scikit-learn's tree.

Shapes: n points of width E, each with k neighbours.
"""

import math

import torch
from torch import Tensor

_PERPLEXITY = 20
_EARLY_STEPS, _LATE_STEPS = 50, 130
_ROWS_AT_ONCE = 128  # so that their pairs stay in the processor's cache


def tsne(points: Tensor, start: Tensor, exaggeration: float) -> Tensor:
    """Return the [n, 2] places of [n, E] points. The early steps multiply attraction by `exaggeration`."""
    affinities, places = _affinities(points), start.clone()
    for steps, pull, momentum in (_EARLY_STEPS, exaggeration, 0.5), (_LATE_STEPS, 1, 0.8):
        rate = len(points) / max(pull, 2)  # as in Belkina et al. 2019
        velocity, gains = torch.zeros_like(places), torch.ones_like(places)
        for _ in range(steps):
            gradient = pull * _attraction(places, affinities) - _repulsion(places)
            gains = torch.where(gradient * velocity < 0, gains + 0.2, gains * 0.8).clamp(min=0.01)
            velocity = (momentum * velocity - rate * gains * gradient).clamp(-5, 5)
            places += velocity
    return places


def _affinities(points: Tensor) -> tuple[Tensor, Tensor]:
    """Return [n, k] neighbours, and weights that sum to 1 / n for each point, at the wanted perplexity."""
    perplexity = min(_PERPLEXITY, len(points) / 4)
    gaps = torch.cdist(points, points).square().fill_diagonal_(math.inf)
    gaps, neighbours = gaps.topk(int(2.5 * perplexity), largest=False)
    gaps = gaps - gaps[:, :1]
    gaps /= gaps.mean(1, keepdim=True) + 1e-12
    log_precision = torch.zeros(len(points), 1)
    for step in range(14):  # bisection
        weights = (-gaps * log_precision.exp()).softmax(1)
        entropy = torch.special.entr(weights).sum(1, keepdim=True)
        log_precision += 4 / 2**step * (entropy - math.log(perplexity)).sign()
    return neighbours, weights / len(points)


def _attraction(places: Tensor, affinities: tuple[Tensor, Tensor]) -> Tensor:
    """Return the pull of each point's neighbours, and of those whose neighbour it is, shape [n, 2]."""
    neighbours, weights = affinities
    x, y = (axis[:, None] - axis.take(neighbours) for axis in places.T.contiguous())
    shares = weights / (1 + x * x + y * y) / 2
    pulls = (shares * x, shares * y)
    return torch.stack([pull.sum(1).index_add(0, neighbours.flatten(), -pull.flatten()) for pull in pulls], 1)


def _repulsion(places: Tensor) -> Tensor:
    """Return the push of all other points, shape [n, 2]."""
    squares, ones = places.square().sum(1, keepdim=True), torch.ones(len(places), 1)
    left, right = torch.cat([-2 * places, squares + 1, ones], 1), torch.cat([places, ones, squares], 1).T
    # Sums of the squared kernel times x, y, 1 and x² + y². Being symmetric, each pair is computed once.
    sums = torch.zeros(4, len(places))
    for start in range(0, len(places), _ROWS_AT_ONCE):
        stop = start + _ROWS_AT_ONCE
        kernel = (left[start:stop] @ right[:, start:]).reciprocal_().square_()
        sums[:, start:stop] += right[:, start:] @ kernel.T
        sums[:, stop:] += right[:, start:stop] @ kernel[:, _ROWS_AT_ONCE:]
    total = (sums.T * left).sum() - len(places)  # the kernel is its square times (1 + the squared distance)
    return (sums[2, :, None] * places - sums[:2].T) / total
