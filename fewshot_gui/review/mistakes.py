"""Examples that look like another class when they are held out."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.methods.folds import held_out_logits
from fewshot_gui.methods.pooled import Detects
from fewshot_gui.methods.presence import Question

_FOLDS = 8
_ODDS = 5.0  # how many times likelier the other class must be


def suspects(method: Method, space: Space, support: Support) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The examples that deserve a second look, the most doubtful first, and the class that each resembles.

    A class needs three examples: with two that disagree, there is no telling which is wrong.
    """
    rows, logits = held_out_logits(method, space, support, _FOLDS, least=3)
    best, rival = logits.max(1)
    lead = best - logits.gather(1, support.labels[rows, None])[:, 0]
    order = lead.argsort(descending=True)[: int((lead > np.log(_ODDS)).sum())]
    return rows[order].numpy(), rival[order].numpy()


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
