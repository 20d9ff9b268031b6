"""Prototypical networks as published (Snell et al. 2017): the squared distance to each class's mean."""

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule, square_gaps


class Euclidean(ByDistance):
    def learn(self, support: Support) -> Rule:
        return lambda points: square_gaps(points, support.means)
