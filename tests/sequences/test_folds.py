import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fewshot_gui.sequences.folds import NO_FOLD, assign_folds
from fewshot_gui.training.adaptation_recipe import hold_out

EXAMPLES = st.lists(st.tuples(st.integers(0, 4), st.integers(-3, 12)), min_size=1, max_size=60).map(
    lambda pairs: np.array(pairs).T
)


@given(EXAMPLES)
def test_a_fold_takes_whole_sequences_and_never_a_whole_class(examples):
    labels, sequences = examples
    folds = assign_folds(labels, 5, sequences)
    assert all(len(set(folds[sequences == each])) == 1 for each in sequences)
    assert all(set(labels[folds != fold]) == set(labels) for fold in set(folds) - {NO_FOLD})


@given(EXAMPLES, st.integers(1, 70))
def test_adapting_holds_out_whole_sequences_and_never_a_whole_class(examples, most):
    labels, sequences = examples
    held = hold_out(labels, most, sequences)
    assert not set(sequences[held]) & set(sequences[~held])
    assert set(labels[~held]) == set(labels)


def test_each_class_is_spread_over_the_folds():
    sequences = np.repeat(np.arange(20), 3)
    labels = np.where(np.arange(60) % 3 == 2, 0, 1 + sequences % 2)  # the last frame of each is empty
    folds = assign_folds(labels, 5, sequences)
    assert [np.bincount(folds[labels == each]).tolist() for each in range(3)] == [[4] * 5] * 3
    assert np.bincount(labels[hold_out(labels, 1000, sequences)]).tolist() == [5, 4, 6]
