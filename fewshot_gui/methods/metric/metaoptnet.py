"""MetaOptNet (Lee et al. 2019): a multi-class support vector machine that gradients pass through.

The machine is Crammer and Singer's, solved in the dual. The paper differentiates the optimality conditions;
here the steps of an accelerated projected gradient method are unrolled.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.class_points import thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule, spectral_norm
from fewshot_gui.methods.inputs import Inputs

_STEPS = 20
_GAIN = 5.0  # of logit, for a margin of 1


class MetaOptNet(ByOdds):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.machine = ByShots(log_cost=0.0)

    def learn(self, support: Support) -> Rule:
        support = thinned(support)
        cost = self.machine(support)["log_cost"].exp()
        weights = _GAIN * solve(normalize(support.points, dim=1), support.members, cost, _STEPS)
        return lambda points: normalize(points, dim=1) @ weights


def solve(points: Tensor, members: Tensor, cost: Tensor, steps: int) -> Tensor:
    """Return [E, C] weights. An example's dual variables are `cost` times its label less a distribution."""
    kernel = cost * points @ points.T
    rate = 1 / (cost.detach() * spectral_norm(points) ** 2).clamp(min=1e-6)
    shares = ahead = members
    for step in range(steps):
        shares, last = _onto_simplex(ahead + rate * (kernel @ (members - ahead) + 1 - members)), shares
        ahead = shares + step / (step + 3) * (shares - last)
    return cost * points.T @ (members - shares)


def _onto_simplex(rows: Tensor) -> Tensor:
    excess = (rows.sort(1, descending=True).values.cumsum(1) - 1) / torch.arange(1, rows.shape[1] + 1)
    return (rows - excess.amax(1, keepdim=True)).clamp(min=0)
