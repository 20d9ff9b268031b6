"""Prototypical clustering networks (Prabhu et al. 2019): several prototypes a class, softly mixed.

They come from k-means inside each class, started from the examples that are farthest apart. A query's
distance to a class is the mean over its prototypes, weighted by how likely the query is to belong to each.
"""

import torch
from torch import Tensor

from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.class_points import ClassPoints, soft_nearest, thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule
from fewshot_gui.methods.inputs import Inputs

_PROTOTYPES = 4
_ROUNDS = 3
_CLUSTERING = 20.0  # its sharpness; if it is learned on classes of one kind, the prototypes merge
_SAME = 1e-5  # an example this near to a prototype is that prototype


class Pcn(ByDistance):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.mixing = ByShots(log_sharpness=2.0)

    def prototypes(self, support: Support) -> ClassPoints:
        examples = ClassPoints.of(thinned(support))
        centres = examples.farthest_from(ClassPoints.of_means(support), -1)
        for _ in range(_PROTOTYPES - 1):
            centres = centres.beside(examples.farthest_from(centres, _SAME))
        for _ in range(_ROUNDS):
            centres = examples.recentre(centres, torch.tensor(_CLUSTERING))
        return centres

    def learn(self, support: Support) -> Rule:
        prototypes, sharpness = self.prototypes(support), self.mixing(support)["log_sharpness"].exp()

        def mixed(points: Tensor) -> Tensor:
            gaps = prototypes.gaps_to(points)
            return (soft_nearest(gaps, sharpness) * gaps.masked_fill(~prototypes.filled, 0)).sum(2)

        return mixed
