"""Examples that look like another class when they are held out."""

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.methods.folds import held_out_logits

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
