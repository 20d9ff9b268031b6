"""Learning from "not this class" where classes exclude each other, on top of any fitted classifier.

A no says that an image is of some other class, or of none: a partial label. A linear correction of the
logits and of the novelty takes a few steps up the likelihood of these labels. Each step is a ridge regression
in which the examples ask for no change, so it moves the images that are like a rejected one and unlike the
examples. A no that the classifier expected has no gradient, and changes nothing.

Shapes: R rejected images, E the width of a point, C classes.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from fewshot_gui.methods.contract import Classifier, Scores, Support
from fewshot_gui.methods.linear import product
from fewshot_gui.methods.prototypical import beyond_nearest

MOST_REJECTED = 768
"""Images to learn from, which bounds the time of a fit."""

_STEPS, _STEP_SIZE = 4, 3.0
_RIDGE = 0.5
_LOG_ODDS_PER_NOVELTY = 12.0  # that an image is of no class. They are even at a novelty of 1.


@dataclass(frozen=True)
class Corrected(Classifier):
    """A classifier with the correction that its rejections taught."""

    classifier: Classifier
    weights: Tensor  # [E, C + 1], to add to the logits, then to the log-odds of no class

    def score(self, points: Tensor) -> Scores:
        return self.shift(self.classifier.score(points), points)

    def shift(self, scores: Scores, points: Tensor) -> Scores:
        """Return the uncorrected scores of [Q, E] points with the correction added."""
        return _shifted(scores, product(points, self.weights))

    def distances(self, points: Tensor) -> Tensor:
        return beyond_nearest(self.score(points))


def known_probability(novelty: Tensor) -> Tensor:
    """Return the probability that an image is of a class that has examples."""
    return (_LOG_ODDS_PER_NOVELTY * (1 - novelty)).sigmoid()


def learn_rejections(
    classifier: Classifier, support: Support, points: Tensor, scores: Scores, rejected: Tensor
) -> Corrected:
    """Return the classifier, corrected by [R, E] points, their scores, and the [R, C] mask of their noes."""
    weight = max(1, len(points) / len(support.points))
    scatter = weight * product(support.points.T, support.points) + points.T @ points
    scatter += _RIDGE * torch.eye(len(scatter))
    regress = torch.cholesky_solve(points.T, torch.linalg.cholesky(scatter))  # [E, R]
    weights = points.new_zeros(points.shape[1], support.ways + 1)
    for _ in range(_STEPS):
        now = _shifted(scores, points @ weights)
        no_class = _LOG_ODDS_PER_NOVELTY * (now.novelty[:, None] - 1)
        prior = torch.cat([now.logits.log_softmax(1) + logsigmoid(-no_class), logsigmoid(no_class)], 1)
        posterior = torch.cat([prior[:, :-1].masked_fill(rejected, -torch.inf), prior[:, -1:]], 1).softmax(1)
        of_classes = posterior[:, :-1] - now.logits.softmax(1) * (1 - posterior[:, -1:])
        gradient = torch.cat([of_classes, posterior[:, -1:] - no_class.sigmoid()], 1)
        weights = weights + _STEP_SIZE * regress @ gradient
    return Corrected(classifier, weights)


def _shifted(scores: Scores, shifts: Tensor) -> Scores:
    novelty = scores.novelty + shifts[:, -1] / _LOG_ODDS_PER_NOVELTY
    return Scores(scores.logits + shifts[:, :-1], novelty.clamp(min=0))
