"""Answers of yes or no that the other answers contradict."""

import math

import torch

from fewshot_gui.methods.presence import LinearDetector

_LEAST_YES = 3  # with two that disagree, there is no telling which is wrong
_AGAINST_YES = 1.25  # log-odds
_AGAINST_NO = 0.5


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
