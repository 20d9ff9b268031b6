"""Projects that the release wrote open as it reported them. `released/make.py` tells how they were made."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fewshot_gui import FewshotError, Project
from fewshot_gui.images import digest
from tests.project.plain import with_status
from tests.storage.released.photos import image_bytes, write_photos

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(params=["one_label", "several_labels"])
def file(request, tmp_path):
    write_photos(tmp_path / "photos")
    return Path(shutil.copy(RELEASED / f"{request.param}.fewshot", tmp_path))


@pytest.fixture
def said(file):
    return json.loads((RELEASED / file.name).with_suffix(".json").read_text())


def report(project):
    """Return what `make.report` does."""
    store = project.pipeline.store
    state, adapters = store.state, store.state.settings.adapters
    return {
        "undo": store.next_title(back=True),
        "classes": [list(each[1:4]) for each in state.ordered_classes()],
        "multi_label": project.multi_label,
        "tiles": state.framing.columns,
        "adapters": store.adapters(adapters).hex() if adapters else "",
        "answers": sorted(
            f"{path} {state.classes[each.class_id].name} {each.status} "
            + (" ".join(map(json.dumps, state.boxes(image.id, each.class_id))) or "None")
            for image in state.answered_images()
            for each in state.answers[image.id].values()
            for path in image.paths
        ),
    }


def has_labels(project, said):
    """With several labels, the model decides which comes first, so any of them may be the release's."""
    given = {each.path: each for each in project.predictions() if each.status in ("confirmed", "accepted")}
    return given.keys() == said["labels"].keys() and all(
        label in given[path].labels and status == given[path].status
        for path, (label, status) in said["labels"].items()
    )


def test_every_step_of_the_history_is_as_the_release_had_it(file, said):
    with Project.open(file) as project:
        assert has_labels(project, said)
        assert report(project) == said["history"][said["undone"]]
        assert sum(iter(project.redo, False)) == said["undone"] == 2
        history = [report(project)]
        while project.undo():
            history.append(report(project))
        assert history == said["history"]
        assert [project.redo() and report(project) for _ in history[1:]] == history[-2::-1]


def test_audits_are_kept_and_the_open_one_goes_on(file, said):
    with Project.open(file) as project:
        project.embed()
        audits = [vars(each) | {"statement": each.statement} for each in project.audits]
        assert [each.pop("holds") for each in audits] == [each["outcome"] == "passed" for each in audits]
        assert {each.pop("unit") for each in audits} == {"image"}
        assert audits == said["audits"]
        assert project.answer_audit(project.multi_label or "down").right > said["audits"][-1]["right"]


def test_identical_files_become_one_image_and_no_author_is_invented(file):
    with Project.open(file) as project:
        pipeline = project.pipeline
        state = pipeline.store.state
        assert state.images[state.image_at["0.pgm"]].paths == ("0.pgm", "again/0.pgm")
        assert len(state.image_with) == len(state.images)
        assert {(each.author, each.time) for own in state.answers.values() for each in own.values()} == {
            (None, None)
        }
        (outside,) = (each.outside_path for each in state.images.values() if each.outside_path)
        assert pipeline.images.content(outside) == image_bytes(50 + project.multi_label)


def test_a_read_only_project_opens_and_stays_as_it_is(file, said, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root, who runs CI
    with Project.open(file) as project:
        assert has_labels(project, said)
        with pytest.raises(FewshotError, match="read-only"):
            project.add_class("more")
    assert file.read_bytes() == (RELEASED / file.name).read_bytes()
    assert not list(file.parent.glob("*.backup"))


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE steps SET added = '[' WHERE id = 3",
        "UPDATE labels SET box = '[1, 0, 0, 1]'",
        "UPDATE classes SET colour = ''",
    ],
)
def test_a_migration_that_fails_leaves_the_file_as_it_was(file, damage):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(damage)
    before = file.read_bytes()
    with pytest.raises(FewshotError, match="damaged"):
        Project.open(file)
    assert file.read_bytes() == before


@pytest.mark.parametrize("hashed", [False, True], ids=["found later", "found on migrating"])
def test_identical_files_with_two_answers_have_the_later_one_at_every_step(tmp_path, hashed):
    photos, file = write_photos(tmp_path / "photos"), shutil.copy(RELEASED / "unread.fewshot", tmp_path)
    if hashed:
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE images SET digest = ?", (digest((photos / "0.pgm").read_bytes()),))
    with Project.open(file) as project:

        def now():
            (name,) = set(with_status(project, "confirmed").values())
            assert list(with_status(project, "confirmed")) == ["0.pgm", "again/0.pgm"]
            state = project.pipeline.store.state
            return name, state.boxes(state.image_at["0.pgm"], project.classes.index(name) + 1)

        steps = [now(), project.redo() and now(), project.undo() and project.undo() and now()]
        assert steps == [("down", ()), ("grey", ((0, 0, 1, 0.5),)), ("up", ((0, 0, 0.5, 0.5),))]
        project.redo()
        project.delete_class("up")
        assert [now(), project.undo() and now()] == [("down", ())] * 2
