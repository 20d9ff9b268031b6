"""The networks that an inner loop adapts.

They take their weights as an argument. `torch.func.functional_call` would swap them into the module for the
length of a call, which is not safe while other threads score with it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, gelu, group_norm, linear, normalize

Weights = dict[str, Tensor]

Between = Callable[[int, Tensor], Tensor]
"""Changes what leaves the layer of that number: [n, channels, ...] to the same shape."""

_HIDDEN = 128
_CHANNELS = 64
_BLOCKS = 4


class Learner(nn.Module, ABC):
    """A network from [n, E] points to [n, `width`] features of unit length."""

    width: int
    channels: tuple[int, ...]  # that leave each layer

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.start = nn.ParameterDict(weights)

    @abstractmethod
    def features(self, weights: Weights, points: Tensor, between: Between) -> Tensor: ...


class Dense(Learner):
    """Two layers, whose output is added to the embedding."""

    def __init__(self, width: int) -> None:
        super().__init__(
            {
                "weight0": torch.randn(_HIDDEN, width) / width**0.5,
                "bias0": torch.zeros(_HIDDEN),
                "weight1": torch.randn(width, _HIDDEN) / _HIDDEN**0.5 / 10,
            }
        )
        self.width, self.channels = width, (_HIDDEN, width)

    def features(self, weights: Weights, points: Tensor, between: Between) -> Tensor:
        points = normalize(points, dim=1) * self.width**0.5
        hidden = gelu(between(0, linear(points, weights["weight0"], weights["bias0"])))
        return normalize(points + between(1, linear(hidden, weights["weight1"])), dim=1)


class Convolutional(Learner):
    """A Conv-4 with strides, as Finn et al. (2017) use on Omniglot, for points that are RGB pixels.

    Each image is normalised alone, where the paper normalises over the batch of queries.
    """

    def __init__(self, width: int) -> None:
        weights = {}
        for block in range(_BLOCKS):
            inputs = _CHANNELS if block else 3
            weights[f"weight{block}"] = torch.randn(_CHANNELS, inputs, 3, 3) / (9 * inputs) ** 0.5
            weights[f"bias{block}"] = torch.zeros(_CHANNELS)
        super().__init__(weights)
        self._side = math.isqrt(width // 3)
        self.width = _CHANNELS * math.ceil(self._side / 2**_BLOCKS) ** 2
        self.channels = (_CHANNELS,) * _BLOCKS

    def features(self, weights: Weights, points: Tensor, between: Between) -> Tensor:
        maps = points.unflatten(1, (3, self._side, self._side)) * points.shape[1] ** 0.5
        maps = maps.contiguous(memory_format=torch.channels_last)
        for block in range(_BLOCKS):
            maps = conv2d(maps, weights[f"weight{block}"], weights[f"bias{block}"], stride=2, padding=1)
            maps = between(block, maps)
            if block < _BLOCKS - 1:
                maps = group_norm(maps, 1).relu()
        return normalize(maps.flatten(1), dim=1)
