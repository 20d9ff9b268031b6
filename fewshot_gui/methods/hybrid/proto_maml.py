"""Proto-MAML (Triantafillou et al. 2020): MAML whose output layer starts as a prototypical network."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import GAIN, OUTPUT, GradientMethod
from fewshot_gui.methods.gradient.learners import Weights
from fewshot_gui.methods.inputs import Inputs

_BIAS = "output_bias"


class ProtoMaml(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.steps -= 1  # its start is what the others' first step gives

    def start(self, support: Support) -> Weights:
        body = dict(self.learner.start)
        features = self.learner.features(body, support.points, self.between)
        means = Support(features, support.labels, support.ways).means
        return {**body, OUTPUT: means / support.ways**0.5, _BIAS: -GAIN * means.square().sum(1) / 2}

    def classify(self, weights: Weights, features: Tensor) -> Tensor:
        return torch.add(super().classify(weights, features), weights[_BIAS])
