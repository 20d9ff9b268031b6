"""Linear maps of points, and a fast matrix product."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import conv2d

_LARGE = 20_000_000  # multiplications


def product(left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right`, for two matrices.

    A large one is computed as a 1 x 1 convolution. torch gives those to oneDNN if they are dilated, and on
    AMD processors that is two to three times as fast as its own matrix product.
    """
    if left.numel() * right.shape[1] < _LARGE:
        return left @ right
    image = left[None, None].permute(0, 3, 1, 2)
    return conv2d(image, right.T[:, :, None, None], dilation=2)[0, :, 0].T


@dataclass(frozen=True)
class Linear:
    """A linear map from points to one number for each class."""

    weights: Tensor  # [E, C]
    bias: Tensor  # [C]

    def __call__(self, points: Tensor) -> Tensor:
        return product(points, self.weights) + self.bias

    def beside(self, other: "Linear") -> "Linear":
        """Return one map with the outputs of both, which is nearly as quick as either."""
        return Linear(torch.cat([self.weights, other.weights], 1), torch.cat([self.bias, other.bias]))

    def times(self, factor: Tensor) -> "Linear":
        return Linear(self.weights * factor, self.bias * factor)

    def plus(self, bias: Tensor) -> "Linear":
        return Linear(self.weights, self.bias + bias)
