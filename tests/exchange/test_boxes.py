"""COCO, Pascal VOC, YOLO and MegaDetector, as other tools write and read them."""

import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from pycocotools.coco import COCO

from fewshot_gui import FewshotError, Project, export, import_labels
from tests.project.plain import done_images, start, with_status

CLASSES = ["no", "Löwe, <b>猫"]
OBJECTS = {"a/1.jpg#xywh=20,10,40,30": "no", "a/1.jpg#xywh=0,50,200,50": "Löwe, <b>猫"}
OBJECTS |= {"turned.jpg#xywh=10,120,30,60": "no"}


def save(path, seed, orientation=1):
    """200 x 100 pixels, as stored."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(100, 200, 3), dtype="u1")).save(
        path, exif=exif
    )


@pytest.fixture
def images(tmp_path):
    for seed, name in enumerate(["a/1.jpg", "b/1.jpg", "other.jpg"]):
        save(tmp_path / "photos" / name, seed)
    save(tmp_path / "photos/turned.jpg", 9, orientation=6)
    return tmp_path / "photos"


@pytest.fixture
def empty(images, tmp_path):
    with Project.create(tmp_path / "empty.fewshot", images, objects=True) as project:
        yield project


@pytest.fixture
def boxed(images, tmp_path):
    """b/1.jpg is done and has no objects. Nothing is known of other.jpg."""
    with Project.create(tmp_path / "boxed.fewshot", images, objects=True) as project:
        for path, name in OBJECTS.items():
            project.label(path, name)
        project.mark_done(["a/1.jpg", "b/1.jpg", "turned.jpg"], confirm=False)
        yield project


def objects_of(project):
    return {each.path: each.label for each in project.predictions()}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig")
    return path


def coco(file="other.jpg", *annotations, size=(200, 100)):
    return {
        "images": [{"id": 7, "file_name": file, "width": size[0], "height": size[1]}],
        "categories": [
            {"id": 0, "name": "set", "supercategory": "none"},
            {"id": 1, "name": "x", "supercategory": "set"},
        ],
        "annotations": [{"image_id": 7, "category_id": 1, **each} for each in annotations],
    }


def voc(*edges, name="stale.jpg"):
    box = "".join(
        f"<{tag}> {x} </{tag}>" for tag, x in zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=True)
    )
    return (
        f'<?xml version="1.0" encoding="utf-8"?><annotation><filename>{name}</filename><size><width>0</width>'
        f"<height>0</height></size><object><name>x</name><part><name>head</name></part><bndbox>{box}</bndbox>"
        "</object></annotation>"
    )


@pytest.mark.parametrize(("format", "name"), [(None, "out.json"), ("voc", "out"), ("yolo", "out")])
def test_an_export_comes_back_whole_in_one_undo_step(boxed, empty, tmp_path, format, name):
    export(boxed, tmp_path / name, format)
    exported = export(boxed, tmp_path / name, format, overwrite=True)
    assert (exported.images, exported.left_out) == (3, ())
    for _ in range(2):
        assert import_labels(empty, exported.path).matched == 3
        assert objects_of(empty) == OBJECTS
    assert done_images(empty) == ["a/1.jpg", "b/1.jpg", "turned.jpg"]
    assert list(empty.classes) == CLASSES
    empty.undo()
    assert (objects_of(empty), done_images(empty)) == ({}, [])


def test_pycocotools_reads_the_export(boxed, tmp_path):
    dataset = COCO(export(boxed, tmp_path / "out.json").path)
    sizes = {each["file_name"]: (each["width"], each["height"]) for each in dataset.imgs.values()}
    assert sizes == {"a/1.jpg": (200, 100), "b/1.jpg": (200, 100), "turned.jpg": (100, 200)}
    large = dataset.loadAnns(dataset.getAnnIds(areaRng=[1500, 1e9], iscrowd=False))
    assert [(x["bbox"], dataset.cats[x["category_id"]]["name"]) for x in large] == [
        ([0, 50, 200, 50], CLASSES[1]),
        ([10, 120, 30, 60], "no"),
    ]


def test_voc_and_yolo_have_their_own_coordinates_and_upright_images(boxed, tmp_path):
    root = export(boxed, tmp_path / "voc", "voc").path
    box = ElementTree.parse(root / "Annotations/turned.xml").find("object/bndbox")
    assert [int(each.text) for each in box] == [11, 121, 40, 180]
    with Image.open(root / "JPEGImages/turned.jpg") as image:
        assert image.size == (100, 200)
    root = export(boxed, tmp_path / "yolo", "yolo", val_fraction=0).path
    assert (root / "labels/train/turned.txt").read_text() == "0 0.250000 0.750000 0.300000 0.300000\n"
    assert (root / "labels/train/b_1.txt").read_text() == ""
    assert yaml.safe_load((root / "data.yaml").read_bytes())["names"] == dict(enumerate(CLASSES))


def test_a_split_keeps_each_class_in_training(boxed, tmp_path):
    root = export(boxed, tmp_path / "yolo", "yolo", val_fraction=0.4).path
    assert [each.name for each in root.glob("labels/val/*")] == ["turned.txt"]


def test_counts_have_zeros_and_none_for_an_image_that_was_never_searched(boxed, tmp_path):
    with export(boxed, tmp_path / "n.csv", "image-counts").path.open(encoding="utf-8-sig") as file:
        counts = {(row["path"], row["label"]): row["count"] for row in csv.DictReader(file)}
    assert [counts[path, "no"] for path in ("a/1.jpg", "b/1.jpg", "other.jpg")] == ["1", "0", ""]
    assert counts["turned.jpg", CLASSES[1]] == "0"


def test_the_wide_table_has_the_long_tables_counts(boxed, tmp_path):
    tables = []
    for format in ("image-counts", "count-table"):
        with export(boxed, tmp_path / f"{format}.csv", format).path.open(encoding="utf-8-sig") as file:
            tables.append(list(csv.DictReader(file)))
    long, wide = tables
    counts = {(row["path"], name): row[name] for row in wide for name in CLASSES}
    assert counts == {(row["path"], row["label"]): row["count"] for row in long}


def test_an_export_says_which_images_are_missing_or_not_done(boxed, empty, images, tmp_path):
    boxed.label("other.jpg", "no", box=(0.1, 0.1, 0.5, 0.5))
    (images / "turned.jpg").unlink()
    exported = export(boxed, tmp_path / "out.json")
    assert [each.path for each in exported.left_out] == ["turned.jpg"]
    assert "3 images" in str(exported)
    assert "1 not marked as done" in str(exported)
    import_labels(empty, exported.path)
    assert done_images(empty) == ["a/1.jpg", "b/1.jpg"]


def test_a_project_without_boxes_refuses_to_export_them(empty, images, tmp_path):
    with pytest.raises(FewshotError, match="no boxes"):
        export(empty, tmp_path / "out", "yolo")
    with (
        Project.create(tmp_path / "p.fewshot", images) as plain,
        pytest.raises(FewshotError, match="whole images"),
    ):
        export(plain, tmp_path / "out.json", "coco")


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": coco("other.jpg", {"bbox": ["20", "10", "40", "30"]})},
        {
            "x.json": coco("other.jpg", {"bbox": [20, 10, 40, 30]})
            | {"images": [{"id": 7.0, "file_name": "other.jpg"}]}
        },
        {"x.json": coco("C:\\data\\photos\\other.jpg", {"bbox": [60, 40, -40, -30]})},
        {"x.json": coco("other.jpg", {"bbox": [10, 5, 20, 15]}, size=(100, 50))},
        {"x.json": coco("other.jpg", {"bbox": [], "segmentation": [[20, 10, 60, 20, 30, 40]]})},
        {"train/_annotations.coco.json": coco("other.jpg", {"bbox": [20, 10, 40, 30]})},
        {"Annotations/other.xml": voc(21, 11, 60, 40)},
        {"other.xml": voc(20.1, 10.1, 60.1, 40.1)},
        {"other.txt": "0 .2 .25 .2 .3\r\n\r\n", "classes.txt": "x\r\n"},
        {
            "labels/other.txt": "0.0\t.1 .1 .3 .1 .2 .4",
            "data.yaml": "names: [x]",
            "README.roboflow.txt": "Hello",
        },
        {"labels/other.txt": "3 .2 .25 .2 .3 .2 .2 2", "a.yml": "names: {3: x}\nkpt_shape: [1, 3]"},
    ],
)
def test_each_way_of_writing_a_box_gives_the_same_object(empty, tmp_path, files):
    for name, content in files.items():
        write(tmp_path / "source" / name, content)
    import_labels(empty, tmp_path / "source")
    assert objects_of(empty) == {"other.jpg#xywh=20,10,40,30": "x"}
    assert (list(empty.classes), done_images(empty)) == (["x"], ["other.jpg"])


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_box_on_the_stored_pixels_of_a_rotated_photo_is_turned_with_them(images, tmp_path, orientation):
    save(images / "x.jpg", 0, orientation)
    (mask := Image.new("L", (200, 100))).paste(255, (20, 10, 60, 40))
    mask.getexif()[0x0112] = orientation
    left, top, right, bottom = ImageOps.exif_transpose(mask).getbbox()
    with Project.create(tmp_path / "p.fewshot", images, objects=True) as project:
        import_labels(project, write(tmp_path / "x.json", coco("x.jpg", {"bbox": [20, 10, 40, 30]})))
        assert list(objects_of(project)) == [f"x.jpg#xywh={left},{top},{right - left},{bottom - top}"]


def test_boxes_are_clipped_and_those_outside_are_reported(empty, tmp_path):
    boxes = [{"bbox": each} for each in ([-5, 90, 25, 30], [300, 0, 5, 5], [5, 5, 0, 9])]
    crowd = {"bbox": [0, 0, 99, 99], "iscrowd": 1}
    imported = import_labels(empty, write(tmp_path / "x.json", coco("other.jpg", *boxes, crowd)))
    assert list(objects_of(empty)) == ["other.jpg#xywh=0,90,20,10"]
    assert [each.reason for each in imported.unmatched] == ["2 boxes with no area inside the image"]
    assert done_images(empty) == []


@pytest.mark.parametrize(("on_conflict", "name"), [("keep", "no"), ("replace", "x")])
def test_nearly_the_same_box_is_the_same_object(boxed, tmp_path, on_conflict, name):
    source = write(tmp_path / "x.json", coco("a/1.jpg", {"bbox": [21, 11, 40, 30]}))
    imported = import_labels(boxed, source, on_conflict=on_conflict)
    assert imported.kept + imported.replaced == 1
    assert objects_of(boxed) == OBJECTS | {"a/1.jpg#xywh=20,10,40,30": name}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.json", coco("other.jpg", {"bbox": [1, 2, 3]}), "annotation 1 needs a bbox"),
        ("x.json", coco("other.jpg", {"bbox": [1, 2, 3, float("nan")]}), "annotation 1 needs a bbox"),
        ("x.json", coco("other.jpg", {"bbox": [1, 2, 3, 4], "category_id": 5}), "listed category"),
        ("x.json", coco("other.jpg", {"bbox": [0.1, 0.1, 0.2, 0.2]}), "give them in pixels"),
        ("x.json", coco("other.jpg", {"bbox": [1, 2, 3, 4]}, size=(100, 200)), "100 x 200 pixels"),
        ("x.json", coco("1.jpg", {"bbox": [1, 2, 3, 4]}), "could be a/1.jpg or b/1.jpg"),
        ("x.json", coco("other.jpg", {"bbox": "1234"}), "annotation 1 needs a bbox"),
        ("x.json", coco("other.jpg") | {"categories": [{"id": 1, "name": None}]}, "an id and a name"),
        ("x.json", coco("other.jpg", {}), "its labels have no boxes"),
        ("x.json", [{"image_id": 1, "bbox": [1, 2, 3, 4]}], "names no files"),
        ("x.json", {"images": [{"file": "other.jpg", "detections": [{"conf": 1}]}]}, "image 1"),
        ("other.xml", voc(1, 2, 3, "four"), "bndbox of four numbers"),
        ("other.xml", "<annotation>", "not valid XML"),
        ("other.txt", "0 .1 .1 .1 .1\n0 0,1 0,1 0,1 0,1", "line 2"),
        ("other.txt", "0 40 25 40 30", "shares of the image"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(empty, tmp_path, name, content, cause):
    with pytest.raises(FewshotError, match=cause):
        import_labels(empty, write(tmp_path / name, content))
    assert objects_of(empty) == {}


def test_megadetector_gives_boxes_to_classify_and_no_labels(empty, images, tmp_path):
    detections = [
        {"category": "1", "conf": conf, "bbox": [conf / 2, 0.1, 0.2, 0.3]} for conf in (0.9, 0.4, 0.1)
    ]
    results = {
        "info": {"detector_metadata": {"typical_detection_threshold": 0.5}},
        "detection_categories": {"1": "animal"},
        "images": [
            {"file": "a\\1.jpg", "detections": detections},
            {"file": "b\\1.jpg", "detections": []},
            {"file": "other.jpg", "failure": "Failure image access", "detections": None},
        ],
    }
    source = write(tmp_path / "md.json", results)
    assert "1 box to classify" in str(import_labels(empty, source))
    assert objects_of(empty) == {"a/1.jpg#xywh=90,10,40,30": None}
    assert (list(empty.classes), done_images(empty)) == ([], [])


def test_labels_without_a_box_among_boxes_are_counted_as_passed_over(tmp_path):
    table = tmp_path / "mixed.csv"
    table.write_text("path,label,xmin,ymin,xmax,ymax\n0.bmp,cell,0,0,4,4\n1.bmp,cell,,,,\n")
    with start(tmp_path, 2, objects=True) as project:
        assert "1 label without a box passed over" in str(import_labels(project, table))
        assert with_status(project, "confirmed") == {"0.bmp#xywh=0,0,4,4": "cell"}
