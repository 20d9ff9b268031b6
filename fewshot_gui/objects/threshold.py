"""Which boxes count: a threshold chosen on unseen images, and each box's size among its neighbours."""

from collections.abc import Sequence

import numpy as np

from fewshot_gui.items import Floats
from fewshot_gui.objects.geometry import log_sizes, match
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
_USUAL_SPREAD, _USUAL_WEIGHT = 0.3, 2.0  # of the log sizes within an image, and the boxes that this is worth
_SURE = 8  # the power of the scores by which boxes weigh in their image's typical size
_NEAR_TYPICAL = 0.1  # the gap in log size below which a score rises
_CHANCE_CORRELATION = 0.25  # up to which sizes do not count, so that platelets stay among red cells
_SIZE_PENALTY = 3.0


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


def choose_size_correlation(trials: Sequence[tuple[Floats, Floats, Floats]], threshold: float) -> float:
    """Return the `size_correlation` of the trials if weighing by it raises their F1, or else 0."""

    def f1(correlation: float) -> float:
        hits = boxes = 0
        for found, scores, true in trials:
            counted = found[weigh_by_size(found, scores, correlation) >= for_image(threshold, scores)]
            hits += int(np.count_nonzero(match(counted, true) >= 0))
            boxes += len(counted) + len(true)
        return 2 * hits / max(boxes, 1)

    return max(0.0, size_correlation([true for _, _, true in trials]), key=f1)


def size_correlation(examples: Sequence[Floats]) -> float:
    """Return the share of the variance of log sizes that lies between images, given each one's true boxes.

    It is near 1 for photos from many distances, and near 0 for several kinds of cell at one magnification.
    """
    sizes = [log_sizes(boxes) for boxes in examples if len(boxes)]
    if len(sizes) < 2:
        return 0.0
    squares = sum(len(own) * own.var() for own in sizes) + _USUAL_WEIGHT * _USUAL_SPREAD**2
    within = squares / (sum(len(own) - 1 for own in sizes) + _USUAL_WEIGHT)
    between = np.var([own.mean() for own in sizes], ddof=1)
    return float(between / (between + within))


def weigh_by_size(boxes: Floats, scores: Floats, correlation: float) -> Floats:
    """Return an image's scores, lowered for boxes unlike its surest in size, such as specks by a boat."""
    if not len(boxes):
        return scores
    sizes = log_sizes(boxes)
    gaps = np.abs(sizes - np.average(sizes, weights=(scores / scores.max()) ** _SURE))
    penalty = _SIZE_PENALTY * max(correlation - _CHANCE_CORRELATION, 0)
    return np.asarray(scores * np.exp(penalty * (_NEAR_TYPICAL - gaps)), np.float32)


def rescale(scores: Floats, threshold: float) -> Floats:
    """Return scores in the same order, with `threshold` moved to `COUNTED`."""
    return np.interp(scores, [0, threshold, 0.9, _HIGHEST], [0, COUNTED, 0.98, 1]).astype(np.float32)
