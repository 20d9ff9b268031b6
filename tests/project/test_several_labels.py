import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fewshot_gui import FewshotError, Project
from fewshot_gui.project.queries.plots import Plots
from tests.project.plain import snapshot_of

OPEN = "20.png"


def ranking(project, truth):
    """ROC-AUC of all the answers about images that nobody was asked about."""
    pairs = [
        (name in truth[p.path], c) for p in project.predictions()[12:] for name, c in p.confidences.items()
    ]
    return roc_auc_score(*zip(*pairs, strict=True))


def said(project):
    answers = {(p.path, name): status for p in project.predictions() for name, status in p.statuses.items()}
    return {key: status for key, status in answers.items() if status in ("confirmed", "accepted", "rejected")}


@pytest.mark.parametrize("method", ["prototypical", "matching", "maml"])
def test_both_subjects_of_an_image_are_found(method, several, pairs):
    several.use(method=method)
    assert ranking(several, pairs[1]) > 0.9
    for each in several.predictions()[12:]:
        assert set(each.labels) == {name for name, distance in each.distances.items() if distance <= 1}
        assert each.label == next(iter(each.labels), None)
        assert set(each.statuses.values()) <= {"predicted", "absent"}


def test_most_predicted_labels_are_right(several, pairs):
    right = [
        (name in p.labels) == (name in pairs[1][p.path])
        for p in several.predictions()[12:]
        for name in p.statuses
    ]
    assert np.mean(right) > 0.8


def test_a_class_with_no_example_of_no_ranks_the_folder(several, pairs):
    for (path, name), status in said(several).items():
        if status == "rejected":
            several.unlabel(path, name)
    assert set(said(several).values()) == {"confirmed"}
    assert ranking(several, pairs[1]) > 0.85


def test_an_answer_is_about_one_class_and_no_model_changes_it(several, pairs):
    there, (missing, other) = min(pairs[1][OPEN]), sorted(set(several.classes) - pairs[1][OPEN])
    before, distances = said(several), several.prediction("21.png").distances
    several.reject(OPEN, there)
    several.label(OPEN, missing)
    assert said(several) == before | {(OPEN, there): "rejected", (OPEN, missing): "confirmed"}
    now = several.prediction(OPEN)
    assert (now.label, now.status, there in now.labels) == (missing, "confirmed", False)
    assert several.prediction("21.png").distances[other] == distances[other]
    assert several.prediction("21.png").distances[there] != distances[there]
    several.undo()
    several.undo()
    assert said(several) == before


def test_answers_survive_reopening_and_follow_copies_and_renamed_files(several, tmp_path):
    before, folder = several.prediction("00.png").statuses, several.folder
    several.close()
    shutil.copy(folder / "01.png", folder / "copy.png")
    (folder / "00.png").rename(folder / "renamed.png")
    with Project.open(tmp_path / "pairs.fewshot") as project:
        project.embed()
        assert project.multi_label
        assert project.prediction("renamed.png").statuses == before
        assert project.prediction("copy.png").statuses == project.prediction("01.png").statuses


def test_merged_classes_are_a_yes_if_either_is_and_a_no_only_if_both_are(several):
    cases = {"12.png": "yn", "13.png": "ny", "14.png": "nn", "15.png": "n-", "16.png": "-n", "17.png": "yy"}
    for path, answers in cases.items():
        for name, answer in zip("ab", answers, strict=True):
            if answer != "-":
                (several.label if answer == "y" else several.reject)(path, name)
    before = said(several)
    several.merge_classes("a", "b")
    merged = [said(several).get((path, "b")) for path in cases]
    assert merged == ["confirmed", "confirmed", "rejected", None, None, "confirmed"]
    several.undo()
    assert said(several) == before


def test_a_project_converts_without_loss_and_back_by_undo(labelled, kinds):
    labelled.reject(*(no := (kinds[labelled.classes[0]][-1], labelled.classes[1])))
    before = list(labelled.predictions())
    assert all(each.labels == ((each.label,) if each.label else ()) for each in before)
    labelled.allow_several_labels()
    assert said(labelled) == {no: "rejected"} | {
        (path, name): "confirmed" for name, paths in kinds.items() for path in paths[:2]
    }
    labelled.undo()
    assert list(labelled.predictions()) == before


def test_review_asks_about_open_images_and_doubts_a_wrong_answer(several, pairs):
    assert set(several.suggest(5)) < set(list(pairs[1])[12:])
    for path, names in pairs[1].items():
        for name in several.classes:
            (several.label if name in names else several.reject)(path, name)
    several.add_class("nothing to go by")
    assert several.suggest(5) == []
    several.undo()
    several.reject(OPEN, there := min(pairs[1][OPEN]))
    assert several.suspects()[OPEN] == there
    pictures = Plots(several.predictions())
    assert pictures.histograms().classes == pictures.matrix().classes == several.classes


def test_an_audit_asks_yes_or_no_and_accepts_only_labels_that_nobody_answered(several):
    predicted = {(p.path, name) for p in several.predictions()[12:] for name in p.labels}
    before, audit = said(several), several.start_audit(0.5, min_confidence=0)
    assert audit.size == len(predicted)
    with pytest.raises(FewshotError, match="True or False"):
        several.answer_audit(audit.asks_about)
    asked = {(audit.question, audit.asks_about): "rejected"}
    audit = several.answer_audit(False)
    while audit.outcome == "open":
        asked[audit.question, audit.asks_about] = "confirmed"
        audit = several.answer_audit(True)
    assert (audit.outcome, audit.wrong) == ("passed", 1)
    assert said(several) == before | dict.fromkeys(predicted, "accepted") | asked


def test_another_folder_starts_from_the_answers_when_theirs_is_gone(several, pairs, tmp_path):
    several.close()
    (tomorrow := tmp_path / "tomorrow").mkdir()
    for path in list(pairs[1])[12:]:
        shutil.move(several.folder / path, tomorrow)
    shutil.rmtree(several.folder)
    with Project.create(tmp_path / "next.fewshot", tomorrow) as project:
        project.add_examples_from(tmp_path / "pairs.fewshot")
        project.embed()
        assert [(len(each.examples), each.rejections) for each in snapshot_of(project).classes] == [
            (6, 6)
        ] * 4
        assert sum(each.label in pairs[1][each.path] for each in project.predictions()) >= 11


def test_a_threshold_is_not_borrowed_from_a_project_of_the_other_kind(labelled, tmp_path):
    labelled.set_unknown_threshold(3)
    with Project.create(tmp_path / "next.fewshot", labelled.folder, multi_label=True) as project:
        project.add_examples_from(tmp_path / "beetles.fewshot")
        assert snapshot_of(project).unknown_above == 1


def test_what_needs_one_label_says_so(several):
    for work in (several.adapt, several.compare_methods):
        with pytest.raises(FewshotError, match="one label an image"):
            work()
