"""The score from which an object counts, chosen on boxed images that the finder has not learned from."""

from collections.abc import Sequence

import numpy as np

from fewshot_gui.items import Floats
from fewshot_gui.objects.geometry import match
from fewshot_gui.objects.records import COUNTED

USUAL = 0.22

_CANDIDATES = np.linspace(0.1, 0.8, 71)
_BLUR = 0.04  # of a score, so that no single box decides
_ENSEMBLE = 0.85  # the ensemble averages away a lone member's false alarms, and so needs a lower threshold
_TRUST = 50  # the number of boxes that weigh as much as the usual threshold
_FEW = 20  # boxes
_BEST, _LEAST_BEST = 0.7, 0.5  # an image's best score: the usual, and the least that lowers the threshold
_FOLLOWS = 0.75  # the power of the best score by which the threshold moves
_HIGHEST = 1.5  # a score, which exceeds 1 where the votes are more than a whole object's


def choose_threshold(trials: Sequence[tuple[Floats, Floats, Floats]], boxes: int) -> float:
    """Return the threshold for the best F1, given each image's found boxes, scores and true boxes.

    With nothing to try it on, it is lower the fewer `boxes` there are, since new objects then score lower.
    """
    total = sum(len(true) for _, _, true in trials)
    if not total:
        return USUAL * (boxes + 0.6 * _FEW) / (boxes + _FEW)
    scores = np.concatenate([scores for _, scores, _ in trials])
    hits = np.concatenate([match(found, true) >= 0 for found, _, true in trials])
    counted = 1 / (1 + np.exp((_CANDIDATES[:, None] - scores) / _BLUR))
    f1 = 2 * (counted @ hits) / (counted.sum(1) + total)
    return float((total * _ENSEMBLE * _CANDIDATES[f1.argmax()] + _TRUST * USUAL) / (total + _TRUST))


def for_image(threshold: float, scores: Floats) -> float:
    """Return the threshold for one image, since the scores of its objects rise and fall together."""
    best = float(scores.max(initial=_LEAST_BEST))
    return min(threshold * float((best / _BEST) ** _FOLLOWS), float(_CANDIDATES[-1]))


def rescale(scores: Floats, threshold: float) -> Floats:
    """Return scores in the same order, with `threshold` moved to `COUNTED`."""
    return np.interp(scores, [0, threshold, 0.9, _HIGHEST], [0, COUNTED, 0.98, 1]).astype(np.float32)
