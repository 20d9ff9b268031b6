"""The settings of adaptation, free of torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.sequences.folds import Numbers, rarest_labels

UNLABELLED = -1
HOLD_OUT_EVERY = 4  # examples
ENOUGH_HELD_OUT = 500
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class AdaptationRecipe:
    steps: int = 120  # at least
    epochs: int = 12  # over the examples that are trained on, if that gives more steps
    most_steps: int = 1200
    batch: int = 16
    rank: int = 8
    learning_rate: float = 1.5e-3
    size: int = 112  # of the crops, at most
    trusted: float = 0.5  # the share of each class's predictions that is learned from
    guesses_below: int = 400  # examples. More are enough to learn from.
    guessed_share: float = 0.5  # of a batch, at most
    most_examples: int = 3000  # that are trained on; the check uses all
    most_unlabelled: int = 1000
    threads: int | None = None  # by default, one for each core

    def steps_for(self, examples: int) -> int:
        return min(max(self.steps, self.epochs * examples // self.batch), self.most_steps)

    def trusted_for(self, examples: int) -> float:
        return self.trusted if examples < self.guesses_below else 0


RECIPE = AdaptationRecipe()


def require_examples(labels: NDArray[np.int64], sequences: Numbers | None = None) -> None:
    """Raise unless there are enough examples to learn from and to check on."""
    given = labels[labels != UNLABELLED]
    if sequences is not None:
        given = rarest_labels(given, sequences[labels != UNLABELLED])[0]
    if np.count_nonzero(np.bincount(given) >= HOLD_OUT_EVERY) < 2:
        units = "examples" if sequences is None else "labelled sequences"
        raise FewshotError(
            f"Adapting needs two classes with {HOLD_OUT_EVERY} {units} or more, so that it can check "
            "itself. Label a few more images."
        )


def hold_out(
    labels: NDArray[np.int64], most_kept: int, sequences: Numbers | None = None
) -> NDArray[np.bool_]:
    """Return which images are kept out of the training to check it, shape [N].

    They are every fourth example, or fewer of many, in order of class, so that rare classes are checked too.
    So are the last examples of the largest classes where more than `most_kept` would remain. No class loses
    its only example.
    With `sequences`, a whole sequence takes the place of an example.
    """
    rows = np.flatnonzero(labels != UNLABELLED)
    if sequences is not None:
        rarest, place = rarest_labels(labels[rows], sequences[rows])
        whole = hold_out(rarest, most_kept * len(rarest) // len(rows))
        whole[place[~np.isin(labels[rows], labels[rows[~whole[place]]])]] = False
        return np.isin(np.arange(len(labels)), rows[whole[place]])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    checkable = rows[np.bincount(labels[rows])[labels[rows]] > 1]
    held = np.zeros(len(labels), bool)
    every = max(HOLD_OUT_EVERY, len(checkable) // ENOUGH_HELD_OUT)
    held[checkable[every - 1 :: every]] = True
    kept = rows[~held[rows]]
    rank_in_class = np.arange(len(kept)) - np.searchsorted(labels[kept], labels[kept])
    class_count = np.count_nonzero(rank_in_class == 0)
    surplus = np.argsort(rank_in_class, kind="stable")[max(most_kept, class_count) :]
    held[kept[surplus]] = True
    return held
