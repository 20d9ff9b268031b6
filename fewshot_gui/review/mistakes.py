"""Examples, and answers of yes or no, that the others contradict when they are held out."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.methods.folds import held_out_logits
from fewshot_gui.methods.presence import LinearDetector
from fewshot_gui.sequences.folds import Numbers

_FOLDS = 5
_ODDS = 5.0  # how many times likelier the other class must be
_FALSE_ALARMS = 0.015  # the share of right labels that may be flagged
_CLEAR = 0.2  # of chance. A label below it is always flagged, since few examples estimate the slips badly.
_TAIL = 0.35  # of the wrong classes' probabilities, below which next to no right label lies
_LEAST_YES = 3  # with two that disagree, there is no telling which is wrong
_AGAINST_YES = 1.25  # log-odds
_AGAINST_NO = 0.5


def suspects(
    method: Method, space: Space, support: Support, sequences: Numbers | None = None
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the examples that deserve a second look, the most doubtful first, and the class each resembles.

    Mistakes mislead the classifier about the other examples, so it is fitted again without those it doubts.
    """
    rows, logits = held_out_logits(method, space, support, _FOLDS, sequences=sequences)
    doubted = _unlikely(logits, support.labels[rows])
    if len(doubted):
        distrusted = torch.zeros_like(support.labels, dtype=torch.bool).index_fill(0, rows[doubted], True)
        rows, logits = held_out_logits(method, space, support, _FOLDS, distrusted, sequences)
        doubted = _unlikely(logits, support.labels[rows])
    return rows[doubted].numpy(), logits[doubted].argmax(1).numpy()


def _unlikely(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the rows whose label is too improbable, the least probable first.

    A slip is taken to be as probable as any class that the model does not choose. That says how many of the
    least probable labels are slips, and so how far the list can go before it holds too many right ones.
    """
    if not len(labels) or logits.shape[1] < 2:
        return labels[:0]
    logs = logits.log_softmax(1)
    ranked = logs.sort(1).values
    own, order = logs.gather(1, labels[:, None])[:, 0].sort()
    slips = ranked[:, :-1].flatten().sort().values
    of_slips = torch.searchsorted(slips, own, right=True) / len(slips)
    slip_share = (of_slips <= _TAIL).float().mean() / _TAIL
    right_ones = torch.arange(1, len(own) + 1) - slip_share * of_slips * len(own)
    allowed = (right_ones <= max(_FALSE_ALARMS * len(own), 1)).nonzero()
    count = int(allowed.max()) + 1 if len(allowed) else 0
    chance = (labels.bincount() / len(labels)).clamp(max=1 / logits.shape[1])[labels[order]]
    doubted = (torch.arange(len(own)) < count) | (own < (_CLEAR * chance).log())
    return order[doubted & (ranked[order, -1] - own > math.log(_ODDS))]


def suspect_answers(detector: LinearDetector, shots: int) -> list[tuple[int, float]]:
    """Return the examples to look at again, each with how far it is past the limit, in log-odds.

    The `shots` examples of yes come first, then those of no. Each is judged without itself. A no is suspect
    if the class is probably there. A right yes of a rare class can be improbable, so a yes is suspect only
    if it is much less probable than an image taken at random.
    """
    if shots < _LEAST_YES:
        return []
    prior = math.log((detector.share + 1e-4) / (1 - detector.share + 1e-4))
    yes, no = detector.held_out[:shots], detector.held_out[shots:]
    excess = torch.cat([prior - yes - _AGAINST_YES, no - _AGAINST_NO])
    return [(example, float(excess[example])) for example in (excess > 0).nonzero()[:, 0].tolist()]
