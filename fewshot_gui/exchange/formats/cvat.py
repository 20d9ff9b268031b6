"""CVAT for images 1.1: one XML file with each image's shapes in pixels, and its tags."""

import re
from xml.etree.ElementTree import Element

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import DONE, OPEN, Annotation, Edges, ImageReference, LabelSet
from fewshot_gui.exchange.reading.boxes import (
    around,
    from_centre,
    from_corner,
    from_edges,
    numbers,
    rotated,
    stated_size,
)
from fewshot_gui.exchange.reading.source import Source, starts_with_text
from fewshot_gui.items import CONFIRMED, PREDICTED

_FILE_NAME = "annotations.xml"


def detect(source: Source) -> bool:
    if source.is_folder:
        return starts_with_text(source.path / _FILE_NAME, "<annotations>")
    return source.suffix == ".xml" and source.xml.tag == "annotations"


def read(source: Source) -> LabelSet:
    """Return each shape's bounds, and each tag. One that a model made and nobody touched is a prediction."""
    root = (source.at(source.path / _FILE_NAME) if source.is_folder else source).xml
    if root.find("track") is not None:
        raise FewshotError(
            f"{source.path}: CVAT's format for video names no images. Export it as CVAT for images."
        )
    annotations = []
    for element in root.iterfind("image"):
        size = stated_size(element.get("width"), element.get("height"))
        image = ImageReference(element.attrib["name"], size=size)
        shapes = [shape for shape in element if "label" in shape.attrib]
        boxes = []
        for shape in shapes:
            status = PREDICTED if shape.get("source") == "auto" else CONFIRMED
            box = _bounds(shape)
            if box or shape.tag == "tag":
                annotations.append(Annotation(image, shape.attrib["label"], status, box))
            if shape.tag != "tag":
                boxes.append(box)
        # CVAT lists every image of a job, also those that nobody has reached.
        annotations.append(Annotation(image, status=DONE if boxes and all(boxes) else OPEN))
    used = {annotation.label for annotation in annotations if bool(annotation.box) == source.objects}
    listed = [name.text for name in root.iterfind("meta//labels/label/name") if name.text]
    return LabelSet(annotations, [name for name in listed if name in used])


def _bounds(shape: Element) -> Edges | None:
    """Return the bounds of a shape, or None if it has no area, as a point or a line."""
    values = shape.attrib
    match shape.tag:
        case "box":
            box = from_edges(values[key] for key in ("xtl", "ytl", "xbr", "ybr"))
        case "ellipse":
            x, y, across, down = numbers(values[key] for key in ("cx", "cy", "rx", "ry"))
            box = from_centre([x, y, 2 * across, 2 * down])
        case "mask":
            box = from_corner(values[key] for key in ("left", "top", "width", "height"))
        case "polygon":
            box = around(re.split("[,;]", values["points"]))
        case _:
            return None
    return rotated(box, float(values.get("rotation") or 0))


FORMAT = Format("CVAT XML", "One XML file of images and their shapes", detect=detect, read=read)
