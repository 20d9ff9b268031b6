"""How many objects of a class each group of images holds, with a 95% interval, from a random sample.

The sampled unit is an image, since a finder's errors come together within one. The model's counts, as they
were before the draw, only say what to expect of each image. So a poor finder makes the interval wide.

1. A line through the sampled images gives the true count to expect from the found count. The scatter about
   it is taken to grow with the found count, so that crowded images outside the sample widen the interval.
2. Each group's unsampled images get the line's counts, moved by the errors of the group's own sample. This
   is the regression estimator of survey sampling, with Student's t.
3. A small sample of skewed counts mostly misses the few images that hold much of the total, and its scatter
   is then small too. So the upper margin also allows for such images.
4. As for shares, the interval is cut to the range that the unfinished images allow, and a group that the
   sample missed gets that whole range. Otherwise, images that a person chose to finish do not move it.

Shapes: F images, G groups. docs/measurements/objects.md has the coverage that was measured.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Mask
from fewshot_gui.items.intervals import CONFIDENCE
from fewshot_gui.review.shares import Counts, Numbers

FEWEST_SAMPLED = 5  # images, below which there is no interval

_SLOPE_WEIGHT = 2.0  # how firmly the slope is held to 1, against the weighted squares of the found counts
_UNSEEN_ERROR = (
    1.0  # a squared error that is added to the sample's, so that a flawless one still leaves doubt
)
_GROUP_WEIGHT = 5.0  # sampled images at which a group's own error has half its weight in the estimate
_SINGLE_CONFIDENCE = 0.99  # of the range of one image
_SKEW = 0.5  # the most by which the upper margin exceeds the lower, as a share of that
# These were set on simulated samples of boxed folders, so that each had a coverage of 95%.
_LOWER_FACTOR = 1.25  # on Student's margin, which is too short for errors with long tails
_MISSED_CLUMPS = 1.5  # for each sample's worth of other images: how many may be as full as its fullest
_HIDDEN_IN_CROWDS = 8.5  # objects that may lie behind each found one, beyond the counts that were sampled
_LEAST_CLUMP = 4.0  # objects, of a class that no sampled image has


class CountEvidence(NamedTuple):
    """What is known about one class, shape [F] each."""

    found: Numbers  # before the draw; NaN outside the sample's population
    true: Numbers  # a person's count, which is only a lower bound unless the image is done
    done: Mask
    drawn: Mask  # counts as the sample, and so is done
    commonest: Numbers  # the count of each image's commonest class, which is true where it is done


class _Line(NamedTuple):
    """What the sample leads one to expect of each image, shape [F] each."""

    expected: Numbers
    variance: Numbers  # of the true count about that
    slope_variance: float


def estimate_object_counts(evidence: CountEvidence, groups: NDArray[np.integer], group_count: int) -> Counts:
    """Return each group's number of objects. One with an unfinished image outside the population has NaN."""
    from scipy.special import stdtrit

    def total(values: Numbers | Mask, among: Mask) -> Numbers:
        return np.bincount(groups[among], values[among], group_count).astype(float)

    found, true, done, drawn, commonest = evidence
    in_population = np.isfinite(found)
    rest = in_population & ~drawn
    line = _fit_line(found, true, drawn)
    freedom = np.count_nonzero(drawn) - 2

    sampled, sample_variance = total(drawn, drawn), total(line.variance, drawn)
    scale = total(rest, rest) / np.maximum(sampled, 1)  # the unsampled images for each sampled one
    correction: Numbers = scale * total(true - line.expected, drawn)
    imbalance = total(found, rest) - scale * total(found, drawn)
    variance = total(line.variance, rest) + scale**2 * sample_variance + imbalance**2 * line.slope_variance
    margin: Numbers = np.sqrt(variance) * stdtrit(freedom, (1 + CONFIDENCE) / 2)
    margin[sampled == 0] = np.inf
    expected = total(line.expected, rest)
    estimate = expected + correction * sampled / (sampled + _GROUP_WEIGHT)
    hidden = _HIDDEN_IN_CROWDS * _crowding(found, drawn)
    clump = _clump(true[drawn], commonest[drawn])
    unseen = np.hypot(_MISSED_CLUMPS * scale * clump, total(hidden, rest))
    low, high = _skewed_interval(expected + correction, margin, unseen)

    reach = np.sqrt(line.variance) * stdtrit(freedom, (1 + _SINGLE_CONFIDENCE) / 2)
    least = total(np.where(done, true, np.maximum(line.expected - reach, true)), rest)
    most = total(np.where(done, true, np.maximum(line.expected, true) + reach + hidden + clump), rest)
    settled = total(true, done & ~rest)
    settled[total(~done, ~in_population) > 0] = np.nan
    figures = (
        settled + figure.clip(least, most)
        for figure in (estimate, np.minimum(low, estimate), np.maximum(high, estimate))
    )
    return Counts(total(true, np.isfinite(true)), *figures)


def _fit_line(found: Numbers, true: Numbers, drawn: Mask) -> _Line:
    """Return the weighted least-squares line through the sample, with its slope drawn towards 1."""
    found = np.nan_to_num(found)
    spread = 1 + found / (1 + found[drawn].mean())
    x, errors, weights = found[drawn], (true - found)[drawn], 1 / spread[drawn]
    centre = np.average(x, weights=weights)
    squares = weights @ np.square(x - centre) + _SLOPE_WEIGHT
    slope = weights @ ((x - centre) * errors) / squares
    expected = found + errors.mean() + slope * (found - x.mean())
    scatter = (weights @ np.square(true - expected)[drawn] + _UNSEEN_ERROR) / (len(x) - 2)
    return _Line(expected, scatter * spread, scatter / squares)


def _crowding(found: Numbers, drawn: Mask) -> Numbers:
    """Return by how much each image's found count exceeds both the sample's and twice the usual one."""
    crowding: Numbers = np.maximum(found - max(found[drawn].max(), 2 * np.nanmedian(found)), 0)
    return crowding


def _clump(true: Numbers, commonest: Numbers) -> float:
    """Return how many objects more than usual an exceptional image holds, from the sample's counts.

    A class that most images lack may come in flocks, as large as those of any other class.
    """
    if_scarce = max(_LEAST_CLUMP, commonest.max() - np.median(commonest)) * np.mean(true == 0) ** 2
    return float(max(true.max() - 2 * np.median(true), if_scarce))


def _skewed_interval(centre: Numbers, margin: Numbers, unseen: Numbers) -> tuple[Numbers, Numbers]:
    """Return the ends of an interval that reaches further up than down, as the errors of counts do."""
    shift = _SKEW * np.minimum(margin, margin**2 / np.maximum(centre, 1))
    return centre - _LOWER_FACTOR * margin, centre + np.hypot(margin + shift, unseen)
