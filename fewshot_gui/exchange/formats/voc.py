"""Pascal VOC: one XML file an image. A box is its first and last pixel each way, counted from 1."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxed import SPLITS, copy_boxed_images
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    Annotation,
    ImageReference,
    LabelSet,
    status_of,
)
from fewshot_gui.exchange.reading.boxes import Copies, from_centre, from_edges, numbers, rotated, stated_size
from fewshot_gui.exchange.reading.source import Source, starts_with_text
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.items.objects import pixel_box

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def write(selection: Selection, staged: Staged) -> None:
    copier = ImageCopier(selection, staged, {"JPEG": (".jpg",)})  # loaders open no other name
    annotations, lists = staged.path / "Annotations", staged.path / "ImageSets" / "Main"
    annotations.mkdir()
    lists.mkdir(parents=True)
    stems: dict[str, list[str]] = {split: [] for split in (*SPLITS, "trainval")}
    folders = dict.fromkeys(stems, staged.path / "JPEGImages")
    for image, split, copy in copy_boxed_images(selection, copier, folders):
        (annotations / f"{copy.stem}.xml").write_bytes(
            ElementTree.tostring(_annotation(image, copy), "utf-8")
        )
        stems[split].append(copy.stem)
        if split != "unfinished":
            stems["trainval"].append(copy.stem)
    for split, listed in stems.items():
        (lists / f"{split}.txt").write_text("".join(f"{stem}\n" for stem in listed), "utf-8", newline="\n")


def _annotation(image: ExportedImage, copy: Path) -> Element:
    width, height = image.size
    root = _element(
        "annotation", folder=copy.parent.name, filename=copy.name, segmented=0, done=int(image.is_done)
    )
    root.append(_element("size", width=width, height=height, depth=3))
    for label in image.labels:
        left, top, across, down = pixel_box(label.box, image.size)
        right, bottom = left + across, top + down
        truncated = int(left == 0 or top == 0 or right == width or bottom == height)
        element = _element(
            "object",
            name=label.name,
            pose="Unspecified",
            truncated=truncated,
            difficult=0,
            status=label.status,
        )
        element.append(_element("bndbox", xmin=left + 1, ymin=top + 1, xmax=right, ymax=bottom))
        root.append(element)
    ElementTree.indent(root)
    return root


def _element(tag: str, **children: object) -> Element:
    element = Element(tag)
    for name, value in children.items():
        ElementTree.SubElement(element, name).text = str(value)
    return element


def detect(source: Source) -> bool:
    if source.suffix == ".xml":
        return source.xml.tag == "annotation"
    starts = ("<annotation>", "<annotation ")
    return any(starts_with_text(file, start) for file in source.files(".xml") for start in starts)


def read(source: Source) -> LabelSet:
    """Return the boxes of each file that is an annotation. Other XML is passed over."""
    roots = {file: source.at(file).xml for file in source.files(".xml")}
    roots = {file: root for file, root in roots.items() if root.tag == "annotation"}
    starts = [
        (edge.text or "").strip().removesuffix(".0")
        for root in roots.values()
        for edge in (*root.iterfind("object/bndbox/xmin"), *root.iterfind("object/bndbox/ymin"))
    ]
    counts_from_1 = all(start.isdecimal() and int(start) > 0 for start in starts)  # many tools count from 0
    copies, annotations = Copies(source), []
    for file, root in roots.items():
        try:
            size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
            image = copies.image_of(file, ImageReference(_text(root, "filename"), size=size))
            annotations += [_read_object(element, image, counts_from_1) for element in root.findall("object")]
        except ValueError as error:
            raise FewshotError(
                f"{file}: not Pascal VOC, in which each object has a name and a bndbox of four numbers. "
                "Correct or remove it."
            ) from error
        annotations.append(Annotation(image, status=OPEN if _text(root, "done") == "0" else DONE))
    return LabelSet(annotations)


def _read_object(element: Element, image: ImageReference, counts_from_1: bool) -> Annotation:
    name = _text(element, "name")
    if not name:
        raise ValueError("no name")
    attributes = {
        _text(pair, "name"): _text(pair, "value") for pair in element.iterfind("attributes/attribute")
    }
    if element.find("robndbox") is not None:  # roLabelImg's
        *sides, angle = numbers(_text(element, f"robndbox/{key}") for key in ("cx", "cy", "w", "h", "angle"))
        box = rotated(from_centre(sides), math.degrees(angle))
    else:
        left, top, right, bottom = from_edges(_text(element, f"bndbox/{edge}") for edge in _EDGES)
        box = (left - 1, top - 1, right, bottom) if counts_from_1 else (left, top, right, bottom)
        box = rotated(box, float(attributes.get("rotation") or 0))  # CVAT's
    stated = _text(element, "confidence") or _text(element, "score") or attributes.get("score")
    score = numbers([stated])[0] if stated else None
    return Annotation(image, name, status_of(_text(element, "status"), score), box, score=score)


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


FORMAT = Format(
    "Pascal VOC",
    "Images, and an XML file of boxes for each",
    write,
    copies=True,
    splits=True,
    objects_only=True,
    detect=detect,
    read=read,
)
