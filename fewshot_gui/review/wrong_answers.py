"""Answers of yes or no that the other answers contradict."""

from collections.abc import Callable

import numpy as np
import torch

from fewshot_gui.methods.pooled import Detects
from fewshot_gui.methods.presence import Question

_FOLDS = 8
_ODDS = 5.0


def contrary(detect: Callable[[Question], Detects], question: Question) -> list[tuple[int, float]]:
    """The answers to one question that the others speak against, with the log-odds that they are wrong.

    The "no" examples are numbered after the "yes" examples.
    """
    if len(question.yes) < 3:
        return []
    bags = torch.cat([question.yes, question.no])
    is_yes, against = torch.arange(len(bags)) < len(question.yes), torch.zeros(len(bags))
    for fold in range(min(_FOLDS, len(bags))):
        held = torch.arange(len(bags)) % _FOLDS == fold
        kept = ~held[is_yes]
        logits = detect(Question(question.yes[kept], question.shown[kept], bags[~held & ~is_yes]))(bags[held])
        against[held] = torch.where(is_yes[held], -logits, logits)
    return [(each, lead) for each, lead in enumerate(against.tolist()) if lead > np.log(_ODDS)]
