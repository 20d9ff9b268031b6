"""Confidence is corrected by predictions that a person's answers have tested."""

import numpy as np
import pytest

from fewshot_gui import Project
from fewshot_gui.methods.confidence import ConfidenceEvidence, fit_correction, log_odds_of_error
from fewshot_gui.project.snapshot import take_snapshot
from tests.project.patterns import by_class, draw_patterns, start_project


def simulate(true_factor, count=400):
    """Return logits, and whether each prediction is right, if the truth follows `true_factor` times them."""
    random = np.random.default_rng(0)
    logits = 3 * random.normal(size=(count, 6)).astype(np.float32)
    truth = (true_factor * logits + random.gumbel(size=logits.shape)).argmax(1)
    return log_odds_of_error(logits), logits.argmax(1) == truth


def correction_for(logits, is_right):
    return fit_correction([ConfidenceEvidence(logits, is_right, np.ones(len(logits), np.float32))])


@pytest.mark.parametrize("true_factor", [0.5, 1, 1.8])
def test_enough_answers_find_the_true_temperature(true_factor):
    assert correction_for(*simulate(true_factor)) == (pytest.approx(true_factor, rel=0.2), True)


def test_a_few_answers_change_little_and_are_no_evidence():
    assert correction_for(*simulate(0.5, count=5)) == (pytest.approx(1, rel=0.25), False)


@pytest.mark.parametrize("answered", [False, True])
def test_answering_only_the_mistakes_or_only_the_right_ones_does_not_mislead(answered):
    logits, is_right = simulate(1, count=600)
    rows = is_right == answered
    assert correction_for(logits[rows], is_right[rows]).factor == pytest.approx(1, rel=0.25)


@pytest.fixture
def names(tmp_path):
    return draw_patterns(tmp_path / "photos", range(240), noise=1.2)


def careless(names):
    """Return answers in which every third image has the next class, so the model is often wrong."""
    answers = {name: [] for name in "abcd"}
    for place, path in enumerate(names):
        answers["abcda"["abcd".index(path[0]) + (place % 3 == 0)]].append(path)
    return answers


def test_each_answer_tests_a_prediction_which_follows_undo_and_is_kept(names, tmp_path):
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:
        project.label_many(by_class(names[:8]))
        assert not take_snapshot(project.pipeline).confidence_is_tested
        for start in range(8, 168, 20):
            before = project.predictions().fit.correction
            project.label_many(careless(names[start : start + 20]))
        after = project.predictions().fit.correction
        assert len(project.pipeline.predictor.confidence_tests.tested.digests) == 160
        assert after.factor != before.factor
        assert take_snapshot(project.pipeline).confidence_is_tested
        project.undo()
        assert project.predictions().fit.correction == pytest.approx(before)
        project.redo()
    with Project.open(tmp_path / "p.fewshot") as project:
        assert project.predictions().fit.correction == pytest.approx(after)


def test_examples_that_came_at_once_are_cross_validated_and_no_class_changes(names, tmp_path):
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:
        project.label_many(careless(names[:120]))
        results = project.predictions()
        uncorrected = results.predictor.fit_without(results.fit, np.empty(0, np.int64)).scores(results.slots)
        assert results.fit.correction.is_tested
        assert (results.predictions.nearest == uncorrected.nearest).all()
        is_open = results.predictions.unanswered()
        errors = [
            abs(scores.confidence[is_open].mean() - 2 / 3) for scores in (results.predictions, uncorrected)
        ]
        assert errors[0] < errors[1]
