"""Outlines as sources give them, and where they lie in the upright image."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_gui.exchange.reading.annotations import Annotation, ImageReference, Polygons
from fewshot_gui.exchange.reading.boxes import frame_of, numbers
from fewshot_gui.images import MAX_PIXELS, upright_size
from fewshot_gui.images.decoding import turned_upright
from fewshot_gui.images.headers import read_orientation
from fewshot_gui.items.outline import Outline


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


def place_outlines(
    image: ImageReference, annotations: Sequence[Annotation], file: Path
) -> list[Outline | None]:
    """Return each annotation's outline in pixels of the upright image, or None."""
    if not any(annotation.outline for annotation in annotations):
        return [None] * len(annotations)
    from fewshot_gui.outlines.polygons import from_polygons  # OpenCV is slow to import

    size, (width, height, mirrored) = upright_size(file), frame_of(image, annotations, file)
    drawn_on = (size[1], size[0]) if mirrored else size
    outlines = []
    for annotation in annotations:
        given, outline = annotation.outline, None
        if isinstance(given, Outline):
            outline = given.resized(drawn_on)
        elif given:
            scale = np.divide(drawn_on, (width, height) if annotation.in_pixels else 1)
            outline = from_polygons((np.reshape(polygon, (-1, 2)) * scale for polygon in given), drawn_on)
        if outline and mirrored:
            upright = turned_upright(outline.mask_in((0, 0, *drawn_on)), read_orientation(file))
            outline = Outline.of(upright, 0, 0, size)
        outlines.append(outline)
    return outlines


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
