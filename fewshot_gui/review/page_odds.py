"""The odds that an image on a page of some class is of that class.

The classifier's own probability is too high for this. It does not know of the classes that have no example,
and the images that are left get harder as the sure ones are confirmed. So a logistic regression adds what
the nearest answers say. Its weights start from `WEIGHTS`, and follow the answered pages.

Shapes: n images, C classes, F features.
"""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mask

WEIGHTS = {
    "log_odds": 1.65,
    "log_odds_above_even": -0.7,
    "nearest_yes": 0.67,
    "lead": 1.57,
    "nearer_no": -3.67,
    "few_examples": -0.59,
    "constant": -1.02,
}
"""Of the features, in order. `python benchmarks/page_weights.py` fits them."""

_PRIOR_PRECISION = 10.0
_WORTH = 0.3  # of one answer, in independent ones: a page's images are alike


def features(
    probabilities: Floats, closed: Mask, nearest_yes: Floats, nearest_no: Floats, examples: NDArray[np.int64]
) -> list[Floats]:
    """Return the F features of each pair of an image and a class, each of a shape that broadcasts to [n, C].

    `closed` marks the pairs that have a no. The nearest are cosines to a class's answers, or -1.
    """
    shares = probabilities * ~closed
    shares /= shares.sum(1, keepdims=True) + 1e-3
    log_odds = np.log((shares + 1e-6) / (1 - shares)) / 4
    rivals, rows = np.where(closed, np.float32(-1), nearest_yes), np.arange(len(closed))
    first = rivals.argmax(1)
    lead = nearest_yes - rivals[rows, first][:, None]
    rivals[rows, first] = -1
    lead[rows, first] = nearest_yes[rows, first] - rivals.max(1)
    return [
        log_odds,
        np.maximum(log_odds, 0),
        2 * nearest_yes,
        2 * lead.clip(-0.6, 0.6),
        3 * np.maximum(nearest_no - nearest_yes + 0.1, 0),
        (1 / np.maximum(examples, 1)).astype(np.float32),
        np.ones((), np.float32),
    ]


class PageOdds:
    """A logistic regression that takes one Newton step for each answered page."""

    def __init__(self) -> None:
        self._weights = np.array(list(WEIGHTS.values()))
        self._precision = _PRIOR_PRECISION * np.eye(len(WEIGHTS))

    def __call__(self, features: list[Floats]) -> Floats:
        """Return the [n, C] probabilities."""
        log_odds = np.zeros_like(features[0])
        for weight, feature in zip(self._weights.tolist(), features, strict=True):
            log_odds += weight * feature
        return _sigmoid(log_odds)

    def learn(self, features: Floats, right: Mask) -> None:
        """Take in the [n, F] features of a page's images, and which of them were right."""
        expected = _sigmoid(features @ self._weights.astype(np.float32))
        # A surprise adds to the curvature, or a page that was nearly certain would throw the weights far.
        curvature = expected * (1 - expected) + 0.3 * np.abs(right - expected)
        self._precision += _WORTH * (features.T * curvature) @ features
        self._weights += _WORTH * np.linalg.solve(self._precision, features.T @ (right - expected))


def _sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-log_odds.clip(-30, 15)))
    return probabilities
