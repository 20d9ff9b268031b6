"""Boxes and outlines as sources give them, and the images that came with them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_gui.exchange.reading.annotations import Annotation, Edges, ImageReference, Polygons
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.images import MAX_PIXELS
from fewshot_gui.images.class_levels import is_split_name
from fewshot_gui.items.outline import Outline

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


def polygons_of(lists: Iterable[Iterable[object]]) -> Polygons | None:
    """Return the polygons among lists of x, y, x, y and so on. Raises `ValueError`."""
    polygons = [tuple(numbers(values)) for values in lists]
    if any(len(polygon) % 2 for polygon in polygons):
        raise ValueError("an x without its y")
    return tuple(polygon for polygon in polygons if len(polygon) >= 6) or None


def from_runs(segmentation: dict[str, Any]) -> Outline | None:
    """Return COCO's mask: the lengths of runs down the columns, outside first. Raises `ValueError`."""
    (height, width), counts = map(int, segmentation["size"]), segmentation["counts"]
    lengths = np.array(_unpacked(counts) if isinstance(counts, str) else numbers(counts), np.float64)
    if not (0 < height * width <= MAX_PIXELS and lengths.sum() == height * width and lengths.min() >= 0):
        raise ValueError("the runs do not fill the image")
    runs = lengths.astype(np.int64)[: len(lengths) // 2 * 2]
    if not len(runs):
        return None
    x, runs[0] = divmod(int(runs[0]), height)
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return Outline.of(np.pad(pixels, (0, -len(pixels) % height)).reshape(-1, height).T, x, 0, (width, height))


def without_mere_boxes(annotations: list[Annotation]) -> list[Annotation]:
    """Return a source's annotations, without outlines if all have four corners, as tools write for a box."""
    for outline in (annotation.outline for annotation in annotations if annotation.outline):
        if isinstance(outline, Outline) or len(set(zip(outline[0][::2], outline[0][1::2], strict=True))) != 4:
            return annotations
    return [replace(annotation, outline=None) for annotation in annotations]


def _unpacked(text: str) -> list[int]:
    """Return the runs in COCO's text.

    A character holds five bits of a signed number, the lowest first, and a bit that says that more follow.
    From the fourth on, a number is the difference to the run before last.
    """
    runs: list[int] = []
    value = shift = 0
    for code in (ord(character) - ord("0") for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if not 0 <= code < 64 or shift > 60:
            raise ValueError("not a run")
        if code < 32:
            value -= 1 << shift if code & 16 else 0
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs


class Copies:
    """The images that came with a folder that has one file of boxes for each."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._by_key: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in map(Path, source.images):
            self._by_key[_pairing_key(path)].append(path)

    def image_of(self, file: Path, stated: ImageReference) -> ImageReference:
        """Return the image that a file of boxes is named after. The name inside one is often out of date."""
        root = self._source.folder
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
        return replace(self._source.copy_of(root / paths[0], paths[0].as_posix()), size=stated.size)


def _pairing_key(path: Path) -> tuple[str, ...]:
    """Return what the paths of an image and of its file of boxes have in common."""
    return *(part for part in path.parent.parts if part.casefold() not in _SORTING_FOLDERS), path.stem
