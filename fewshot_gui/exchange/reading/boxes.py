"""Boxes as sources give them, where they lie in the upright image, and the images that came with them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from fewshot_gui.exchange.reading.annotations import Annotation, Edges, ImageReference
from fewshot_gui.exchange.reading.matching import NoMatch
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.images import upright_size
from fewshot_gui.images.class_levels import is_split_name
from fewshot_gui.images.headers import read_orientation
from fewshot_gui.items import Box

_SAME_SHAPE = 0.02  # the share by which two aspect ratios may differ, after resizing and rounding
# By EXIF orientation: whether the stored pixels, once transposed, are mirrored across and down.
_SIDEWAYS: dict[object, tuple[bool, bool]] = {
    5: (False, False),
    6: (True, False),
    7: (True, True),
    8: (False, True),
}
# The folders that only keep boxes and images apart.
_SORTING_FOLDERS = ("labels", "annotations", "xmls", "xml", "images", "jpegimages", "imgs", "img")


def numbers(values: Iterable[object]) -> list[float]:
    """Return finite numbers, which some tools write as text. Raises `ValueError`."""
    if isinstance(values, str):  # or each digit would be one
        raise ValueError("not a list")
    result = [float(str(value)) for value in values]
    if not all(map(math.isfinite, result)):
        raise ValueError("not a finite number")
    return result


def from_edges(values: Iterable[object]) -> Edges:
    """Return a box that is given as left, top, right and bottom."""
    left, top, right, bottom = numbers(values)
    return left, top, right, bottom


def from_corner(values: Iterable[object]) -> Edges:
    """Return a box that is given as left, top, width and height."""
    left, top, width, height = numbers(values)
    return left, top, left + width, top + height


def from_centre(values: Iterable[object]) -> Edges:
    """Return a box that is given as its centre's x and y, width and height."""
    x, y, width, height = numbers(values)
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def around(points: Iterable[object]) -> Edges:
    """Return the bounds of a polygon that is given as x, y, x, y and so on."""
    values = numbers(points)
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def rotated(box: Edges, degrees: float, pivot: Sequence[float] | None = None) -> Edges:
    """Return the bounds of a box in pixels that is turned clockwise about a point, or about its centre."""
    if not degrees:
        return box
    left, top, right, bottom = box
    x, y = pivot or ((left + right) / 2, (top + bottom) / 2)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = []
    for across in (left - x, right - x):
        for down in (top - y, bottom - y):
            corners += [x + across * cos - down * sin, y + across * sin + down * cos]
    return around(corners)


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """Return a width and height, or None where a tool wrote nothing or 0 for them."""
    across, down = numbers([width or 0, height or 0])
    return (across, down) if across > 0 and down > 0 else None


def frame_of(
    image: ImageReference, annotations: Sequence[Annotation], file: Path
) -> tuple[float, float, tuple[bool, bool] | None]:
    """Return the width and height that boxes in pixels were drawn on, and its mirroring if that lay sideways.

    The boxes may have been drawn on a resized copy. Raises `NoMatch` if they are for another shape of image.
    """
    in_pixels = [annotation.box for annotation in annotations if annotation.box and annotation.in_pixels]
    width, height, mirrored = 1.0, 1.0, None
    if in_pixels:
        size = upright_size(file)
        drawn_on = upright_size(image.file) if image.file else size  # a copy may have been stretched
        width, height = image.size or drawn_on
        if not _same_shape((width, height), drawn_on) and not _same_shape((width, height), size):
            # A tool that ignores EXIF shows a rotated photo as it is stored, and says so by this size.
            mirrored = _SIDEWAYS.get(read_orientation(file))
            if not (mirrored and _same_shape((height, width), size)):
                raise NoMatch(
                    f"its boxes are for an image of {width:g} x {height:g} pixels, "
                    f"and it has {size[0]} x {size[1]}"
                )
        if max(map(max, in_pixels)) <= 1 < min(size):
            raise NoMatch("its boxes lie within one pixel; give them in pixels, not in shares of the image")
    return width, height, mirrored


def place(image: ImageReference, annotations: Sequence[Annotation], file: Path) -> list[Box | None]:
    """Return each annotation's box in the upright image, or None for one that has no area inside it."""
    width, height, mirrored = frame_of(image, annotations, file)
    boxes = []
    for annotation in annotations:
        assert annotation.box
        left, top, right, bottom = edges = annotation.box
        if annotation.in_pixels:
            edges = left / width, top / height, right / width, bottom / height
            edges = _turned_upright(edges, *mirrored) if mirrored else edges
        boxes.append(_clipped(edges))
    return boxes


class Copies:
    """The images that came with a folder that has one file of boxes for each."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._by_key: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in map(Path, source.images):
            self._by_key[_pairing_key(path)].append(path)

    def image_of(self, file: Path, stated: ImageReference) -> ImageReference:
        """Return the image that a file of boxes is named after. The name inside one is often out of date."""
        root, manifest = self._source.folder, self._source.manifest
        key = _pairing_key(file.relative_to(root))
        stated_name = Path(stated.path.replace("\\", "/"))
        paths = self._by_key.get(key, [])
        paths = [path for path in paths if path.name == stated_name.name] or paths
        if len(paths) != 1:
            suffix = stated_name.suffix if stated_name.stem == key[-1] else ""
            # The project's own images need not be in the folders of the splits.
            ours = {folder for path in self._source.matcher.named(key[-1]) for folder in path.split("/")}
            folders = [folder for folder in key[:-1] if folder in ours or not is_split_name(folder)]
            return replace(stated, path="/".join([*folders, key[-1]]) + suffix)
        name = paths[0].name
        path = manifest.images.get(name, paths[0].as_posix())
        return replace(stated, path=path, file=root / paths[0], original=manifest.converted.get(name))


def _pairing_key(path: Path) -> tuple[str, ...]:
    """Return what the paths of an image and of its file of boxes have in common."""
    return *(part for part in path.parent.parts if part.casefold() not in _SORTING_FOLDERS), path.stem


def _same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= _SAME_SHAPE


def _turned_upright(edges: Edges, mirrored_across: bool, mirrored_down: bool) -> Edges:
    top, left, bottom, right = edges
    if mirrored_across:
        left, right = 1 - right, 1 - left
    if mirrored_down:
        top, bottom = 1 - bottom, 1 - top
    return left, top, right, bottom


def _clipped(edges: Edges) -> Box | None:
    """Return the part of a box that is inside the image. One that was dragged backwards is the same box."""
    left, top, right, bottom = (min(max(edge, 0.0), 1.0) for edge in edges)
    box = Box(min(left, right), min(top, bottom), max(left, right), max(top, bottom))
    return box if box.width > 0 and box.height > 0 else None
