"""Siamese networks (Koch et al. 2015): a weighted L1 distance says whether two images are of one class.

It is trained on pairs, the same and the different ones with equal weight. A class is as near as its
nearest example.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from fewshot_gui.methods.class_points import ClassPoints, thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule
from fewshot_gui.methods.inputs import Inputs

_GAIN = 12.0  # of logit, for a distance of 1


class Siamese(ByOdds):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.log_weights = nn.Parameter(torch.zeros(self.width))
        self.boundary = nn.Parameter(torch.tensor(0.7))

    def between(self, points: Tensor, others: Tensor) -> Tensor:
        """Return the learned distances, shape [Q, K]."""
        weights: Tensor = (4 * self.log_weights).exp() / self.width**0.5
        return ((points * weights)[:, None] - others * weights).abs().sum(2)

    def learn(self, support: Support) -> Rule:
        examples = ClassPoints.of(thinned(support)).points  # an empty slot repeats an example
        return lambda points: (
            -_GAIN * torch.stack([self.between(points, members).amin(1) for members in examples], 1)
        )

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        alike = self.logits(support, _GAIN * (self.boundary - self.between(queries, support.points)))
        same = answers[:, None] == support.labels
        return softplus(-alike[same]).mean() + softplus(alike[~same]).mean()
