"""Cross-validation of a method on its own examples."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Method, Space, Support


def held_out_logits(
    method: Method, space: Space, support: Support, folds: int, distrusted: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Return the [n] examples that are not alone in their class, and their [n, C] logits when held out.

    The `distrusted` examples, a mask, are scored but not learned from, as far as each class has others.
    """
    labels = support.labels
    fold = torch.empty_like(labels)
    fold[labels.argsort(stable=True)] = torch.arange(len(labels)) % folds  # spreads each class over them
    fold[support.counts[labels] < 2] = -1
    logits = torch.zeros(len(labels), support.ways)
    for each in fold[fold >= 0].unique():
        held = fold == each
        kept = ~held
        if distrusted is not None:
            kept &= ~distrusted | ~torch.isin(labels, labels[kept & ~distrusted])
        classifier = method.fit(space, Support(support.points[kept], labels[kept], support.ways))
        logits[held] = classifier.score(support.points[held]).logits
    rows = (fold >= 0).nonzero()[:, 0]
    return rows, logits[rows]
