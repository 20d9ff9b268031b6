"""Examples that look like another class when they are held out."""

import numpy as np
import torch
from numpy.typing import NDArray

from fewshot_gui.methods.contract import Method, Space, Support

_FOLDS = 8
_ODDS = 5.0  # how many times likelier the other class must be


def suspects(method: Method, space: Space, support: Support) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The examples that deserve a second look, the most doubtful first, and the class that each resembles.

    A class needs three examples: with two that disagree, there is no telling which is wrong.
    """
    labels = support.labels
    fold = torch.empty_like(labels)
    fold[labels.argsort(stable=True)] = (
        torch.arange(len(labels)) % _FOLDS
    )  # spreads each class over the folds
    fold[labels.bincount()[labels] < 3] = -1
    lead, rival = torch.zeros(len(labels)), labels.clone()
    for each in fold[fold >= 0].unique():
        held = fold == each
        classifier = method.fit(space, Support(support.points[~held], labels[~held], support.ways))
        logits = classifier.score(support.points[held]).logits
        best, rival[held] = logits.max(1)
        lead[held] = best - logits.gather(1, labels[held, None])[:, 0]
    order = lead.argsort(descending=True)[: int((lead > np.log(_ODDS)).sum())]
    return order.numpy(), rival[order].numpy()
