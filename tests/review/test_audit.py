import numpy as np
import pytest

from fewshot_gui.items.intervals import CONFIDENCE, SequentialTest, proposed_threshold, risk_of_attempt


def chance_of_ever_passing(test, errors):
    """Exactly, over every order of asking, for a user who stops the moment that it passes."""
    reached, passed = {0: 1.0}, 0.0  # by the number of wrong answers
    for asked in range(test.size):
        following = dict.fromkeys(range(errors + 1), 0.0)
        for wrong, chance in reached.items():
            slip = (errors - wrong) / (test.size - asked)
            following[wrong] += chance * (1 - slip)
            following[min(wrong + 1, errors)] += chance * slip
        reached = {}
        for wrong, chance in following.items():
            if chance and test.passes(asked + 1 - wrong, wrong):
                passed += chance
            elif chance:
                reached[wrong] = chance
    return passed


@pytest.mark.parametrize(("size", "target"), [(19, 0.95), (60, 0.8), (200, 0.95), (150, 0.9)])
def test_a_set_that_misses_its_target_seldom_passes_and_a_good_one_does(size, target):
    test = SequentialTest(size, target, 0.025)
    assert chance_of_ever_passing(test, test.allowed + 1) <= 0.025
    assert chance_of_ever_passing(test, test.allowed // 2) == pytest.approx(1)


def test_all_attempts_together_stay_within_the_budget():
    assert sum(map(risk_of_attempt, range(1, 10_000))) < 1 - CONFIDENCE


def test_the_allowed_errors_are_counted_exactly():
    assert [SequentialTest(size, 0.9, 0.05).allowed for size in (9, 10, 100)] == [0, 1, 10]


def test_the_fewest_answers_pass_and_one_less_does_not():
    test = SequentialTest(8412, 0.95, 0.025)
    fewest = test.fewest_more(0, 1)
    assert (test.passes(fewest - 1, 1), test.passes(fewest, 1)) == (False, True)


def test_the_proposed_threshold_leaves_out_the_doubtful():
    assert proposed_threshold(np.array([0.99] * 20 + [0.5] * 5, np.float32), 0.95) == pytest.approx(0.99)
