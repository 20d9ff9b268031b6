"""Meta-SGD (Li et al. 2017): MAML that also learns a rate, of either sign, for every single weight."""

import torch
from torch import Tensor, nn

from fewshot_gui.methods.gradient.inner_loop import OUTPUT, GradientMethod
from fewshot_gui.methods.inputs import Inputs

_PACE = 5  # the rates have further to go in meta-training than the weights


class MetaSgd(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        shapes = {name: weight.shape for name, weight in self.learner.start.items()}
        shapes[OUTPUT] = (self.learner.width,)  # the classes share theirs
        self.rates = nn.ParameterDict({name: torch.zeros(shape) for name, shape in shapes.items()})

    def direction(self, name: str, gradient: Tensor) -> Tensor:
        scaled: Tensor = (1 + _PACE * self.rates[name]) * gradient
        return scaled
