"""Matching networks (Vinyals et al. 2016): a query attends to the examples and takes their labels.

Attention is by cosine. Each class's votes are divided by its examples, so that a full bin has no advantage.
How common a class is comes in as a prior, from its examples and its share of the folder.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from fewshot_gui.methods.calibration import (
    ByShots,
    Calibrated,
    Calibration,
    ClassWeights,
    Scales,
    UnknownThreshold,
    Validation,
    unlabelled,
)
from fewshot_gui.methods.centres import Centres, chunks, distinct
from fewshot_gui.methods.contract import Classifier, Scores, Space, Support
from fewshot_gui.methods.linear import product
from fewshot_gui.methods.metric.attention import soft_gaps
from fewshot_gui.methods.space import AXES, SUMMARY, InNeighbourhoods, Neighbourhoods

_MOST_FOCUS = 40  # beyond it, the attention to a far example would round to 0
_VALIDATED = 512  # examples


@dataclass(frozen=True)
class _Attention:
    """Soft minimum cosine distances to the examples of each class."""

    stretch: Tensor  # [E]
    keys: Tensor  # [M, E], stretched and of unit length
    votes: Tensor  # [M, C]
    focus: Tensor

    def cosines(self, points: Tensor) -> Tensor:
        return product(normalize(points * self.stretch, dim=1), self.keys.T)

    def __call__(self, points: Tensor) -> Tensor:
        pieces = chunks(points, len(self.keys))
        return torch.cat([soft_gaps(1 - self.cosines(piece), self.votes, self.focus) for piece in pieces])


@dataclass(frozen=True)
class _Matcher(Calibrated):
    """The method, fitted."""

    attention: _Attention
    sharpness: Tensor  # [C]
    priors: Tensor  # [C]
    scales: Scales | None = None

    def raw_scores(self, gaps: Tensor) -> Scores:
        return Scores(self.priors - self.sharpness * gaps, gaps.amin(1))

    def score(self, points: Tensor) -> Scores:
        assert self.scales
        return self.scales(self.raw_scores(self.attention(points)))

    def distances(self, points: Tensor) -> Tensor:
        assert self.scales
        raw = self.raw_scores(self.attention(points))
        behind = (raw.logits.amax(1, keepdim=True) - raw.logits) / self.sharpness.mean()
        return self.scales(raw).novelty[:, None] + behind / self.scales.threshold


class Matching(InNeighbourhoods):
    """The meta-learned settings of a matching network in the folder's space."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.settings = ByShots(summary=-0.5, evening=0.5, focus=2.0, sharpness=2.7)
        self.class_weights = ClassWeights(factors=1)
        self.reach = UnknownThreshold()
        self.scales = Calibration(signs=1)

    def calibration(self) -> Iterator[nn.Parameter]:
        return self.reach.parameters()

    def fit(self, space: Space, support: Support) -> Classifier:
        assert isinstance(space, Neighbourhoods)
        support = distinct(support)
        setting, centres = self.settings(support), Centres.of(space, support)
        widths = space.moments.diagonal()[:AXES]
        own = (widths + 1 / AXES) ** (-setting["evening"] / 2)
        own = own * ((own.square() * widths).sum() + 1e-6).rsqrt()
        stretch = torch.cat([own, setting["summary"].exp().expand(SUMMARY)])
        votes = normalize(
            (one_hot(centres.labels, support.ways) * centres.sizes[:, None]).float(), p=1, dim=0
        )
        focus, sharpness = setting["focus"].exp().clamp(max=_MOST_FOCUS), setting["sharpness"].exp()
        attention = _Attention(stretch, normalize(centres.points * stretch, dim=1), votes, focus)

        cosines = attention.cosines(space.landmarks)
        gaps, nearest = soft_gaps(1 - cosines, votes, focus), cosines.amax(1)
        priors, (factors,) = self.class_weights(support, -sharpness * gaps)
        fitted, rows = _Matcher(attention, sharpness * (factors / 2).exp(), priors), unlabelled(nearest)
        raw = fitted.raw_scores(gaps[rows])
        with torch.no_grad():
            others = attention.cosines(centres.points[:_VALIDATED]).fill_diagonal_(-1)
            left_out = fitted.raw_scores(soft_gaps(1 - others, votes, focus)).logits
        validation = Validation(centres.labels[:_VALIDATED], left_out, raw.logits)
        nearness, threshold = 4 * nearest[rows].mean(0, keepdim=True) - 2, self.reach(support, raw.novelty)
        return replace(
            fitted, scales=self.scales(support, raw, validation, nearness, torch.zeros(()), threshold)
        )
