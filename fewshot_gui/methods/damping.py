"""Damping: shrinking the directions in which crops of one image differ, which say little about its class.

It needs no labels. Shapes: M crops, D the width of an embedding, K damped axes.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from fewshot_gui.methods.linear import product

_DAMPED_AXES = 300
_TYPICAL_VARIANCE = 1 / 200  # of one axis, as a share of the folder's total


@dataclass(frozen=True)
class Damping:
    """A symmetric linear map that scales embeddings along some orthogonal axes."""

    axes: Tensor  # [D, K]
    factors: Tensor  # [K], from 0 to 1
    gain: Tensor  # in every direction, which keeps the folder's total variance

    @classmethod
    def none(cls, width: int) -> Self:
        """Return the map that changes nothing."""
        return cls(torch.zeros(width, 0), torch.zeros(0), torch.ones(()))

    @classmethod
    def fit(cls, folder: Tensor, changes: Tensor, strength: Tensor) -> Self:
        """Fit to [n, D] embeddings of unit length, and the [M, D] differences of crops from their images."""
        axes, variances = principal_axes(changes.detach(), _DAMPED_AXES)
        noise = variances / 2  # a difference holds the noise of two embeddings
        factors = (1 + strength * noise / _TYPICAL_VARIANCE).rsqrt()
        lost = product(folder, axes).square().mean(0) @ (1 - factors.square())
        return cls(axes, factors, (1 - lost).rsqrt())

    def __call__(self, vectors: Tensor) -> Tensor:
        """Return [n, D] vectors, damped."""
        if not len(self.factors):
            return vectors
        removed = product(product(vectors, self.axes) * (1 - self.factors), self.axes.T)
        return (vectors - removed) * self.gain


def principal_axes(sample: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Return [D, count] axes, the widest first, and their variances. Axes that the sample lacks are zero."""
    from scipy.linalg import eigh  # slow to import, and reopening a project does without

    widest = max(len(sample) - count, 0), len(sample) - 1
    eigenvalues, eigenvectors = eigh(product(sample, sample.T).numpy(), subset_by_index=widest)
    squares = torch.from_numpy(eigenvalues).flip(-1)
    mixes = torch.from_numpy(eigenvectors).flip(-1)
    axes = product(sample.T, mixes) * torch.where(squares > 1e-3, squares.clamp(min=1e-3).rsqrt(), 0)
    missing = 0, count - len(squares)
    variances = squares.clamp(min=0) / len(sample)
    return pad(axes, missing), pad(variances, missing)
