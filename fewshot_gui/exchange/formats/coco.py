"""COCO's object detection format. A box is left, top, width and height, in pixels."""

import itertools
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxed import boxed_images, is_fully_boxed, with_outlines
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import megadetector
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    Annotation,
    Edges,
    ImageReference,
    LabelSet,
    status_of,
)
from fewshot_gui.exchange.reading.boxes import (
    around,
    from_corner,
    from_runs,
    numbers,
    polygons_of,
    rotated,
    stated_size,
    without_mere_boxes,
)
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import write_json
from fewshot_gui.items import PREDICTED, REJECTED, Box
from fewshot_gui.items.outline import Outline
from fewshot_gui.items.paths import printable

_EMPTY = "empty"  # the category of COCO Camera Traps for a frame that shows nothing
_FILE_NAMES = ("*coco*.json", "instances*.json")


def write(selection: Selection, staged: Staged) -> None:
    """Write the fully boxed images. Whatever reads COCO takes all that has no box as background."""
    boxed = boxed_images(selection)
    finished = [image for image in boxed if is_fully_boxed(selection, image)]
    if boxed and not finished:
        raise FewshotError(
            "No image is marked as done, so a detector would learn missed objects as background. "
            "Mark images as done, or export coco-draft to go on boxing in another tool."
        )
    for image in boxed:
        if not is_fully_boxed(selection, image):
            selection.leave_out(image, "it is not marked as done, so it may hold objects without a box")
    _write_images(selection, staged, finished)


def write_draft(selection: Selection, staged: Staged) -> None:
    """Write every boxed image, and whether it is done."""
    _write_images(selection, staged, boxed_images(selection, lists_changed=True))


def _write_images(selection: Selection, staged: Staged, boxed: list[ExportedImage]) -> None:
    ids = {name: number for number, name in enumerate(selection.classes, 1)}
    images: list[dict[str, object]] = []
    annotations: list[dict[str, object]] = []
    for number, image in enumerate(with_outlines(selection, boxed, required=False), 1):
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
            if label.outline:
                annotation["segmentation"] = _segmentation(label.outline.outline)
                annotation |= {"area": label.outline.shape.area, "outline_status": label.outline_status}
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


def _segmentation(outline: Outline) -> list[list[float]]:
    from fewshot_gui.outlines.polygons import join_rings, to_polygons  # OpenCV is slow to import

    return [join_rings(rings).astype(int).ravel().tolist() for rings in to_polygons(outline)]


def renumber(path: Path, class_ids: Mapping[str, int], folder: Path) -> None:
    """Give the categories of an export from a `folder` these ids, if each has one."""
    dataset = json.loads(path.read_bytes())
    new = {category["id"]: class_ids.get(category["name"]) for category in dataset["categories"]}
    if None in new.values() or list(new) == list(new.values()):
        return
    for category in dataset["categories"]:
        category["id"] = new[category["id"]]
    for annotation in dataset["annotations"]:
        annotation["category_id"] = new[annotation["category_id"]]
    with FORMAT.stage(path.resolve(), folder, True) as staged:
        write_json(staged.path, dataset)


def detect(source: Source) -> bool:
    """COCO or COCO Camera Traps, or a folder with such files under their usual names."""
    if source.is_folder:
        return bool(_datasets_in(source))
    match source.json:
        case {"images": _} | [{"image_id": _, "bbox": _}, *_]:
            return not megadetector.detect(source)
    return False


def read(source: Source) -> LabelSet:
    """Return each listed image's labels and boxes. One with a score and no status is a prediction."""
    if source.is_folder:
        return LabelSet.joined(_read_file(dataset, with_copies=True) for dataset in _datasets_in(source))
    return _read_file(source, with_copies=False)


def _datasets_in(source: Source) -> list[Source]:
    files = [file for file in source.files(".json") if any(map(file.match, _FILE_NAMES))]
    return [dataset for dataset in map(source.at, files) if detect(dataset)]


def _read_file(source: Source, *, with_copies: bool) -> LabelSet:
    dataset = source.json
    if isinstance(dataset, list):
        raise FewshotError(
            f"{source.path}: a list of COCO results names no files. Put it under annotations, in a COCO file "
            "that lists the images and categories."
        )
    problem = "needs lists of images, annotations and categories"
    try:
        categories, records = dataset["categories"], list(dataset["annotations"])
        problem = "each category needs an id and a name"
        names = {_id(category["id"]): _name(category) for category in categories}
        problem = (
            "each image needs an id of its own and a file_name, and any width and height must be numbers"
        )
        listed = {_id(image["id"]): image for image in dataset["images"]}
        images = {key: _reference(image, source, with_copies) for key, image in listed.items()}
        if len(images) < len(dataset["images"]):
            raise ValueError
        has_crowds = _marks_real_crowds(records)
        annotations, crowds, damaged = [], 0, 0
        finished: dict[str, bool] = {}  # whether all of an image's annotations have a box
        for number, record in enumerate(records, 1):
            problem = f"annotation {number} needs the image_id of a listed image"
            key = _id(record["image_id"])
            image = images[key]
            problem = f"annotation {number} needs the category_id of a listed category"
            name = names[_id(record["category_id"])]
            problem = f"annotation {number} needs a bbox of four numbers: left, top, width and height"
            annotation = _annotation(record, image, name, listed[key])
            if source.objects or not annotation.box:
                problem = f"annotation {number} needs a segmentation of polygons or run lengths, or none"
                try:
                    annotation = _with_outline(annotation, record)
                except (LookupError, TypeError, ValueError):
                    if not annotation.box:
                        raise
                    damaged += 1
            if record.get("iscrowd") in (1, "1") and (has_crowds or not record.get("segmentation")):
                annotation = replace(annotation, box=None)
                crowds += 1
            annotations.append(annotation)
            finished[key] = finished.get(key, True) and (annotation.box is not None or name == _EMPTY)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise FewshotError(f"{source.path}: not COCO: {problem}. Correct it, or export it again.") from error
    if not any("outline_status" in record for record in records):
        annotations = without_mere_boxes(annotations)
    # Tools list every image of a job, so one without annotations may be one that nobody has reached.
    for key, image in images.items():
        is_done = listed[key].get("done", finished.get(key, False)) and finished.get(key, True)
        annotations.append(Annotation(image, status=DONE if is_done else OPEN))
    notes = [f"{crowds:,} passed over as crowds"] if crowds and source.objects else []
    if damaged:
        notes.append(f"{damaged:,} kept as a box, with a segmentation that cannot be read")
    ids = {name.strip(): int(key) for key, name in names.items() if key.isdecimal()}
    is_export = any("status" in record for record in records)
    labels = LabelSet(annotations, notes=notes, class_ids=ids, is_export=is_export)
    return _with_classes(labels, dataset, source)


def _with_classes(labels: LabelSet, dataset: Any, source: Source) -> LabelSet:
    """Return the labels with the list of classes, and with `empty` as an export of ours meant it."""
    info, categories = dataset.get("info"), dataset["categories"]
    if not (isinstance(info, dict) and isinstance(info.get("classes"), list)):
        # Roboflow lists the data set itself as a category above the others, and some tools the background.
        above = {
            str(category.get("supercategory"))
            for category in categories
            if category.get("supercategory") != category["name"]
        }
        used = {annotation.label for annotation in labels.annotations if annotation.box}
        unused = {*above, _EMPTY, "__background__", "_background_"} - used
        listed = [_name(category) for category in categories if category["name"] not in unused]
        return replace(labels, classes=listed if source.objects else [])
    classes = [str(name) for name in info["classes"]]
    empty = info.get("empty_class") or next((name for name in classes if name.casefold() == _EMPTY), None)
    annotations = []
    for annotation in labels.annotations:
        if annotation.label != _EMPTY:
            annotations.append(annotation)
        elif empty or not source.multi_label:
            annotations.append(replace(annotation, label=str(empty or _EMPTY)))
        else:  # a no to every class
            annotations += [replace(annotation, label=name, status=REJECTED) for name in classes]
    return replace(labels, annotations=annotations, classes=classes)


def _marks_real_crowds(records: list[Any]) -> bool:
    """Return whether `iscrowd` means a crowd, as it does beside polygons in COCO itself.

    COCO allows a run-length mask only on a crowd, so tools that paint masks mark single objects so.
    CVAT does that beside polygons too, and gives each annotation `attributes`.
    """
    return any(
        isinstance(record.get("segmentation"), list) and record["segmentation"] and "attributes" not in record
        for record in records
    )


def _id(value: object) -> str:
    """Return an id as text. One that has been through a table may read 1.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _name(category: Any) -> str:
    if category["name"] is None or not str(category["name"]).strip():
        raise ValueError("no name")
    return str(category["name"])


def _reference(image: Any, source: Source, with_copies: bool) -> ImageReference:
    """Return a listed image. Roboflow renames its copies, and keeps the original's name under `extra`."""
    name, extra = str(image["file_name"]), image.get("extra")
    original_name = extra.get("name") if isinstance(extra, dict) else None
    file = source.folder / name
    has_copy = (with_copies or ".rf." in name) and os.path.isfile(file)  # noqa: PTH113 (Path's may raise)
    size = stated_size(image.get("width"), image.get("height"))
    return ImageReference(str(original_name or name), file=file if has_copy else None, size=size)


def _annotation(record: Any, image: ImageReference, name: str, listed: Any) -> Annotation:
    attributes = record.get("attributes") if isinstance(record.get("attributes"), dict) else {}
    scores = [record.get("score"), record.get("confidence"), attributes.get("score")]
    score = next((numbers([score])[0] for score in scores if score is not None), None)
    box: Edges | None = None
    if record.get("bbox"):
        box = rotated(from_corner(record["bbox"]), float(attributes.get("rotation") or 0))
    elif record.get("bbox_relative"):
        box = from_corner(record["bbox_relative"])
    elif record.get("segmentation") and isinstance(record["segmentation"], list):
        box = around(itertools.chain(*record["segmentation"]))
    # A sequence that is empty is so in every frame.
    is_of_visit = record.get("sequence_level_annotation") and name != _EMPTY and not box
    is_of_visit = is_of_visit and listed.get("seq_num_frames") != 1
    count = record.get("count")
    return Annotation(
        image,
        name,
        status_of(record.get("status"), score),
        box,
        in_pixels=bool(record.get("bbox") or not record.get("bbox_relative")),
        score=score,
        count=count if isinstance(count, int) else None,
        visit=str(listed.get("seq_id") or image.path) if is_of_visit else None,
    )


def _with_outline(annotation: Annotation, record: Any) -> Annotation:
    """Return an annotation with its segmentation, unless an export of ours has marked that as the model's."""
    segmentation = record.get("segmentation")
    if not segmentation or record.get("outline_status") == PREDICTED:
        return annotation
    if isinstance(segmentation, dict):
        mask = from_runs(segmentation)
        return replace(annotation, box=annotation.box or (mask and from_corner(mask.bounds)), outline=mask)
    lists = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return replace(annotation, outline=polygons_of(lists) if annotation.in_pixels else None)


FORMAT = Format(
    "COCO",
    "One JSON file of the finished images, their boxes and any outlines",
    write,
    ".json",
    objects_only=True,
    detect=detect,
    read=read,
)
DRAFT = Format(
    "COCO draft",
    "COCO with the unfinished images too, to go on boxing in another tool. It is no training set",
    write_draft,
    ".json",
    objects_only=True,
)
