"""Cross-validation of a method on its own examples."""

import torch
from torch import Tensor

from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.sequences.folds import Numbers, assign_folds


def held_out_logits(
    method: Method,
    space: Space,
    support: Support,
    folds: int,
    distrusted: Tensor | None = None,
    sequences: Numbers | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the [n] examples that are not alone in their class, and their [n, C] logits when held out.

    The `distrusted` examples, a mask, are scored but not learned from, as far as each class has others.
    Examples with the same number in `sequences` are held out together.
    """
    labels = support.labels
    fold = torch.from_numpy(assign_folds(labels.numpy(), folds, sequences))
    logits = torch.zeros(len(labels), support.ways)
    for number in fold[fold >= 0].unique():
        held = fold == number
        kept = ~held
        if distrusted is not None:
            kept &= ~distrusted | ~torch.isin(labels, labels[kept & ~distrusted])
        classifier = method.fit(space, Support(support.points[kept], labels[kept], support.ways))
        logits[held] = classifier.score(support.points[held]).logits
    rows = (fold >= 0).nonzero()[:, 0]
    return rows, logits[rows]
