"""Pascal VOC: one XML file an image. A box is its first and last pixel each way, counted from 1."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.boxes.records import SourceBox, SourceImage, numbers, stated_size
from fewshot_gui.exchange.boxes.selection import BoxedFile, copy_files, has_objects
from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import read_text
from fewshot_gui.items.objects import pixel_box

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def write(selection: Selection, staged: Staged) -> None:
    copier, root = Copier(selection), staged.path
    stems: dict[str, list[str]] = {"train": [], "val": [], "trainval": []}
    (root / "Annotations").mkdir()
    (lists := root / "ImageSets" / "Main").mkdir(parents=True)
    for file, part, copy in copy_files(selection, copier, dict.fromkeys(stems, root / "JPEGImages")):
        ElementTree.indent(annotation := _annotation(file, copy))
        (root / "Annotations" / f"{copy.stem}.xml").write_bytes(ElementTree.tostring(annotation, "utf-8"))
        copier.manifest.others.append(f"{copy.stem}.xml")
        stems[part].append(copy.stem)
        stems["trainval"].append(copy.stem)
    for part, own in stems.items():
        (lists / f"{part}.txt").write_text("".join(f"{stem}\n" for stem in own), "utf-8", newline="\n")
        copier.manifest.others.append(f"{part}.txt")
    copier.manifest.write(root)


def _annotation(file: BoxedFile, copy: Path) -> Element:
    root = _element(
        "annotation", folder=copy.parent.name, filename=copy.name, segmented=0, done=int(file.is_done)
    )
    root.append(_element("size", width=file.size[0], height=file.size[1], depth=3))
    for name, box, status, _ in file.objects:
        x, y, width, height = pixel_box(box, file.size)
        cut = int(not (x and y) or x + width == file.size[0] or y + height == file.size[1])
        root.append(
            each := _element(
                "object", name=name, pose="Unspecified", truncated=cut, difficult=0, status=status
            )
        )
        each.append(_element("bndbox", xmin=x + 1, ymin=y + 1, xmax=x + width, ymax=y + height))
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
