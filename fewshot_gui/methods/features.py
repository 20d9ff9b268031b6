"""Numbers about an image, such as its true size, as evidence for each class beside the embedding.

By Bayes' rule, p(class | embedding, x) is proportional to p(class | embedding) p(x | embedding, class). Any
method gives the first factor, and this file the second, so a column counts only for what the image hides:

1. A column's values, or their logarithms if all are positive, become standard scores with short tails.
2. Ridge regression on the folder gives the score to expect from the image's point and the earlier columns.
   A column that repeats another, or that the image already shows, leaves nothing over.
3. The examples give each class's offset from that expectation, as a random effect. A column is used only
   if the offsets differ by more than chance explains.

Shapes: N images, F columns, E width of a point, C classes. NaN is a missing value, and is no evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.items.arrays import in_chunks

AnyFloats = NDArray[np.floating]
Indices = NDArray[np.integer]

MOST_USED = 8  # columns, since each costs a pass over every image and class

_SAMPLE = 4096  # images that the regression learns from
_DECILES_APART = 2.56  # standard deviations, from the first to the ninth
_RIDGE = 1.0
_RATIOS = np.append(0.0, np.geomspace(0.03, 30, 16))  # of the variance between classes to that within
_LEAST_GAIN = 3.0  # in log-likelihood, over classes that do not differ
_LEAST_VARIANCE = 0.01
_POOLED = 10.0  # examples that the variance within all classes is worth in that of one
_HALF_WEIGHT = 20.0  # examples, beyond each class's first, at which a column has half its weight
_TAILS = 5.0  # the degrees of freedom of Student's t, so that one odd value rules no class out


@dataclass(frozen=True)
class ColumnScales:
    """Maps each column to values with a median of 0, a spread of about 1, and short tails."""

    floors: AnyFloats  # [F], the least value of which the logarithm is taken, or 0 where none is taken
    middles: AnyFloats  # [F]
    spreads: AnyFloats  # [F]

    @classmethod
    def of(cls, values: AnyFloats) -> Self:
        return cls(*np.array([_scale_of(column[np.isfinite(column)]) for column in values.T]).T)

    def __call__(self, values: Tensor) -> Tensor:
        """Return the standard scores of [N, F] values. Gaps between them stay."""
        floors, middles, spreads = (
            torch.tensor(own, dtype=values.dtype) for own in (self.floors, self.middles, self.spreads)
        )
        values = torch.where(floors > 0, values.maximum(floors).log(), values)
        return 2 * ((values - middles) / (2 * spreads)).float().asinh()


@dataclass(frozen=True)
class FeatureScores:
    """Some images' standard scores, and what the folder leads one to expect of them."""

    scores: AnyFloats  # [N, F]
    expected: AnyFloats  # [N, F]
    spreads: AnyFloats  # [F], the variance of their difference over the folder
    scales: ColumnScales
    weights: AnyFloats  # [1 + E + F, F], which give what is expected

    @classmethod
    def of(
        cls, values: AnyFloats, points_of: Callable[[Indices], AnyFloats], reference: int | None = None
    ) -> Self:
        """Score a folder's [N, F] values. `points_of` gives the [n, E] points of some of its rows.

        With `reference`, only so many of the first rows show what is usual, and the others change nothing.
        """
        scales = ColumnScales.of(values[:reference])
        scores = scales(torch.tensor(values)).numpy()

        def inputs(rows: Indices) -> AnyFloats:
            return _inputs(points_of(rows), scores[rows])

        rows = np.arange(len(scores))
        sample = np.random.default_rng(0).permutation(rows[:reference])[:_SAMPLE]
        weights, left_out = _regress(inputs(sample), scores[sample])
        chunks = in_chunks(rows, _SAMPLE)
        expected = np.concatenate([inputs(chunk) @ weights for chunk in chunks], dtype=np.float32)
        expected[sample] = left_out
        squares = np.square(scores - expected)[:reference]
        spreads = np.nansum(squares, 0) / np.maximum(np.isfinite(squares).sum(0), 1)
        return cls(scores, expected, spreads, scales, weights)

    def of_new(self, values: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """Return the scores of images from outside the folder, and what [n, E] points lead one to expect."""
        scores = self.scales(values)
        known = torch.where(scores.isnan(), 0, scores)
        inputs = torch.cat([torch.ones_like(points[:, :1]), points, known], 1)
        return scores, inputs @ torch.tensor(self.weights, dtype=inputs.dtype)

    def at(self, rows: Indices) -> Self:
        """Return those of some rows. Row -1 is an image without values."""
        return replace(
            self, scores=np.where(rows[:, None] < 0, np.nan, self.scores[rows]), expected=self.expected[rows]
        )


@dataclass(frozen=True)
class ColumnEvidence:
    """One column's distribution in each class, given the score that was expected."""

    column: int
    gain: float  # in the examples' log-likelihood
    weight: float
    slopes: AnyFloats  # [C], of the score on the expected score
    offsets: AnyFloats  # [C]
    variances: AnyFloats  # [C]

    def __call__(self, scores: Tensor, expected: Tensor) -> Tensor:
        """Return the [N, C] numbers to add to the logits, given two fields of `FeatureScores`."""
        slopes, offsets, variances = map(torch.tensor, (self.slopes, self.offsets, self.variances))
        scores, expected = scores[:, self.column, None], expected[:, self.column, None]
        squares = (scores - expected * slopes - offsets).square() / (_TAILS * variances)
        logs = variances.log() + (_TAILS + 1) * squares.log1p()
        return torch.where(scores.isnan(), 0, -self.weight / 2 * logs)


def fit_evidence(examples: FeatureScores, labels: Indices, ways: int) -> list[ColumnEvidence]:
    """Return the evidence of the columns that tell the examples' classes apart, the best first."""
    fitted = (_fit_column(column, examples, labels, ways) for column in range(len(examples.spreads)))
    return sorted(filter(None, fitted), key=lambda evidence: -evidence.gain)[:MOST_USED]


def _fit_column(column: int, examples: FeatureScores, labels: Indices, ways: int) -> ColumnEvidence | None:
    known, spread = np.isfinite(examples.scores[:, column]), float(examples.spreads[column])
    scores, expected, labels = examples.scores[known, column], examples.expected[known, column], labels[known]
    counts = np.bincount(labels, minlength=ways)
    freedom = np.maximum(counts - 1, 0)
    if np.count_nonzero(counts) < 2 or not freedom.any() or spread < _LEAST_VARIANCE:
        return None

    # Each estimate starts from one imagined example that is as far off as the folder's images are.
    means, centres = (
        np.bincount(labels, values, ways) / np.maximum(counts, 1) for values in (scores, expected)
    )
    off, within = scores - means[labels], expected - centres[labels]
    slope = np.clip((within @ off + spread / 2) / (within @ within + spread), 0, 1)
    squares, gaps = np.bincount(labels, np.square(off - slope * within), ways), means - centres

    # The likelihood of each ratio, with the variance within classes at its best.
    factors, total = 1 + _RATIOS[:, None] * counts, len(labels) + 1
    variances = (squares.sum() + (counts * gaps**2 / factors).sum(1) + spread / (1 + _RATIOS)) / total
    likelihoods = -(total * np.log(variances) + np.log(factors).sum(1) + np.log1p(_RATIOS)) / 2
    best = int(likelihoods.argmax())
    gain = float(likelihoods[best] - likelihoods[0])
    if gain < _LEAST_GAIN:
        return None

    pooled, unsure = max(variances[best], _LEAST_VARIANCE), _RATIOS[best] / factors[best]
    own = np.maximum((squares + _POOLED * pooled) / (freedom + _POOLED), _LEAST_VARIANCE)
    slopes = np.where(counts > 0, slope, 1)  # a class without values keeps the folder's expectation
    by_class = slopes, (1 - slopes) * centres + gaps * counts * unsure, own + pooled * unsure
    weight = float(freedom.sum() / (freedom.sum() + _HALF_WEIGHT))
    return ColumnEvidence(column, gain, weight, *(values.astype(np.float32) for values in by_class))


def _scale_of(known: AnyFloats) -> tuple[float, float, float]:
    """Return the floor, the middle and the spread of one column's values."""
    if not len(known):
        return 0, np.nan, np.nan
    floor = max(float(known.min()), 0) / 1000
    if floor:
        known = np.log(known)
    low, middle, high = np.quantile(known, [0.1, 0.5, 0.9])
    return floor, middle, float((high - low) / _DECILES_APART or np.ptp(known) / 2 or 1)


def _inputs(points: AnyFloats, scores: AnyFloats) -> AnyFloats:
    return np.column_stack([np.ones(len(points)), points, np.nan_to_num(scores)])


def _regress(inputs: AnyFloats, scores: AnyFloats) -> tuple[AnyFloats, AnyFloats]:
    """Return the weights of each column on the inputs before it, and each image's estimate from the others.

    The last F inputs are the scores themselves.
    """
    weights, left_out = np.zeros((inputs.shape[1], scores.shape[1])), np.zeros(scores.shape)
    for column, target in enumerate(scores.T):
        known, width = np.isfinite(target), inputs.shape[1] - scores.shape[1] + column
        own, target = inputs[known, :width], target[known]
        solved = own @ np.linalg.inv(own.T @ own + _RIDGE * np.eye(width))
        weights[:width, column], leverages = target @ solved, (solved * own).sum(1)
        left_out[known, column] = target - (target - own @ weights[:width, column]) / (1 - leverages)
    return weights, left_out
