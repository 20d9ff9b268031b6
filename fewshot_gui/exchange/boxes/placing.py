"""Finding the images that a source's boxes are in, and where in those the boxes lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.exchange.boxes.records import BoxSet, Edges, SourceBox, SourceImage
from fewshot_gui.exchange.matching import Matcher, NoMatch
from fewshot_gui.images import LeftOut, UnreadableImage, upright_size
from fewshot_gui.images.headers import read_orientation
from fewshot_gui.items import Box
from fewshot_gui.progress import Progress, Report

_SAME_SHAPE = 0.02  # the share by which two aspect ratios may differ, after resizing and rounding
_SIDEWAYS: dict[object, tuple[bool, bool]] = {
    5: (False, False),
    6: (True, False),
    7: (True, True),
    8: (False, True),
}
"""By EXIF orientation: whether the stored pixels, once transposed, are mirrored across and down."""


class PlacedBox(NamedTuple):
    """A `SourceBox` that lies inside its upright image."""

    box: Box
    label: str
    status: str
    score: float | None


@dataclass(frozen=True)
class PlacedImage:
    boxes: list[PlacedBox]
    complete: bool


def place(
    found: BoxSet, source: Path, folder: Path, paths: Sequence[str], report: Report
) -> tuple[dict[str, PlacedImage], list[LeftOut]]:
    """Return the boxes of each of the folder's `paths` that the source lists, and what fits none."""
    matcher = Matcher(folder, paths, [image.annotation for image in found.images], source)
    placed: dict[str, PlacedImage] = {}
    left_out = []
    for done, image in enumerate(found.images, 1):
        try:
            for path in matcher.find(image.annotation):
                shares = [(_clipped(each.edges), each) for each in _in_shares(image, folder / path)]
                earlier = placed.get(path, PlacedImage([], True))
                boxes = earlier.boxes + [
                    PlacedBox(box, x.label, x.status, x.score) for box, x in shares if box
                ]
                placed[path] = PlacedImage(boxes, earlier.complete and image.complete)
                if bad := sum(box is None for box, _ in shares):
                    which = "a box" if bad == 1 else f"{bad:,} boxes"
                    left_out.append(LeftOut(image.reference, f"{which} with no area inside the image"))
        except NoMatch as reason:
            left_out.append(LeftOut(image.reference, str(reason)))
        except UnreadableImage as error:
            left_out.append(LeftOut(image.reference, error.reason))
        report(Progress("Matching", done, len(found.images)))
    return placed, left_out


def _in_shares(image: SourceImage, file: Path) -> list[SourceBox]:
    """Return the boxes in shares of the upright image. They may have been drawn on a resized copy."""
    if not image.in_pixels or not image.boxes:
        return image.boxes
    size = upright_size(file)
    width, height = stated = image.size or size
    boxes = [
        replace(each, edges=(left / width, top / height, right / width, bottom / height))
        for each in image.boxes
        for left, top, right, bottom in [each.edges]
    ]
    if not _same_shape(stated, size):
        # A tool that ignores EXIF shows a rotated photo as it is stored, and says so by this size.
        if _same_shape((height, width), size) and (mirrored := _SIDEWAYS.get(read_orientation(file))):
            return [replace(each, edges=_turned(each.edges, *mirrored)) for each in boxes]
        raise NoMatch(
            f"its boxes are for an image of {width:g} x {height:g} pixels, and it has {size[0]} x {size[1]}"
        )
    if all(max(each.edges) <= 1 for each in image.boxes) and min(size) > 1:
        raise NoMatch("its boxes lie within one pixel; give them in pixels, not in shares of the image")
    return boxes


def _same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _SAME_SHAPE


def _turned(edges: Edges, across: bool, down: bool) -> Edges:
    top, left, bottom, right = edges
    left, right = (1 - right, 1 - left) if across else (left, right)
    top, bottom = (1 - bottom, 1 - top) if down else (top, bottom)
    return left, top, right, bottom


def _clipped(edges: Edges) -> Box | None:
    """Return the part of a box that is inside the image. One that was dragged backwards is the same box."""
    left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in edges)
    box = Box(min(left, right), min(top, bottom), max(left, right), max(top, bottom))
    return box if box.width > 0 and box.height > 0 else None
