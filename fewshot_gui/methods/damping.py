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
_REGRESSED = 1024  # images
_RIDGE = 0.3  # as a share of an image's squared length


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
        """Fit to [n, D] embeddings of unit length, and the M differences of crops from their images.

        The differences may have only the leading columns.
        """
        changes = _with_all_columns(changes.detach(), folder.detach()[:_REGRESSED])
        axes, variances = principal_axes(changes, _DAMPED_AXES)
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


def _with_all_columns(changes: Tensor, folder: Tensor) -> Tensor:
    """Return [M, D] changes. Ridge regression over the folder predicts the columns that they lack.

    Only a model's first trunk reads the crops. Undamped, another trunk would bring the framing back.
    """
    width = changes.shape[1]
    if width == folder.shape[1]:
        return changes
    known, lacking = folder[:, :width].contiguous(), folder[:, width:]
    kernel = product(known, known.T)
    ridge = (_RIDGE * kernel.diagonal().mean() + 1e-6) * torch.eye(len(kernel))
    mixes = product(product(changes, known.T), torch.cholesky_inverse(torch.linalg.cholesky(kernel + ridge)))
    return torch.cat([changes, product(mixes, lacking.contiguous())], 1)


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
