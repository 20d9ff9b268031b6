from dataclasses import replace

import pytest
import torch

from fewshot_gui import FewshotError, Project
from fewshot_gui.cli import main
from fewshot_gui.project import workspace_of
from fewshot_gui.project.adapting import Adaptation, Adapting, sign_test
from fewshot_gui.training import adaptation, adaptation_recipe
from fewshot_gui.training.adaptation import Check, hold_out, surest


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
    before, adapting = distances(four_each), Adapting(workspace_of(four_each))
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
def test_the_trial_sees_no_held_out_image_and_only_a_gain_is_trained_again(four_each, monkeypatch, helps):
    lessons, made, tune = [], [], adaptation.tune

    def watched(model, lesson, *rest):
        lessons.append(lesson)
        made.append(tune(model, lesson, *rest))
        return made[-1]

    monkeypatch.setattr(adaptation, "tune", watched)
    monkeypatch.setattr(Check, "helps", helps)
    found, images = four_each.adapt(), len(four_each.predictions())
    assert [each.given.sum() for each in lessons] == ([18, 24] if helps else [18])
    assert all(0 < (~each.given).sum() <= (images - 24) / 2 for each in lessons)
    assert (found.kept, found.held_out) == (helps, 6)
    assert workspace_of(four_each).model.adapters == (made[1] if helps else None)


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
    assert workspace_of(four_each).snapshot().undo.startswith("Label")


def test_too_few_examples_are_refused_at_once(labelled):
    with pytest.raises(FewshotError, match="two classes with 4 examples"):
        labelled.adapt()


def test_what_is_held_out_trusted_and_counted_as_help():
    assert hold_out(torch.tensor([0, 0, -1, 0, 0, 1, 1, 1])).nonzero().tolist() == [[4]]
    logits = torch.tensor([[9.0, 0], [5, 0], [0, 1], [0, 2], [20, 0]])
    assert surest(logits, torch.tensor([True] * 4 + [False]), 0.5).tolist() == [0, -1, -1, 1, -1]
    same, fewer = torch.tensor([[True, False], [False, True]]), torch.tensor([[True, True], [False, True]])
    better = torch.tensor([[0.5, 0.5], [0.4, 0.4]])
    assert [Check(same, better).helps, Check(same, better.flip(0)).helps, Check(fewer, better).helps] == [
        True,
        False,
        False,
    ]
    assert sign_test(5, 0) == 1 / 32
    assert "could be chance" in str(Adaptation(True, 10, 7, 8, sign_test(1, 0)))
