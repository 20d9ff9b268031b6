"""What a method makes of each example when it is fitted to the others."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Method, Space, Support


def held_out_logits(
    method: Method, space: Space, support: Support, folds: int, least: int
) -> tuple[Tensor, Tensor]:
    """The [n] examples whose class has at least `least`, which is 2 or more, and their [n, C] logits."""
    labels = support.labels
    fold = torch.empty_like(labels)
    fold[labels.argsort(stable=True)] = torch.arange(len(labels)) % folds  # spreads each class over them
    fold[support.counts[labels] < least] = -1
    logits = torch.zeros(len(labels), support.ways)
    for each in fold[fold >= 0].unique():
        held = fold == each
        classifier = method.fit(space, Support(support.points[~held], labels[~held], support.ways))
        logits[held] = classifier.score(support.points[held]).logits
    rows = (fold >= 0).nonzero()[:, 0]
    return rows, logits[rows]
