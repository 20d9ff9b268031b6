"""Confidence is corrected by predictions that a person's answers have tested."""

import numpy as np
import pytest
import torch

from fewshot_gui import Project
from fewshot_gui.methods.calibration import corrected_logits
from fewshot_gui.methods.confidence import (
    ConfidenceCorrection,
    ConfidenceEvidence,
    fit_correction,
    log_odds_of_likeliest,
)
from fewshot_gui.methods.contract import Scores
from tests.project.patterns import by_class, draw_patterns, start_project
from tests.project.plain import snapshot_of


def simulate(true_factor, count=400):
    """Return logits, and whether each prediction is right, if the truth follows `true_factor` times them."""
    random = np.random.default_rng(0)
    logits = 3 * random.normal(size=(count, 6)).astype(np.float32)
    truth = (true_factor * logits + random.gumbel(size=logits.shape)).argmax(1)
    return logits, logits.argmax(1) == truth


def correction_for(logits, is_right, novelty=0.6, labels=(0, 0, 1, 1)):
    ones = np.ones(len(logits), np.float32)
    evidence = ConfidenceEvidence(log_odds_of_likeliest(logits), novelty * ones, is_right, ones)
    return fit_correction([evidence], np.array(labels))


def confidence_of(logits, correction, novelty=0.6):
    scores = Scores(torch.from_numpy(logits), torch.full([len(logits)], novelty))
    return corrected_logits(scores, correction).softmax(1).amax(1).numpy()


def gap_from_truth(correction, true_factor):
    """Return the mean gap between the corrected confidence and the true probability of being right."""
    logits, _ = simulate(true_factor)
    truth = torch.from_numpy(true_factor * logits).softmax(1).amax(1).numpy()
    return np.abs(confidence_of(logits, correction) - truth).mean()


@pytest.mark.parametrize("true_factor", [0.5, 1, 1.8])
def test_enough_answers_find_the_true_probabilities(true_factor):
    correction = correction_for(*simulate(true_factor))
    assert correction.is_tested
    assert gap_from_truth(correction, true_factor) < 0.06


def test_a_few_answers_change_nothing_and_are_no_evidence():
    assert correction_for(*simulate(0.5, count=5)) == (0, 0, 0, False)


@pytest.mark.parametrize("answered", [False, True])
def test_answering_only_the_mistakes_or_only_the_right_ones_does_not_mislead(answered):
    logits, is_right = simulate(1, count=600)
    rows = is_right == answered
    assert gap_from_truth(correction_for(logits[rows], is_right[rows]), 1) < 0.04


def test_mistakes_on_unfamiliar_images_lower_the_confidence_of_those_most():
    logits, is_right = simulate(1, count=800)
    novelty = np.tile(np.float32([0.3, 1.2]), 400)
    is_right[1::4] = False
    correction = correction_for(logits, is_right, novelty)
    assert confidence_of(logits, correction, 0.3).mean() == pytest.approx(is_right[::2].mean(), abs=0.05)
    assert confidence_of(logits, correction, 1.2).mean() == pytest.approx(is_right[1::2].mean(), abs=0.05)


def test_hard_questions_among_many_new_classes_do_not_make_the_familiar_images_doubtful():
    random = np.random.default_rng(0)
    asked, folder = (spread * random.normal(size=(200, 80)).astype(np.float32) for spread in (1.8, 4))
    assert confidence_of(asked, ConfidenceCorrection()).mean() > 0.2  # and an eighth are right
    correction = correction_for(asked, np.arange(200) % 8 == 0, novelty=1.0, labels=np.arange(120) % 80)
    before, after = (confidence_of(folder, used, 0.4).mean() for used in (ConfidenceCorrection(), correction))
    assert after > before - 0.05


def test_a_correction_gives_the_odds_that_it_states_and_keeps_the_order_of_the_classes():
    logits, _ = simulate(1)
    scores = Scores(torch.from_numpy(logits), torch.full([len(logits)], 1.1))
    corrected = corrected_logits(scores, ConfidenceCorrection(0.3, -0.2, -1.0)).numpy()
    assert (corrected.argsort(1) == logits.argsort(1)).all()
    before = log_odds_of_likeliest(logits)
    rows = (before > 0.5) & (before < 7)  # no factor lifts one of two tied classes above a half
    assert log_odds_of_likeliest(corrected)[rows] == pytest.approx(0.8 * before[rows] - 0.2, abs=0.05)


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
        assert not snapshot_of(project).confidence_is_tested
        for start in range(8, 168, 20):
            before = project.predictions().fit.correction
            project.label_many(careless(names[start : start + 20]))
        after = project.predictions().fit.correction
        assert len(project.pipeline.predictor.confidence_tests.tested.digests) == 160
        assert after.offset != before.offset
        assert snapshot_of(project).confidence_is_tested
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
