"""Prototypical networks (Snell et al. 2017) by cosine, with a learned temperature."""

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule, cosine_gaps


class Cosine(ByDistance):
    def learn(self, support: Support) -> Rule:
        return lambda points: cosine_gaps(points, support.means)
