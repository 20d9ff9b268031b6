"""Pascal VOC: one XML file an image. A box is its first and last pixel each way, counted from 1."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxed import copy_boxed_images, has_objects
from fewshot_gui.exchange.boxes.records import SourceBox, SourceImage, numbers, stated_size
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import read_text
from fewshot_gui.items.objects import pixel_box

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def write(selection: Selection, staged: Staged) -> None:
    copier = ImageCopier(selection, {"JPEG": (".jpg",)})  # loaders open no other name
    annotations, lists = staged.path / "Annotations", staged.path / "ImageSets" / "Main"
    annotations.mkdir()
    lists.mkdir(parents=True)
    stems: dict[str, list[str]] = {"train": [], "val": [], "trainval": []}
    folders = dict.fromkeys(stems, staged.path / "JPEGImages")
    for image, split, copy in copy_boxed_images(selection, copier, folders):
        (annotations / f"{copy.stem}.xml").write_bytes(
            ElementTree.tostring(_annotation(image, copy), "utf-8")
        )
        copier.manifest.others.append(f"{copy.stem}.xml")
        stems[split].append(copy.stem)
        stems["trainval"].append(copy.stem)
    for split, listed in stems.items():
        (lists / f"{split}.txt").write_text("".join(f"{stem}\n" for stem in listed), "utf-8", newline="\n")
        copier.manifest.others.append(f"{split}.txt")
    copier.manifest.write(staged.path)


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


def read(files: Sequence[Path]) -> dict[Path, SourceImage]:
    """Return the image of each file that is an annotation. Other XML is passed over."""
    images = {file: _image(root, file) for file in files if (root := _parse(file)).tag == "annotation"}
    starts = [edge for image in images.values() for box in image.boxes for edge in box.edges[:2]]
    if all(
        edge >= 1 and edge.is_integer() for edge in starts
    ):  # many tools count from 0, as one such edge shows
        for image in images.values():
            image.boxes[:] = [
                replace(x, edges=(x.edges[0] - 1, x.edges[1] - 1, *x.edges[2:])) for x in image.boxes
            ]
    return images


def _parse(file: Path) -> Element:
    try:
        return ElementTree.fromstring(read_text(file).lstrip())
    except ElementTree.ParseError as error:
        raise FewshotError(f"{file}: not valid XML ({error}). Correct or remove it.") from error


def _image(root: Element, file: Path) -> SourceImage:
    try:
        size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
        boxes = [_box(each) for each in root.findall("object")]
    except ValueError as error:
        raise FewshotError(
            f"{file}: not Pascal VOC, in which each object has a name and a bndbox of four numbers. "
            "Correct or remove it."
        ) from error
    return SourceImage(_text(root, "filename"), boxes, size=size, complete=_text(root, "done") != "0")


def _box(element: Element) -> SourceBox:
    left, top, right, bottom = numbers(_text(element, f"bndbox/{edge}") for edge in _EDGES)
    if not (name := _text(element, "name")):
        raise ValueError("no name")
    status = _text(element, "status")
    return SourceBox(
        name, (left, top, right, bottom), status if status in ("accepted", "predicted") else "confirmed"
    )


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "").strip()


FORMAT = Format(
    "Pascal VOC",
    "Images, and an XML file of boxes for each",
    write,
    copies=True,
    splits=True,
    is_useful=has_objects,
)
