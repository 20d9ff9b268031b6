import numpy as np
import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project
from fewshot_gui.project.queries.plots import Plots
from tests.project.plain import snapshot_of, start

SIDE, SUBJECT = 900, 110


@pytest.fixture(scope="module")
def field(demo, tmp_path_factory):
    """Images of mottled ground, and the box of the beetle on every other one."""
    folder, random, boxes = tmp_path_factory.mktemp("field"), np.random.default_rng(0), {}
    beetles = iter(next(iter(demo[1].values())))
    for number in range(16):
        ground = Image.fromarray(random.integers(60, 200, (24, 24, 3), np.uint8)).resize((SIDE, SIDE))
        x, y = random.integers(SIDE - SUBJECT, size=2).tolist()
        if number % 2:
            ground.paste(Image.open(demo[0] / next(beetles)).resize((SUBJECT, SUBJECT)), (x, y))
        boxes[f"{number:02}.jpg"] = (
            tuple(n / SIDE for n in (x, y, x + SUBJECT, y + SUBJECT)) if number % 2 else None
        )
        ground.save(folder / f"{number:02}.jpg")
    return folder, boxes


@pytest.fixture
def tiled(field, tmp_path):
    with Project.create(tmp_path / "field.fewshot", field[0]) as project:
        project.frame(tiles=3)
        project.embed()
        yield project


@pytest.fixture
def small(tmp_path):
    with start(tmp_path, multi_label=True) as project:
        project.embed()
        yield project


@pytest.mark.parametrize("boxed", [True, False])
def test_tiles_find_a_small_subject_and_mark_where(boxed, tiled, field):
    boxes = field[1]
    for path, box in list(boxes.items())[:6]:
        tiled.label(path, "beetle" if box else "empty", box=box if boxed else None)
    for row, (path, box) in list(enumerate(boxes.items()))[6:]:
        assert tiled.prediction(path).label == ("beetle" if box else "empty")
        if box:
            tile = tiled.predictions().details(row).deciding["beetle"]
            assert tile.width < 1
            assert tile.left < (box[0] + box[2]) / 2 < tile.right
            assert tile.top < (box[1] + box[3]) / 2 < tile.bottom
    name, pull, tile = Plots(tiled.predictions()).heat(7, "beetle")
    assert (name, tile, pull.max() > 0) == ("beetle", tiled.predictions().details(7).deciding["beetle"], True)


def test_a_box_is_stored_kept_on_confirming_and_undone(tiled, field, tmp_path):
    box = field[1]["01.jpg"]
    tiled.label("01.jpg", "beetle", box=box)
    tiled.label("01.jpg", "beetle")
    tiled.label("01.jpg", "other")
    assert tiled.predictions().details(1).drawn == {}
    tiled.close()
    with Project.open(tmp_path / "field.fewshot") as project:
        project.undo()
        assert project.predictions().details(1).drawn == {"beetle": (box,)}
        with pytest.raises(FewshotError, match="shares of the image"):
            project.label("01.jpg", "beetle", box=(10, 10, 90, 90))


def test_a_second_box_joins_the_first_and_merging_keeps_both(small):
    first, second, third = (0, 0, 0.2, 0.2), (0.5, 0.5, 1, 1), (0.3, 0, 0.4, 1)
    for name, box in [("beetle", first), ("beetle", second), ("beetle", first), ("bug", third)]:
        small.label("1.bmp", name, box=box)
    assert small.predictions().details(1).drawn == {"beetle": (first, second), "bug": (third,)}
    small.merge_classes("bug", "beetle")
    assert small.predictions().details(1).drawn == {"beetle": (first, second, third)}
    for _ in range(3):
        small.undo()
    assert small.predictions().details(1).drawn == {"beetle": (first,)}


def test_what_lies_outside_the_region_has_no_say(demo, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    first, second, *others = (Image.open(demo[0] / paths[0]).resize((128, 128)) for paths in demo[1].values())
    for name, halves in {"a": (first, second), "b": (second, first), "c": (others[0], second)}.items():
        image = Image.new("RGB", (300, 128))
        image.paste(halves[0], (0, 0))
        image.paste(halves[1], (172, 0))
        image.save(folder / f"{name}.png")
    with Project.create(tmp_path / "p.fewshot", folder) as project:
        project.frame(region=(0.5, 0, 1, 1))
        project.embed()
        with pytest.raises(FewshotError, match="outside the region"):
            project.label("a.png", "a", box=np.array([0, 0, 0.4, 1]))
        project.label_many({"a": "a.png", "b": "b.png"})
        assert project.prediction("c.png").distances == pytest.approx(project.prediction("a.png").distances)


def test_more_tiles_than_memory_holds_are_refused(tiled, monkeypatch):
    monkeypatch.setattr("fewshot_gui.items.framing.MAX_VIEWS", 200)
    with pytest.raises(FewshotError, match="16 images of 17 views each are too many"):
        tiled.frame(tiles=4)
    assert snapshot_of(tiled).framing.views == 10
