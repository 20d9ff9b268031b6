"""Boxes as labelling tools and detectors write them: which are a person's, and which images are finished."""

import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from fewshot_gui import FewshotError, export, import_labels
from tests.project.plain import done_images

SIZE = 200, 100
SEED = "tray.jpg#xywh=20,10,40,30"


def picture(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(5, 10, 3), dtype="u1")
    return Image.fromarray(coarse).resize(SIZE)


@pytest.fixture
def project(project_on, tmp_path):
    (tmp_path / "images").mkdir()
    for seed, name in enumerate(["tray.jpg", "bare tray.jpg"]):
        picture(seed).save(tmp_path / "images" / name)
    return project_on(tmp_path / "images", objects=True)


@pytest.fixture
def take(project, tmp_path):
    """Writes files under a folder, and imports the first, or the folder if there are several."""

    def take(files, **options):
        for name, content in files.items():
            file = tmp_path / "source" / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Image.Image):
                content.save(file, quality=70)
            elif isinstance(content, bytes):
                file.write_bytes(content)
            else:
                file.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return import_labels(project, file if len(files) == 1 else tmp_path / "source", **options)

    return take


def objects(project):
    """Each object's class if a person gave it, or else None."""
    return {one.path: one.label if one.status == "confirmed" else None for one in project.predictions()}


def coco(*annotations, names=("tray.jpg",), **image):
    return {
        "images": [{"id": number, "file_name": name, **image} for number, name in enumerate(names)],
        "categories": [{"id": 1, "name": "seed"}],
        "annotations": [{"image_id": 0, "category_id": 1, **annotation} for annotation in annotations],
    }


def labelme(*shapes):
    listed = [{"label": "seed", "group_id": None, **shape} for shape in shapes]
    return {"flags": {}, "shapes": listed, "imagePath": "..\\old.jpg", "imageWidth": 200, "imageHeight": 100}


def cvat(shapes):
    images = f'<image name="tray.jpg" width="200" height="100">{shapes}</image><image name="bare tray.jpg"/>'
    return f"<annotations><version>1.1</version>{images}</annotations>"


def voc(body, name="seed", encoding="utf-8"):
    start = f'<?xml version="1.0" encoding="{encoding}"?>'
    return f"{start}<annotation><object><name>{name}</name>{body}</object></annotation>".encode(encoding)


def region(**value):
    return {"original_width": 200, "original_height": 100, "type": "rectanglelabels", "value": value}


def studio(*results, kind="annotations"):
    return [{"data": {"image": "/data/upload/2/0a1b2c3d-tray.jpg"}, kind: [{"result": results}]}]


RECTANGLE = {"x": 10, "y": 10, "width": 20, "height": 30, "rectanglelabels": ["seed"]}
FLAT = [RECTANGLE | {"original_width": 200, "original_height": 100}]
BNDBOX = "<bndbox><xmin>21</xmin><ymin>11</ymin><xmax>60</xmax><ymax>40</ymax></bndbox>"
RUNS = {"counts": [1, 2], "size": [100, 200]}
YOLO = "0 .2 .25 .2 .3"
NAMES = {"classes.txt": "seed"}
BY_A_PERSON = {
    "coco turned": {"x.json": coco({"bbox": [25, 5, 30, 40], "attributes": {"rotation": 270}})},
    "coco in shares": {"x.json": coco({"bbox_relative": [0.1, 0.1, 0.2, 0.3]})},
    "coco mask": {"x.json": coco({"bbox": [20, 10, 40, 30], "iscrowd": 1, "segmentation": RUNS})},
    "labelme rectangle": {"tray.json": labelme({"shape_type": "rectangle", "points": [[60, 40], [20, 10]]})},
    "labelme parts of one object": {
        "tray.json": labelme(
            {"points": [[20, 10], [30, 10], [25, 20]], "group_id": 4},
            {"points": [[50, 40], [60, 40], [55, 30]], "group_id": 4},
        ),
        "notes.json": {"by": "someone"},
    },
    "cvat box": {"x.xml": cvat('<box label="seed" xtl="25" ytl="5" xbr="55" ybr="45" rotation="90"/>')},
    "cvat polygon": {
        "annotations.xml": cvat('<polygon label="seed" points="20,10;60,15;30,40"/>'),
        "a.md": "",
    },
    "cvat ellipse": {"x.xml": cvat('<ellipse label="seed" cx="40" cy="25" rx="20" ry="15"/>')},
    "cvat mask": {"x.xml": cvat('<mask label="seed" rle="1" left="20" top="10" width="40" height="30"/>')},
    "label studio": {"x.json": studio(region(**RECTANGLE))},
    "label studio turned": {
        "x.json": studio(region(x=30, y=10, width=15, height=40, rotation=90, rectanglelabels=["seed"]))
    },
    "label studio min": {"x.json": [{"image": "tray.jpg", "label": FLAT}]},
    "label studio csv": {"x.csv": 'image,label\ntray.jpg,"' + json.dumps(FLAT).replace('"', '""') + '"\n'},
    "label studio yolo": {"labels/0a1b2c3d-tray.txt": YOLO} | NAMES,
    "fiftyone": {"x.json": {"labels": {"tray": [{"label": "seed", "bounding_box": [0.1, 0.1, 0.2, 0.3]}]}}},
    "table of corners": {
        "x.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\ntray.jpg,400,200,seed,40,20,120,80"
    },
    "table of sizes": {
        "x.csv": "Label;bbox_x;bbox_y;bbox_width;bbox_height;image_name\nseed;20;10;40;30;tray.jpg"
    },
    "table of shares": {"x.csv": "file;class;x_center;y_center;width;height\ntray.jpg;seed;0,2;0,25;0,2;0,3"},
    "rolabelimg": {
        "tray.xml": voc(
            "<robndbox><cx>40</cx><cy>25</cy><w>30</w><h>40</h><angle>1.570796</angle></robndbox>"
        )
    },
    "voc saved again": {"Annotations/tray.xml": voc(BNDBOX), "JPEGImages/tray.jpg": picture(0)},
    "yolo pose": {"tray.txt": f"{YOLO} .2 .2 2 0 0 0"} | NAMES,
    "yolo with a list of images": {"labels/tray.txt": YOLO, "all.txt": "./images/tray.jpg"} | NAMES,
    "roboflow stretched, with a mirrored copy": {
        f"train/images/tray_jpg.rf.{'a' * 32}.jpg": picture(0).resize((128, 128)),
        f"train/labels/tray_jpg.rf.{'a' * 32}.txt": YOLO,
        f"train/images/tray_jpg.rf.{'b' * 32}.jpg": ImageOps.mirror(picture(0)),
        f"train/labels/tray_jpg.rf.{'b' * 32}.txt": "0 .8 .25 .2 .3",
        "data.yaml": "path: /content/set\nnames: [seed]",
    },
}
DETECTION = {"category": "1", "conf": 0.9, "bbox": [0.1, 0.1, 0.2, 0.3]}
OTHERS = [
    DETECTION | {"bbox": [0.5, 0.5, 0.2, 0.2]} | fields for fields in ({"conf": 0.6}, {"category": "9"})
]
BY_A_MACHINE = {
    "yolo score": {"tray.txt": f"{YOLO} .8"},
    "yolo score first": {"tray.txt": "0 .99 .2 .25 .2 .3"},
    "yolo track": {"tray.txt": f"{YOLO} 31"},
    "yolo score and track": {"tray.txt": f"{YOLO} .8 1"},
    "yolo polygon and track": {"tray.txt": "0 .1 .1 .3 .1 .2 .4 .8 5"},
    "yolo body pose": {"tray.txt": YOLO + " .2 .2 .93" * 17},
    "yolo pose and score": {"tray.txt": f"{YOLO} .2 .2 .8", "a.yaml": "names: [seed]\nkpt_shape: [1, 2]"},
    "cvat": {"x.xml": cvat('<box label="seed" source="auto" xtl="20" ytl="10" xbr="60" ybr="40"/>')},
    "labelme": {"tray.json": labelme({"points": [[20, 10], [60, 40]], "score": 0.7})},
    "label studio": {"x.json": studio(region(**RECTANGLE), kind="predictions")},
    "voc": {"tray.xml": voc(f"{BNDBOX}<confidence>0.5</confidence>")},
    "table": {"x.csv": "image,x1,y1,x2,y2,confidence,class,name\ntray.jpg,20,10,60,40,0.4,0,seed"},
    "speciesnet": {"x.json": {"predictions": [{"filepath": "tray.jpg", "detections": [DETECTION]}]}},
    "megadetector 4": {
        "x.json": {
            "info": {"detector": "md_v4.1.0.pb"},
            "images": [{"file": "tray.jpg", "detections": [DETECTION, *OTHERS]}],
        }
    },
}


@pytest.mark.parametrize("files", BY_A_PERSON.values(), ids=BY_A_PERSON)
def test_a_persons_box_is_confirmed_and_finishes_its_image(files, take, project):
    take(files)
    assert (objects(project), done_images(project)) == ({SEED: "seed"}, ["tray.jpg"])


@pytest.mark.parametrize("files", BY_A_MACHINE.values(), ids=BY_A_MACHINE)
def test_a_machines_box_is_only_to_be_classified(files, take, project):
    take(files)
    assert (objects(project), done_images(project)) == ({SEED: None}, [])


def test_an_image_without_a_box_is_done_only_where_the_format_says_so(take, project):
    imported = take({"x.json": coco({"bbox": [20, 10, 40, 30]}, names=["tray.jpg", "bare tray.jpg"])})
    assert ("1 image without a box left open" in str(imported), done_images(project)) == (True, ["tray.jpg"])
    assert "1 image taken as empty" in str(take({"bare tray.txt": ""}))
    assert done_images(project) == ["bare tray.jpg", "tray.jpg"]


def test_a_crowd_beside_polygons_is_no_object(take, project):
    one = {"bbox": [20, 10, 40, 30], "segmentation": [[20, 10, 60, 10, 60, 40]]}
    imported = take({"x.json": coco(one, {"bbox": [90, 0, 99, 99], "iscrowd": 1, "segmentation": RUNS})})
    assert (objects(project), done_images(project)) == ({SEED: "seed"}, [])
    assert "1 passed over as crowds" in str(imported)


def test_each_yolo_folder_is_named_by_its_own_list(take, project, tmp_path):
    lists = {"one/classes.txt": "seed\nstone", "two/classes.txt": "stone\nseed"}
    copies = {"one/tray.jpg": picture(0), "two/bare tray.jpg": picture(1)}
    take({"one/tray.txt": YOLO, "two/bare tray.txt": YOLO} | lists | copies)
    assert objects(project) == {SEED: "seed", f"bare {SEED}": "stone"}


@pytest.mark.parametrize("where", ["path: ../set", "train: ../set/images/train"])
def test_yolo_settings_and_labels_may_lie_apart_from_the_images(where, take, project, tmp_path):
    for path in ("train/tray.txt", "val/bare tray.txt"):
        (tmp_path / "set/labels" / path).parent.mkdir(parents=True)
        (tmp_path / "set/labels" / path).write_text(YOLO)
    take({"set.yaml": f"{where}\nnames: [seed]"})
    assert objects(project) == {SEED: "seed", f"bare {SEED}": "seed"}


def test_the_same_boxes_in_another_format_replace_nothing(take, project):
    take({"x.json": coco({"bbox": [20.51, 10, 40, 30]})})
    assert take({"tray.txt": "0 .20245 .25 .2 .3"} | NAMES).replaced == 0


def test_a_box_without_a_class_leaves_its_image_open(take, project):
    take({"x.csv": "file,class,x,y,w,h\ntray.jpg,seed,20,10,40,30\ntray.jpg,,90,9,9,9\nbare tray.jpg,,,,,"})
    assert (objects(project), done_images(project)) == ({SEED: "seed"}, ["bare tray.jpg"])


def test_xml_is_read_in_the_encoding_that_it_declares(take, project):
    take({"tray.xml": voc(BNDBOX, "種子", "shift_jis")})
    assert objects(project) == {SEED: "種子"}


@pytest.mark.parametrize(
    ("on_conflict", "boxes"), [("replace", ["20,10,50,35"]), ("keep", ["20,10,40,30", "100,50,20,20"])]
)
def test_a_second_import_brings_corrections_and_spares_what_was_drawn_here(on_conflict, boxes, take, project):
    take({"x.json": coco({"bbox": [20, 10, 40, 30]}, {"bbox": [100, 50, 20, 20]})})
    project.label("tray.jpg#xywh=150,0,10,10", "seed")
    imported = take({"x.json": coco({"bbox": [20, 10, 50, 35]})}, on_conflict=on_conflict)
    assert set(objects(project)) == {f"tray.jpg#xywh={box}" for box in [*boxes, "150,0,10,10"]}
    assert imported.replaced + imported.kept == 2


@pytest.mark.parametrize(
    ("format", "name"), [("csv", "x.csv"), ("jsonl", "x.jsonl"), ("yolo", "x"), ("folders", "x")]
)
def test_our_own_export_brings_boxes_and_finishes_nothing(format, name, project, project_on, tmp_path):
    project.label(SEED, "seed")
    other = project_on(project.folder, objects=True)
    import_labels(other, export(project, tmp_path / name, format, include="confirmed").path)
    assert (objects(other), done_images(other)) == ({SEED: "seed"}, [])


def test_boxes_label_whole_images_unless_folders_might(photos, project_on, labels_of):
    folder = photos(["fox/1.jpg", "hare/2.jpg"])
    (folder / "fox/1.xml").write_bytes(voc(BNDBOX, "mammal"))
    project = project_on(folder)
    with pytest.raises(FewshotError, match="--class-level 1 or --format voc"):
        import_labels(project, folder)
    import_labels(project, folder, format="voc")
    assert labels_of(project) == {"fox/1.jpg": "mammal"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.csv": "file,class\ntray.jpg,seed"}, "its labels have no boxes"),
        ({"x.csv": "file,class,x1,y1,x2,y2\ntray.jpg,seed,1,2,3,"}, "line 2"),
        ({"x.xml": "<annotations><track/></annotations>"}, "CVAT for images"),
        ({"x.xml": "<other/>"}, "not in a format that can be read"),
        ({"x.xml": cvat('<box label="seed" xtl="1"/>')}, "not valid as CVAT XML: 'ytl' is missing"),
        ({"tray.json": labelme({"points": "none"})}, "not as labelme writes it"),
        ({"tray.txt": YOLO, "a.yaml": "a: &a [x, x]\nnames: [*a]"}, "a name for each number"),
    ],
)
def test_a_refusal_names_its_true_cause(files, cause, take, project):
    with pytest.raises(FewshotError, match=cause):
        take(files)
    assert not project.undo()


@pytest.mark.parametrize("name", ["tray.xml", "tray.txt", "tray.json"])
def test_a_huge_file_of_boxes_is_refused_by_its_size(name, project, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(3 << 29)
    with pytest.raises(FewshotError, match="limit is 1 GiB"):
        import_labels(project, tmp_path / name)
