"""The default method: transductive class prototypes in a fitted metric, plus a Gaussian process.

It grew from prototypical networks (Snell et al. 2017), whose textbook form is in `metric/euclidean.py`.

1. Three rounds fit one prototype a class and a metric, to the examples and the folder (`discriminant.py`).
2. A Gaussian process is fitted to the same examples (`gaussian_process.py`).
3. A class's logit is the sum of the two and a log prior. Their weights are meta-learned functions of the
   class's examples and its share of the folder (`calibration.py`), so one rule serves 1 example and 300.
   As examples accrue, leave-one-out errors shift the weight to whichever suits this folder.
4. The temperature and the threshold for unknown come from leave-one-out errors and from the folder.

The rounds would also draw a class towards images of a kind that has no example. So how far an image is from
its nearest class is measured from the examples alone, and the other classes lie beyond it by their log-odds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from fewshot_gui.methods.calibration import (
    ByShots,
    Calibrated,
    Calibration,
    ClassWeights,
    Correction,
    Scales,
    UnknownThreshold,
    Validation,
    sizes,
    unlabelled,
)
from fewshot_gui.methods.centres import distinct
from fewshot_gui.methods.contract import Classifier, Scores, Space, Support
from fewshot_gui.methods.discriminant import Round, SupportStatistics
from fewshot_gui.methods.gaussian_process import GaussianProcess, Posterior
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.space import InNeighbourhoods, Neighbourhoods

_ROUNDS = 3
_SAMPLE = 768  # landmarks that show how hard the folder is
_LEAST_STACKED = 12  # examples of a class. In a smaller one, a left-out example still shows in the prototype.
_STACKING_PRIOR = 15.0  # the precision with which each weight is held to 1, so a few examples change little
_NEWTON_STEPS = 5
_ORIGIN = 1.25  # the similarity that is at distance 0, where a typical example's is 1
_LOG_ODDS_PER_UNIT = 10.0  # of distance
_LOGITS_PER_MEAN = 8.0  # of the Gaussian process, roughly


@dataclass(frozen=True)
class PrototypesAndKernel(Calibrated):
    """The default method, fitted."""

    prototypes: Linear  # to logits, with the priors
    posterior: Posterior
    kernel_weights: Tensor  # [C]
    similarity: Linear  # to the prototypes of the examples alone
    novelty_weights: Tensor  # added to the nearest prototype, the largest mean and the nearest example
    scales: Scales | None = None

    def score(self, points: Tensor) -> Scores:
        raw = self.raw_scores(points, *self.posterior(points))
        return self.scales(raw) if self.scales else raw

    def raw_scores(self, points: Tensor, means: Tensor, nearest: Tensor) -> Scores:
        """Return the uncalibrated scores of points for which the posterior has been evaluated."""
        logits, similarities = self.prototypes.beside(self.similarity)(points).chunk(2, 1)
        signs = torch.stack([similarities.amax(1), means.amax(1), nearest], 1)
        closeness = signs[:, 0] + ((signs - 0.6) * self.novelty_weights).sum(1)
        return Scores(
            torch.addcmul(logits, means, self.kernel_weights),
            # A hard floor would make the nearest images tie, and leave them no heat map.
            softplus(_ORIGIN - closeness, beta=20),
        )

    def distances(self, points: Tensor) -> Tensor:
        return beyond_nearest(self.score(points))


def beyond_nearest(scores: Scores) -> Tensor:
    """Return [Q, C] distances: the novelty to the nearest class, and more to each other by its log-odds."""
    behind = scores.logits.amax(1, keepdim=True) - scores.logits
    return scores.novelty[:, None] + behind / _LOG_ODDS_PER_UNIT


class Prototypical(InNeighbourhoods):
    """The meta-learned settings of the default method."""

    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.part_weights = ByShots(**{str(part): 0.5 for part in range(len(parts))})
        early = (Round(summary=-0.2, examples=1.2, folder=-0.5, sharpness=3.0) for _ in range(_ROUNDS - 1))
        self.rounds = nn.ModuleList([*early, Round(summary=-0.6, examples=0.0, folder=1.5, sharpness=2.4)])
        self.from_examples = Round(summary=-0.2, examples=0.5, folder=0.0, sharpness=2.0)
        self.kernel = GaussianProcess()
        self.class_weights = nn.ModuleList(ClassWeights(factors) for factors in [0] * (_ROUNDS - 1) + [2])
        self.stacking = nn.Buffer(torch.ones(()))  # 0 turns it off
        self.novelty_weights = Correction(4, 3)
        self.reach = UnknownThreshold()
        self.temperature = ByShots(held_out=0.0, steadiness=0.0, smoothness=0.0, sureness=0.0, ways=0.0)
        self.scales = Calibration(signs=6)

    def calibration(self) -> Iterator[nn.Parameter]:
        modules = self.from_examples, self.novelty_weights, self.reach, self.temperature
        return (weight for module in modules for weight in module.parameters())

    def fit(self, space: Space, support: Support) -> Classifier:
        return self.refit(space, support, None)

    def refit(self, space: Space, support: Support, previous: Classifier | None) -> Classifier:
        assert isinstance(space, Neighbourhoods)
        support = distinct(support)
        statistics = SupportStatistics.of(space, support)
        part_weights = torch.stack(list(self.part_weights(support).values()))
        guesses: list[Tensor] = []
        for fit_round, weigh in zip(self.rounds, self.class_weights, strict=True):
            last = fit_round(space, statistics, part_weights, guesses[-1] if guesses else None)
            priors, factors = weigh(support, last.of_landmarks)
            guesses.append((last.of_landmarks + priors).softmax(1))

        earlier = previous.posterior if isinstance(previous, PrototypesAndKernel) else None
        posterior = self.kernel.fit(space, support, earlier)
        by_prototypes, by_kernel = (factors[0] / 2).exp(), _LOGITS_PER_MEAN * factors[1]
        with torch.no_grad():
            rows = posterior.sample(support.counts >= _LEAST_STACKED)
            points, labels = posterior.centres.points[rows], posterior.centres.labels[rows]
            both = (
                last.left_out(support, points, labels) * by_prototypes + priors,
                posterior.left_out(rows) * by_kernel,
            )
            trust = 1 + self.stacking * (stacking_weights(torch.stack(both), labels) - 1)

        similarity = self.from_examples(space, statistics, part_weights, None).logits
        typical = (similarity.weights * support.means.T).sum(0).mean() + 1e-6
        uncalibrated = PrototypesAndKernel(
            prototypes=last.logits.times(by_prototypes).plus(priors).times(trust[0]),
            posterior=posterior,
            kernel_weights=by_kernel * trust[1],
            similarity=similarity.times(1 / typical),
            novelty_weights=self.novelty_weights(sizes(support)),
        )
        return self._calibrate(uncalibrated, space, support, guesses[0].detach(), guesses[-1].detach())

    def _calibrate(
        self,
        fitted: PrototypesAndKernel,
        space: Neighbourhoods,
        support: Support,
        first: Tensor,
        last: Tensor,
    ) -> Classifier:
        """Return the classifier with its scales, given the first and the last round's [L, C] guesses."""
        posterior, sample, chosen = fitted.posterior, space.landmarks[:_SAMPLE], last.argmax(1)
        means, nearest = posterior(sample)
        rows = unlabelled(nearest)
        means, nearest = means[rows], nearest[rows]
        raw, votes = fitted.raw_scores(sample[rows], means, nearest), one_hot(chosen, support.ways).float()
        signs = {
            "held_out": support.held_out[1],
            "steadiness": (first.argmax(1) == chosen).float().mean() - 0.85,
            "smoothness": (space.smooth(votes).detach() * votes).sum(1).mean() - 0.75,
            "sureness": last.amax(1).mean() - 0.75,
            "agreement": (means.argmax(1) == chosen[:_SAMPLE][rows]).float().mean() - 0.8,
            "nearness": nearest.mean() - 0.5,
        }
        inputs = 4 * torch.stack(list(signs.values()))
        signs["ways"] = torch.tensor(math.log(min(support.ways, 20) / 8) / 8)
        first_guess = torch.stack(
            [4 * weight * signs[name] for name, weight in self.temperature(support).items()]
        ).sum()
        left = posterior.sample(support.counts >= 2)
        validation = Validation(
            posterior.centres.labels[left],
            _LOGITS_PER_MEAN * posterior.left_out(left),
            _LOGITS_PER_MEAN * means,
        )
        threshold = self.reach(support, raw.novelty)
        return replace(fitted, scales=self.scales(support, raw, validation, inputs, first_guess, threshold))


def stacking_weights(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the [K] weights under which the sum of K classifiers' [K, n, C] logits best gives the labels.

    This is stacking (Wolpert 1992): logistic regression on K numbers, by Newton's method.
    """
    weights, own = torch.ones(len(logits)), logits[:, torch.arange(len(labels)), labels]
    for _ in range(_NEWTON_STEPS):
        probabilities = torch.tensordot(weights, logits, 1).softmax(1)
        weighted = logits * probabilities
        means = weighted.sum(2)
        gradient = (means - own).sum(1) + _STACKING_PRIOR * (weights - 1)
        hessian = (
            weighted.flatten(1) @ logits.flatten(1).T
            - means @ means.T
            + _STACKING_PRIOR * torch.eye(len(logits))
        )
        weights = (weights - torch.linalg.solve(hessian, gradient).clamp(-0.5, 0.5)).clamp(min=0.1)
    return weights
