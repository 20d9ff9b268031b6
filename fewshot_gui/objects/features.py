"""What the head sees of a patch: its token, its neighbours', and how like them it is.

Shapes: R rows and C columns of patches, T = R * C, D channels of a token, F features.
"""

from collections.abc import Sequence
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from fewshot_gui.objects.tokens import Tokens

_OWN = 192  # principal components of the patch itself
_NEAR = 32  # of each of its eight neighbours
_FAR = 12  # of each of eight patches two away
_ALIKE = 96  # by which patches are compared
_REACH = 3  # patches, within which similarities are taken
_WHITENING = 0.25  # a component is divided by this power of its variance; 0.5 would whiten it

_RING = [(y, x) for y, x in product((-1, 0, 1), repeat=2) if y or x]
_AROUND = [(y, x) for y, x in product(range(-_REACH, _REACH + 1), repeat=2) if 0 < y * y + x * x <= _REACH**2]


class PatchFeatures:
    """Reduces tokens to the examples' principal components, with objects weighing as much as the rest."""

    def __init__(self, tokens: Sequence[Tokens], heats: Sequence[Tensor]) -> None:
        heat = torch.cat(list(heats))
        weights = (heat / heat.sum().clamp(min=1e-6) + 1 / len(heat)).split(list(map(len, heats)))
        generator = torch.Generator().manual_seed(0)
        drawn = []
        for view_tokens, weight in zip(tokens, weights, strict=True):
            rows = torch.multinomial(weight, 1 + int(3000 * weight.sum()), True, generator=generator)
            drawn.append(torch.from_numpy(view_tokens.values(rows.numpy())))
        sample = torch.cat(drawn)
        self._mean = sample.mean(0)
        variances, axes = torch.linalg.eigh(sample.T.cov())
        variances, axes = variances.flip(0)[:_OWN].clamp(min=1e-4), axes.flip(1)[:, :_OWN]
        gains = variances**-_WHITENING
        self._axes = axes * gains / (variances * gains**2).mean().sqrt()

    @property
    def width(self) -> int:
        return _OWN + len(_RING) * (_NEAR + _FAR) + len(_AROUND)

    @staticmethod
    def own(features: Tensor) -> Tensor:
        """Return the part of features [T, F] that describes each patch itself."""
        return features[:, :_OWN]

    def __call__(self, tokens: Tokens) -> Tensor:
        """Return the features of each patch, shape [T, F]."""
        columns, rows = tokens.grid
        own = ((torch.from_numpy(tokens.values()) - self._mean) @ self._axes).unflatten(0, (rows, columns))
        padded = functional.pad(own, (0, 0, *[_REACH] * 4))
        unit = functional.normalize(padded[..., :_ALIKE], dim=-1)

        def shifted(grid: Tensor, y: int, x: int) -> Tensor:
            return grid[_REACH + y : _REACH + y + rows, _REACH + x : _REACH + x + columns]

        near = [0.5 * shifted(padded, y, x)[..., :_NEAR] for y, x in _RING]
        far = [0.35 * shifted(padded, 2 * y, 2 * x)[..., :_FAR] for y, x in _RING]
        alike = [(shifted(unit, 0, 0) * shifted(unit, y, x)).sum(-1, keepdim=True) for y, x in _AROUND]
        centred = [4 * (cosine - 0.4) for cosine in alike]
        return torch.cat([own, *near, *far, *centred], -1).flatten(0, 1)
