import os
import shutil
import subprocess
import sys
import unicodedata
from collections import Counter

import pytest

from fewshot_gui import FewshotError, Project
from fewshot_gui.items import classes
from fewshot_gui.project import Picture
from tests.project.plain import snapshot_of


def statuses(project):
    return Counter(each.status for each in project.predictions())


def test_importing_the_package_loads_neither_torch_nor_qt():
    code = "import sys, fewshot_gui.cli as cli; cli._parser(); print({'torch', 'PySide6'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_image_is_pending_until_there_is_an_example(project):
    assert statuses(project) == {"pending": 48}
    first = project.predictions()[0]
    assert (first.label, first.nearest, first.confidence, first.novelty, first.distances) == (None,) * 5


@pytest.mark.parametrize("method", ["prototypical", "matching"])
def test_two_examples_a_class_sort_the_folder(labelled, kinds, method):
    labelled.use(method=method)
    rest = [(labelled.prediction(path), name) for name, paths in kinds.items() for path in paths[2:]]
    assert sum(each.nearest == name for each, name in rest) >= 0.8 * len(rest)
    for each, _ in rest:
        assert list(each.distances) == labelled.classes
        assert min(each.distances, key=each.distances.get) == each.nearest
        assert 1 / 6 <= each.confidence <= 1
        assert (each.status, each.label) in {("predicted", each.nearest), ("unknown", None)}


def test_a_model_never_changes_a_persons_label(labelled, kinds):
    (right, paths), (wrong, _), *_ = kinds.items()
    labelled.label([paths[5]], wrong)
    for model, method in [(None, "matching"), ("fast", "prototypical")]:
        labelled.use(model, method)
        labelled.embed()
        kept = labelled.prediction(paths[5])
        assert (kept.label, kept.status) == (wrong, "confirmed")
        assert labelled.prediction(paths[0]).label == right
        assert statuses(labelled)["confirmed"] == 13


def test_predictions_do_not_change_with_later_edits(labelled, kinds):
    before = labelled.predictions()
    expected = list(labelled.predictions())
    labelled.delete_class(next(iter(kinds)))
    assert list(before) == expected != list(labelled.predictions())
    assert before[-1] == expected[-1]
    assert before[3:9:2] == expected[3:9:2]


def test_reopening_restores_everything_without_the_trunk(labelled, tmp_path, folder, monkeypatch):
    (folder / "empty.jpg").touch()
    labelled.embed()
    expected, bins = list(labelled.predictions()), snapshot_of(labelled).classes
    labelled.close()
    monkeypatch.delattr("fewshot_gui.backbones.embedder.Ensemble")
    with Project.open(tmp_path / "beetles.fewshot") as reopened:
        assert list(reopened.predictions()) == expected
        assert snapshot_of(reopened).classes == bins
        assert reopened.prediction("empty.jpg").status == "unreadable"
        reopened.embed()
        assert reopened.undo()
        assert reopened.classes == []


def test_the_order_of_labelling_does_not_matter(labelled, kinds):
    expected = list(labelled.predictions())
    labelled.undo()
    for name, paths in kinds.items():
        labelled.label(paths[1], name)
        labelled.predictions()
    for name, paths in kinds.items():
        labelled.label(paths[0], name)
    assert list(labelled.predictions()) == expected


def test_an_unreadable_image_has_its_reason_and_stops_nothing(labelled, folder, kinds):
    whole = (folder / next(iter(kinds.values()))[0]).read_bytes()
    (folder / "half.jpg").write_bytes(whole[: len(whole) // 2])
    labelled.embed()
    assert statuses(labelled)["unreadable"] == 1
    assert statuses(labelled)["pending"] == 0
    snapshot = snapshot_of(labelled)
    assert [snapshot.listing.paths[row] for row, reason in snapshot.unreadable.items() if reason] == [
        "half.jpg"
    ]


def test_identical_files_share_one_answer(project, folder, kinds):
    path = next(iter(kinds.values()))[0]
    project.label(path, "a")
    shutil.copy(folder / path, folder / "twin.jpg")
    project.embed()
    assert project.prediction("twin.jpg").status == "confirmed"
    project.label("twin.jpg", "b")
    assert project.prediction(path).label == "b"
    project.unlabel(path)
    assert statuses(project) == {"pending": 49}


def test_an_outside_example_is_copied_into_the_project(folder, kinds, tmp_path, monkeypatch):
    (few := tmp_path / "few").mkdir()
    shutil.copy(folder / next(iter(kinds.values()))[1], few)
    with Project.create(tmp_path / "p.fewshot", few) as project:
        project.label_many({name: [folder / paths[0]] for name, paths in list(kinds.items())[:2]})
        project.embed()
        (expected,) = project.predictions()
    shutil.rmtree(folder)
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "new cache"))
    with Project.open(tmp_path / "p.fewshot") as project:
        project.embed()
        assert list(project.predictions()) == [expected]
        first, second = snapshot_of(project).classes
        project.unlabel(first.examples[0].path)
        assert list(project.predictions()[0].distances) == [second.name]


def test_a_failed_edit_changes_nothing(project, kinds):
    good = next(iter(kinds.values()))[0]
    with pytest.raises(FewshotError, match=r"nowhere\.jpg: no such image"):
        project.label([good, "nowhere.jpg"], "a")
    with pytest.raises(FewshotError, match=r"page\.html"):
        project.label([good, Picture("page.html", b"<html>")], "a")
    assert project.classes == []
    assert not project.undo()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or merge these names")
def test_paths_as_people_give_them(tmp_path, folder, kinds):
    first, second, *_ = next(iter(kinds.values()))
    decomposed, raw = unicodedata.normalize("NFD", "昆虫/käfer.jpg"), os.fsdecode(b"caf\xe9.jpg")
    (folder / "昆虫").mkdir()
    (folder / first).rename(folder / decomposed)
    (folder / second).rename(folder / raw)
    (tmp_path / "link").symlink_to(folder)
    with Project.create(tmp_path / "a?b #1%20.fewshot", tmp_path / "link") as project:
        project.label(["./昆虫/käfer.jpg", tmp_path / "link" / raw], "a")
    with Project.open(tmp_path / "a?b #1%20.fewshot") as project:
        assert {each.path for each in project.predictions() if each.label} == {decomposed, raw}


def test_class_names_stay_as_typed(project, tmp_path):
    names = [
        "crack/scratch",
        "..",
        "CON",
        "Cat",
        "cat",
        "NA",
        "001",
        "=1+1",
        "<b>x</b>",
        "Löwe, 猫",
        "'); --",
    ]
    for name in names:
        project.add_class(f" {name} ")
    with Project.open(tmp_path / "beetles.fewshot") as reopened:
        assert reopened.classes == names
        assert len({each.colour for each in snapshot_of(reopened).classes}) == len(names)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda project: project.add_class("  "), "needs a name"),
        (lambda project: project.add_class("a\nb"), "line break"),
        (lambda project: project.add_class("x" * 201), "longer than 200"),
        (lambda project: project.add_class("a"), "already a class"),
        (lambda project: project.label([], 3), "must be text"),
        (lambda project: project.rename_class("a", "b"), "already a class"),
        (lambda project: project.merge_classes("a", "a"), "into itself"),
        (lambda project: project.delete_class("c"), "no class named 'c'"),
        (lambda project: project.recolour_class("a", "red"), "#rrggbb"),
        (lambda project: project.use(method="guess"), "no such method"),
        (lambda project: project.add_class("c"), "at most 2 classes"),
    ],
)
def test_a_bad_edit_names_its_cause(tmp_path, edit, message, monkeypatch):
    monkeypatch.setattr("fewshot_gui.storage.edit.MAX_CLASSES", 2)
    with Project.create(tmp_path / "p.fewshot", tmp_path) as project:
        project.add_class("a")
        project.add_class("b")
        with pytest.raises(FewshotError, match=message):
            edit(project)
        assert project.classes == ["a", "b"]


def test_there_are_colours_for_the_most_classes():
    used = set()
    for _ in range(classes.MAX_CLASSES):
        used.add(classes.unused_colour(used))
    assert len(used) == classes.MAX_CLASSES


def test_a_project_opens_when_its_model_has_gone(labelled, tmp_path):
    from fewshot_gui.locations import shipped

    labelled.use(shutil.copytree(shipped("models") / "default", tmp_path / "mine"))
    labelled.close()
    shutil.rmtree(tmp_path / "mine")
    with Project.open(tmp_path / "beetles.fewshot") as project:
        assert statuses(project) == {"confirmed": 12, "pending": 36}
        with pytest.raises(FewshotError, match="mine"):
            project.embed()
        project.use("default")
        assert statuses(project)["pending"] == 0


def test_a_closed_project_says_so(project):
    project.close()
    with pytest.raises(FewshotError, match="closed"):
        project.add_class("a")
