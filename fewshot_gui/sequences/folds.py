"""Folds of a cross-validation that keep each sequence whole, since its frames are nearly copies."""

import numpy as np
from numpy.typing import NDArray

NO_FOLD = -1
Numbers = NDArray[np.int64]


def rarest_labels(labels: Numbers, sequences: Numbers) -> tuple[Numbers, Numbers]:
    """Return the rarest class of each distinct sequence, shape [S], and each example's place among them."""
    place = np.unique(sequences, return_inverse=True)[1]
    pairs = np.unique(np.column_stack([place, labels]), axis=0)
    pair_sequence, pair_class = pairs.T
    sequences_with_class = np.bincount(pair_class)
    order = np.lexsort((sequences_with_class[pair_class], pair_sequence))
    rarest = order[np.unique(pair_sequence[order], return_index=True)[1]]
    return pair_class[rarest], place


def assign_folds(labels: Numbers, folds: int, sequences: Numbers | None = None) -> Numbers:
    """Return each example's fold. Each class is spread over the folds.

    So that no fold takes all of a class's examples, some have `NO_FOLD` and are always learned from.
    """
    rarest, place = rarest_labels(labels, np.arange(len(labels)) if sequences is None else sequences)
    fold = np.empty_like(rarest)
    fold[rarest.argsort(kind="stable")] = np.arange(len(rarest)) % folds
    pairs = np.unique(np.column_stack([labels, fold[place]]), axis=0)
    classes, first = np.unique(labels, return_index=True)
    is_in_one_fold = np.bincount(pairs[:, 0])[classes] == 1
    fold[place[first[is_in_one_fold]]] = NO_FOLD
    return fold[place]
