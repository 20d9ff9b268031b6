"""Proactive and adaptive meta-learning (Gui et al. 2018): MAML, then a map towards many-shot weights.

A network corrects each class's adapted output weights. Besides the queries' loss, it is trained to give
the weights that the inner loop would have found with the queries as examples too.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import OUTPUT, GradientMethod
from fewshot_gui.methods.gradient.learners import Weights
from fewshot_gui.methods.head import Rule, perceptron
from fewshot_gui.methods.inputs import Inputs


class Paml(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.regression = perceptron(self.learner.width + 1, 128, self.learner.width, faint=True)

    def corrected(self, support: Support) -> Weights:
        weights = self.adapt(support)
        scale = weights[OUTPUT].numel() ** 0.5
        known = torch.cat([scale * weights[OUTPUT], 1 / support.counts[:, None]], 1)
        return {**weights, OUTPUT: weights[OUTPUT] + self.regression(known) / scale}

    def shortfall(self, weights: Weights, many: Support) -> Tensor:
        """Return how far output weights are from those of more examples."""
        with torch.no_grad():
            target = self.adapt(many)[OUTPUT]
        return (weights[OUTPUT] - target).square().sum()

    def learn(self, support: Support) -> Rule:
        return partial(self.predict, self.corrected(support))

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        weights = self.corrected(support)
        loss = cross_entropy(self.logits(support, self.predict(weights, queries)), answers)
        return loss + self.shortfall(weights, support.joined(queries, answers))
