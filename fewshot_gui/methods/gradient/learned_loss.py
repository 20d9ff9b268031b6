"""MAML whose inner loss is meta-learned (Yu et al. 2018).

The paper's loss reads activations alone, since its examples have no labels. Here a network reads how sure
the learner is of an example's label and how unsure overall, and its answer is added to the cross-entropy.
"""

import torch
from torch import Tensor

from fewshot_gui.methods.gradient.inner_loop import GradientMethod
from fewshot_gui.methods.head import perceptron
from fewshot_gui.methods.inputs import Inputs


class LearnedLoss(GradientMethod):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.loss = perceptron(3, 32, 1, faint=True)

    def losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        surprise = super().losses(logits, labels)
        entropy = -(logits.softmax(1) * logits.log_softmax(1)).sum(1)
        learned: Tensor = self.loss(torch.stack([surprise, (-surprise).exp(), entropy], 1))
        return surprise + learned[:, 0]
