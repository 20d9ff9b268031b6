"""Whether a class is somewhere in an image: a task of its own, with a prototype for yes and one for no.

The idea of one yes-or-no task for each class is ProtoTransformer's (Wu et al. 2021). Here an image is a bag
of views, as in multiple-instance learning. Every view of a "no" is a no. Of a "yes" only some need be, so
each counts by how well it agrees with the other examples. The folder stands in for the "no" examples while
there are few or none. An image's score is a soft maximum over its views. Every setting is meta-learned.

Shapes: V views of an image, the whole first; Y yes and N no examples; K axes of the folder.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Space

SURVEYED = 192
"""Images of the folder that show what an ordinary score is."""

_ROUNDS = 2
_HARDEST = 512  # views of the "no" examples that shape the metric
_FULL_SUPPORT = 32  # examples, from which their scatter has its whole weight


@dataclass(frozen=True)
class Question:
    """One class's examples."""

    yes: Tensor  # [Y, V, E], at least one
    shown: Tensor  # [Y, V] bool: the views that may hold the subject, which a box narrows down
    no: Tensor  # [N, V, E]


@dataclass(frozen=True)
class Survey:
    """What all questions need of the folder."""

    centre: Tensor  # [E]
    axes: Tensor  # [E, K], scaled so that a view has about unit length
    variances: Tensor  # [K], which sum to about 1
    landmarks: Tensor  # [L, K]
    images: Tensor  # [n, V, K]

    @classmethod
    def of(cls, space: Space, images: Tensor) -> Self:
        """`images` is [n, V, E], a sample of the folder."""
        landmarks = space.landmarks.detach()
        centre = landmarks.sum(0) / (len(landmarks) + 0.1)  # so that a lone image is not the centre itself
        _, widths, axes = torch.linalg.svd((landmarks - centre).double(), full_matrices=False)
        total = widths.square().sum() + 1e-9
        axes = (axes.T * (len(landmarks) / total).sqrt()).float()
        variances = (widths.square() / total).float()
        return cls(centre, axes, variances, (landmarks - centre) @ axes, (images - centre) @ axes)

    def project(self, points: Tensor) -> Tensor:
        return (points - self.centre) @ self.axes


@dataclass(frozen=True)
class Detector:
    """The answer to one question."""

    weights: Tensor  # [E]
    bias: Tensor
    whole: Tensor  # what the first view gets on top
    softness: Tensor  # of the maximum
    slope: Tensor
    threshold: Tensor

    def by_view(self, bags: Tensor) -> Tensor:
        """[Q, V, E] to [Q, V]"""
        return bags @ self.weights + self.bias + self.whole * (torch.arange(bags.shape[1]) == 0)

    def __call__(self, bags: Tensor) -> Tensor:
        """[Q] log-odds."""
        return self.slope * (_soft_maximum(self.by_view(bags), self.softness) - self.threshold)


class Presence(nn.Module):
    """Its settings are logarithms or logits, unless they are offsets or shares."""

    def __init__(self) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(
            ByShots(floor=-4.5, focus=0.0, whole=0.0, own=-2.0, pull=0.0, among=0.5, edge=0.7)
            for _ in range(_ROUNDS)
        )
        self.metric = ByShots(
            floor=-4.5, yes=-3.0, no=-3.0, against=0.0, hardness=-0.5, whole=0.0, softness=-0.7
        )
        self.odds = ByShots(
            yes=0.6,
            no=0.3,
            spread=-0.3,
            unopposed=0.0,
            valley=0.0,
            slope=0.5,
            by_gap=0.2,
            by_clarity=0.5,
            by_margin=0.0,
        )

    def fit(self, survey: Survey, question: Question) -> Detector:
        yes, no, shots = survey.project(question.yes), survey.project(question.no), len(question.yes)
        opposed = len(no) / (len(no) + 3)  # how far the "no" examples replace the folder's centre, which is 0
        rest = opposed * no.flatten(0, 1).sum(0) / max(no[..., 0].numel(), 1)
        subjects, prototype, direction = self._find_subjects(survey, yes, question.shown, rest)

        setting = self.metric.at(shots)
        residuals = (subjects - prototype) * min(1, _FULL_SUPPORT / shots) ** 0.5
        covariance = (survey.variances + setting["floor"].exp()).diag()
        covariance = covariance + setting["yes"].exp() * residuals.T @ residuals
        if len(no):
            likeness, hardest = (no.flatten(0, 1) @ direction).topk(min(_HARDEST, no[..., 0].numel()))
            views, shares = no.flatten(0, 1)[hardest], (setting["hardness"].exp() * likeness).softmax(0)
            rest = opposed * setting["against"].sigmoid() * (shares @ views)
            weight = setting["no"].exp() * min(len(no), _FULL_SUPPORT)
            covariance = covariance + weight * (views.T * shares) @ views
        solved = torch.cholesky_solve((prototype - rest)[:, None], torch.linalg.cholesky(covariance))
        direction = _standard(survey, solved[:, 0])

        offsets, softness = setting["whole"] * (torch.arange(yes.shape[1]) == 0), setting["softness"].exp()
        scores = (_soft_maximum(bags @ direction + offsets, softness) for bags in (yes, no, survey.images))
        weights = survey.axes @ direction
        return Detector(weights, -survey.centre @ weights, setting["whole"], softness, *self._odds(*scores))

    def _find_subjects(
        self, survey: Survey, yes: Tensor, shown: Tensor, rest: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """What each example is an example of, [Y, K]; their prototype; and a first direction towards it."""
        shots, is_whole = len(yes), torch.arange(yes.shape[1]) == 0
        hidden = torch.zeros(shown.shape).masked_fill(~shown, -torch.inf)
        subjects = (hidden.softmax(1)[:, :, None] * yes).sum(1)
        prototype = subjects.mean(0)
        for setting in (each.at(shots) for each in self.rounds):  # type: ignore[operator]
            precision = 1 / (survey.variances + setting["floor"].exp())
            # An example would always agree with itself, so it has little say in its own views.
            others = prototype - (1 - setting["own"].sigmoid()) * subjects / max(shots, 2)
            agreement = torch.einsum("yvk,yk->yv", yes, _standard(survey, precision * (others - rest)))
            attention = (setting["focus"].exp() * agreement + setting["whole"] * is_whole + hidden).softmax(1)
            subjects = (attention[:, :, None] * yes).sum(1)
            direction = _standard(survey, precision * (subjects.mean(0) - rest))
            # The folder's own views of the subject are further examples.
            edge = setting["edge"] * (subjects @ direction).mean()
            alike = (setting["among"].exp() * (survey.landmarks @ direction - edge)).sigmoid()
            worth = setting["pull"].exp() * 3 / (alike.sum() + 10)
            prototype = (subjects.sum(0) + worth * alike @ survey.landmarks) / (shots + worth * alike.sum())
        return subjects, prototype, direction

    def _odds(self, yes: Tensor, no: Tensor, folder: Tensor) -> tuple[Tensor, Tensor]:
        """The slope and the threshold, from the scores of the examples and of some of the folder."""
        setting, folder = self.odds.at(len(yes)), folder.detach()
        low, high = folder.quantile(torch.tensor([0.25, 0.6]))
        gap = (yes.mean().detach() - low).clamp(min=0.5)
        opposition = (no.detach() - low).sum() / (len(no) + 2)
        threshold = (
            low
            + (setting["yes"] + setting["unopposed"] / (4 + 2 * len(no))) * gap
            + setting["no"] * opposition
            + setting["spread"] * (high - low)
        )
        # Where the folder falls into two clear heaps, the threshold lies between them, and the odds are high.
        above = (4 * (folder - threshold.detach())).sigmoid()
        top = (above @ folder + yes.mean().detach()) / (above.sum() + 1)
        bottom = ((1 - above) @ folder + low) / (len(folder) - above.sum() + 1)
        squares = above @ (folder - top).square() + (1 - above) @ (folder - bottom).square()
        blur = (squares + 1) / (len(folder) + 1)
        clarity = ((top - bottom).clamp(min=0.1) * blur.rsqrt() / 3).log()
        threshold = torch.lerp(threshold, (top + bottom) / 2, (setting["valley"] + 2 * clarity).sigmoid())
        margin = (yes.mean().detach() - bottom).clamp(min=0.1).log() - (top - bottom).clamp(min=0.1).log()
        slope = setting["slope"] + 2 * setting["by_clarity"] * clarity + setting["by_margin"] * margin
        return slope.exp() * gap ** -setting["by_gap"], threshold


def _standard(survey: Survey, directions: Tensor) -> Tensor:
    """Scaled so that the folder's views have unit variance along each."""
    return directions * ((directions.square() * survey.variances).sum(-1, keepdim=True) + 1e-9).rsqrt()


def _soft_maximum(scores: Tensor, softness: Tensor) -> Tensor:
    """[n, V] to [n]"""
    return softness * ((scores / softness).logsumexp(1) - math.log(scores.shape[1]))


FolderStatistics, SAMPLED_IMAGES = Survey, SURVEYED
