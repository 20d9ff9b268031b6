import shutil
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.prediction.predictions import Status
from fewshot_gui.project import Workspace, workspace_of
from tests.project.plain import drawn, start, with_status, write


def poll_until(workspace, condition):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        if workspace.poll() and condition(snapshot := workspace.snapshot()):
            return snapshot
        time.sleep(0.02)
    pytest.fail("the workspace never got there")


def settled(snapshot):
    return snapshot.reading.progress is None


@pytest.fixture
def workspace(folder, tmp_path):
    with closing(Workspace.create(tmp_path / "live.fewshot", folder)) as workspace:
        yield workspace


def test_examples_come_first_and_the_end_equals_a_blocking_read(folder, kinds, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "empty cache"))
    with closing(Workspace.create(tmp_path / "live.fewshot", folder, "fast")) as workspace:
        workspace.pause(True)
        workspace.embed_in_background()
        Project(workspace).label_many({name: paths[-1] for name, paths in kinds.items()})
        workspace.prioritise([30])
        assert poll_until(workspace, lambda snapshot: snapshot.reading.paused).reading.progress.done == 0

        order, record = [], workspace.indexer.catalog.record
        monkeypatch.setattr(
            workspace.indexer.catalog, "record", lambda row, *rest: (order.append(row), record(row, *rest))
        )
        workspace.pause(False)
        snapshot = poll_until(workspace, settled)
        examples = {example.row for each in snapshot.classes for example in each.examples}
        assert examples | {30} <= set(order[:24])
        assert not np.isnan(snapshot.captured).any()
        with Project.open(tmp_path / "live.fewshot") as blocking:
            assert list(blocking.predictions()) == list(workspace.results())


def test_a_new_file_appears_and_is_classified(workspace, folder, kinds):
    Project(workspace).label_many({name: paths[:2] for name, paths in kinds.items()})
    workspace.embed_in_background()
    poll_until(workspace, settled)
    with Image.open(folder / next(iter(kinds.values()))[0]) as image:
        image.rotate(3).save(folder / "~new.png")
    snapshot = poll_until(workspace, lambda each: len(each.listing.paths) == 49 and settled(each))
    assert snapshot.predictions.nearest[-1] == 0


def test_visible_rows_agree_with_the_whole_folder(workspace, folder, kinds):
    shutil.copy(__file__, folder / "~text.png")
    project = Project(workspace)
    project.embed()
    project.label_many({name: paths[:2] for name, paths in kinds.items()})
    rows = [48, 7, 0, 20]
    few, whole = (
        workspace.results().predictions_of(np.array(rows)),
        workspace.snapshot().predictions,
    )
    assert few.status[0] == Status.UNREADABLE
    np.testing.assert_array_equal(few.label, whole.label[rows])
    np.testing.assert_allclose(few.confidence, whole.confidence[rows], atol=1e-4)
    details = workspace.results().details(7)
    assert workspace.results().distances_to(2)[7] == pytest.approx(
        details.prediction.distances[project.classes[2]], rel=1e-3
    )
    assert [each.distance for each in details.neighbours] == sorted(
        each.distance for each in details.neighbours
    )


def test_a_label_given_before_a_swap_is_noticed_goes_to_the_picture_that_was_shown(tmp_path):
    with start(tmp_path) as project:
        workspace, photos = workspace_of(project), project.folder
        project.label("0.bmp", "a")
        workspace.embed_in_background()
        poll_until(workspace, settled)
        write(photos / "0.bmp", drawn(1))
        write(photos / "1.bmp", drawn(0))
        project.label("1.bmp", "b")
        poll_until(workspace, lambda each: settled(each) and each.predictions.label[:2].tolist() == [1, 0])
        assert with_status(project, "confirmed") == {"0.bmp": "b", "1.bmp": "a"}
