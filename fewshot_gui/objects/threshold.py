"""The score from which an object counts, chosen on boxed images that the finder has not learned from."""

from collections.abc import Sequence

import numpy as np

from fewshot_gui.objects.geometry import match
from fewshot_gui.objects.records import COUNTED, Floats

USUAL = 0.4

_CANDIDATES = np.linspace(0.1, 0.8, 71)
_BLUR = 0.04  # of a score, so that no single box decides
_PULL = 6.0  # boxes lost for each squared unit of distance from the usual threshold


def choose_threshold(trials: Sequence[tuple[Floats, Floats, Floats]]) -> float:
    """Return the threshold for the best F1, given each image's found boxes, scores and true boxes."""
    if not (total := sum(len(true) for _, _, true in trials)):
        return USUAL
    scores = np.concatenate([scores for _, scores, _ in trials])
    hits = np.concatenate([match(found, true) >= 0 for found, _, true in trials])
    counted = 1 / (1 + np.exp((_CANDIDATES[:, None] - scores) / _BLUR))
    f1 = 2 * (counted @ hits) / (counted.sum(1) + total)
    return float(_CANDIDATES[(f1 - _PULL * (_CANDIDATES - USUAL) ** 2 / total**0.5).argmax()])


def rescale(scores: Floats, threshold: float) -> Floats:
    """Return scores in the same order, with `threshold` moved to `COUNTED`."""
    return np.interp(scores, [0, threshold, 1], [0, COUNTED, 1]).astype(np.float32)
