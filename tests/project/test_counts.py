"""Counts of objects with intervals, and sizes as evidence for a class."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.items.counts import Count

SIDE = 128


def draw_slides(folder, count=24):
    """Draw large and small discs that look alike, and return each image's classes and boxes in pixels."""
    random, truth = np.random.default_rng(0), {}
    y, x = np.indices((SIDE, SIDE)) + 0.5
    for number in range(count):
        path = f"{'ab'[number % 2]}/{number:02}.png"
        pixels, truth[path] = random.integers(200, 230, (SIDE, SIDE, 3), np.uint8), []
        for cell in range(3 + number * 7 % 9):
            name, side = ("platelet", 8) if cell == 2 else ("red", 24)
            left, top = 32 * (cell % 4) + 4, 32 * (cell // 4) + 4
            pixels[np.hypot(x - left - side / 2, y - top - side / 2) < side / 2] = random.integers(40, 120, 3)
            truth[path].append((name, [left, top, side, side]))
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / path)
    return truth


def finish(project, truth, paths):
    for path in paths:
        for name, box in truth[path]:
            project.label(f"{path}#xywh={','.join(map(str, box))}", name)
    project.mark_done(paths, confirm=False)


def start_counting(folder):
    """Return a project in which one image is done, and a detector has missed a red cell in most others."""
    truth = draw_slides(folder / "slides")
    images = [{"id": n, "file_name": path, "width": SIDE, "height": SIDE} for n, path in enumerate(truth)]
    boxes = [
        {"image_id": n, "category_id": 1, "bbox": box, "score": 0.9}
        for n, own in enumerate(truth.values())
        for _, box in own[bool(n % 5) :]
    ]
    coco = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "red"}]}
    (folder / "found.json").write_text(json.dumps(coco))
    project = Project.create(folder / "p.fewshot", folder / "slides", objects=True, model="pixels")
    import_labels(project, folder / "found.json")
    finish(project, truth, ["b/01.png"])
    project.embed()
    return project, truth


@pytest.fixture
def slides(tmp_path):
    project, truth = start_counting(tmp_path)
    with project:
        yield project, truth


def true_count(truth, label, group=None):
    return sum(name == label for path, own in truth.items() if group in (None, path[0]) for name, _ in own)


def test_one_example_of_a_small_kind_takes_no_large_objects(slides):
    project, _ = slides
    found = [prediction for prediction in project.predictions() if prediction.status == "predicted"]
    assert len(found) > 100
    assert {(prediction.label, round(prediction.box.width * SIDE)) for prediction in found} == {
        ("red", 24),
        ("platelet", 8),
    }
    assert all(min(found.distances, key=found.distances.get) == found.label for found in found)


def test_a_sample_corrects_the_counts_that_were_found_before_it(slides, tmp_path, monkeypatch):
    project, truth = slides
    red = true_count(truth, "red")
    assert project.counts()[0] == Count(None, "red", red - 18, None, None)
    seeded = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=0: seeded(seed))
    drawn = project.sample_images(12)
    assert len(set(drawn) - {"b/01.png"}) == 12
    finish(project, truth, drawn)
    counts = project.counts()
    assert [(count.group, count.label) for count in counts] == [(None, "red"), (None, "platelet")]
    assert counts[0].low <= counts[0].count <= counts[0].high < counts[0].low + 20
    assert abs(counts[0].count - red) <= 5  # compared with the corrected boxes, it would be about 9 short
    assert {count.group for count in project.counts("folder")} == {"a", "b"}

    with export(project, tmp_path / "totals.csv", "count-intervals").path.open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    figures = [int(row[column]) for column in ("images", "done", "red count", "red low", "red high")]
    assert figures == [24, 13, counts[0].count, counts[0].low, counts[0].high]
    assert row["status"] == "estimated"
    assert f"({counts[0].low} to {counts[0].high})" in export(project, tmp_path / "r.html").path.read_text()

    project.close()
    with Project.open(tmp_path / "p.fewshot") as reopened:
        assert reopened.counts() == counts
        rest = reopened.sample_images(100)
        assert sorted([*drawn, *rest, "b/01.png"]) == sorted(truth)
        finish(reopened, truth, rest)
        for count in reopened.counts("folder"):
            assert count.low == count.count == count.high == true_count(truth, count.label, count.group)
        assert reopened.sample_images(1) == []


def test_there_is_no_interval_after_a_skip_or_for_images_that_came_later(slides):
    project, truth = slides
    first, *others = project.sample_images(7)
    finish(project, truth, others)
    assert project.counts()[0].low is None
    finish(project, truth, [first])
    assert project.counts()[0].low is not None
    shutil.copy(project.folder / "a/00.png", project.folder / "a/new.png")
    with (project.folder / "a/new.png").open("ab") as file:
        file.write(b"another picture")
    assert {(count.group, count.low is None) for count in project.counts("folder")} == {
        ("a", True),
        ("b", False),
    }


def test_suggested_images_are_not_done_and_a_column_of_objects_is_refused(slides):
    project, truth = slides
    assert len(set(project.suggest_images(3))) == 3
    assert sorted([*project.suggest_images(30), "b/01.png"]) == sorted(truth)
    with pytest.raises(FewshotError, match="a column of objects"):
        project.counts("object size")
    with pytest.raises(FewshotError, match="from 1 to"):
        project.sample_images(0)
