"""Infinite mixture prototypes (Allen et al. 2019): a class gets as many prototypes as its examples call for.

Each class starts from its mean. As in DP-means, an example that is too far from its class's prototypes
starts another; the farthest goes first, so that order does not matter. How far is too far follows from the
meta-learned variance of a cluster. A class is as near as its nearest prototype.
"""

import math

from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.class_points import ClassPoints, thinned
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule
from fewshot_gui.methods.inputs import Inputs

_CONCENTRATION = 0.1
_MOST_PROTOTYPES = 12


class Imp(ByDistance):
    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs)
        self.cluster = ByShots(log_variance=-2.5)

    def prototypes(self, support: Support) -> ClassPoints:
        variance = self.cluster(support)["log_variance"].exp()
        between = support.means.var(0, correction=0).mean()
        too_far = variance * (self.width / 2 * (between / variance).log1p() - math.log(_CONCENTRATION))
        examples = ClassPoints.of(thinned(support))
        centres = ClassPoints.of_means(support)
        for _ in range(_MOST_PROTOTYPES - 1):
            new = examples.farthest_from(centres, too_far)
            if not new.filled.any():
                break
            centres = centres.beside(new)
        return examples.recentre(centres, 1 / variance)

    def learn(self, support: Support) -> Rule:
        prototypes = self.prototypes(support)
        return lambda points: prototypes.gaps_to(points).amin(2)
