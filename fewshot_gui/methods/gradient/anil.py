"""Almost no inner loop (Raghu et al. 2020): MAML that adapts the output layer alone."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.gradient.inner_loop import OUTPUT, GradientMethod
from fewshot_gui.methods.gradient.learners import Weights
from fewshot_gui.methods.head import Rule


class Anil(GradientMethod):
    def start(self, support: Support) -> Weights:
        return {OUTPUT: torch.zeros(support.ways, self.learner.width)}

    def predict(self, weights: Weights, points: Tensor) -> Tensor:
        """Return the logits. The points are features already, so the body runs once, not at every step."""
        return self.classify(weights, points)

    def learn(self, support: Support) -> Rule:
        def body(points: Tensor) -> Tensor:
            return self.learner.features(dict(self.learner.start), points, self.between)

        rule = super().learn(Support(body(support.points), support.labels, support.ways))
        return lambda points: rule(body(points))
