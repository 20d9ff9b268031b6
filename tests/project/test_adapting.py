import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from fewshot_gui import FewshotError, Project
from fewshot_gui.cli import main
from fewshot_gui.items.trials import Adaptation
from fewshot_gui.project.edits import automatic_adapting
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.preparation import ADAPTING
from fewshot_gui.project.snapshot import embedding_status
from fewshot_gui.training import adaptation, adaptation_recipe
from fewshot_gui.training.adaptation import HeldOutCheck, surest
from fewshot_gui.training.adaptation_recipe import hold_out
from tests.project.plain import snapshot_of


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(
        adaptation_recipe, "RECIPE", replace(adaptation_recipe.RECIPE, steps=2, batch=8, size=56)
    )


@pytest.fixture
def four_each(project, kinds, quick):
    project.label_many({name: paths[:4] for name, paths in kinds.items()})
    return project


def distances(project):
    return [each.distances for each in project.predictions()]


def test_adapters_are_stored_undone_and_never_touch_a_label(four_each, tmp_path):
    before, adapting = distances(four_each), AdaptationRun(four_each.pipeline)
    labels = [(each.path, each.label) for each in four_each.predictions() if each.status == "confirmed"]
    weights, found = adapting.run(lambda progress: None)
    assert found.held_out == 6
    adapting.conclude(weights, replace(found, kept=False))
    assert distances(four_each) == before
    adapting.conclude(weights, replace(found, kept=True))
    four_each.embed()
    after = distances(four_each)
    four_each.close()
    with Project.open(tmp_path / "beetles.fewshot") as again:
        assert distances(again) == after != before
        assert [
            (each.path, each.label) for each in again.predictions() if each.status == "confirmed"
        ] == labels
        again.undo()
        assert distances(again) == before


@pytest.mark.parametrize("helps", [False, True])
def test_no_held_out_image_is_trained_on_and_only_the_checked_adapters_are_kept(
    four_each, monkeypatch, helps
):
    training_sets, made, checked, tune, embed = [], [], [], adaptation.tune, adaptation._embed

    def watched_tune(model, images, *rest):
        training_sets.append(images)
        made.append(tune(model, images, *rest))
        return made[-1]

    def watched_embed(model, *rest):
        checked.append(model.adapters)
        return embed(model, *rest)

    monkeypatch.setattr(adaptation, "tune", watched_tune)
    monkeypatch.setattr(adaptation, "_embed", watched_embed)
    monkeypatch.setattr(HeldOutCheck, "helps", helps)
    found, images = four_each.adapt(), len(four_each.predictions())
    assert [each.given.sum() for each in training_sets] == [18]
    assert 0 < (~training_sets[0].given).sum() <= (images - 24) / 2
    assert (found.kept, found.held_out, checked) == (helps, 6, [None, *made])
    assert four_each.pipeline.model.adapters == (made[0] if helps else None)


def test_classify_adapts_from_a_projects_examples(four_each, folder, tmp_path, capsys):
    four_each.close()
    words = [
        "classify",
        folder,
        "--support",
        tmp_path / "beetles.fewshot",
        "--out",
        tmp_path / "o.csv",
        "--adapt",
    ]
    assert main(list(map(str, words))) == 0
    said = capsys.readouterr().err
    assert all(each in said for each in ("will take about", "of 6 held-out examples", "Wrote"))


def test_cancelling_changes_nothing(four_each):
    def cancel(progress):
        if progress.task == "Training":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        four_each.adapt(cancel)
    assert snapshot_of(four_each).undo.startswith("Label")


def test_too_few_examples_are_refused_at_once(labelled):
    with pytest.raises(FewshotError, match="two classes with 4 examples"):
        labelled.adapt()


def test_a_quarter_is_held_out_of_rare_classes_too_but_never_a_lone_example():
    assert np.flatnonzero(hold_out(np.array([0, 0, -1, 0, 0, 1, 1, 1]), 100)).tolist() == [4]
    labels = np.repeat(np.arange(9), [40, 2, 2, 2, 2, 1, 1, 1, 1])
    assert np.bincount(labels[hold_out(labels, 100)], minlength=9).tolist() == [10, 0, 1, 0, 1, 0, 0, 0, 0]


def test_a_limit_on_the_training_costs_only_the_largest_classes():
    labels = np.repeat([0, 1, 2], [100, 8, 1])
    assert np.bincount(labels[~hold_out(labels, 20)]).tolist() == [13, 6, 1]
    assert np.bincount(labels[~hold_out(labels, 2)]).tolist() == [1, 1, 1]


def test_the_surest_share_of_each_class_is_trusted():
    logits = torch.tensor([[9.0, 0], [5, 0], [0, 1], [0, 2], [20, 0]])
    assert surest(logits, torch.tensor([True] * 4 + [False]), 0.5).tolist() == [0, -1, -1, 1, -1]


def check(wins, losses, total=40):
    right = torch.ones(2, total, dtype=torch.bool)
    right[0, :wins] = right[1, total - losses :] = False
    return HeldOutCheck(right, torch.where(right, 0.1, 1.2))


@pytest.mark.parametrize(
    ("wins", "losses", "helps"), [(0, 0, False), (1, 0, False), (5, 3, False), (0, 6, False), (6, 1, True)]
)
def test_only_a_significant_gain_counts_as_help(wins, losses, helps):
    assert check(wins, losses).helps == helps


def test_surer_probabilities_alone_are_no_help():
    surer = replace(check(0, 0), brier=torch.tensor([[0.2], [0.1]]).expand(2, 40))
    assert (surer.p_value < 0.001, surer.helps) == (True, False)
    assert "could be chance, so nothing was changed" in str(Adaptation(False, 10, 7, 8, 0.3))


def test_adapters_that_lose_five_points_are_rarely_kept():
    random = np.random.default_rng(0)
    draws = random.multinomial(40, [0.05, 0.10, 0.85], size=300)
    assert np.mean([check(wins, losses).helps for wins, losses, _ in draws]) < 0.02


@pytest.fixture
def window(four_each, monkeypatch):
    """Return a function that polls `four_each` as the engine does, until nothing runs. It counts attempts."""
    monkeypatch.setattr(automatic_adapting, "_LEAST_EXAMPLES", 25)
    monkeypatch.setattr(automatic_adapting, "_LEAST_UNLABELLED", 1)
    pipeline = four_each.pipeline

    def attempts():
        adaptation, started = automatic_adapting.AutomaticAdaptation(pipeline), set()
        quiet_polls = 0
        while quiet_polls < 5:
            pipeline.poll(wait=adaptation.poll())
            status = embedding_status(pipeline)
            started.add(pipeline.runner.running(ADAPTING))
            quiet_polls = 0 if status.background or status.progress else quiet_polls + 1
            time.sleep(0.01)
        return len(started - {None})

    return attempts


def test_a_window_does_not_start_to_adapt_while_a_person_is_working(four_each, kinds, window):
    name, paths = next(iter(kinds.items()))
    four_each.label(paths[4], name)
    with four_each.pipeline.runner.in_use():
        assert window() == 0


@pytest.mark.parametrize("helps", [False, True])
def test_a_window_adapts_once_when_there_are_enough_labels_and_makes_no_undo_step(
    four_each, kinds, window, monkeypatch, helps
):
    monkeypatch.setattr(HeldOutCheck, "helps", helps)
    assert window() == 0
    name, paths = next(iter(kinds.items()))
    four_each.label(paths[4], name)
    assert window() == 1
    snapshot = snapshot_of(four_each)
    assert (snapshot.adapted, snapshot.undo.startswith("Label")) == (helps, True)
    assert (snapshot.predictions.nearest >= 0).all()
    assert window() == 0
    if helps:
        four_each.remove_adaptation()
        assert not snapshot_of(four_each).adapted
        four_each.undo()
        assert snapshot_of(four_each).adapted
        four_each.use("pixels")
        assert not snapshot_of(four_each).adapted


def test_the_frozen_embedding_stays_and_only_held_out_examples_test_the_confidence(four_each, monkeypatch):
    assert four_each.predictions().fit.correction.offset  # by cross-validating the 24 examples
    pipeline = four_each.pipeline
    frozen = pipeline.predictor.embeddings.load(pipeline.images.items.slots)
    monkeypatch.setattr(HeldOutCheck, "helps", True)
    held_out = four_each.adapt().held_out
    first, second = np.hsplit(pipeline.predictor.embeddings.load(pipeline.images.items.slots), 2)
    assert np.array_equal(first, frozen)
    assert not np.array_equal(second, frozen)

    assert not four_each.predictions().fit.correction.offset
    monkeypatch.setattr("fewshot_gui.methods.confidence.LEAST_EVIDENCE", held_out)
    monkeypatch.setattr("fewshot_gui.methods.confidence.ENOUGH_EVIDENCE", held_out)
    four_each.pipeline.restart()
    assert four_each.predictions().fit.correction.is_tested
