"""A project opens as it last was, and is checked behind that."""

import pickle
import shutil
from dataclasses import dataclass

import numpy as np
import pytest

from fewshot_gui import Project
from fewshot_gui.backbones.storage import write_sealed
from fewshot_gui.engine import saved_snapshot
from fewshot_gui.engine.saved_snapshot import load_snapshot, project_version, save_snapshot
from fewshot_gui.project import answer_table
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
        __module__ = answer_table.__name__
        title: str

    monkeypatch.setattr(answer_table, "ClassSummary", ClassSummary)
    assert load_snapshot(file) is None
    write_sealed(saved_snapshot._cache_file(file), pickle.dumps(shutil.which))
    assert load_snapshot(file) is None
