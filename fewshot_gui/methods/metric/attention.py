"""Matching networks as published (Vinyals et al. 2016): attention over the examples, by cosine.

Each class's votes are divided by its examples, so that a full bin has no advantage.
"""

from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule, cosine_gaps

_FOCUS = 10.0


class Attention(ByDistance):
    def learn(self, support: Support) -> Rule:
        votes = support.members / support.counts

        def gaps(points: Tensor) -> Tensor:
            attention = (-_FOCUS * cosine_gaps(points, support.points)).exp()
            return (-(attention @ votes).log() / _FOCUS).clamp(min=0)

        return gaps
