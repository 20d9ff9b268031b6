"""Meta-learned numbers that change with how many examples the classes have."""

import math

import torch
from torch import Tensor, nn

from fewshot_gui.methods.contract import Support

_TYPICAL_SHOTS = 5
_MOST_SHOTS = 32  # training sees no more, so the curves are level from here on


class ByShots(nn.Module):
    """Named settings, each a parabola in the logarithm of the shots that starts level at its given value."""

    def __init__(self, **initial: float) -> None:
        super().__init__()
        self._names = tuple(initial)
        self.curves = nn.Parameter(torch.tensor([[value, 0.0, 0.0] for value in initial.values()]))

    def forward(self, support: Support) -> dict[str, Tensor]:
        return self.at(float(support.counts.log().mean().exp()))

    def at(self, shots: float) -> dict[str, Tensor]:
        x = math.log(min(shots, _MOST_SHOTS), _TYPICAL_SHOTS) - 1
        return dict(zip(self._names, self.curves @ torch.tensor([1, x, x * x / 2]), strict=True))
