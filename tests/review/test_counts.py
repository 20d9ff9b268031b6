"""Intervals for counts of objects, on simulated folders."""

import numpy as np
import pytest

from fewshot_gui.review.counts import CountEvidence, estimate_object_counts

IMAGES, SAMPLED, DRAWS = 200, 20, 150


def folder(mean, recall, false_alarms):
    random = np.random.default_rng(0)
    true = random.poisson(mean * random.gamma(4, 1 / 4, IMAGES))
    found = random.binomial(true, recall) + random.poisson(false_alarms, IMAGES)
    return found.astype(float), true.astype(float)


def estimates(found, true, groups=None, by_hand=0):
    """The estimate and both ends for each draw, shape [3, DRAWS, G]. A person also does the worst images."""
    random, rows = np.random.default_rng(1), []
    groups = np.zeros(IMAGES, int) if groups is None else groups
    for _ in range(DRAWS):
        drawn = random.permutation(IMAGES) < SAMPLED
        done = drawn.copy()
        done[np.argsort(found - true)[:by_hand]] = True
        evidence = CountEvidence(found, true * done, done, drawn, true * done)
        rows.append(estimate_object_counts(evidence, groups, groups.max() + 1)[1:])
    return np.swapaxes(rows, 0, 1)


@pytest.mark.parametrize(
    ("mean", "recall", "false_alarms"), [(20, 0.85, 1), (20, 0, 0), (5, 0.5, 6), (0.1, 0.3, 0), (2, 0.99, 0)]
)
def test_intervals_hold_the_truth_whatever_the_finder(mean, recall, false_alarms):
    found, true = folder(mean, recall, false_alarms)
    _, low, high = estimates(found, true)
    assert np.mean((low <= true.sum()) & (true.sum() <= high)) >= 0.95


def test_intervals_hold_where_a_few_crowded_images_have_much_of_the_total():
    random = np.random.default_rng(0)
    true = random.poisson(random.lognormal(1, 1.3, IMAGES))
    found = random.binomial(true, 1 / (1 + true / 40))  # a finder misses more in a crowd
    _, low, high = estimates(found.astype(float), true.astype(float))
    assert np.mean((low <= true.sum()) & (true.sum() <= high)) >= 0.95


def test_a_good_finder_narrows_the_interval():
    found, true = folder(20, 0.85, 1)
    (_, low, high), (_, low_alone, high_alone) = estimates(found, true), estimates(0 * found, true)
    assert np.mean(high - low) < 0.4 * np.mean(high_alone - low_alone)


def test_images_chosen_by_hand_do_not_move_the_estimate():
    found, true = folder(20, 0.7, 1)
    assert estimates(found, true, by_hand=60) == pytest.approx(estimates(found, true))


def test_the_last_unfinished_images_bound_the_interval():
    found, true = folder(20, 0.7, 1)
    _, low, high = estimates(found, true, by_hand=IMAGES - 1)
    assert (high - low).max() < 60


def test_a_group_in_which_the_finder_fails_is_corrected_by_its_own_sample():
    found, true = folder(20, 0.95, 0)
    groups = np.arange(IMAGES) % 3
    found[groups == 2] //= 3
    _, low, high = estimates(found, true, groups)
    totals = np.bincount(groups, true)
    assert ((low <= totals) & (totals <= high)).mean(0).min() >= 0.9
