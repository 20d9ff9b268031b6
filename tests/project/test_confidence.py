"""Confidence is corrected by predictions that a person's answers have tested."""

import numpy as np
import pytest
import torch

from fewshot_gui import Project, export
from fewshot_gui.methods.calibration import corrected_logits
from fewshot_gui.methods.confidence import (
    ConfidenceCorrection,
    ConfidenceEvidence,
    fit_correction,
    log_odds_of_likeliest,
)
from fewshot_gui.methods.contract import Scores
from fewshot_gui.methods.unmet_classes import FolderSample
from tests.project.patterns import by_class, draw_patterns, start_project
from tests.project.plain import snapshot_of


def simulate(true_factor, count=400):
    """Return logits, and whether each prediction is right, if the truth follows `true_factor` times them."""
    random = np.random.default_rng(0)
    logits = 3 * random.normal(size=(count, 6)).astype(np.float32)
    truth = (true_factor * logits + random.gumbel(size=logits.shape)).argmax(1)
    return logits, logits.argmax(1) == truth


def correction_for(logits, is_right, novelty=0.6, was_met=True, is_alone=False, folder=None):
    columns = log_odds_of_likeliest(logits), np.float32(novelty), is_right, was_met, is_alone, np.float32(1)
    return fit_correction(
        ConfidenceEvidence(*np.broadcast_arrays(*columns)), ConfidenceEvidence.none(), folder
    )


def folder_of(logits, novelty=0.6, nearby=0.3):
    return FolderSample(*np.broadcast_arrays(log_odds_of_likeliest(logits), novelty, nearby), shots=10)


def unmet_share(correction, novelty=0.6):
    if not correction.unmet_by_novelty:
        return 0
    return np.mean(1 / (1 + np.exp(-correction.unmet_offset - correction.unmet_by_novelty * (novelty - 0.6))))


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
    assert correction_for(*simulate(0.5, count=5)) == ConfidenceCorrection()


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


def test_classes_that_have_been_met_since_do_not_count_against_the_model():
    logits, is_right = simulate(1)
    was_met = np.arange(400) % 4 > 0
    correction = correction_for(logits, is_right & was_met, was_met=was_met, folder=folder_of(logits))
    assert gap_from_truth(correction, 1) < 0.04
    assert unmet_share(correction) == 0


def test_lone_examples_give_the_share_of_unmet_classes_and_count_for_less_among_doubtful_questions():
    logits, is_right = simulate(1)
    is_alone = np.arange(400) % 10 == 0
    as_sure, surer = (
        correction_for(logits, is_right & ~is_alone, 0.6, ~is_alone, is_alone, folder_of(factor * logits))
        for factor in (1, 20)
    )
    assert unmet_share(as_sure) == pytest.approx(0.1, abs=0.02)
    assert 0.03 < unmet_share(surer) < 0.07


def test_before_any_answer_only_unfamiliar_images_in_groups_count_as_unmet():
    logits, none = simulate(1)[0], ConfidenceEvidence.none()
    novelty = np.where(np.arange(400) < 120, 1.0, 0.4)
    assert unmet_share(fit_correction(none, none, folder_of(logits, novelty))) == 0
    in_groups = fit_correction(none, none, folder_of(logits, novelty, nearby=novelty))
    assert unmet_share(in_groups, novelty) == pytest.approx(0.3, abs=0.03)
    assert not in_groups.is_tested


def test_a_correction_gives_the_odds_that_it_states_and_keeps_the_order_of_the_classes():
    logits, _ = simulate(1)
    scores = Scores(torch.from_numpy(logits), torch.full([len(logits)], 1.1))
    corrected = corrected_logits(scores, ConfidenceCorrection(0.3, -0.2, -1.0)).numpy()
    assert (corrected.argsort(1) == logits.argsort(1)).all()
    before = log_odds_of_likeliest(logits)
    rows = (before > 0.5) & (before < 7)  # no factor lifts one of two tied classes above a half
    assert log_odds_of_likeliest(corrected)[rows] == pytest.approx(0.8 * before[rows] - 0.2, abs=0.05)


def test_a_correction_can_be_traced_for_an_exported_model():
    class Corrector(torch.nn.Module):
        def forward(self, logits, novelty):
            return corrected_logits(Scores(logits, novelty), ConfidenceCorrection(0.3, -0.2, -1.0))

    inputs = torch.from_numpy(simulate(1, count=4)[0]), torch.ones(4)
    assert torch.equal(torch.export.export(Corrector(), inputs).module()(*inputs), Corrector()(*inputs))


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
        project.set_normal("a")  # whose confidence no answer tests
        assert not snapshot_of(project).confidence_is_tested


def test_examples_that_came_at_once_are_cross_validated_and_no_class_changes(names, tmp_path):
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:
        project.label_many(careless(names[:120]))
        results = project.predictions()
        uncorrected = results.predictor.fit_without(results.fit, np.empty(0, np.int64)).scores(results.slots)
        assert not results.fit.correction.is_tested  # they say nothing of kinds that they lack
        assert (results.predictions.nearest == uncorrected.nearest).all()
        is_open = results.predictions.unanswered()
        errors = [
            abs(scores.confidence[is_open].mean() - 2 / 3) for scores in (results.predictions, uncorrected)
        ]
        assert errors[0] < errors[1]
        assert "rough" in export(project, tmp_path / "a.csv", min_confidence=0.5).note
        project.label_many(careless(names[120:150]))
        assert not export(project, tmp_path / "b.csv", min_confidence=0.5).note
        assert project.predictions().fit.correction.is_tested


def test_a_kind_without_an_example_lowers_the_confidence_until_it_gets_some(tmp_path):
    names = draw_patterns(tmp_path / "photos", range(240), noise=0.5)
    examples = by_class(names[:40])
    untaught = {"d": examples.pop("d")}
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:

        def mean_confidence(kinds):
            return np.mean([project.prediction(name).confidence for name in names[40:] if name[0] in kinds])

        project.label_many(examples)
        assert mean_confidence("d") < 1 / 3  # which three classes could not give among themselves
        assert mean_confidence("abc") > 0.85
        project.label_many(untaught)
        assert mean_confidence("abcd") > 0.9
