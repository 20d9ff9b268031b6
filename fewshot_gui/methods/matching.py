"""Matching networks (Vinyals et al. 2016): a query attends to the examples and takes their labels.

Attention is by cosine. Each class's votes are divided by its examples, so that a full bin has no advantage.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Classifier, Space, Support
from fewshot_gui.methods.head import Distances
from fewshot_gui.methods.metric.attention import soft_gaps
from fewshot_gui.methods.space import AXES, SUMMARY, InNeighbourhoods, Neighbourhoods
from fewshot_gui.methods.threshold import Reach

_MOST_FOCUS = 40  # beyond it, the attention to a far example would round to 0


class Matching(InNeighbourhoods):
    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.settings = ByShots(summary=-0.5, evening=0.5, focus=2.0, sharpness=2.7)
        self.reach = Reach()

    def fit(self, space: Space, support: Support) -> Classifier:
        assert isinstance(space, Neighbourhoods)
        setting = self.settings(support)
        widths = space.moments.diagonal()[:AXES]
        own = (widths + 1 / AXES) ** (-setting["evening"] / 2)
        own = own * ((own.square() * widths).sum() + 1e-6).rsqrt()
        stretch = torch.cat([own, setting["summary"].exp().expand(SUMMARY)])
        examples, votes = normalize(support.points * stretch, dim=1), support.members / support.counts
        focus = setting["focus"].exp().clamp(max=_MOST_FOCUS)

        def gaps(points: Tensor) -> Tensor:
            return soft_gaps(1 - normalize(points * stretch, dim=1) @ examples.T, votes, focus)

        return Distances(gaps, setting["sharpness"].exp(), self.reach(support, gaps(space.landmarks).amin(1)))
