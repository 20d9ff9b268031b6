"""Class prototypes in the metric of linear discriminant analysis.

The metric is the inverse of the scatter within classes, shrunk towards a prior that favours the parts of the
embedding in which these classes differ. Given the probabilities of an earlier round, the prototypes and the
scatter also move towards the folder's own images, as in soft k-means (Ren et al. 2018).
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.linear import Linear, product
from fewshot_gui.methods.space import AXES, SUMMARY, Neighbourhoods

_FULL_FOLDER = 600  # images, from which the folder's scatter has its whole weight
_FULL_SUPPORT = 400  # examples, likewise. More weight would flatten the logits.


@dataclass(frozen=True)
class SupportStatistics:
    """What every round needs of the examples."""

    support: Support
    scatter: Tensor  # [E, E], within the classes
    weight: float  # of one example in it
    separation: Tensor  # [P], how well each part tells the classes apart

    @classmethod
    def of(cls, space: Neighbourhoods, support: Support) -> Self:
        means = support.means
        residuals, apart = support.points - means.index_select(0, support.labels), means - means.mean(0)
        weight = min(1, _FULL_SUPPORT / len(residuals))
        scatter = residuals.T @ residuals * weight  # `product` would be compiled anew for each count
        # The folder's spread stands in for the scatter while there is little or none.
        return cls(support, scatter, weight, _separation(space, apart.T @ apart, scatter + space.moments))


@dataclass(frozen=True)
class Discriminant:
    """One round's result."""

    logits: Linear
    of_landmarks: Tensor  # [L, C] logits
    prototypes: Tensor  # [C, E]
    counts: Tensor  # [C], the examples that each prototype is worth
    factor: Tensor  # [E, E], Cholesky's, of the covariance
    scatter_weight: Tensor  # of one example in the covariance
    length: Tensor

    def left_out(self, support: Support, points: Tensor, labels: Tensor) -> Tensor:
        """Return the [n, C] logits of some examples, each taken out of its prototype and of the scatter.

        They are still a little too good, since each has also swayed the guesses about the folder.
        """
        weights = self.logits.weights
        precision, own, counts = torch.cholesky_inverse(self.factor), labels[:, None], support.counts[labels]

        # A class's weights are precision @ prototype, times a factor that follows the prototype's length.
        prototypes = self.prototypes[labels]
        squares = (self.prototypes @ precision * self.prototypes).sum(1)[labels] + 1e-6
        moved = prototypes + (prototypes - points) / (self.counts[own] - 1)
        solved = product(moved, precision)
        lengths = ((solved * moved).sum(1) + 1e-6) / squares
        factors = (weights.T[labels] * prototypes).sum(1) / squares * lengths ** (-self.length / 2)
        # The scatter loses one residual, which the Sherman-Morrison formula turns into a shift of the point.
        residuals, share = points - support.means[labels], self.scatter_weight * counts / (counts - 1)
        whitened = product(residuals, precision)
        leverage = (share * (whitened * residuals).sum(1)).clamp(max=0.95)
        points = points + (share * (whitened * points).sum(1) / (1 - leverage))[:, None] * residuals
        logits = product(points, weights).scatter(1, own, (factors * (solved * points).sum(1))[:, None])
        return logits + self.logits.bias


class Round(nn.Module):
    """One fit of prototypes and metric. Its settings are logarithms, unless they are exponents or slopes."""

    def __init__(self, summary: float, examples: float, folder: float, sharpness: float) -> None:
        super().__init__()
        self.settings = ByShots(
            summary=summary,  # the weight of the neighbourhood's half of a point
            examples=examples,  # of their scatter
            folder=folder,  # of its scatter
            pull=1.0,  # how many examples the folder's images of a class are worth
            by_examples=0.7,  # how far the parts' separation of the examples decides their weight
            by_guesses=0.5,
            evening=0.0,  # of the folder's wide and narrow axes
            length=1.0,  # 1 makes the similarity a cosine
            length_bias=0.0,
            count_bias=0.0,
            balance=0.0,  # above 0 favours the classes that are guessed least, and below 0 the commonest
            sharpness=sharpness,
            smoothing=0.0,  # the logit of the neighbours' share in the guesses that this round starts from
        )

    def forward(
        self, space: Neighbourhoods, examples: SupportStatistics, part_weights: Tensor, guesses: Tensor | None
    ) -> Discriminant:
        """Return the fit. `guesses` are the [L, C] probabilities that the last round gave the landmarks."""
        setting, counts = self.settings(examples.support), examples.support.counts
        prototypes, spread = examples.support.means, space.moments
        part_weights = part_weights + 3 * setting["by_examples"] * examples.separation
        if guesses is not None:
            guesses = torch.lerp(guesses, space.smooth(guesses), setting["smoothing"].sigmoid())
            mass = guesses.sum(0) + 1e-3
            centres = product(guesses.T, space.landmarks) / mass[:, None]
            pull = setting["pull"].exp() * mass / (mass + 5)
            counts = counts + pull
            prototypes = torch.lerp(prototypes, centres, (pull / counts)[:, None])
            between = (centres.T * mass) @ centres / len(guesses)
            spread = spread - between
            part_weights = part_weights + 3 * setting["by_guesses"] * _separation(
                space, between, space.moments
            )

        widths = space.moments.diagonal()[:AXES] + 1e-6
        evening = (widths / widths.mean()) ** (setting["evening"] / 4)
        prior = torch.tensordot((-part_weights).exp(), space.part_shares, 1) * evening * evening[:, None]
        summary = (-2 * setting["summary"]).exp().expand(SUMMARY).diag()
        covariance = (
            torch.block_diag(prior + 0.01 * torch.eye(AXES), summary)
            + setting["examples"].exp() * examples.scatter
            + setting["folder"].exp() * min(len(space.landmarks), _FULL_FOLDER) / 120 * spread
        )
        factor = torch.linalg.cholesky(covariance)
        weights = torch.cholesky_solve(prototypes.T, factor)
        squares = (weights * prototypes.T).sum(0) + 1e-6
        relative = squares / squares.mean()
        logits = Linear(
            weights * relative ** (-setting["length"] / 2) * squares.mean().rsqrt(),
            0.1 * setting["count_bias"] * counts.rsqrt() - 0.3 * setting["length_bias"] * relative.log(),
        ).times(setting["sharpness"].exp())

        of_landmarks, shift = logits(space.landmarks), torch.zeros(len(counts))
        for _ in range(2):
            mass = (of_landmarks + shift).softmax(1).sum(0) + 1
            shift = shift - setting["balance"] * (mass / mass.mean()).log()
        return Discriminant(
            logits.plus(shift),
            of_landmarks + shift,
            prototypes,
            counts,
            factor,
            setting["examples"].exp() * examples.weight,
            setting["length"],
        )


def _separation(space: Neighbourhoods, between: Tensor, within: Tensor) -> Tensor:
    """Return the logarithm of each part's Fisher ratio, less their mean, shape [P]."""
    apart, together = (
        torch.tensordot(space.part_shares, scatter[:AXES, :AXES]) for scatter in (between, within)
    )
    ratios = torch.log((apart + 1e-6) / (together + 1e-6))
    return (ratios - ratios.mean()).clamp(-1.5, 1.5)
