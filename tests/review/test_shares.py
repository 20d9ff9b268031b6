from functools import cache, partial

import numpy as np
import pytest

from fewshot_gui.items.intervals import accuracy_interval
from fewshot_gui.review.shares import Evidence, counted, estimate_counts

DRAWS, SIZE, SAMPLED = 300, 2000, 200


def repeated(share, skill, later=lambda truth, probability: False, skipped=0):
    """Return the true count, and the counts from many samples, which are laid side by side as groups."""
    random = np.random.default_rng(0)
    truth = np.arange(SIZE) < share * SIZE
    probability = 1 / (1 + np.exp(3 - 2 * skill * truth - 2 * random.normal(size=SIZE)))
    drawn = random.permuted(np.tile(np.arange(SIZE) < SAMPLED, (DRAWS, 1)), axis=1)
    answered = (drawn | later(truth, probability)) & ~(truth & (random.random(SIZE) < skipped))
    columns = np.broadcast_arrays(truth & answered, answered, probability > 0.5, probability, drawn * 1.0)
    groups = np.repeat(np.arange(DRAWS), SIZE)
    return truth.sum(), estimate_counts(Evidence._make(each.ravel() for each in columns), groups, DRAWS)


def coverage(true, counts):
    return np.mean((counts.low <= true) & (true <= counts.high))


@pytest.mark.parametrize("skill", [-1, 0, 4])
@pytest.mark.parametrize("share", [0.002, 0.02, 0.3])
def test_intervals_hold_the_truth_however_good_the_model_is(share, skill):
    true, counts = repeated(share, skill)
    assert coverage(true, counts) >= 0.94
    assert counts.estimate.mean() == pytest.approx(true, rel=0.1, abs=3)


def test_a_class_that_the_model_and_many_samples_miss_is_covered():
    assert coverage(*repeated(0.0125, -4)) >= 0.95


def test_a_good_model_narrows_them():
    blind, good = (np.mean(each.high - each.low) for _, each in (repeated(0.3, 0), repeated(0.3, 4)))
    assert good < 0.6 * blind


@pytest.mark.parametrize(
    "later",
    [lambda truth, _: truth, lambda truth, _: ~truth, lambda truth, given: truth != (given > 0.5)],
    ids=["the class", "the others", "the mistakes"],
)
def test_answers_that_a_person_chose_do_not_bias_them(later):
    assert coverage(*repeated(0.3, 2, later)) >= 0.94


def test_skipping_images_of_one_class_does_not_bias_them():
    assert coverage(*repeated(0.3, 2, skipped=0.3)) >= 0.94


def test_each_draw_counts_up_to_where_its_answers_stop():
    answered = np.zeros(400, bool)
    answered[[*range(50), 70, 90, 100, *range(200, 400)]] = True
    answered[250] = False
    assert np.flatnonzero(counted(answered, [100, 200, 400], 5000)).tolist() == [*range(50), *range(200, 400)]


@pytest.mark.parametrize(("size", "errors"), [(60, 1), (400, 40), (5000, 1500)])
def test_an_audits_interval_holds_at_every_moment_at_which_it_could_stop(size, errors):
    random, interval = np.random.default_rng(0), cache(partial(accuracy_interval, size))

    def always_holds():
        wrong = (random.permutation(size)[:60] < errors).cumsum().tolist()
        intervals = (interval(checked - each, each) for checked, each in enumerate(wrong, 1))
        return all(low <= (size - errors) / size <= high for low, high in intervals)

    assert np.mean([always_holds() for _ in range(300)]) >= 0.94
    assert interval(size - errors, errors) == ((size - errors) / size,) * 2
    low, high = interval(54, 6)
    assert 0.7 < low <= 0.9 <= high < 0.99
