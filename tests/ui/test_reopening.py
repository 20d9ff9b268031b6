"""A project opens as it last was, and is checked behind that."""

import itertools
import pickle
import queue
import shutil
import sqlite3
import threading
import time
from contextlib import closing
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_gui import Project
from fewshot_gui.backbones.storage import write_sealed
from fewshot_gui.engine import edits, publisher, saved_snapshot, server
from fewshot_gui.engine.messages import CallResult, Open, Request, Update
from fewshot_gui.engine.saved_snapshot import load_scan, load_snapshot, project_version, save_snapshot
from fewshot_gui.index import watcher
from fewshot_gui.items import Paths, Status, summaries
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.prediction import fit
from tests.project.plain import snapshot_of


def reopen(user, file):
    """Return the snapshots that the window held, in turn."""
    app, seen = user.window.app, []
    app.close()
    user.settle()

    def note():
        seen.append(app.project.snapshot)

    app.engine.updated.connect(note)
    user.open(file)
    app.engine.updated.disconnect(note)
    return seen


def save(project):
    snapshot = snapshot_of(project)
    save_snapshot(snapshot, project_version(snapshot.file))
    return snapshot


def test_the_last_predictions_show_first_and_never_go_while_the_folder_is_checked(labeller):
    before = labeller.window.app.project.snapshot
    (before.folder / before.listing.paths[-1]).unlink()
    first, *later = reopen(labeller, before.file)
    assert first.reading.progress.task == "Checking the folder"
    assert np.array_equal(first.predictions.label, before.predictions.label)
    assert all(each.predictions.nearest.min() >= 0 for each in later)
    assert len(later[-1].listing.paths) == len(first.listing.paths) - 1


def test_an_edit_from_elsewhere_or_a_folder_that_has_gone_outdates_it(labelled):
    file = save(labelled).file
    assert load_snapshot(file).classes == snapshot_of(labelled).classes
    labelled.add_class("moth")
    assert load_snapshot(file) is None
    save(labelled)
    shutil.rmtree(labelled.folder)
    assert load_snapshot(file) is None


@pytest.mark.parametrize("kind", ["multi_label", "objects", "camera_traps"])
def test_every_kind_of_project_is_kept(card, tmp_path, kind):
    with Project.create(tmp_path / "p.fewshot", card[0], model="pixels", **{kind: True}) as project:
        path = next(iter(card[1][0]))
        project.label(path, "fox", box=(0.2, 0.2, 0.8, 0.8) if kind == "objects" else None)
        project.tag(path, "blurred")
        saved = save(project)
        assert list(load_snapshot(saved.file).listing.paths) == list(saved.listing.paths)


def test_records_of_another_release_and_anything_but_records_are_not_loaded(labelled, monkeypatch):
    file = save(labelled).file

    @dataclass
    class ClassSummary:
        __module__ = summaries.__name__
        title: str

    monkeypatch.setattr(summaries, "ClassSummary", ClassSummary)
    assert load_snapshot(file) is None
    write_sealed(saved_snapshot._cache_file(file), pickle.dumps(shutil.which))
    assert load_snapshot(file) is None


class Engine:
    """The engine's loop in this process, a step at a time, with a model that loads only when it is let."""

    def __init__(self, monkeypatch):
        self.may_load, self.may_scan = threading.Event(), threading.Event()
        self.snapshot, self.errors, self._numbers = None, [], itertools.count(1)
        load_method, scan = fit.load_method, watcher.scan_if_there
        monkeypatch.setattr(fit, "load_method", lambda *args: self.may_load.wait() and load_method(*args))
        monkeypatch.setattr(watcher, "scan_if_there", lambda folder: self.may_scan.wait() and scan(folder))
        monkeypatch.setattr(publisher, "_WORTH_REMEMBERING", 1)
        self._requests = queue.SimpleQueue()
        self.server = server._Server(SimpleNamespace(recv=self._requests.get, send=self._receive))

    def ask(self, call):
        self.server._inbox.put(Request(next(self._numbers), call))

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            self.server.step()

    def let_go(self):
        self.may_load.set()
        self.may_scan.set()

    def close(self):
        self.let_go()
        self.server.close()
        self._requests.put(None)

    def _receive(self, message):
        message = pickle.loads(pickle.dumps(message))
        if isinstance(message, Update):
            self.snapshot = (
                Snapshot(**message.fields)
                if self.snapshot is None
                else replace(self.snapshot, **message.fields)
            )
        elif isinstance(message, CallResult) and message.error:
            self.errors.append(str(message.error))


@pytest.fixture
def closed(card, tmp_path, monkeypatch):
    """Return the last snapshot of a project that an engine has closed, and an engine that is held back."""
    file = tmp_path / "p.fewshot"
    with Project.create(file, card[0], model="pixels") as project:
        project.embed()
        paths = [prediction.path for prediction in project.predictions()]
        project.label_many({"fox": paths[:2], "hare": paths[-2:]})
    with monkeypatch.context() as patch, closing(Engine(patch)) as first:
        first.let_go()
        first.ask(Open(file))
        first.until(lambda: first.snapshot and not first.snapshot.reading.progress)
    with closing(Engine(monkeypatch)) as engine:
        yield first.snapshot, engine


def test_answers_are_stored_and_shown_before_the_model_and_the_scan_are_there(closed):
    before, engine = closed
    engine.ask(Open(before.file))
    engine.ask(edits.answer({"hare": [before.listing.paths[3]]}))
    engine.until(lambda: engine.snapshot and 3 in engine.snapshot.classes[1].examples.rows)
    shown, others = engine.snapshot.predictions, np.arange(len(before.listing)) != 3
    assert (shown.label[3], shown.status[3]) == (1, Status.CONFIRMED)
    assert np.array_equal(shown.confidence[others], before.predictions.confidence[others])
    with closing(sqlite3.connect(before.file)) as database:
        assert database.execute("SELECT count(*) FROM answers").fetchone() == (5,)

    engine.ask(edits.undo())
    engine.until(lambda: engine.snapshot.redo)
    assert engine.snapshot.predictions.status[3] == Status.PENDING
    engine.let_go()
    engine.until(lambda: not (engine.snapshot.reading.progress or engine.snapshot.reading.background))
    assert np.array_equal(engine.snapshot.predictions.label, before.predictions.label)
    assert not engine.errors


def test_a_file_that_changed_while_the_project_was_closed_takes_no_label_until_it_is_checked(closed):
    before, engine = closed
    path, other = before.listing.paths[3:5]
    (before.folder / path).rename(before.folder / "moved.jpg")
    (before.folder / other).rename(before.folder / path)
    engine.may_load.set()
    engine.ask(Open(before.file))
    engine.ask(edits.answer({"hare": [path]}))
    engine.until(lambda: engine.errors)
    assert "has changed since the project was last open" in engine.errors[0]
    assert engine.snapshot.reading.background.task == "Checking the folder"
    assert len(engine.snapshot.classes[1].examples) == 2
    engine.let_go()
    engine.until(lambda: "moved.jpg" in engine.snapshot.listing.paths)
    engine.ask(edits.answer({"hare": [path]}))
    engine.until(lambda: len(engine.snapshot.classes[1].examples) == 3)


def test_a_renamed_subfolder_outdates_the_kept_scan(closed):
    before, _ = closed
    assert load_scan(before, before.folder).paths == list(before.listing.paths)
    before.listing.files.paths = Paths(f"other/{path}" for path in before.listing.paths)
    assert load_scan(before, before.folder) is None
