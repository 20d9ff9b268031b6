import shutil
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import Project
from fewshot_gui.items import Status
from fewshot_gui.project.snapshot import take_snapshot
from tests.project.plain import as_window, drawn, start, with_status, write


def poll_until(pipeline, condition):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        pipeline.poll()
        if condition(snapshot := take_snapshot(pipeline)):
            return snapshot
        time.sleep(0.02)
    pytest.fail("the pipeline never got there")


def settled(snapshot):
    return snapshot.reading.progress is None


@pytest.fixture
def pipeline(folder, tmp_path):
    with Project.create(tmp_path / "live.fewshot", folder) as project:
        yield project.pipeline


def test_examples_come_first_and_the_end_equals_a_blocking_read(folder, kinds, tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "empty cache"))
    with closing(Project.create(tmp_path / "live.fewshot", folder, model="fast").pipeline) as pipeline:
        pipeline.runner.paused = True
        pipeline.poll()
        Project(pipeline, is_blocking=False).label_many({name: paths[-1] for name, paths in kinds.items()})
        pipeline.images.indexer.prioritise([30])
        assert poll_until(pipeline, lambda snapshot: snapshot.reading.paused).reading.progress.done == 0

        order, record = [], pipeline.images.files.record
        monkeypatch.setattr(
            pipeline.images.files, "record", lambda row, *rest: (order.append(row), record(row, *rest))
        )
        pipeline.runner.paused = False
        snapshot = poll_until(pipeline, settled)
        examples = {example.row for each in snapshot.classes for example in each.examples}
        assert examples | {30} <= set(order[:24])
        assert not np.isnan(snapshot.captured).any()
        with Project.open(tmp_path / "live.fewshot") as blocking:
            assert list(blocking.predictions()) == list(pipeline.results())


def test_a_new_file_appears_and_is_classified(pipeline, folder, kinds):
    Project(pipeline, is_blocking=False).label_many({name: paths[:2] for name, paths in kinds.items()})
    pipeline.poll()
    poll_until(pipeline, settled)
    with Image.open(folder / next(iter(kinds.values()))[0]) as image:
        image.rotate(3).save(folder / "~new.png")
    snapshot = poll_until(pipeline, lambda each: len(each.listing.paths) == 49 and settled(each))
    assert snapshot.predictions.nearest[-1] == 0


def test_visible_rows_agree_with_the_whole_folder(pipeline, folder, kinds):
    shutil.copy(__file__, folder / "~text.png")
    project = Project(pipeline)
    project.embed()
    project.label_many({name: paths[:2] for name, paths in kinds.items()})
    project.drain()
    rows = [48, 7, 0, 20]
    few, whole = (
        pipeline.results().predictions_of(np.array(rows)),
        take_snapshot(pipeline).predictions,
    )
    assert few.status[0] == Status.UNREADABLE
    np.testing.assert_array_equal(few.label, whole.label[rows])
    np.testing.assert_allclose(few.confidence, whole.confidence[rows], atol=1e-4)
    details = pipeline.results().details(7)
    assert pipeline.results().distances_to(2)[7] == pytest.approx(
        details.prediction.distances[project.classes[2]], rel=1e-3
    )
    assert [each.distance for each in details.neighbours] == sorted(
        each.distance for each in details.neighbours
    )


def test_a_label_given_before_a_swap_is_noticed_goes_to_the_picture_that_was_shown(tmp_path):
    with start(tmp_path) as project:
        pipeline, photos = project.pipeline, project.folder
        project.label("0.bmp", "a")
        pipeline.poll()
        poll_until(pipeline, settled)
        write(photos / "0.bmp", drawn(1))
        write(photos / "1.bmp", drawn(0))
        as_window(project).label("1.bmp", "b")
        poll_until(pipeline, lambda each: settled(each) and each.predictions.label[:2].tolist() == [1, 0])
        assert with_status(project, "confirmed") == {"0.bmp": "b", "1.bmp": "a"}
