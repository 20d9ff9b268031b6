"""Warped gradient descent (Flennerhag et al. 2020): fixed non-linear layers between the adapted ones.

They are trained to make the queries' loss low after any one step from anywhere along the inner loop's path.
So the meta-gradient passes through a single step, however long the path is.
"""

from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import GradientMethod
from fewshot_gui.methods.head import perceptron
from fewshot_gui.methods.inputs import Inputs


class WarpGrad(GradientMethod):
    second_order = False

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.warps = nn.ModuleList(
            perceptron(width, 16, width, faint=True) for width in self.learner.channels
        )

    def between(self, layer: int, outputs: Tensor) -> Tensor:
        warped: Tensor = outputs + self.warps[layer](outputs.movedim(1, -1)).movedim(-1, 1)
        return warped

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        """Return the loss at one point of the inner loop's path, drawn at random."""
        point = int(torch.randint(self.steps, ()))
        weights = next(islice(self.descend(support), point, None))
        logits = self.predict(self.step(weights, support, second_order=True), queries)
        return cross_entropy(self.logits(support, logits), answers)
