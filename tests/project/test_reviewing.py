import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from fewshot_gui import FewshotError, Project
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.queries.plots import Plots
from tests.project.plain import snapshot_of


@pytest.fixture
def truth(kinds):
    return {path: name for name, paths in kinds.items() for path in paths}


def statuses(project, status):
    return {each.path: each.label for each in project.predictions() if each.status == status}


def finish(project, truth, audit):
    while audit.question:
        audit = project.answer_audit(truth[audit.question])
    return audit


def test_the_first_suggestions_and_groups_span_the_kinds(project, truth):
    assert len({truth[path] for path in project.suggest(8)}) >= 5
    groups = project.groups()
    assert sorted(path for group in groups for path in group) == sorted(
        each.path for each in project.predictions()
    )
    counts = np.array(
        [[sum(truth[path] == kind for path in group) for group in groups] for kind in {*truth.values()}]
    )
    assert len(groups) > 2
    assert counts.max(1).sum() > 0.75 * counts.sum()  # a kind stays together


def test_suggestions_leave_out_examples_and_second_copies(labelled, kinds, folder):
    original = next(iter(kinds.values()))[5]
    Image.open(folder / original).save(folder / "again.png")
    shutil.copy(folder / original, folder / "same.jpg")
    labelled.embed()
    offered = labelled.suggest(1000)
    assert len({original, "again.png", "same.jpg"} & set(offered)) == 1
    assert not statuses(labelled, "confirmed").keys() & offered
    assert any({original, "again.png", "same.jpg"} <= set(group) for group in labelled.repeats())
    assert labelled.suggest(0) == []


def test_a_kind_with_no_example_is_unknown_until_the_threshold_moves(project, kinds):
    (_, strangers), *known = kinds.items()
    project.label_many({name: paths[:4] for name, paths in known})
    novelty = {each.path: each.novelty for each in project.predictions() if each.status != "confirmed"}
    assert len(set(sorted(novelty, key=novelty.get)[-8:]) & set(strangers)) >= 6
    project.set_unknown_threshold(sorted(novelty.values())[-9])
    assert len(statuses(project, "unknown")) == 8
    assert {path for group in project.groups() for path in group} == statuses(project, "unknown").keys()


def test_a_planted_error_is_the_first_suspect(project, kinds):
    (first, mine), (second, _), *_ = kinds.items()
    project.label_many({name: paths[:5] for name, paths in kinds.items()})
    project.label([mine[6]], second)
    assert next(iter(project.suspects().items())) == (mine[6], first)


def test_accepted_labels_are_frozen_and_are_not_examples(labelled, truth):
    predicted = statuses(labelled, "predicted")
    audit = finish(labelled, truth, labelled.start_audit(0.5, min_confidence=0))
    accepted = statuses(labelled, "accepted")
    assert (audit.outcome, len(accepted)) == ("passed", audit.size - audit.right - audit.wrong)
    assert accepted.items() < predicted.items()
    assert f"At least 50% of these {audit.size} labels are right, with 95% confidence" in audit.statement
    assert "promises nothing about any one class" in audit.statement
    assert not accepted.keys() & {each.path for bin in snapshot_of(labelled).classes for each in bin.examples}
    labelled.use(method="matching")
    assert statuses(labelled, "accepted") == accepted


def test_undo_takes_back_the_acceptance_but_not_the_budget(labelled, truth, tmp_path):
    finish(labelled, truth, labelled.start_audit(0.5, min_confidence=0))
    assert len(auditing.holding(labelled.pipeline)) == 1
    while len(statuses(labelled, "confirmed")) > 12:
        labelled.undo()
    assert (statuses(labelled, "accepted"), auditing.holding(labelled.pipeline)) == ({}, [])
    labelled.close()
    with Project.open(tmp_path / "beetles.fewshot") as again:
        assert again.start_audit(0.5, min_confidence=0).attempt == 2


def test_a_skip_counts_as_wrong(labelled):
    audit = labelled.start_audit(0.99, min_confidence=0)
    audit = labelled.answer_audit(None)
    assert (audit.outcome, audit.wrong, statuses(labelled, "accepted")) == ("failed", 1, {})
    assert "could not be shown" in audit.statement
    with pytest.raises(FewshotError, match="No audit is open"):
        labelled.answer_audit(None)


def test_an_audit_follows_renamed_classes_but_not_one_that_replaces_a_deleted_one(labelled, truth):
    labelled.add_class("spare")
    audit, (first, second, *_, last, _) = labelled.start_audit(0.5, min_confidence=0), labelled.classes
    labelled.delete_class("spare")
    labelled.delete_class(last)
    labelled.add_class(last)
    with pytest.raises(FewshotError, match="deleted or merged"):
        labelled.answer_audit(last)
    labelled.undo(), labelled.undo()
    with pytest.raises(FewshotError, match="Did you mean"):
        labelled.answer_audit(first.upper())
    for old, new in ((first, "swap"), (second, first), ("swap", second)):
        labelled.rename_class(old, new)
    swapped = {path: {first: second, second: first}.get(name, name) for path, name in truth.items()}
    assert finish(labelled, swapped, audit).outcome == "passed"
    labelled.delete_class(max(names := list(statuses(labelled, "accepted").values()), key=names.count))
    assert auditing.holding(labelled.pipeline) == []


def test_copies_of_one_image_are_asked_about_once(labelled, kinds, truth, folder):
    name, paths = next(iter(kinds.items()))
    for number in range(15):
        shutil.copy(folder / paths[5], folder / f"copy {number}.jpg")
    labelled.embed()
    labelled.set_unknown_threshold(9)
    audit, asked = labelled.start_audit(0.99, min_confidence=0, label=name), []
    while audit.question:
        asked.append(audit.question)
        audit = labelled.answer_audit(name)
    assert len(asked) == len(set(asked)) == audit.right - 15


def test_one_class_is_audited_alone(labelled):
    name = labelled.classes[0]
    members = [path for path, label in statuses(labelled, "predicted").items() if label == name]
    audit = labelled.start_audit(0.5, min_confidence=0, label=name)
    assert (audit.size, audit.question in members) == (len(members), True)


def test_the_pictures_count_what_the_predictions_say(labelled):
    pictures, predictions = (
        Plots(labelled.predictions()),
        [p for p in labelled.predictions() if p.nearest],
    )
    histograms, matrix = pictures.histograms(), pictures.matrix()
    assert histograms.nearest.sum(1).tolist() == [
        sum(p.nearest == c for p in predictions) for c in labelled.classes
    ]
    assert set((histograms.nearest + histograms.others).sum(1)) == {len(predictions)}
    assert matrix.in_doubt.sum() == sum(p.status == "predicted" and p.confidence < 0.9 for p in predictions)
    first, second = labelled.classes[:2]
    assert matrix.distance[0, 1] == pytest.approx(
        np.mean([p.distances[second] for p in predictions if p.nearest == first]), abs=1e-4
    )
    near = [p.path for p in predictions if p.distances[first] <= 1]
    assert [labelled.predictions()[row].path for row in pictures.within(first, 0, 1)] == near


def test_hiding_the_hottest_patches_moves_the_distance_more_than_hiding_random_ones(labelled):
    pipeline, random, rises = labelled.pipeline, np.random.default_rng(0), []
    fit, model = labelled.predictions().fit, pipeline.model
    for row in range(0, 48, 6):
        name, pull, _ = Plots(labelled.predictions()).heat(row, None)
        pixels = model.pixels(model.decode(labelled.folder / pipeline.images.items.paths[row]).image)
        hottest = pull >= np.quantile(pull, 0.85)
        covers = np.kron(
            [hottest & False, hottest, random.permutation(hottest.ravel()).reshape(pull.shape)],
            np.ones((14, 14)),
        )
        images = torch.from_numpy(np.where(covers[..., None], pixels.mean((0, 1)), pixels)).float()
        distances = fit.classifier.distances(fit.prepared.space.place(pipeline.predictor.trunk(images)))
        rises.append((distances[1:] - distances[0])[:, labelled.classes.index(name)].tolist())
    hot, any_others = np.mean(rises, 0)
    assert hot > max(any_others, 0)
