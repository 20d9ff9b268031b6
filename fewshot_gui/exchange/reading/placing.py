"""Where a source's boxes and outlines lie in the upright image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fewshot_gui.exchange.reading.annotations import Annotation, ImageReference
from fewshot_gui.exchange.reading.matching import NoMatch
from fewshot_gui.images import LeftOut, UnreadableImage, upright_size
from fewshot_gui.images.decoding import SIDEWAYS, turned_upright
from fewshot_gui.images.headers import read_orientation
from fewshot_gui.items import Box
from fewshot_gui.items.outline import Outline

_SAME_SHAPE = 0.02  # the share by which two aspect ratios may differ, after resizing and rounding
_TURNED = range(2, 9)  # EXIF's orientations, but for upright

Size = tuple[float, float]


@dataclass(frozen=True)
class _Canvas:
    """The picture that boxes were drawn on, which may be a resized copy of the file."""

    file: Path
    size: Size = (1.0, 1.0)  # in the unit of the boxes that are in pixels
    orientation: object = None  # EXIF's, if the picture was shown as it is stored

    @cached_property
    def upright(self) -> tuple[int, int]:
        """The file's own size."""
        return upright_size(self.file)


def place_all(
    annotations: Mapping[ImageReference, list[Annotation]], files: Mapping[ImageReference, Path]
) -> tuple[dict[ImageReference, list[Annotation]], list[LeftOut]]:
    """Return the annotations of each file with a `Box` and any `Outline`, and why some have no place.

    Boxes are upright, as today's tools draw them. One that ignores EXIF shows itself by stating a rotated
    photo's size as it is stored, and its boxes are then turned on all rotated photos.
    """
    canvases, placed, unmatched = {}, {}, []
    for image, file in files.items():
        try:
            canvases[image] = _canvas(image, annotations[image], file)
        except (NoMatch, UnreadableImage) as error:
            unmatched.append(_left_out(image, error))
    if any(canvas.orientation for canvas in canvases.values()):
        canvases = _as_stored(canvases, unmatched)
    for image, canvas in canvases.items():
        try:
            every = [_placed(annotation, canvas) for annotation in annotations[image]]
        except UnreadableImage as error:
            unmatched.append(_left_out(image, error))
            continue
        placed[image] = [annotation for annotation in every if annotation]
        outside = len(every) - len(placed[image])
        if outside:
            which = "a box" if outside == 1 else f"{outside:,} boxes"
            unmatched.append(LeftOut(image.path, f"{which} with no area inside the image"))
    return placed, unmatched


def _left_out(image: ImageReference, error: NoMatch | UnreadableImage) -> LeftOut:
    return LeftOut(image.path, error.reason if isinstance(error, UnreadableImage) else str(error))


def _canvas(image: ImageReference, annotations: Sequence[Annotation], file: Path) -> _Canvas:
    """Return what an image's own stated size says. Raises `NoMatch` if it is of another shape."""
    in_pixels = [annotation.box for annotation in annotations if annotation.box and annotation.in_pixels]
    if not in_pixels:
        return _Canvas(file)
    size = upright_size(file)
    copy_size = upright_size(image.file) if image.file else size  # a copy may have been stretched
    width, height = image.size or copy_size
    if max(map(max, in_pixels)) <= 1 < min(size):
        raise NoMatch("its boxes lie within one pixel; give them in pixels, not in shares of the image")
    if _same_shape((width, height), copy_size) or _same_shape((width, height), size):
        return _Canvas(file, (width, height))
    orientation = read_orientation(file)
    if not (orientation in SIDEWAYS and _same_shape((height, width), size)):
        raise NoMatch(
            f"its boxes are for an image of {width:g} x {height:g} pixels, and it has {size[0]} x {size[1]}"
        )
    # Some converters take the size from the file's header, although the boxes are upright.
    reach = np.max(in_pixels, axis=0)[2:] / (1 + _SAME_SHAPE)
    if (reach > (width, height)).any() and (reach <= (height, width)).all():
        return _Canvas(file, (height, width))
    return _Canvas(file, (width, height), orientation)


def _as_stored(
    canvases: Mapping[ImageReference, _Canvas], unmatched: list[LeftOut]
) -> dict[ImageReference, _Canvas]:
    """Return the canvases of a tool that ignores EXIF. A square or upside-down photo gives no sign of that.

    If the source also has a sideways photo that was shown upright, those without a sign are refused.
    """
    result, is_mixed, without_sign = dict(canvases), False, []
    for image, canvas in canvases.items():
        orientation = None if canvas.orientation or not image.size else read_orientation(canvas.file)
        if orientation in SIDEWAYS and not _same_shape(canvas.size, (1, 1)):
            is_mixed = True
        elif orientation in _TURNED:
            result[image] = replace(canvas, orientation=orientation)
            without_sign.append(image)
    if is_mixed:
        for image in without_sign:
            del result[image]
            reason = "EXIF turns it, and the source has both turned and unturned photos; box it again"
            unmatched.append(LeftOut(image.path, reason))
    return result


def _placed(annotation: Annotation, canvas: _Canvas) -> Annotation | None:
    """Return an annotation in the upright image, or None if its box has no area inside it."""
    if not annotation.box:
        return annotation
    unit = canvas.size if annotation.in_pixels else (1, 1)
    across = [edge / unit[0] for edge in annotation.box[::2]]
    down = [edge / unit[1] for edge in annotation.box[1::2]]
    if canvas.orientation in SIDEWAYS:
        across, down = down, across
    if canvas.orientation in (2, 3, 6, 7):
        across = [1 - edge for edge in across]
    if canvas.orientation in (3, 4, 7, 8):
        down = [1 - edge for edge in down]
    # A box that was dragged backwards is the same box.
    (left, right), (top, bottom) = _within_image(across), _within_image(down)
    if left == right or top == bottom:
        return None
    outline = _upright_outline(annotation, canvas, unit) if annotation.outline else None
    return replace(annotation, box=Box(left, top, right, bottom), outline=outline)


def _within_image(edges: Sequence[float]) -> list[float]:
    return sorted(min(max(edge, 0.0), 1.0) for edge in edges)


def _upright_outline(annotation: Annotation, canvas: _Canvas, unit: Size) -> Outline | None:
    from fewshot_gui.outlines.polygons import from_polygons  # OpenCV is slow to import

    size = canvas.upright
    shown = (size[1], size[0]) if canvas.orientation in SIDEWAYS else size
    if isinstance(annotation.outline, Outline):
        outline = annotation.outline.resized(shown)
    else:
        scale = np.divide(shown, unit)
        corners = (np.reshape(polygon, (-1, 2)) * scale for polygon in annotation.outline or ())
        outline = from_polygons(corners, shown)
    if not (outline and canvas.orientation):
        return outline
    return Outline.of(turned_upright(outline.mask_in((0, 0, *shown)), canvas.orientation), 0, 0, size)


def _same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _SAME_SHAPE
