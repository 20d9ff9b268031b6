"""The settings of adaptation, free of torch. They were chosen on the training sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError

UNLABELLED = -1
HOLD_OUT_EVERY = 4  # examples of a class


@dataclass(frozen=True)
class Recipe:
    steps: int = 60
    batch: int = 24
    rank: int = 4
    learning_rate: float = 2e-3
    size: int = 98  # of the crops, at most: that of DINOv2's own small crops, at half the default's cost
    trusted: float = 0.5  # the share of each class's predictions that is learned from
    guessed_share: float = 0.5  # of a batch
    most_examples: int = 1000
    most_unlabelled: int = 1000
    context: int = 300  # unlabelled images that the check prepares on


RECIPE = Recipe()


def require_examples(labels: NDArray[np.int64]) -> None:
    """Enough of them to learn from and to check on."""
    sizes = np.bincount(labels[labels != UNLABELLED])
    if np.count_nonzero(sizes >= HOLD_OUT_EVERY) < 2:
        raise FewshotError(
            f"Adapting needs two classes with {HOLD_OUT_EVERY} examples or more, so that it can check "
            "itself. Label a few more images."
        )
