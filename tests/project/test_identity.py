"""A label belongs to a picture. These tests use public names only."""

import shutil

import pytest

from fewshot_gui import FewshotError, Project, import_labels
from tests.project.plain import drawn, start, with_status, write


@pytest.fixture
def project(tmp_path):
    with start(tmp_path) as project:
        project.embed()
        project.label_many({"a": "0.bmp", "b": "1.bmp"})
        yield project


@pytest.fixture
def photos(project):
    return project.folder


def swap(one, other):
    spare = one.rename(one.with_name("spare"))
    other.rename(one)
    spare.rename(other)


def confirmed(project):
    project.embed()
    return with_status(project, "confirmed")


def test_labels_follow_subfolders_that_swap_names(tmp_path):
    for number, name in enumerate("xy"):
        write(tmp_path / "photos" / name / "1.bmp", drawn(number))
    with start(tmp_path, 0) as project:
        project.embed()
        project.label("x/1.bmp", "a")
        swap(project.folder / "x", project.folder / "y")
        assert confirmed(project) == {"y/1.bmp": "a"}


def test_a_picture_that_takes_a_deleted_ones_name_does_not_take_its_label(project, photos):
    for number in range(1, 6):
        (photos / f"{number}.bmp").replace(photos / f"{number - 1}.bmp")
    (photos / "1.bmp").replace(photos / "0.bmp")
    assert confirmed(project) == {}
    assert sorted(with_status(project, "missing").values()) == ["a", "b"]
    write(photos / "back.bmp", drawn(0))
    assert confirmed(project) == {"back.bmp": "a"}
    assert list(with_status(project, "missing").values()) == ["b"]


def test_nor_does_it_in_a_folder_that_was_never_read(tmp_path):
    with start(tmp_path) as project:
        project.label_many({"a": "0.bmp", "b": "3.bmp"})
        for number in range(1, 6):
            (project.folder / f"{number}.bmp").replace(project.folder / f"{number - 1}.bmp")
        assert confirmed(project) == {"2.bmp": "b"}


def test_a_new_file_under_a_missing_ones_name_is_not_an_edit(project, photos):
    (photos / "0.bmp").unlink()
    project.embed()
    write(photos / "0.bmp", drawn(10))
    assert confirmed(project) == {"1.bmp": "b"}


def test_a_label_returns_to_the_original_of_an_edited_file(project, photos):
    for seed in (10, 12):
        write(photos / "0.bmp", drawn(seed))
        assert confirmed(project) == {"1.bmp": "b"}
    write(photos / "original.bmp", drawn(0))
    assert confirmed(project) == {"original.bmp": "a", "1.bmp": "b"}


def test_a_path_names_the_file_that_is_there_now(project, photos):
    swap(photos / "0.bmp", photos / "2.bmp")
    (photos / "3.bmp").rename(photos / "new.bmp")
    project.label(["0.bmp", "new.bmp"], "c")
    assert confirmed(project) == {"0.bmp": "c", "1.bmp": "b", "2.bmp": "a", "new.bmp": "c"}


def test_labels_are_in_place_on_opening_with_no_cache(project, photos, tmp_path, monkeypatch):
    project.close()
    swap(photos / "0.bmp", photos / "2.bmp")
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "empty"))
    with Project.open(tmp_path / "p.fewshot") as reopened:
        assert with_status(reopened, "confirmed") == {"1.bmp": "b", "2.bmp": "a"}


def test_a_project_that_has_not_scanned_again_does_not_move_labels_back(project, photos, tmp_path):
    swap(photos / "0.bmp", photos / "1.bmp")
    with Project.open(tmp_path / "p.fewshot") as other:
        assert confirmed(other) == {"1.bmp": "a", "0.bmp": "b"}
        project.label("2.bmp", "a")
        assert confirmed(other) == confirmed(project) == {"1.bmp": "a", "0.bmp": "b", "2.bmp": "a"}


def test_many_labels_imported_before_reading_follow_their_pictures(tmp_path):
    (table := tmp_path / "t.csv").write_text(
        "path,label\n" + "".join(f"{n}.bmp,c{n % 3}\n" for n in range(300))
    )
    with start(tmp_path, 300) as project:
        import_labels(project, table)
    for number in reversed(range(300)):
        (project.folder / f"{number}.bmp").rename(project.folder / f"{number + 1}.bmp")
    with Project.open(tmp_path / "p.fewshot") as project:
        assert with_status(project, "confirmed") == {f"{n + 1}.bmp": f"c{n % 3}" for n in range(300)}


def test_unread_identical_files_hold_one_answer(tmp_path):
    write(tmp_path / "photos" / "copy.bmp", drawn(0))
    with start(tmp_path) as project:
        project.label("0.bmp", "a")
        project.label("copy.bmp", "b")
        assert confirmed(project) == {"0.bmp": "b", "copy.bmp": "b"}
        project.undo()
        assert confirmed(project) == {"0.bmp": "a", "copy.bmp": "a"}


def test_identical_files_that_go_together_are_one_missing_picture(project, photos):
    shutil.copy(photos / "0.bmp", photos / "copy.bmp")
    assert confirmed(project)["copy.bmp"] == "a"
    for name in ("0.bmp", "copy.bmp"):
        (photos / name).unlink()
    project.embed()
    assert with_status(project, "missing") == {"0.bmp": "a"}


def test_an_outside_example_and_its_copy_in_the_folder_hold_one_answer(project, photos, tmp_path):
    write(outside := tmp_path / "outside.bmp", drawn(10))
    project.label(outside, "c")
    shutil.copy(outside, photos / "inside.bmp")
    assert confirmed(project)["inside.bmp"] == "c"
    project.label("inside.bmp", "a")
    assert list(project.prediction("2.bmp").distances) == ["a", "b"]


@pytest.mark.parametrize(
    "typed", ["red\xa0fox", "red \u202ffox", "\ufeffred\u3000fox\u200b", "red f\xadox\u200e"]
)
def test_class_names_that_look_the_same_are_one_class(project, typed):
    project.label("2.bmp", typed)
    project.label("3.bmp", "red fox")
    assert project.classes == ["a", "b", "red fox"]
    project.delete_class(typed)
    assert project.classes == ["a", "b"]


def test_a_name_keeps_its_joiners_and_must_have_something_to_see(project):
    project.add_class(joined := "\U0001f408\u200d\u2b1b")
    assert project.classes[-1] == joined
    with pytest.raises(FewshotError, match="needs a name"):
        project.add_class("\u200b\xa0")
