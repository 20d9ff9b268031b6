"""Gaussian process regression from images to their one-hot labels, also known as kernel ridge regression.

It draws the curved boundaries that one prototype a class cannot. The kernel depends on the folder alone, so
after an edit the inverse of the kernel matrix is updated for the few centres that changed.

Shapes: M centres, which are the examples or means of a few of them; A axes of an image's own half of a point.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from fewshot_gui.methods.centres import Centres, chunks
from fewshot_gui.methods.contract import Space, Support
from fewshot_gui.methods.linear import product
from fewshot_gui.methods.space import AXES

_SAMPLE = 640
_WORTH_UPDATING = 0.75  # the share of the centres that stay


@dataclass(frozen=True)
class Posterior:
    """A Gaussian process that has been fitted to some centres."""

    centres: Centres  # in the order of the matrices
    directions: Tensor  # [M, A], their own halves, of unit length
    inverse: Tensor  # [M, M] float64, of the kernel matrix with its noise
    weights: Tensor  # [M, C]
    decay: Tensor  # of the kernel, with 1 - cosine

    def __call__(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return the [Q, C] means, which are about 1 or 0, and the [Q] cosines to the nearest centre."""
        means, nearest = [], []
        scaled, weights = self.decay * self.directions.T, self.weights * (-self.decay).exp()
        for chunk in chunks(points[:, :AXES], len(self.directions)):
            exponents = product(chunk, scaled)
            nearest.append(exponents.amax(1) / self.decay)
            means.append(product(exponents.exp() if exponents.requires_grad else exponents.exp_(), weights))
        return torch.cat(means), torch.cat(nearest)

    def sample(self, classes: Tensor) -> Tensor:
        """Return the rows of a few hundred centres of the classes in a [C] mask, whatever their order."""
        rows = self.centres.keys.argsort()
        return rows[classes[self.centres.labels[rows]]][:_SAMPLE]

    def left_out(self, rows: Tensor) -> Tensor:
        """Return the means of some centres, each under the fit to all the others, shape [n, C]."""
        targets = one_hot(self.centres.labels[rows], self.weights.shape[1])
        return targets - self.weights[rows] / self.inverse.diagonal()[rows, None].float()


class GaussianProcess(nn.Module):
    """A radial basis function kernel and a noise level, both meta-learned."""

    def __init__(self) -> None:
        super().__init__()
        self.log_decay = nn.Parameter(torch.tensor(0.0))
        self.log_noise = nn.Parameter(torch.tensor(-3.2))

    def fit(self, space: Space, support: Support, previous: Posterior | None = None) -> Posterior:
        """Return the posterior. `previous`, from the same space, changes only how long that takes."""
        centres, decay = Centres.of(space, support), self.log_decay.exp()
        inverse = torch.empty(0, 0, dtype=torch.float64)
        if previous:
            keys = previous.centres.keys
            staying = torch.isin(keys, centres.keys)
            if staying.float().mean() > _WORTH_UPDATING:
                inverse = _without(previous.inverse, staying)
                old_rows = torch.searchsorted(centres.keys, keys[staying])
                new_rows = (~torch.isin(centres.keys, keys)).nonzero()[:, 0]
                centres = centres.take(torch.cat([old_rows, new_rows]))

        directions, old = normalize(centres.points[:, :AXES], dim=1), len(inverse)
        kernel = (decay * (directions.double() @ directions[old:].double().T - 1)).exp()
        noise = (self.log_noise.exp() + 1e-3) / centres.sizes[old:]
        inverse = _bordered(inverse, kernel[:old], kernel[old:] + noise.diag())
        weights = inverse.new_zeros(support.ways, len(inverse)).index_add(0, centres.labels, inverse).T
        return Posterior(centres, directions, inverse, weights.float(), decay)


def _without(inverse: Tensor, staying: Tensor) -> Tensor:
    """Return the inverse of a symmetric matrix's `staying` rows and columns, from that of the whole."""
    if staying.all():
        return inverse
    kept, gone = staying.nonzero()[:, 0], (~staying).nonzero()[:, 0]
    columns = inverse.index_select(1, gone)
    change = torch.linalg.solve(columns[gone], columns[kept].T)
    return (
        inverse.index_select(0, kept)
        .gather(1, kept.expand(len(kept), -1))
        .addmm_(columns[kept], change, alpha=-1)
    )


def _bordered(inverse: Tensor, border: Tensor, corner: Tensor) -> Tensor:
    """Return the inverse of [[K, border], [border.T, corner]], from that of K."""
    if not len(corner):
        return inverse
    solved = inverse @ border
    schur = torch.cholesky_inverse(torch.linalg.cholesky(corner - border.T @ solved))
    if not len(inverse):
        return schur
    tall = torch.cat([solved, -torch.eye(len(corner))])
    return nn.functional.pad(inverse, (0, len(corner), 0, len(corner))).addmm_(tall @ schur, tall.T)
