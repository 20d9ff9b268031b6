"""An image gets the same verdict from a project, in whatever batch it arrives."""

import csv
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.cli import main
from tests.project.patterns import by_class, draw_patterns, start_project
from tests.project.plain import snapshot_of, with_status

NEW = range(1000, 1010)


def classify(folder, support, *options):
    """Return the label, confidence and novelty of each image, by name."""
    out = folder.with_suffix(".csv")
    words = ["classify", folder, "--support", support, "--out", out, "--overwrite", *options]
    assert main(list(map(str, words))) == 0
    with out.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text))
    return {row["path"]: (row["label"], float(row["confidence"]), float(row["novelty"])) for row in rows}


def verdict(prediction):
    return prediction.label or "", prediction.confidence, prediction.novelty


def close_to(expected):
    return pytest.approx(expected, abs=2e-3)


@pytest.fixture
def lender(tmp_path):
    """The file of a project of 120 images with 24 labels, which was closed without showing a prediction."""
    names = draw_patterns(tmp_path / "photos", range(120), noise=2)
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:
        project.label_many(by_class(names[:24]))
    return tmp_path / "p.fewshot"


def test_the_batch_changes_nothing_nor_does_losing_the_folder_and_the_cache(lender, tmp_path, monkeypatch):
    draw_patterns(tmp_path / "ten", NEW, noise=2)
    (name,) = draw_patterns(tmp_path / "one", NEW[:1], noise=2)
    among_ten = classify(tmp_path / "ten", lender)
    assert sum(label == path[0] for path, (label, *_) in among_ten.items()) >= 7
    assert classify(tmp_path / "one", lender)[name] == close_to(among_ten[name])

    shutil.rmtree(tmp_path / "photos")
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "another cache"))
    assert classify(tmp_path / "one", lender)[name] == close_to(among_ten[name])


@pytest.mark.parametrize("options", [{}, {"multi_label": True}])
def test_the_verdict_is_the_projects_own_also_for_examples_without_a_true_copy(
    tmp_path, monkeypatch, options
):
    monkeypatch.setattr("fewshot_gui.project.copies._MOST_PER_CLASS", 3)
    monkeypatch.setattr("fewshot_gui.project.copies._KEPT_WHOLE", 0)
    names = draw_patterns(tmp_path / "photos", range(110), noise=2)
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos", **options) as project:
        project.label_many(by_class(names[:20]))
        project.predictions()
        project.label_many(by_class(names[20:40]))  # these test the confidence
        expected = verdict(project.prediction(names[-1]))
    draw_patterns(tmp_path / "one", [109], noise=2)
    shutil.rmtree(tmp_path / "photos")
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "another cache"))
    with Project.create(tmp_path / "new.fewshot", tmp_path / "one") as project:
        project.add_examples_from(tmp_path / "p.fewshot")
        project.embed()
        assert verdict(project.prediction(names[-1])) == close_to(expected)


def test_a_project_that_was_never_read_is_read_once(tmp_path, capsys):
    names = draw_patterns(tmp_path / "photos", range(2000, 2040))
    with Project.create(tmp_path / "p.fewshot", tmp_path / "photos", model="pixels") as project:
        project.label_many(by_class(names[:8]))
    draw_patterns(tmp_path / "ten", NEW)
    (name,) = draw_patterns(tmp_path / "one", NEW[:1])
    alone = classify(tmp_path / "one", tmp_path / "p.fewshot")[name]
    assert alone == close_to(classify(tmp_path / "ten", tmp_path / "p.fewshot")[name])
    assert capsys.readouterr().err.count("Reading the folder of p.fewshot") == 1


def test_a_large_folder_gets_its_own_space_with_its_first_answer_until_that_is_undone(lender, tmp_path):
    names = draw_patterns(tmp_path / "more", range(1000, 1110), noise=2)
    with Project.create(tmp_path / "new.fewshot", tmp_path / "more") as project:
        project.add_examples_from(lender)
        project.embed()
        borrowed = verdict(project.prediction(names[-1]))
        project.label(names[0], names[0][0])
        assert len(project.predictions().prepared.prepared_slots) == 110
        project.undo()
        assert verdict(project.prediction(names[-1])) == close_to(borrowed)


def test_a_damaged_space_is_passed_over(lender, tmp_path):
    with closing(sqlite3.connect(lender)) as connection, connection:
        connection.execute("UPDATE blobs SET data = substr(data, 1, 5000) WHERE name = 'space'")
    shutil.rmtree(tmp_path / "photos")
    draw_patterns(tmp_path / "ten", NEW)
    assert all(label == path[0] for path, (label, *_) in classify(tmp_path / "ten", lender).items())


def test_features_count_for_a_new_image_as_they_do_in_any_batch(tmp_path):
    """The two classes look alike, and differ only in size."""
    small = draw_patterns(tmp_path / "photos", range(20), classes="a", side=12)
    large = draw_patterns(tmp_path / "photos", range(20, 40), classes="a", side=60)
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos") as project:
        project.label_many({"small": small[:15], "large": large[:15]})
        project.use_features(["image width"])
    shutil.rmtree(tmp_path / "photos")
    names = draw_patterns(tmp_path / "ten", NEW, classes="a", side=58)
    draw_patterns(tmp_path / "one", NEW[:1], classes="a", side=58)
    among_ten = classify(tmp_path / "ten", tmp_path / "p.fewshot")
    assert {label for label, *_ in among_ten.values()} <= {"large", ""}
    assert classify(tmp_path / "one", tmp_path / "p.fewshot")[names[0]] == close_to(among_ten[names[0]])


def test_starting_from_a_camera_project_carries_its_mode_and_not_its_stations(tmp_path):
    names = draw_patterns(tmp_path / "photos", range(8))
    with start_project(tmp_path / "p.fewshot", tmp_path / "photos", camera_traps=True) as project:
        project.label_many(by_class(names))
        project.set_sequence_gap(300)
        project.set_empty_class("b")
    draw_patterns(tmp_path / "card", NEW)
    with Project.create(tmp_path / "new.fewshot", tmp_path / "card") as project:
        project.add_examples_from(tmp_path / "p.fewshot")
        state = project.pipeline.store.state
        assert (project.camera_traps, state.settings.sequence_gap, state.empty_class.name) == (True, 300, "b")
        project.undo()
        assert not project.camera_traps


@pytest.mark.parametrize("classes", ["a", "ab"])
@pytest.mark.parametrize("batch", [1, 5])
def test_a_few_images_are_judged_by_a_folder_of_examples(tmp_path, classes, batch):
    for name in classes:
        draw_patterns(tmp_path / "support" / name, range(8), classes=name, noise=0.4)
    draw_patterns(tmp_path / "good", NEW[:batch], classes="a", noise=0.3)
    draw_patterns(tmp_path / "odd", NEW[:batch], classes="z", noise=0.3)
    options = "--model", "pixels", "--method", "prototypical"
    for label, confidence, _ in classify(tmp_path / "good", tmp_path / "support", *options).values():
        assert (label, confidence > 0.8) == ("a", True)
    for label, confidence, _ in classify(tmp_path / "odd", tmp_path / "support", *options).values():
        assert (label, confidence < 0.6) == ("", True)


def test_a_lent_label_reaches_the_same_file_though_the_lent_copy_is_reduced(tmp_path):
    for folder in ("theirs", "ours"):
        (tmp_path / folder).mkdir()
        for seed in range(2):
            pixels = np.random.default_rng(seed).integers(256, size=(500, 500, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / folder / f"{folder} {seed}.png")
    with Project.create(tmp_path / "theirs.fewshot", tmp_path / "theirs", model="pixels") as theirs:
        theirs.label("theirs 0.png", "noise")
    with Project.create(tmp_path / "ours.fewshot", tmp_path / "ours", model="pixels") as ours:
        ours.add_examples_from(tmp_path / "theirs.fewshot")
        ours.embed()
        ours.add_examples_from(tmp_path / "theirs.fewshot")
        assert with_status(ours, "confirmed") == {"ours 0.png": "noise"}
        assert len(snapshot_of(ours).classes[0].examples) == 1
