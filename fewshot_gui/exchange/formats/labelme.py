"""labelme: one JSON file an image, with its shapes in pixels, and flags for the whole image."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    Annotation,
    Edges,
    ImageReference,
    LabelSet,
    status_of,
)
from fewshot_gui.exchange.reading.boxes import Copies, around, from_centre, numbers, stated_size
from fewshot_gui.exchange.reading.source import Source, starts_with_text

_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def detect(source: Source) -> bool:
    if source.is_folder:
        return any(starts_with_text(file, '"shapes"') for file in source.files(".json"))
    return isinstance(source.json, dict) and "shapes" in source.json


def read(source: Source) -> LabelSet:
    """Return each shape's bounds, and each flag that is set. Other JSON is passed over."""
    copies = Copies(source)
    annotations: list[Annotation] = []
    for file in source.files(".json") if source.is_folder else [source.path]:
        part = source.at(file)
        try:
            if detect(part):
                annotations += _read_file(part.json, file, copies)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise FewshotError(
                f"{file}: not as labelme writes it, with a label and points for each shape. "
                "Correct or remove it."
            ) from error
    return LabelSet(annotations)


def _read_file(record: Any, file: Path, copies: Copies) -> Iterator[Annotation]:
    size = stated_size(record.get("imageWidth"), record.get("imageHeight"))
    image = copies.image_of(file, ImageReference(str(record.get("imagePath") or ""), size=size))
    flags = record.get("flags") or {}
    yield from (Annotation(image, name) for name, is_set in flags.items() if is_set and name != "__ignore__")
    # The shapes of one group and class are the parts of one object.
    objects: dict[object, list[Any]] = {}
    for number, shape in enumerate(record["shapes"]):
        group = shape.get("group_id")
        objects.setdefault(number if group is None else (group, shape["label"]), []).append(shape)
    for shapes in objects.values():
        parts = [_bounds(shape) for shape in shapes if shape.get("shape_type") not in _WITHOUT_AREA]
        label, score = (
            shapes[0]["label"].strip(),
            shapes[0].get("score"),
        )  # X-AnyLabeling's models give scores
        if parts and label not in ("__ignore__", "_background_"):
            box = around(itertools.chain(*parts))
            yield Annotation(image, label, status_of(None, score), box, score=score and numbers([score])[0])
        elif label != "_background_" and shapes[0].get("group_id") is None:
            yield Annotation(image, status=OPEN)  # something is marked there that has no box
    yield Annotation(image, status=DONE)


def _bounds(shape: Any) -> Edges:
    if shape.get("shape_type") == "circle":
        centre, rim = map(numbers, shape["points"])
        diameter = 2 * math.dist(centre, rim)
        return from_centre([*centre, diameter, diameter])
    return around(itertools.chain(*shape["points"]))


FORMAT = Format("labelme", "A JSON file of shapes for each image", detect=detect, read=read)
