"""Matching networks as published (Vinyals et al. 2016): attention over the examples, by cosine.

Each class's votes are divided by its examples, so that a full bin has no advantage.
"""

from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.head import ByDistance, Rule, cosine_gaps
from fewshot_gui.methods.linear import product

_FOCUS = 10.0


class Attention(ByDistance):
    def learn(self, support: Support) -> Rule:
        votes = support.members / support.counts
        return lambda points: soft_gaps(cosine_gaps(points, support.points), votes, _FOCUS)


def soft_gaps(gaps: Tensor, votes: Tensor, focus: Tensor | float) -> Tensor:
    """Return the [Q, C] soft minimum of the [Q, S] distances to each class's examples, by [S, C] votes."""
    return (-product((-focus * gaps).exp(), votes).log() / focus).clamp(min=0)
