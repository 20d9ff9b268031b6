import time

import pytest

from fewshot_gui import Project
from fewshot_gui.images.demo.trays import draw_trays
from fewshot_gui.items import ImageStatus
from fewshot_gui.sources import object_search
from tests.project.plain import as_window


def test_a_search_takes_no_box_from_the_open_image_until_it_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(object_search, "_QUIET_SECONDS", 1000)  # the quick search of the open image is enough
    (tmp_path / "trays").mkdir()
    (first, truth), (second, _) = sorted(draw_trays(tmp_path / "trays", count=2).items())
    with Project.create(tmp_path / "p.fewshot", tmp_path / "trays", objects=True) as project:
        project.embed()
        project, folder = as_window(project), project.pipeline.images

        def boxes_once_searched():
            deadline = time.monotonic() + 300
            project.pipeline.poll()
            while folder.source.file_status[0] != ImageStatus.SEARCHED:
                if time.monotonic() > deadline:
                    pytest.fail("the image was never searched")
                time.sleep(0.02)
                project.pipeline.poll()
            return {folder.items.paths[row] for row in folder.items.rows_of(0)}

        folder.source.show(first)
        for name, box in truth[:2]:
            project.label(first, name, box=box)
        drawn = set(folder.items.paths)
        before = boxes_once_searched()
        found = sorted(before - drawn)
        # Calling real objects background makes the finder doubt those that are left.
        deleted = set(found[::2])
        project.delete_objects(sorted(deleted))
        assert boxes_once_searched() >= before - deleted

        folder.source.show(second)
        project.label(second, "other", box=(0.1, 0.1, 0.2, 0.2))
        left = {folder.items.paths[row] for row in folder.items.rows_of(0)}
        assert drawn <= left
        assert not left >= before - deleted
