"""Relation networks (Sung et al. 2018): a network scores how well a query goes with a class.

It is trained by squared error towards 1 for the right class and 0 for the others. The paper's module
convolves two stacked feature maps. This one reads two vectors, as their product and their difference.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByOdds, Rule, perceptron
from fewshot_gui.methods.inputs import Inputs


class Relation(ByOdds):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.relate = perceptron(2 * self.width, 32, 1)

    def learn(self, support: Support) -> Rule:
        classes = support.means * self.width**0.5

        def relations(points: Tensor) -> Tensor:
            queries = points[:, None] * self.width**0.5
            scores: Tensor = self.relate(torch.cat([queries * classes, (queries - classes).abs()], 2))
            return scores[:, :, 0]

        return relations

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        scores = self.learn(support)(queries).sigmoid()
        return (scores - one_hot(answers, support.ways)).square().sum(1).mean()
