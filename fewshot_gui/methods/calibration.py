"""Small meta-learned functions: settings by the number of examples, class priors, confidence and novelty.

They see only summary numbers, never embeddings, so they carry over to any domain and any trunk.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fewshot_gui.methods.confidence import MOST_NOVELTY, TYPICAL_NOVELTY, ConfidenceCorrection
from fewshot_gui.methods.contract import Classifier, Scores, Support

_HIDDEN = 12
_TYPICAL_SHOTS = 5
_LEVEL_FROM = 32  # shots; training sees no more, so the curves of `ByShots` are level from here on
_MOST_SHOTS, _MOST_WAYS = 300, 120  # training sees no more
_LEAST_FACTOR, _MOST_FACTOR = 0.05, 2.5  # by which answers correct an image's logits
_NEWTON_STEPS = 2
_MANY_VALIDATED = 400  # left-out examples
_BEYOND_TRAINING = 1200  # examples; few tasks of training have more, and none has twice as many
_PLENTY = math.log(80)  # examples, beyond which only their number beside the other classes' matters


class ByShots(nn.Module):
    """Named settings, each a parabola in the logarithm of the shots that starts level at its given value."""

    def __init__(self, **initial: float) -> None:
        super().__init__()
        self._names = tuple(initial)
        self.curves = nn.Parameter(torch.tensor([[value, 0.0, 0.0] for value in initial.values()]))

    def forward(self, support: Support) -> dict[str, Tensor]:
        return self.at(float(support.counts.log().mean().exp()))

    def at(self, shots: float) -> dict[str, Tensor]:
        position = math.log(min(shots, _LEVEL_FROM), _TYPICAL_SHOTS) - 1
        values = self.curves @ torch.tensor([1, position, position * position / 2])
        return dict(zip(self._names, values, strict=True))


class UnknownThreshold(nn.Module):
    """The distance beyond which an image is unknown, from how alike the examples and the folder are."""

    def __init__(self) -> None:
        super().__init__()
        self.weights = ByShots(base=0.0, cohesion=0.0, median=0.0, best=0.0, ways=0.0)
        # With one class, most of the folder is unlike it, so the same signs mean something else.
        self.weights_for_one = ByShots(base=0.0, cohesion=-1.0, median=0.0, best=0.0, ways=0.0)

    def forward(self, support: Support, distances: Tensor) -> Tensor:
        """Return the distance that counts as 1, from the landmarks' [L] distances to their nearest class."""
        weight = (self.weights if support.ways > 1 else self.weights_for_one)(support)
        median, best = distances.detach().quantile(torch.tensor([0.5, 0.15]))
        exponent: Tensor = (
            weight["base"]
            + weight["cohesion"] * support.held_out[0]
            + weight["median"] * (median - 0.7)
            + weight["best"] * (best - 0.5)
            + weight["ways"] * math.log(min(support.ways, 20) / 8) / 4
        )
        return (exponent / 4).exp()


class Correction(nn.Module):
    """A linear map beside one hidden layer. Its outputs start near 0."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(inputs, _HIDDEN)
        self.output = nn.Linear(inputs + _HIDDEN, outputs)
        nn.init.normal_(self.output.weight, std=0.01)
        nn.init.zeros_(self.output.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.output(torch.cat([inputs, self.hidden(inputs).tanh()], -1))
        return outputs / 4  # so that one learning rate suits these and the other settings


class ClassWeights(nn.Module):
    """A log prior and some factors for each class, from its examples and its estimated share of the folder.

    A person's labels need not be a random sample. Their counts are evidence of the shares only as far as
    they agree with the model's own counts over the folder.
    """

    def __init__(self, factors: int) -> None:
        super().__init__()
        self.network = Correction(9, 3 + factors)

    def forward(self, support: Support, logits: Tensor) -> tuple[Tensor, Tensor]:
        """Return the [C] log priors and [factors, C] numbers, from the landmarks' [L, C] logits."""
        shots = support.counts.clamp(max=_MOST_SHOTS).log()
        mass = (logits.detach().softmax(1).sum(0) + 1).log()
        by_examples, by_folder = shots - shots.mean(), mass - mass.mean()
        spreads = by_examples.square().mean().sqrt(), by_folder.square().mean().sqrt()
        agreement = (by_examples * by_folder).mean() / (spreads[0] * spreads[1] + 0.1)
        shared = torch.stack([*sizes(support)[:2], 2 * spreads[0] - 1, 2 * spreads[1] - 1, 2 * agreement])
        own = torch.stack(
            [by_examples, by_folder, shots.clamp(max=_PLENTY) / 2 - 1, 2 / support.counts - 1], 1
        )
        outputs = self.network(torch.cat([own, shared.expand(support.ways, -1)], 1)).T
        return outputs[0] + outputs[1] * by_examples + outputs[2] * by_folder, outputs[3:]


def sizes(support: Support) -> Tensor:
    """Return 4 numbers of about unit size: the shots, the classes, how uneven they are, and the lone ones."""
    shots = support.counts.clamp(max=_MOST_SHOTS).log()
    ways = torch.tensor(math.log(min(support.ways, _MOST_WAYS) / 15))
    # Among random labels, the share that is alone in its class estimates the classes not met (Good 1953).
    alone = (support.counts == 1).float().sum() / len(support.labels) if shots.max() > 0 else torch.zeros(())
    return torch.stack(
        [shots.mean().clamp(max=_PLENTY) / 1.5 - 1, ways, 2 * shots.std(correction=0) - 1, 5 * alone]
    )


@dataclass(frozen=True)
class Scales:
    """What turns a classifier's raw scores into probabilities, and into a novelty that is unknown above 1."""

    evidence: Tensor  # [F], how hard the folder looks
    corrections: Tensor  # [3], which `Calibration` made of that
    log_sharpness: Tensor  # the method's own guesses
    threshold: Tensor

    def __call__(self, raw: Scores) -> Scores:
        guess = Scores(raw.logits * self.log_sharpness.exp(), raw.novelty / self.threshold)
        return correct(guess, self.corrections)


def correct(scores: Scores, corrections: Tensor) -> Scores:
    """Return the scores with another temperature and threshold. Both may have a leading axis of tasks.

    The sharpness falls with novelty, since a far image may be of a class that has not been met.
    """
    sharpness, slope, threshold = corrections[..., None].unbind(-2)
    novelty = scores.novelty * (-threshold / 2).exp()
    factor = (sharpness / 2 - slope * (novelty.detach().clamp(max=MOST_NOVELTY) - TYPICAL_NOVELTY)).exp()
    return Scores(scores.logits * factor[..., None], novelty)


def corrected_logits(scores: Scores, correction: ConfidenceCorrection) -> Tensor:
    """Return the [Q, C] logits, each row scaled so that its likeliest class has the corrected odds."""
    logits = scores.logits
    if not (correction.offset or correction.by_log_odds or correction.by_novelty) or logits.shape[1] < 2:
        return logits
    # On rows this short, torch's argmax, softmax and logsumexp would take three times as long.
    rivals = logits.scatter(1, logits.max(1, keepdim=True).indices, -1e4)
    second = rivals.amax(1)
    lead, gaps = logits.amax(1) - second, rivals.sub_(second[:, None])

    def log_odds_and_slope(factor: Tensor) -> tuple[Tensor, Tensor]:
        weights = (factor[:, None] * gaps).exp_()
        total = weights.sum(1)
        return factor * lead - total.log(), lead - weights.mul_(gaps).sum(1) / total

    factor = torch.ones_like(lead)
    log_odds, slope = log_odds_and_slope(factor)
    novelty = scores.novelty.clamp(max=MOST_NOVELTY) - TYPICAL_NOVELTY
    wanted = (1 + correction.by_log_odds) * log_odds + correction.by_novelty * novelty + correction.offset
    for step in range(_NEWTON_STEPS):
        if step:
            log_odds, slope = log_odds_and_slope(factor)
        factor = (factor + (wanted - log_odds) / (slope + 1e-3)).clamp(_LEAST_FACTOR, _MOST_FACTOR)
    return logits * factor[:, None]


@dataclass(frozen=True)
class Validation:
    """How one classifier fares on examples that it has left out, and on some unlabelled images."""

    labels: Tensor  # [M]
    left_out: Tensor  # [M, C] logits
    folder: Tensor  # [n, C] logits

    def summary(self, support: Support, confidence: Tensor, *, interpolate: bool) -> Tensor:
        """Return 6 numbers that say how a method's mean confidence on the folder compares with this evidence.

        A person may label only hard images, so their accuracy need not be the folder's. The confidence on
        the folder, at the temperature that best explains the left-out examples, has no such bias.
        """
        left_out, labels = self._usable(support)
        log = best_log_sharpness(left_out, labels, interpolate=interpolate)
        expected = _log_odds(_mean_confidence(self.folder.detach(), log))
        accuracy = _log_odds(((left_out.argmax(1) == labels).sum() + 1) / (len(labels) + 2))
        on_examples = _log_odds(((log.exp() * left_out).softmax(1).amax(1).sum() + 1) / (len(labels) + 2))
        weight = torch.tensor(len(labels) / (len(labels) + 25))  # a few examples say little
        differences = torch.stack(
            [expected - confidence, accuracy - confidence, 2 * (on_examples - expected)]
        )
        return torch.cat([weight * differences, torch.stack([2 * log, expected - 1, 2 * weight - 1])])

    def log_sharpness_for(self, support: Support, logits: Tensor) -> float:
        """Return the log of the factor that gives the folder's [n, C] logits the confidence shown here."""
        log = best_log_sharpness(*self._usable(support), interpolate=True)
        wanted = _mean_confidence(self.folder.detach(), log)
        logs = torch.linspace(-1.5, 1.5, 9)
        return float(np.interp(wanted, [_mean_confidence(logits.detach(), log) for log in logs], logs))

    def _usable(self, support: Support) -> tuple[Tensor, Tensor]:
        """Return the logits and labels of the examples that are not alone in their class."""
        rows = (support.counts[self.labels] > 1).nonzero()[:, 0]
        return self.left_out.detach()[rows], self.labels[rows]


class Calibrated(Classifier):
    """A classifier whose scores go through `Scales`."""

    scales: Scales | None


class Calibration(nn.Module):
    """Corrects a method's temperature and threshold by how hard the folder looks."""

    def __init__(self, signs: int) -> None:
        """`signs` counts the further numbers that the method gives."""
        super().__init__()
        self.confidence, self.unknown = Correction(15 + signs, 2), Correction(15 + signs, 1)
        self.log_softening = 0.0  # taken off the sharpness, for images that no training resembled
        # Training sets it to 1. The heads of version 0.1 have no rules for hundreds of examples.
        self.many_examples = nn.Buffer(torch.zeros(()))

    def forward(
        self,
        support: Support,
        raw: Scores,
        validation: Validation,
        signs: Tensor,
        log_sharpness: Tensor,
        threshold: Tensor,
    ) -> Scales:
        """Return the method's own two scales, corrected. `raw` holds the scores of some unlabelled images."""
        confidence = _log_odds(_mean_confidence(raw.logits, log_sharpness))
        novelties = (
            (raw.novelty / threshold).quantile(torch.tensor([0.15, 0.6, 0.9, 0.98])).clamp(min=0.2).log()
        )
        inputs = (
            sizes(support),
            validation.summary(support, confidence, interpolate=bool(self.many_examples)),
            confidence[None] - 1.5,
            3 * novelties + 1,
            signs,
        )
        evidence = torch.cat(inputs).detach()
        # With one class there is nothing to validate, and the threshold has weights of its own.
        corrections = self.corrections(evidence) if support.ways > 1 else torch.zeros(3)
        scales = Scales(evidence, corrections, log_sharpness, threshold)
        # Where the network has seen nothing like it, the left-out examples are many enough to decide.
        trust = min(len(support.labels) / _BEYOND_TRAINING - 1, 1)
        if self.many_examples and support.ways > 1 and trust > 0:
            log_sharpness = log_sharpness + trust * validation.log_sharpness_for(support, scales(raw).logits)
        return replace(scales, log_sharpness=log_sharpness - self.log_softening)

    def corrections(self, evidence: Tensor) -> Tensor:
        """Return what `correct` takes, shape [..., 3]."""
        return torch.cat([self.confidence(evidence), self.unknown(evidence)], -1)


def best_log_sharpness(logits: Tensor, labels: Tensor, *, interpolate: bool) -> Tensor:
    """Return the log of the factor on [M, C] logits that best explains the labels, under a prior."""
    logs = torch.linspace(-1, 1.4, 9)
    losses = torch.stack([cross_entropy(factor * logits, labels, reduction="sum") for factor in logs.exp()])
    losses = losses + (logs - 0.2).square() / 0.3
    best = int(losses.argmin())
    if not interpolate or len(labels) < _MANY_VALIDATED or best in (0, len(logs) - 1):
        return (-losses).softmax(0) @ logs
    # With many labels one step would take all the weight, and the confidence would jump as that changes.
    # So take the lowest point of the parabola through the best step and its neighbours.
    before, at, after = losses[best - 1 : best + 2]
    steps: Tensor = (before - after) / (2 * (before - 2 * at + after))
    return logs[best] + steps * (logs[1] - logs[0])


def _mean_confidence(logits: Tensor, log_sharpness: Tensor) -> Tensor:
    return (log_sharpness.exp() * logits).softmax(1).amax(1).mean()


def _log_odds(share: Tensor) -> Tensor:
    return share.logit(eps=0.01)


def unlabelled(cosines: Tensor) -> Tensor:
    """Return a mask of the images that are no example, from their cosines to the nearest. All, if few are."""
    mask = cosines < 0.9999
    return mask if mask.sum() >= 8 else torch.ones_like(mask)
