"""A detector for one class: whether it is anywhere in an image, learned from answers of yes and no.

One yes-or-no task for each class is ProtoTransformer's idea (Wu et al. 2021). Here an image is a bag of
views, as in multiple-instance learning. Every view of a "no" is a no. Of a "yes" only some need be, so each
is weighted by how well it agrees with the other examples. An image's score is a soft maximum over its views.

The detector is a weighted ridge regression whose penalty is the variance of the folder's scores, so the
folder stands in for missing "no" examples. With one example it is a prototype in the folder's metric. With
many, the weights move to the examples near the boundary, as in a support vector machine. Its leave-one-out
scores have a closed form, and serve for calibration and for finding wrong answers. The attention, the
pooling and the calibration are meta-learned.

Shapes: V views of an image, the whole first; Y yes and N no examples; K axes of the folder.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.contract import Space
from fewshot_gui.methods.presence_calibration import PresenceCalibration, summarise

SAMPLED_IMAGES = 1024
"""How many images of the folder show how common a class is."""

_IDENTIFYING = 8  # coordinates of a point

# The regression's numbers are fixed. Learned ones failed with thousands of answers, which few tasks have.
_REGRESSION_ROUNDS = 3
_VARIANCE_FLOOR = 0.03
_REFOCUS = 0.2  # how far the held-out scores of a yes's views move its attention
_HARDEST = 768  # views of the "no" examples that enter a regression


@dataclass(frozen=True)
class BinarySupport:
    """One class's examples of yes and of no."""

    yes: Tensor  # [Y, V, E], at least one
    shown: Tensor  # [Y, V] bool: the views that may hold the subject, which a box narrows down
    no: Tensor  # [N, V, E]


@dataclass(frozen=True)
class FolderStatistics:
    """The principal axes of a folder's views, and a sample of its images. All classes share them."""

    centre: Tensor  # [E]
    axes: Tensor  # [E, K], scaled so that a view has about unit length
    variances: Tensor  # [K], which sum to about 1
    landmarks: Tensor  # [L, K]
    images: Tensor  # [n, V, E]

    @classmethod
    def of(cls, space: Space, images: Tensor) -> Self:
        landmarks = space.landmarks.detach()
        centre = landmarks.sum(0) / (len(landmarks) + 0.1)  # so that a lone image is not the centre itself
        _, widths, axes = torch.linalg.svd((landmarks - centre).double(), full_matrices=False)
        total = widths.square().sum() + 1e-9
        axes = (axes.T * (len(landmarks) / total).sqrt()).float()
        variances = (widths.square() / total).float()
        return cls(centre, axes, variances, (landmarks - centre) @ axes, images)

    def project(self, points: Tensor) -> Tensor:
        """Return [..., K] coordinates of [..., E] points."""
        return (points - self.centre) @ self.axes

    def along(self, points: Tensor, direction: Tensor) -> Tensor:
        """Return `project(points) @ direction`, without the cost of projecting."""
        weights = self.axes @ direction
        return points @ weights - self.centre @ weights

    def spread(self, directions: Tensor) -> Tensor:
        """Return the standard deviation of the folder's views along [..., K] directions, shape [..., 1]."""
        return ((directions.square() * self.variances).sum(-1, keepdim=True) + 1e-9).sqrt()

    def unanswered(self, support: BinarySupport) -> Tensor:
        """Return which sampled images are not examples, shape [n]. A few coordinates identify one.

        They are compared with a tolerance, since an image that is placed again is rounded differently.
        """
        answered = torch.cat([support.yes[:, 0, :_IDENTIFYING], support.no[:, 0, :_IDENTIFYING]])
        gaps = torch.cdist(self.images[:, 0, :_IDENTIFYING].detach(), answered.detach(), p=torch.inf)
        return gaps.amin(1) > 1e-5


@dataclass(frozen=True)
class Ranker:
    """Scores that order images by one class. Over the folder's views they have a variance of 1."""

    weights: Tensor  # [E]
    biases: Tensor  # [V]; the whole image has its own
    softness: Tensor  # of the maximum

    def by_view(self, bags: Tensor) -> Tensor:
        """Return the [Q, V] scores of [Q, V, E] bags."""
        return bags @ self.weights + self.biases[: bags.shape[1]]

    def pool(self, by_view: Tensor) -> Tensor:
        """Return the soft maximum of [Q, V] scores, shape [Q]."""
        return self.softness * ((by_view / self.softness).logsumexp(1) - math.log(by_view.shape[1]))

    def __call__(self, bags: Tensor) -> Tensor:
        return self.pool(self.by_view(bags))


@dataclass(frozen=True)
class LinearDetector:
    """A ranker whose scores are calibrated."""

    ranker: Ranker
    slope: Tensor
    intercept: Tensor
    held_out: Tensor  # [Y + N] the log-odds of each example, yes first, from the others alone
    share: float  # of the folder that has the class, estimated

    def by_view(self, bags: Tensor) -> Tensor:
        return self.ranker.by_view(bags)

    def __call__(self, bags: Tensor) -> Tensor:
        """Return the log-odds that each image has the class, shape [Q]."""
        return self.slope * self.ranker(bags) + self.intercept


@dataclass(frozen=True)
class _Regression:
    """A weighted ridge regression on M points, with an intercept."""

    points: Tensor  # [M, K + 1]
    weights: Tensor  # [M]
    targets: Tensor  # [M]
    cholesky: Tensor  # [K + 1, K + 1]
    solution: Tensor  # [K + 1]

    @classmethod
    def fit(cls, points: Tensor, weights: Tensor, targets: Tensor, penalty: Tensor) -> Self:
        points = pad(points, (0, 1), value=1)
        weighted = points.T * weights
        cholesky = torch.linalg.cholesky(weighted @ points + penalty.diag())
        solution = torch.cholesky_solve((weighted @ targets)[:, None], cholesky)[:, 0]
        return cls(points, weights, targets, cholesky, solution)

    def without_each(self, rows: slice) -> Tensor:
        """Return how leaving out each of these points would change the solution, shape [n, K + 1]."""
        points, weights = self.points[rows], self.weights[rows]
        solved = torch.cholesky_solve(points.T, self.cholesky).T
        leverages = (weights * (solved * points).sum(1)).clamp(max=0.99)
        return solved * (weights * (points @ self.solution - self.targets[rows]) / (1 - leverages))[:, None]


class Presence(nn.Module):
    """Fits detectors. Its settings are logarithms or logits, unless they are offsets or factors."""

    def __init__(self) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(
            ByShots(floor=floor, focus=-0.4, whole=0.0, own=-1.5, pull=0.8, among=0.6, edge=0.85)
            for floor in (-5.4, -2.2)
        )
        self.pooling = ByShots(whole=-0.1, softness=-0.9)
        self.calibration = PresenceCalibration()

    def fit(self, folder: FolderStatistics, support: BinarySupport) -> LinearDetector:
        ranker, held_out = self.rank(folder, support)
        (shots, views), sampled = support.shown.shape, ranker(folder.images)
        yes, no, unanswered = held_out[:shots], held_out[shots:], sampled[folder.unanswered(support)]
        slope, intercept = self.calibration(summarise(ranker(support.yes), yes, no, unanswered, views))
        share = float((slope * sampled + intercept).sigmoid().mean())
        return LinearDetector(ranker, slope, intercept, slope * held_out + intercept, share)

    def rank(self, folder: FolderStatistics, support: BinarySupport) -> tuple[Ranker, Tensor]:
        """Return a ranker, and the leave-one-out score of each example, yes first, shape [Y + N]."""
        yes, no = folder.project(support.yes), support.no.flatten(0, 1)
        shots, views = support.shown.shape
        attention, shift, direction = self._attend(folder, yes, support)
        no_weights: Tensor | None = None
        for _ in range(_REGRESSION_ROUNDS):
            subjects = (attention.softmax(1)[:, :, None] * yes).sum(1) + shift
            yes_weights, latest = _example_weights(subjects @ direction, folder.along(no, direction))
            # Without the mean, the hardest views of one round would be the easiest of the next.
            no_weights = latest if no_weights is None else (no_weights + latest) / 2
            hardest_weights, hardest = no_weights.topk(min(_HARDEST, len(no)))
            # The other views of no are much like the folder, so they add their weight to the penalty.
            rest = no_weights.sum() - hardest_weights.sum()
            regression = _Regression.fit(
                torch.cat([subjects, folder.project(no[hardest])]),
                torch.cat([yes_weights, hardest_weights]),
                pad(torch.ones(shots), (0, len(hardest))),
                torch.cat([(1 + rest) * folder.variances + _VARIANCE_FLOOR, 1 + rest[None]]),
            )
            spread = folder.spread(regression.solution[:-1])
            direction = regression.solution[:-1] / spread
            changes = _products(yes, regression.without_each(slice(shots)) / spread)
            attention = attention + _REFOCUS * (yes @ direction + changes)

        setting, weights = self.pooling.at(shots), folder.axes @ direction
        biases = torch.where(torch.arange(views) == 0, setting["whole"], 0) - folder.centre @ weights
        ranker = Ranker(weights, biases, setting["softness"].exp())
        with torch.no_grad():
            images, owner = torch.unique(hardest // views, return_inverse=True)
            by_view = regression.without_each(slice(shots, None)) / spread
            by_image = by_view.new_zeros(len(images), by_view.shape[1]).index_add(0, owner, by_view)
            of_no = ranker.by_view(support.no)
            of_no[images] += _products(folder.project(support.no[images]), by_image)
            return ranker, ranker.pool(torch.cat([ranker.by_view(support.yes) + changes, of_no]))

    def _attend(
        self, folder: FolderStatistics, yes: Tensor, support: BinarySupport
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Find the views that the [Y, V, K] examples have in common.

        Returns [Y, V] logits of attention, how far the folder's similar views shift the prototype, and a
        first direction towards it.
        """
        shots, is_whole, noes = len(yes), torch.arange(yes.shape[1]) == 0, len(support.no)
        # The "no" examples gradually replace the folder's centre, which is 0.
        rest = noes / (noes + 3) * folder.project(support.no.mean((0, 1))) if noes else 0
        hidden = torch.zeros(support.shown.shape).masked_fill(~support.shown, -torch.inf)
        subjects = (hidden.softmax(1)[:, :, None] * yes).sum(1)
        prototype = subjects.mean(0)
        for setting in (curves.at(shots) for curves in self.rounds):  # type: ignore[operator]
            precision = 1 / (folder.variances + setting["floor"].exp())
            # An example would always agree with itself, so it has little say in its own views.
            others = prototype - (1 - setting["own"].sigmoid()) * subjects / max(shots, 2)
            directions = precision * (others - rest)
            agreement = torch.einsum("yvk,yk->yv", yes, directions / folder.spread(directions))
            attention = (
                setting["focus"].exp() * agreement + torch.where(is_whole, setting["whole"], 0) + hidden
            )
            subjects = (attention.softmax(1)[:, :, None] * yes).sum(1)
            direction = precision * (subjects.mean(0) - rest)
            direction = direction / folder.spread(direction)
            # The folder's own views of the subject are further examples.
            edge = setting["edge"] * (subjects @ direction).mean()
            alike = (setting["among"].exp() * (folder.landmarks @ direction - edge)).sigmoid()
            worth = setting["pull"].exp() * 3 / (alike.sum() + 10)
            prototype = (subjects.sum(0) + worth * alike @ folder.landmarks) / (shots + worth * alike.sum())
        return attention, prototype - subjects.mean(0), direction


def _example_weights(yes: Tensor, no: Tensor) -> tuple[Tensor, Tensor]:
    """Return the weights of examples with these scores: the more, the nearer to the other side."""
    typical = yes.mean().clamp(min=0.5)
    return 0.11 * (1.5 * (1 - yes / typical)).sigmoid(), 0.05 * (4 * (no / typical - 0.3)).sigmoid()


def _products(bags: Tensor, solutions: Tensor) -> Tensor:
    """Return the [n, V] scores of [n, V, K] bags, each under its own solution of [n, K + 1]."""
    return torch.einsum("nvk,nk->nv", bags, solutions[:, :-1]) + solutions[:, -1:]
