"""Conditional class-aware meta-learning (Jiang et al. 2019): MAML whose learner is modulated by a metric.

An image's place in a metric space scales and shifts the learner's hidden layer. The space is trained to
keep classes apart by a loss of its own, and the inner loop adapts the learner and the modulation alike.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear, normalize

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import GAIN, GradientMethod
from fewshot_gui.methods.gradient.learners import Weights
from fewshot_gui.methods.head import square_gaps
from fewshot_gui.methods.inputs import Inputs

_METRIC = 64
_MODULATION = "modulation"


class Caml(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.metric = nn.Parameter(nn.init.orthogonal_(torch.empty(_METRIC, self.width)))
        self.modulation = nn.Parameter(torch.randn(2 * self.learner.channels[0], _METRIC) / 10)

    def locate(self, points: Tensor) -> Tensor:
        return normalize(linear(points, self.metric), dim=1)

    def start(self, support: Support) -> Weights:
        return {**super().start(support), _MODULATION: self.modulation}

    def predict(self, weights: Weights, points: Tensor) -> Tensor:
        scale, shift = linear(self.locate(points), weights[_MODULATION]).chunk(2, 1)

        def modulate(layer: int, outputs: Tensor) -> Tensor:
            return outputs if layer else outputs * (1 + scale) + shift

        return self.classify(weights, self.learner.features(weights, points, modulate))

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        means = Support(self.locate(support.points), support.labels, support.ways).means
        apart = cross_entropy(-GAIN * square_gaps(self.locate(queries), means), answers)
        return super().objective(support, queries, answers) + apart
