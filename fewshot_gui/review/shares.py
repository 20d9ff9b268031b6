"""How many images of each group have a class, with a 95% interval, from a model and a random sample.

The model only sorts the images into strata, by its probability for the class. The sample says how common
the class is in each stratum, so a poor model makes the interval wide but not wrong.

1. A stratum's interval is between Jeffreys' and Clopper and Pearson's, with the finite population correction.
   Its lower end is more cautious: a rare class is often in the project only since the sample has met it.
2. The strata are summed by the method of variance estimates recovery (MOVER). The sum is cut to the range
   that the answers allow: at least the yeses, and at most those and all images that have no answer.
3. A stratum adds its whole range instead if the sample missed it, or if that range is the narrower.

Shapes: N images, G groups, C classes. docs/measurements/checking.md has the measured coverage.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Mask
from fewshot_gui.items.intervals import CONFIDENCE

Numbers = NDArray[np.float64]

STRATUM_EDGES = (0.1, 0.6)  # of the model's probability
FOLDS = 4  # of the fits that give it

_TAIL = (1 - CONFIDENCE) / 2
# Images added against each end. With Jeffreys' 0.5, what a sample just misses is covered 92% of the time.
_PSEUDO_COUNT = 0.9
# MOVER adds margins as squares. Small counts are skewed, so that would put the lower end too high.
_LOWER_NORM = 1.3
_MODEL_WEIGHT = 2  # in sampled images: how much the model's count weighs in a stratum's estimate
_FOLDER_WEIGHT = 30  # the same, for the whole folder's correction in one group's estimate
_FEWEST_COUNTED = 10  # images of a draw


class Evidence(NamedTuple):
    """What is known about one class, shape [N] each."""

    yes: Mask  # a person has given the image this class
    answered: Mask  # or has ruled it out
    predicted: Mask  # the model gives it this class now
    probability: Numbers  # by a model that has not seen the image's answer; NaN outside the population
    drawn: Numbers  # 1 for an image of the sample, else 0. Identical files share their draws.


class Counts(NamedTuple):
    """Numbers of images, shape [G] each."""

    known: Numbers  # a person's yeses
    estimate: Numbers
    low: Numbers
    high: Numbers


class _Strata(NamedTuple):
    """Numbers of images by group and stratum. The last stratum is outside the sample's population."""

    size: Numbers
    yes: Numbers
    unanswered: Numbers
    predicted: Numbers  # among the unanswered
    drawn: Numbers
    drawn_yes: Numbers
    drawn_unanswered: Numbers


def estimate_counts(evidence: Evidence, groups: NDArray[np.integer], group_count: int) -> Counts:
    """Return how many images of each group have the class. `groups` holds each image's group, from 0."""
    strata = _tabulate(evidence, groups, group_count)
    return Counts(
        strata.yes.sum(1), _estimate(strata), _bound(strata, upper=False), _bound(strata, upper=True)
    )


def to_total(known: Numbers, estimate: Numbers, total: Numbers) -> Numbers:
    """Return the [G, C] estimates of classes that exclude each other, scaled to sum to each group's total."""
    guessed = estimate - known
    return known + guessed * _ratio(np.maximum(total - known.sum(1), 0), guessed.sum(1))[:, None]


def expected_width(
    population: float, drawn: Numbers | float, unanswered: Numbers | float = 0, left_out: float = 0
) -> Numbers:
    """Return roughly how many images wide an interval is, whatever the answers say.

    It serves to choose between samples. `left_out` counts the unlabelled images outside the population.
    """
    drawn = np.maximum(drawn, 1e-9)
    by_chance = 0.6 * np.sqrt(np.maximum(1 - drawn / max(population, 1), 0) / drawn)
    width: Numbers = population * np.minimum(by_chance + unanswered / drawn, 1) + left_out
    return width


def counted(answered: Mask, ends: list[int], population: int) -> Mask:
    """Return which images of successive draws count as the sample. `ends` says where each draw ends.

    The start of a draw is a random sample too, but the images that a person chose to answer are not. So each
    draw counts up to where the person stopped, and the images that were skipped before that count as well.
    """
    kept = np.zeros(len(answered), bool)
    for start, end in zip([0, *ends], ends, strict=False):
        lengths, skipped = np.arange(end - start + 1), np.append(0, np.cumsum(~answered[start:end]))
        widths = expected_width(population, kept.sum() + lengths, (kept & ~answered).sum() + skipped)
        usable = (lengths >= min(_FEWEST_COUNTED, end - start)) & (2 * skipped < lengths) | (lengths == 0)
        kept[start : start + np.where(usable, widths, np.inf).argmin()] = True
    return kept


def _tabulate(evidence: Evidence, groups: NDArray[np.integer], group_count: int) -> _Strata:
    yes, answered, predicted, probability, drawn = evidence
    width = len(STRATUM_EDGES) + 2
    cells = width * groups + np.searchsorted([*STRATUM_EDGES, np.inf], probability)  # NaN sorts last

    def count(weights: Mask | Numbers) -> Numbers:
        rows = np.flatnonzero(weights)
        return (
            np.bincount(cells[rows], weights[rows], width * group_count)
            .reshape(group_count, width)
            .astype(float)
        )

    return _Strata(
        size=count(np.ones(len(cells), bool)),
        yes=count(yes),
        unanswered=count(~answered),
        predicted=count(predicted & ~answered),
        drawn=count(drawn),
        drawn_yes=count(np.where(yes, drawn, 0)),
        drawn_unanswered=count(np.where(answered, 0, drawn)),
    )


def _bound(strata: _Strata, *, upper: bool) -> Numbers:
    """Return one end of each group's interval. A skipped image counts as whatever widens it."""
    from scipy.special import betaincinv

    met = strata.drawn > 0
    size, drawn = strata.size[met], strata.drawn[met]
    hits = (strata.drawn_yes + strata.drawn_unanswered if upper else strata.drawn_yes)[met]
    rest = np.maximum(size - drawn, 0)
    # Scaling both counts keeps the beta's mean, and gives it the variance of the rate in so small a rest.
    added_hits, added_misses = (_PSEUDO_COUNT, 1 - _PSEUDO_COUNT) if upper else (0, _PSEUDO_COUNT)
    counts = np.array([hits + added_hits, np.maximum(drawn - hits, 0) + added_misses]) * rest / (size + 1)
    yes, no = np.maximum(counts, 1e-9)
    rate = betaincinv(yes, no, 1 - _TAIL if upper else _TAIL)
    centre, margin = np.zeros((2, *met.shape))
    centre[met] = size * hits / drawn
    margin[met] = np.abs(hits + rest * rate - centre[met])

    # Cutting each stratum to its range would keep the errors that point away from a cut, and drop the others.
    estimated, least, most = met & (margin < strata.unanswered), strata.yes, strata.yes + strata.unanswered
    centre_sum, least_sum, most_sum = (part.sum(1, where=estimated) for part in (centre, least, most))
    margin_sum = np.linalg.norm(np.where(estimated, margin, 0), 2 if upper else _LOWER_NORM, axis=1)
    end = (centre_sum + (margin_sum if upper else -margin_sum)).clip(least_sum, most_sum)
    total: Numbers = end.round() + (most if upper else least).sum(1, where=~estimated)
    return total


def _estimate(strata: _Strata) -> Numbers:
    """Return each group's yeses, plus the model's count for its other images as the sample corrects it.

    A group has few sampled images or none, so it first takes the correction of the whole folder.
    """
    folder = _Strata._make(column.sum(0) for column in strata)
    before, own = _ratio(folder.predicted, folder.unanswered), _ratio(strata.predicted, strata.unanswered)
    after = _corrected(folder, before, _MODEL_WEIGHT)
    raised = own + (1 - own) * _ratio(after - before, 1 - before)
    rate = _corrected(strata, np.where(after > before, raised, own * _ratio(after, before)), _FOLDER_WEIGHT)
    total: Numbers = (strata.yes + rate * strata.unanswered).sum(1)
    return total


def _corrected(strata: _Strata, rate: Numbers, weight: float) -> Numbers:
    """Return the class's rate among the unanswered images, moved from `rate` towards what the sample says.

    That is the sample's count for the whole stratum, less the yeses. It says little once most have an answer.
    """
    answered = strata.drawn - strata.drawn_unanswered
    found = _ratio(strata.size * _ratio(strata.drawn_yes, answered) - strata.yes, strata.unanswered)
    trust = answered / (answered + weight) * np.minimum(_ratio(strata.unanswered, strata.size - answered), 1)
    moved: Numbers = rate + trust * (found.clip(0, 1) - rate)
    return moved


def _ratio(above: Numbers, below: Numbers) -> Numbers:
    """Return the quotient, or 0 where there is nothing to divide by."""
    quotient: Numbers = np.divide(above, below, out=np.zeros(above.shape), where=below > 1e-9)
    return quotient
