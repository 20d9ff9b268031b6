"""What an answer records, and noes in a project with one label an image."""

import time

import pytest

from fewshot_gui import Project, import_labels
from fewshot_gui.images import UnreadableImage
from tests.project.plain import start, with_status


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_AUTHOR", "ana")
    with start(tmp_path) as project:
        yield project


def answers(project, path):
    state = project.pipeline.store.state
    return {state.classes[id].name: each for id, each in state.answers.get(state.image_at[path], {}).items()}


def test_an_answer_keeps_its_author_time_and_origin(project, tmp_path, monkeypatch):
    (table := tmp_path / "t.csv").write_text("path,label\n0.bmp,a\n1.bmp,b\n")
    before = int(time.time())
    project.label("0.bmp", "a")
    monkeypatch.setenv("FEWSHOT_AUTHOR", "ben")
    import_labels(project, table)
    project.delete_class("a")
    project.undo()
    with Project.open(tmp_path / "p.fewshot") as again:
        given = answers(again, "0.bmp")["a"], answers(again, "1.bmp")["b"]
    assert [(each.author, each.origin) for each in given] == [("ana", "person"), ("ben", "import")]
    assert all(before <= each.time <= time.time() for each in given)


def test_a_box_is_an_item_that_goes_with_its_images_yes(project):
    state, box = project.pipeline.store.state, (0, 0, 0.5, 0.5)
    project.label("0.bmp", "a", box=box)
    ((item, image, _),) = state.box_items[state.image_at["0.bmp"]]
    project.reject("0.bmp", "b")
    assert state.boxes(image, 1) == (box,)
    project.reject("0.bmp", "a")
    assert item not in state.answers
    project.label("0.bmp", "b", box=box)
    assert list(state.answers[item]) == [2]
    project.unlabel("0.bmp")
    assert not state.answers


def test_borrowing_brings_noes_with_their_authors_and_contradicts_nothing(project, tmp_path, monkeypatch):
    project.label_many({"a": ["0.bmp", "2.bmp"], "b": "1.bmp"})
    project.reject(["3.bmp", "4.bmp"], "a")
    monkeypatch.setenv("FEWSHOT_AUTHOR", "ben")
    with Project.create(tmp_path / "other.fewshot", project.folder, model="pixels") as other:
        other.label("4.bmp", "a")
        other.reject("2.bmp", "a")
        other.reject("0.bmp", "b")
        other.embed()
        other.add_examples_from(tmp_path / "p.fewshot")
        assert with_status(other, "confirmed") == {"0.bmp": "a", "1.bmp": "b", "4.bmp": "a"}
        noes = answers(other, "3.bmp")["a"], answers(other, "2.bmp")["a"], answers(other, "0.bmp")["b"]
        assert [(each.yes, each.author) for each in noes] == [(False, "ana"), (False, "ben"), (False, "ben")]


def test_a_file_that_was_labelled_while_it_could_not_be_opened_joins_its_copy(project, monkeypatch):
    def locked(file):
        raise UnreadableImage("locked")

    (project.folder / "copy.bmp").write_bytes((project.folder / "0.bmp").read_bytes())
    project.label("0.bmp", "a")
    with monkeypatch.context() as patch:
        patch.setattr("fewshot_gui.index.indexer.read_file", locked)
        project.label("copy.bmp", "b")
    project.pipeline.refresh()
    assert with_status(project, "confirmed") == {"0.bmp": "b", "copy.bmp": "b"}
    project.undo()
    assert with_status(project, "confirmed") == {"0.bmp": "a", "copy.bmp": "a"}
