"""Matching networks (Vinyals et al. 2016): a query attends to the examples and takes their labels.

Attention is by cosine. Each class's votes are divided by its examples, so that a full bin has no advantage.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Classifier, Scores, Space, Support
from fewshot_gui.methods.space import AXES, SUMMARY, InNeighbourhoods, Neighbourhoods
from fewshot_gui.methods.threshold import Reach

_MOST_FOCUS = 40  # beyond it, the attention to a far example would round to 0


@dataclass(frozen=True)
class Attention(Classifier):
    stretch: Tensor  # [E], the weight of each direction
    examples: Tensor  # [S, E]
    votes: Tensor  # [S, C]
    focus: Tensor
    sharpness: Tensor
    reach: Tensor

    def score(self, points: Tensor) -> Scores:
        gaps = self._gaps(points)
        return Scores(-self.sharpness * gaps, gaps.amin(1) / self.reach)

    def distances(self, points: Tensor) -> Tensor:
        return self._gaps(points) / self.reach

    def _gaps(self, points: Tensor) -> Tensor:
        """A soft minimum of the cosine distances to a class's examples."""
        cosines = normalize(points * self.stretch, dim=1) @ self.examples.T
        attention = (self.focus * (cosines - 1)).exp()
        return (-(attention @ self.votes).log() / self.focus).clamp(min=0)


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
        unscaled = Attention(
            stretch,
            examples=normalize(support.points * stretch, dim=1),
            votes=support.members / support.counts,
            focus=setting["focus"].exp().clamp(max=_MOST_FOCUS),
            sharpness=setting["sharpness"].exp(),
            reach=torch.ones(()),
        )
        return replace(unscaled, reach=self.reach(support, unscaled.distances(space.landmarks).amin(1)))
