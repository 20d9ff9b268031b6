"""A no to a class in a project with one label an image."""

import numpy as np
import pytest
from scipy.special import softmax

from fewshot_gui import FewshotError, Project
from fewshot_gui.project.queries.plots import Plots


@pytest.fixture(params=[None, 2], ids=["whole", "tiled"])
def project(request, demo, kinds, tmp_path):
    with Project.create(tmp_path / "p.fewshot", demo[0], model="pixels") as project:
        project.frame(tiles=request.param)
        project.embed()
        project.label_many({name: paths[:2] for name, paths in kinds.items()})
        project.set_unknown_threshold(1000)
        yield project


whole_only = pytest.mark.parametrize("project", [None], indirect=True)


def least_sure(project):
    return min(
        (each for each in project.predictions() if each.status == "predicted"), key=lambda p: p.confidence
    )


def test_rejected_classes_are_never_offered_again_until_none_is_left(project):
    before, rejected = least_sure(project), set()
    for _ in project.classes:
        now = project.prediction(before.path)
        assert (now.status, now.label) == ("predicted", now.nearest)
        assert now.nearest == min(now.distances.keys() - rejected, key=now.distances.get)
        project.reject(before.path, now.label)
        rejected.add(now.label)
    assert now.confidence == 1
    last = project.prediction(before.path)
    assert (last.status, last.label, last.labels, last.nearest, last.confidence) == (
        "unknown",
        None,
        (),
        None,
        None,
    )
    assert (last.statuses, last.distances.keys()) == (None, rejected)
    assert before.path not in project.suggest(100)
    assert project.groups() == [[before.path]]
    project.unlabel(before.path)
    assert project.prediction(before.path).label == before.label


@whole_only
def test_confidence_is_shared_out_among_the_remaining_classes_without_a_new_fit_to_the_examples(project):
    first, results = least_sure(project), project.predictions()
    row = list(project.predictions()).index(first)
    project.reject(first.path, first.label)
    later = project.predictions()
    logits = later.logits(np.array([row]))[0]
    assert logits[project.classes.index(first.label)] == -np.inf
    assert later[row].confidence == pytest.approx(softmax(logits).max(), rel=1e-3)
    assert later.fit.classifier.classifier is results.fit.classifier
    visible = later.predictions_of(np.array([row + 1, row]))
    np.testing.assert_array_equal(visible.marks(), later.predictions.marks(np.array([row + 1, row])))


def test_noes_move_other_images_of_their_kind_and_undo_moves_them_back(demo, kinds, tmp_path):
    (name, own), (_, strangers) = list(kinds.items())[:2]
    with Project.create(tmp_path / "default.fewshot", demo[0]) as project:
        project.embed()
        project.label_many({each: paths[:2] for each, paths in kinds.items() if paths is not strangers})
        project.label(strangers[:1], name)  # a mistake, which draws its kind into the class

        def taken(paths):
            return [project.prediction(path).label == name for path in paths]

        before, everything = taken(strangers[5:]), list(project.predictions())
        project.reject(strangers[1:5], name)
        assert sum(taken(strangers[5:])) < sum(before)
        assert all(taken(own))
        project.undo()
        assert list(project.predictions()) == everything


@whole_only
def test_plots_and_audits_leave_a_rejected_class_out(project):
    name = least_sure(project).label
    project.reject([each.path for each in project.predictions() if each.status == "predicted"], name)
    nearest = [each.nearest for each in project.predictions()]
    plots = Plots(project.predictions())
    assert plots.histograms().nearest.sum(1).tolist() == list(map(nearest.count, project.classes))
    index, in_doubt = project.classes.index(name), plots.matrix().in_doubt
    assert (in_doubt.any(), in_doubt[index].any(), in_doubt[:, index].any()) == (True, False, False)
    with pytest.raises(FewshotError, match="no predictions to audit"):
        project.start_audit(0.5, min_confidence=0, label=name)


@whole_only
def test_a_no_given_during_an_audit_is_not_overruled_when_it_passes(project):
    frozen = {each.path: each.label for each in project.predictions() if each.status == "predicted"}
    audit = project.start_audit(0.5, min_confidence=0)
    project.reject(list(frozen), name := least_sure(project).label)
    while audit.outcome == "open":
        audit = project.answer_audit(frozen.pop(audit.question))
    accepted = {each.path: each.label for each in project.predictions() if each.status == "accepted"}
    assert accepted == {path: label for path, label in frozen.items() if label != name} != frozen


@whole_only
def test_suggestions_are_found_past_a_sample_that_is_all_answered(project, monkeypatch):
    for name in ("_POOL", "_CHUNK"):
        monkeypatch.setattr(f"fewshot_gui.project.queries.reviewing.{name}", 2)
    last, *others = (each.path for each in project.predictions() if each.status == "predicted")
    for name in project.classes:
        project.reject(others, name)
    assert project.suggest(1) == [last]
