"""A black box: a network reads the examples and writes a linear classifier (after Bertinetto et al. 2016).

It pools each class's examples, and sets them beside the pool of all classes, so neither order matters.
"""

import torch
from torch.nn.functional import normalize

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule, perceptron
from fewshot_gui.methods.inputs import Inputs

_HIDDEN = 96
_GAIN = 10.0


class Hypernetwork(ByOdds):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.reader = perceptron(self.width, _HIDDEN, self.width, faint=True)
        self.writer = perceptron(2 * self.width + 1, _HIDDEN, self.width + 1, faint=True)

    def learn(self, support: Support) -> Rule:
        scale = self.width**0.5
        examples = scale * normalize(support.points, dim=1)
        classes = Support(examples + self.reader(examples), support.labels, support.ways).means
        context = torch.cat([classes, classes.mean(0).expand_as(classes), 1 / support.counts[:, None]], 1)
        change, bias = self.writer(context).split([self.width, 1], 1)
        weights = _GAIN * normalize(classes + change, dim=1)
        return lambda points: normalize(points, dim=1) @ weights.T + bias.T
