"""COCO's object detection format. A box is left, top, width and height, in pixels."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED
from fewshot_gui.exchange.boxed import boxed_images, has_objects
from fewshot_gui.exchange.boxes.records import (
    BoxSet,
    SourceBox,
    SourceImage,
    around,
    from_corner,
    numbers,
    stated_size,
)
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable, write_json
from fewshot_gui.items import Box


def write(selection: Selection, staged: Staged) -> None:
    ids = {name: number for number, name in enumerate(selection.classes, 1)}
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, image in enumerate(boxed_images(selection), 1):
        width, height = image.size
        name = printable(image.path)
        images.append(
            {"id": number, "file_name": name, "width": width, "height": height, "done": image.is_done}
        )
        for label in image.labels:
            bbox = _bbox(label.box, width, height)
            annotation: dict[str, object] = {
                "id": len(annotations) + 1,
                "image_id": number,
                "category_id": ids[label.name],
                "bbox": bbox,
                "area": round(bbox[2] * bbox[3], 2),
                "iscrowd": 0,
                "status": label.status,
            }
            if selection.options.has_guesses:
                annotation["score"] = 1.0 if label.confidence is None else label.confidence
            annotations.append(annotation)
    dataset = {
        "info": {"description": printable(selection.snapshot.folder.name), "audits": selection.audits()},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items()],
        "images": images,
        "annotations": annotations,
    }
    write_json(staged.path, dataset)


def _bbox(box: Box, width: int, height: int) -> list[float]:
    """Return a box's left, top, width and height, to a hundredth of a pixel."""
    left, right = round(box.left * width, 2), round(box.right * width, 2)
    top, bottom = round(box.top * height, 2), round(box.bottom * height, 2)
    return [left, top, round(right - left, 2), round(bottom - top, 2)]


def read(dataset: Any, path: Path) -> BoxSet:
    """Return each listed image's boxes. One with a score and no status is a prediction."""
    problem = "needs lists of images, annotations and categories"
    try:
        categories, annotations = dataset["categories"], dataset["annotations"]
        problem = "each category needs an id and a name"
        names = {_id(each["id"]): str(each["name"]) for each in categories}
        if any(each["name"] is None or not str(each["name"]).strip() for each in categories):
            raise ValueError
        problem = (
            "each image needs an id of its own and a file_name, and any width and height must be numbers"
        )
        images = {_id(each["id"]): _image(each) for each in dataset["images"]}
        if len(images) < len(dataset["images"]):
            raise ValueError
        for number, each in enumerate(annotations, 1):
            problem = f"annotation {number} needs the image_id of a listed image"
            image = images[key := _id(each["image_id"])]
            problem = f"annotation {number} needs the category_id of a listed category"
            name = names[_id(each["category_id"])]
            problem = f"annotation {number} needs a bbox of four numbers: left, top, width and height"
            if (each.get("bbox") or each.get("segmentation")) and each.get("iscrowd") not in (1, "1"):
                image.boxes.append(_box(each, name))
            elif name != "empty":  # a crowd, or a label of the whole image
                images[key] = replace(image, complete=False)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FewshotError(f"{path}: not COCO boxes: {problem}. Correct it, or export it again.") from error
    boxes = [box for image in images.values() for box in image.boxes]
    if annotations and not boxes:
        raise FewshotError(f"{path}: no annotation has a bbox. Export it again, with boxes.")
    # Roboflow lists the data set itself as a category above the others, and some tools list the background.
    above = {
        str(each.get("supercategory")) for each in categories if each.get("supercategory") != each["name"]
    }
    unused = {*above, "empty", "__background__", "_background_"} - {box.label for box in boxes}
    from_detector = bool(boxes) and all(box.status == PREDICTED for box in boxes)
    classes = [name for name in names.values() if name not in unused]
    ids = {name.strip(): int(key) for key, name in names.items() if key.isdecimal()}
    return BoxSet(list(images.values()), classes, from_detector, class_ids=ids)


def renumber(path: Path, class_ids: Mapping[str, int], folder: Path) -> None:
    """Give the categories of an export from a `folder` these ids, if each has one."""
    dataset = json.loads(path.read_bytes())
    new = {each["id"]: class_ids.get(each["name"]) for each in dataset["categories"]}
    if None in new.values() or list(new) == list(new.values()):
        return
    for each in dataset["categories"]:
        each["id"] = new[each["id"]]
    for each in dataset["annotations"]:
        each["category_id"] = new[each["category_id"]]
    with FORMAT.stage(path.resolve(), folder, True) as staged:
        write_json(staged.path, dataset)


def _id(value: object) -> str:
    """Return an id as text. One that has been through a table may read 1.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _image(image: Any) -> SourceImage:
    size = stated_size(image.get("width"), image.get("height"))
    return SourceImage(str(image["file_name"]), size=size, complete=image.get("done") is not False)


def _box(annotation: Any, name: str) -> SourceBox:
    bbox = annotation.get("bbox")
    edges = from_corner(bbox) if bbox else around(numbers(chain(*annotation["segmentation"])))
    score = None if annotation.get("score") is None else numbers([annotation["score"]])[0]
    status = annotation.get("status", "confirmed" if score is None else PREDICTED)
    return SourceBox(name, edges, status if status in ("accepted", PREDICTED) else "confirmed", score)


FORMAT = Format("COCO", "One JSON file of images and their boxes", write, ".json", is_useful=has_objects)
