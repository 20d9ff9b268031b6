"""A project file gets passed on, so it holds no private picture. Its owner keeps the use of them."""

import shutil

import pytest

from fewshot_gui import Project
from tests.project.plain import drawn, start, write


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "home"))


def pictures_in(file):
    return [seed for seed in (0, 1, 2, 3, 51) if drawn(seed) in file.read_bytes()]


@pytest.mark.parametrize("private_first", [True, False])
def test_private_pictures_leave_the_file_and_come_back_when_they_are_not(tmp_path, private_first):
    write(tmp_path / "outside.bmp", drawn(51))
    with start(tmp_path) as project:
        project.add_class("person")
        project.set_private("person", private_first)
        project.label_many({"fox": ["0.bmp", "2.bmp"], "person": ["1.bmp", tmp_path / "outside.bmp"]})
        project.embed()
        project.set_private("person")
        project.tag("2.bmp", "face")
        project.set_private("face")
        assert pictures_in(tmp_path / "p.fewshot") == [0]
        project.unlabel("1.bmp")
        project.set_private("person", False)
        assert pictures_in(tmp_path / "p.fewshot") == [0, 51]
        project.undo()
        assert pictures_in(tmp_path / "p.fewshot") == [0]


def test_private_examples_sort_another_folder_and_the_file_opens_without_them(tmp_path, monkeypatch):
    with start(tmp_path) as project:
        project.label_many({"fox": "0.bmp", "person": "1.bmp"})
        project.set_private("person")
    shutil.rmtree(tmp_path / "photos")
    write(tmp_path / "new" / "a.bmp", drawn(7))
    with Project.create(tmp_path / "new.fewshot", tmp_path / "new", model="pixels") as new:
        new.add_examples_from(tmp_path / "p.fewshot")
        new.embed()
        assert new.prediction("a.bmp").nearest == "person"
    assert pictures_in(tmp_path / "new.fewshot") == [0]
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "another computer"))
    with Project.open(tmp_path / "p.fewshot") as project:
        assert (project.classes, project.prediction("1.bmp").label) == (["fox", "person"], "person")
