"""Outlines in a project: a person's and the model's, their measurements, and their way in and out."""

import csv
import json
import shutil

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from pycocotools.coco import COCO
from skimage import draw

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.items import Box
from fewshot_gui.items.outline import Outline
from fewshot_gui.outlines.outliner import Outliner
from fewshot_gui.progress import ignore

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # of pycocotools

SIZE = 160, 120
TRIANGLE = [(10, 10), (50, 10), (10, 50)]
CUT_OFF = [(0, 70), (20, 70), (20, 90), (10, 100), (0, 90)]


def disc(x, y, radius):
    mask = np.zeros(SIZE[::-1], bool)
    mask[draw.disk((y, x), radius)] = True
    return mask


RING = disc(100, 60, 20) & ~disc(100, 60, 6)


@pytest.fixture
def slides(tmp_path):
    """a.tif has 12 bits and pixels of 0.5 µm, and shows a disc of 3,000 on 200. b.tif is blank."""
    (tmp_path / "slides").mkdir()
    for name, mask in (("a.tif", disc(100, 60, 20)), ("b.tif", disc(0, 0, 0.1))):
        values = np.where(mask, 3000, 200).astype("u2")
        tifffile.imwrite(
            tmp_path / "slides" / name, values, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
        )
    return tmp_path / "slides"


@pytest.fixture
def blank(slides, tmp_path):
    with Project.create(tmp_path / "blank.fewshot", slides, objects=True, model="pixels") as project:
        yield project


@pytest.fixture
def outlined(slides, tmp_path):
    with Project.create(tmp_path / "outlined.fewshot", slides, objects=True, model="pixels") as project:
        project.set_outline("a.tif", TRIANGLE, "shard")
        project.set_outline("a.tif", CUT_OFF, "shard")
        project.set_outline("a.tif", Outline.of(RING, 0, 0, SIZE), "cell")
        yield project


def stored(project):
    """Return the class of each outline that the project file holds."""
    state = project.pipeline.store.state
    return {
        drawn.outline: [state.classes[id].name for id in state.answers[item]]
        for item, drawn in state.outlines.items()
    }


def table(project, file, format="csv"):
    export(project, file, format, overwrite=True)
    return list(csv.DictReader(file.read_text("utf-8-sig").splitlines()))


def test_measurements_are_columns_in_the_files_units_or_the_persons(outlined, tmp_path):
    rows = table(outlined, tmp_path / "objects.csv")
    (cell,) = (row for row in rows if row["label"] == "cell")
    box = [cell[name] for name in ("image", "box_x", "box_y", "box_width", "box_height")]
    assert box == ["a.tif", "81", "41", "39", "39"]
    assert (float(cell["area (µm²)"]), cell["mean intensity 1"]) == (RING.sum() / 4, "3000")
    assert (cell["longest width (µm)"][:2], cell["outline"]) == ("20", "confirmed")
    assert [row["cut by border"] for row in rows] == ["no", "no", "yes"]
    outlined.set_pixel_size(2)
    assert outlined.metadata(cell["path"])["area (µm²)"] == str(RING.sum() * 4)
    assert [float(outlined.metadata(row.path)["area (µm²)"]) for row in outlined.predictions()] == [
        3120,
        RING.sum() * 4,
        2000,
    ]


def test_the_table_of_objects_is_imported_again(outlined, blank, tmp_path):
    paths = [row["path"] for row in table(outlined, tmp_path / "objects.csv")]
    import_labels(blank, tmp_path / "objects.csv")
    assert [prediction.path for prediction in blank.predictions()] == paths


def test_the_border_rule_changes_the_counts(outlined, tmp_path):
    outlined.set_outline("a.tif", [(140, 0), (160, 0), (160, 20)], "shard")
    outlined.mark_done("a.tif")
    for rule, shards in (("all", "3"), ("two-sides", "2"), ("whole", "1")):
        outlined.set_border_rule(rule)
        assert table(outlined, tmp_path / "counts.csv", "count-table")[0]["shard"] == shards
    assert sum(int(row["counted"]) for row in table(outlined, tmp_path / "objects.csv")) == 2
    with pytest.raises(FewshotError, match="all, two-sides, whole"):
        outlined.set_border_rule("some")


def test_an_outline_is_undone_reopened_cut_by_its_box_and_deleted_with_it(outlined, tmp_path):
    before, path = stored(outlined), "a.tif#xywh=81,41,39,39"
    moved = outlined.move_object(path, (0.5, 0.25, 0.625, 0.75))
    assert Outline.of(RING[:, :100], 0, 0, SIZE) in stored(outlined)
    outlined.delete_objects(moved)
    outlined.unlabel("a.tif#xywh=0,70,20,30")
    assert len(stored(outlined)) == 1
    for _ in range(3):
        outlined.undo()
    with Project.open(tmp_path / "outlined.fewshot") as reopened:
        assert stored(reopened) == stored(outlined) == before


@pytest.mark.parametrize(
    "corners", [[(1, 1), (5, 5)], [(1, 1), (5, 5), (np.nan, 1)], [(-9, 0), (-5, 0), (-5, 9)]]
)
def test_what_is_no_outline_is_refused(blank, corners):
    with pytest.raises(FewshotError, match="outline"):
        blank.set_outline("a.tif", corners, "cell")


def test_a_colleagues_correction_is_merged_unless_both_corrected_it(outlined, tmp_path):
    with Project.open(shutil.copy(tmp_path / "outlined.fewshot", tmp_path / "theirs.fewshot")) as theirs:
        cell, shard = "a.tif#xywh=81,41,39,39", "a.tif#xywh=10,10,39,39"
        theirs.set_outline(cell, Outline.of(disc(100, 60, 22), 0, 0, SIZE))
        theirs.set_outline(shard, [(10, 10), (54, 10), (10, 54)])
        theirs.set_outline("b.tif", TRIANGLE, "shard")
    outlined.set_outline(shard, [(10, 10), (49, 10), (49, 49), (30, 40)])
    for _ in range(2):
        import_labels(outlined, tmp_path / "theirs.fewshot")
        areas = {row.path: outlined.metadata(row.path)["area (µm²)"] for row in outlined.predictions()}
        assert float(areas["a.tif#xywh=79,39,43,43"]) == disc(100, 60, 22).sum() / 4
        assert (len(areas), areas["b.tif#xywh=10,10,39,39"], shard in areas) == (4, "195", True)
        assert float(areas[shard]) > 230


@pytest.mark.parametrize(
    ("format", "name"), [("coco-draft", "out.json"), ("yolo-polygons", "out"), ("label-images", "out")]
)
def test_outlines_come_back_pixel_for_pixel(outlined, blank, tmp_path, format, name):
    export(outlined, tmp_path / name, format)
    import_labels(blank, tmp_path / name)
    assert stored(blank) == stored(outlined)


def test_other_readers_get_the_same_outlines(outlined, tmp_path):
    export(outlined, tmp_path / "out.json", "coco-draft")
    coco = COCO(tmp_path / "out.json")
    assert np.array_equal(coco.annToMask(coco.anns[2]), RING)
    assert coco.anns[2]["area"] == RING.sum()
    export(outlined, tmp_path / "qupath", "geojson")
    feature = json.loads((tmp_path / "qupath/a.geojson").read_text())["features"][1]
    assert shapely.from_geojson(json.dumps(feature)).area == RING.sum()
    assert feature["properties"]["classification"]["name"] == "cell"
    assert feature["properties"]["measurements"]["area (µm²)"] == RING.sum() / 4


@pytest.mark.parametrize("kind", ["numbers", "black and white", "palette", "twice the size"])
def test_another_tools_label_image_is_read(blank, tmp_path, kind):
    numbers = RING * 7 + disc(20, 20, 9) * 200
    (tmp_path / "masks").mkdir()
    if kind == "numbers":
        tifffile.imwrite(tmp_path / "masks/a_cp_masks.tif", numbers.astype("u4") * 1000)
    elif kind == "black and white":
        Image.fromarray(numbers > 0).save(tmp_path / "masks/a.png")
    else:
        image = Image.fromarray(numbers.astype("u1"))
        image.putpalette(np.random.default_rng(0).bytes(768))
        image.resize((320, 240) if kind == "twice the size" else SIZE).save(tmp_path / "masks/a_mask.png")
    import_labels(blank, tmp_path / "masks")
    assert stored(blank) == {Outline.of(mask, 0, 0, SIZE): ["object"] for mask in (RING, disc(20, 20, 9))}


def test_run_lengths_are_read_and_a_box_written_as_a_polygon_is_no_outline(blank, tmp_path):
    def write(**annotation):
        images, categories = [{"id": 1, "file_name": "a.tif"}], [{"id": 1, "name": "cell"}]
        annotations = [{"id": 1, "image_id": 1, "category_id": 1, **annotation}]
        dataset = {"images": images, "categories": categories, "annotations": annotations}
        (tmp_path / "in.json").write_text(json.dumps(dataset))
        return tmp_path / "in.json"

    import_labels(blank, write(bbox=[5, 5, 9, 9], segmentation=[[5, 5, 14, 5, 14, 14, 5, 14]]))
    assert not stored(blank)
    with pytest.raises(FewshotError, match="annotation 1 needs a segmentation"):
        import_labels(blank, write(segmentation={"size": [120, 160], "counts": [243, 4]}))
    import_labels(blank, write(segmentation={"size": [120, 160], "counts": [243, 4, 116, 2, 18835]}))
    assert [(outline.bounds, outline.mask.sum()) for outline in stored(blank)] == [((2, 3, 2, 4), 6)]


def test_the_model_outlines_boxes_but_never_as_a_person(blank, slides, tmp_path):
    """Downloads the model."""
    blank.set_outline("a.tif", TRIANGLE, "shard")
    blank.label("a.tif#xywh=76,36,50,48", "cell")
    with pytest.raises(FewshotError, match="1 of the objects have no outline"):
        export(blank, tmp_path / "masks", "label-images")
    before = stored(blank)
    blank.outline_objects()
    assert stored(blank) == before
    shard, cell = table(blank, tmp_path / "objects.csv")
    assert (shard["area (µm²)"], shard["outline"], cell["outline"]) == ("195", "confirmed", "predicted")
    assert float(cell["equivalent diameter (µm)"]) == pytest.approx(20, rel=0.03)
    for format, name in (("coco-draft", "out.json"), ("yolo-polygons", "yolo"), ("label-images", "masks")):
        export(blank, tmp_path / name, format)
        with Project.create(tmp_path / f"{format}.fewshot", slides, objects=True, model="pixels") as other:
            import_labels(other, tmp_path / name)
            assert (stored(other), len(other.predictions())) == (before, 2)

    # A small object in a large image is seen close up. A click finds it, and more clicks change it.
    pixels = np.zeros((1500, 3000, 3), "u1")
    pixels[draw.disk((1400, 2900), 9)], pixels[draw.disk((1400, 2916), 7)] = (250, 60, 60), (60, 250, 60)
    outliner = Outliner(blank.pipeline.outlines.cache.load_model(ignore), Image.fromarray(pixels))
    (boxed,) = outliner.outline_boxes([Box(2890 / 3000, 1390 / 1500, 2910 / 3000, 1410 / 1500)])
    clicked = outliner.outline_click((2900, 1400), 18)
    both = outliner.add(clicked, (2917, 1400))
    areas = [outline.mask.sum() for outline in (boxed, clicked, both)]
    assert areas == pytest.approx([249, 249, 394], rel=0.2)
    left = outliner.cut(both, (2917, 1400)).mask_in((2900, 1400, 18, 1))[0]
    assert (left[0], left[17]) == (True, False)
