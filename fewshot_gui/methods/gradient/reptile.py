"""Reptile (Nichol et al. 2018): train on a task, then move the starting weights towards the result."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import RATE, GradientMethod
from fewshot_gui.methods.inputs import Inputs


class Reptile(GradientMethod):
    second_order = False
    teaches_trunk = False

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.steps += 1

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        """Return a loss whose gradient is the start less the result. The queries count as examples too."""
        with torch.no_grad():
            result = self.adapt(support.joined(queries, answers))
        gaps = [(weight - result[name]).square().sum() for name, weight in self.learner.start.items()]
        return torch.stack(gaps).sum() / (2 * RATE)
