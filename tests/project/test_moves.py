import shutil

import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project
from fewshot_gui.project import open_folder
from tests.project.plain import snapshot_of


def confirmed(project):
    return {each.path: each.label for each in project.predictions() if each.status == "confirmed"}


def edited(project):
    snapshot = snapshot_of(project)
    return {snapshot.listing.paths[row] for row in snapshot.edited}


@pytest.fixture
def paths(project):
    first = [each.path for each in project.predictions()[:3]]
    project.label(first[0], "a")
    project.label(first[1], "b")
    return first


def test_a_label_follows_a_renamed_file_and_so_does_undo(project, folder, paths):
    (folder / paths[1]).rename(folder / "new.jpg")
    project.embed()
    assert confirmed(project) == {paths[0]: "a", "new.jpg": "b"}
    assert len(project.predictions()) == 48
    project.undo()
    assert confirmed(project) == {paths[0]: "a"}
    project.redo()
    assert project.prediction("new.jpg").label == "b"


def test_labels_follow_renumbered_files(project, folder, paths):
    project.label(paths[2], "c")
    project.unlabel(paths[2])
    for old, new in [(paths[2], "last.jpg"), (paths[1], paths[2]), (paths[0], paths[1])]:
        (folder / old).rename(folder / new)
    project.embed()
    assert confirmed(project) == {paths[1]: "a", paths[2]: "b"}
    assert edited(project) == set()


def test_a_label_follows_a_picture_to_two_new_names(project, folder, paths):
    shutil.copy(folder / paths[0], folder / "one.jpg")
    (folder / paths[0]).rename(folder / "two.jpg")
    project.embed()
    assert confirmed(project) == {"one.jpg": "a", "two.jpg": "a", paths[1]: "b"}
    assert len(project.predictions()) == 49


def test_an_edited_file_keeps_its_label_and_is_flagged_until_confirmed(project, folder, paths):
    with Image.open(folder / paths[0]) as image:
        image.rotate(90).save(folder / paths[0])
    project.embed()
    assert confirmed(project) == {paths[0]: "a", paths[1]: "b"}
    assert edited(project) == {paths[0]}
    project.label(paths[0], "a")
    assert edited(project) == set()


def test_a_deleted_example_goes_on_sorting_through_its_copy(project, folder, paths):
    (folder / paths[0]).unlink()
    project.embed()
    assert project.prediction(paths[0]).status == "missing"
    assert list(project.prediction(paths[2]).distances) == ["a", "b"]


def test_a_renamed_folder_is_found_again(project, folder, paths, tmp_path):
    project.close()
    folder.rename(tmp_path / "renamed")
    with Project.open(tmp_path / "beetles.fewshot") as reopened:
        assert reopened.folder == tmp_path / "renamed"
        assert confirmed(reopened) == {paths[0]: "a", paths[1]: "b"}


def test_a_folder_moves_with_its_own_project(folder, tmp_path, kinds):
    path = next(iter(kinds.values()))[0]
    with open_folder(folder) as project:
        project.label(path, "a")
    copy = shutil.copytree(folder, tmp_path / "far" / "away")
    with open_folder(copy) as project:
        assert project.folder == copy
        assert confirmed(project) == {path: "a"}


def test_a_read_only_folder_keeps_its_project_elsewhere(folder, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root, who runs CI
    with open_folder(folder) as project:
        project.add_class("a")
    monkeypatch.undo()
    assert not list(folder.glob("*.fewshot"))
    with open_folder(folder) as project:
        assert project.classes == ["a"]


def test_an_unplugged_folder_keeps_its_labels_and_can_be_relinked(project, folder, paths, tmp_path):
    project.close()
    (tmp_path / "drive").mkdir()
    moved = folder.rename(tmp_path / "drive" / "deep")
    with Project.open(tmp_path / "beetles.fewshot") as reopened:
        assert [(each.status, each.label) for each in reopened.predictions()] == [
            ("missing", "a"),
            ("missing", "b"),
        ]
        with pytest.raises(FewshotError, match="relink"):
            reopened.embed()
        reopened.relink(moved)
    with Project.open(tmp_path / "beetles.fewshot") as reopened:
        assert confirmed(reopened) == {paths[0]: "a", paths[1]: "b"}


def test_a_project_sorts_tomorrows_folder_when_its_own_is_gone(folder, kinds, tmp_path):
    (tomorrow := tmp_path / "later" / "tomorrow").mkdir(parents=True)
    for name, paths in kinds.items():
        for number, path in enumerate(paths[3:]):
            (folder / path).rename(tomorrow / f"{name}-{number}.jpg")
    with Project.create(tmp_path / "first.fewshot", folder, method="matching") as first:
        first.label_many({name: paths[:3] for name, paths in kinds.items()})
        colours = [each.colour for each in snapshot_of(first).classes]
    shutil.rmtree(folder)
    with Project.create(tmp_path / "second.fewshot", tomorrow) as second:
        second.add_examples_from(tmp_path / "first.fewshot")
        second.embed()
        assert [each.colour for each in snapshot_of(second).classes] == colours
        assert snapshot_of(second).method == "matching"
        assert sum(each.path.startswith(each.nearest) for each in second.predictions()) >= 24
