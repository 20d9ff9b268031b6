"""Prototypical networks (Snell et al. 2017), in a metric that is fitted to the examples and the folder.

The metric is that of linear discriminant analysis: the inverse of the scatter within classes, shrunk
towards a prior that favours the parts of the embedding in which these classes differ. After a first fit to
the examples, two more rounds move the prototypes and the scatter towards the folder's own images, as soft
k-means does (Ren et al. 2018), with the guesses smoothed over the neighbour graph in between. Nothing
assumes that the classes are equally common. Every setting is meta-learned, as a function of the shots.

Those rounds would also draw a class towards images of a kind that has no example. So how far an image is
from its nearest class is measured from the examples alone, and the other classes lie beyond it by their
log-odds.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from fewshot_gui.methods.by_shots import ByShots
from fewshot_gui.methods.contract import Classifier, Scores, Space, Support
from fewshot_gui.methods.space import AXES, SUMMARY, InNeighbourhoods, Neighbourhoods
from fewshot_gui.methods.threshold import Reach

_ROUNDS = 3
_FULL_FOLDER = 600  # images, from which the folder's scatter has its whole weight
_FULL_SUPPORT = 400  # examples, likewise. Training sees no more, and more weight would flatten the logits.
_ORIGIN = 1.25  # the likeness that is at distance 0, where a typical example's is 1
_LOG_ODDS_PER_UNIT = 10.0  # of distance


@dataclass(frozen=True)
class Linear:
    weights: Tensor  # [E, C]
    bias: Tensor  # [C]

    def __call__(self, points: Tensor) -> Tensor:
        return torch.addmm(self.bias, points, self.weights)

    def times(self, factor: Tensor) -> "Linear":
        return Linear(self.weights * factor, self.bias * factor)


@dataclass(frozen=True)
class Prototypes(Classifier):
    logits: Linear
    likeness: Linear
    reach: Tensor

    def score(self, points: Tensor) -> Scores:
        return Scores(self.logits(points), _gap(self.likeness(points)) / self.reach)

    def distances(self, points: Tensor) -> Tensor:
        return beyond_nearest(self.score(points))


def beyond_nearest(scores: Scores) -> Tensor:
    """[Q, C] distances: the novelty to the nearest class, and more to each other by its log-odds."""
    behind = scores.logits.amax(1, keepdim=True) - scores.logits
    return scores.novelty[:, None] + behind / _LOG_ODDS_PER_UNIT


def _gap(likeness: Tensor) -> Tensor:
    """Never negative. A hard floor would make the nearest images tie, and leave them no heat map."""
    return softplus(_ORIGIN - likeness.amax(1), beta=20)


@dataclass(frozen=True)
class _Evidence:
    """What every round needs of the examples."""

    support: Support
    means: Tensor  # [C, E]
    scatter: Tensor  # [E, E], within the classes
    separation: Tensor  # [P], how well each part tells the classes apart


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
            length=1.0,  # 1 makes the likeness a cosine
            length_bias=0.0,
            count_bias=0.0,
            balance=0.0,  # above 0 favours the classes that are guessed least, and below 0 the commonest
            sharpness=sharpness,
            smoothing=0.0,  # the logit of the neighbours' share in the guesses that this round starts from
        )

    def forward(
        self, space: Neighbourhoods, evidence: _Evidence, part_weights: Tensor, guesses: Tensor | None
    ) -> tuple[Linear, Tensor]:
        """The logits, and the landmarks' [L, C], from the probabilities that the last round gave these."""
        setting, counts = self.settings(evidence.support), evidence.support.counts
        prototypes, spread = evidence.means, space.moments
        part_weights = part_weights + 3 * setting["by_examples"] * evidence.separation
        if guesses is not None:
            guesses = torch.lerp(guesses, space.smooth(guesses), setting["smoothing"].sigmoid())
            mass = guesses.sum(0) + 1e-3
            centres = guesses.T @ space.landmarks / mass[:, None]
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
            + setting["examples"].exp() * evidence.scatter
            + setting["folder"].exp() * min(len(space.landmarks), _FULL_FOLDER) / 120 * spread
        )
        weights = torch.cholesky_solve(prototypes.T, torch.linalg.cholesky(covariance))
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
        return Linear(logits.weights, logits.bias + shift), of_landmarks + shift


def _separation(space: Neighbourhoods, between: Tensor, within: Tensor) -> Tensor:
    """[P] the logarithm of each part's Fisher ratio, less their mean."""
    apart, together = (torch.tensordot(space.part_shares, each[:AXES, :AXES]) for each in (between, within))
    ratios = torch.log((apart + 1e-6) / (together + 1e-6))
    return (ratios - ratios.mean()).clamp(-1.5, 1.5)


class Prototypical(InNeighbourhoods):
    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.part_weights = ByShots(**{str(part): 0.5 for part in range(len(parts))})
        early = (Round(summary=-0.2, examples=1.2, folder=-0.5, sharpness=3.0) for _ in range(_ROUNDS - 1))
        self.rounds = nn.ModuleList([*early, Round(summary=-0.6, examples=0.0, folder=1.5, sharpness=2.4)])
        self.from_examples = Round(summary=-0.2, examples=0.5, folder=0.0, sharpness=2.0)
        self.reach = Reach()
        self.temperature = ByShots(held_out=0.0, steadiness=0.0, smoothness=0.0, sureness=0.0, ways=0.0)

    def fit(self, space: Space, support: Support) -> Classifier:
        assert isinstance(space, Neighbourhoods)
        evidence = _weigh(space, support)
        part_weights = torch.stack(list(self.part_weights(support).values()))
        guesses: list[Tensor] = []
        for each in self.rounds:
            logits, of_landmarks = each(space, evidence, part_weights, guesses[-1] if guesses else None)
            guesses.append(of_landmarks.softmax(1))

        likeness, of_landmarks = self.from_examples(space, evidence, part_weights, None)
        typical = (likeness.weights * evidence.means.T).sum(0).mean() + 1e-6
        return Prototypes(
            logits.times(self._calibration(space, support, guesses)),
            likeness.times(1 / typical),
            self.reach(support, _gap(of_landmarks / typical)),
        )

    def _calibration(self, space: Neighbourhoods, support: Support, guesses: list[Tensor]) -> Tensor:
        """A factor for the logits, from signs of how hard this folder is."""
        first, last = guesses[0].detach(), guesses[-1].detach()
        votes = one_hot(chosen := last.argmax(1), support.ways).float()
        signs = {
            "held_out": support.held_out[1],
            "steadiness": (first.argmax(1) == chosen).float().mean() - 0.85,
            "smoothness": (space.smooth(votes).detach() * votes).sum(1).mean() - 0.75,
            "sureness": last.amax(1).mean() - 0.75,
            "ways": math.log(min(support.ways, 20) / 8) / 8,
        }
        weights = self.temperature(support)
        return torch.stack([4 * weights[name] * sign for name, sign in signs.items()]).sum().exp()


def _weigh(space: Neighbourhoods, support: Support) -> _Evidence:
    means = support.means
    residuals, apart = support.points - means[support.labels], means - means.mean(0)
    scatter = residuals.T @ residuals * min(1, _FULL_SUPPORT / len(residuals))
    # The folder's spread stands in for the scatter while there is little or none.
    return _Evidence(support, means, scatter, _separation(space, apart.T @ apart, scatter + space.moments))
