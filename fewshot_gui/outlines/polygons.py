"""Outlines as polygons, and back. A polygon runs along the edges of pixels, so that no pixel is lost."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.objects import Size
from fewshot_gui.items.outline import Outline

Ring = NDArray[np.float64]
"""The x and y of a closed line's corners, in pixels, shape [n, 2]. The first is not repeated."""


def to_polygons(outline: Outline) -> list[list[Ring]]:
    """Return each connected piece as its outer ring, then those of its holes. No ring touches itself."""
    _, pieces, bounds, _ = cv2.connectedComponentsWithStats(outline.mask.astype(np.uint8), connectivity=4)
    polygons = []
    for number, (x, y, width, height, _) in enumerate(bounds[1:].tolist(), 1):
        piece = (pieces[y : y + height, x : x + width] == number).astype(np.uint8)
        # A contour runs through the centres of pixels. At twice the size, those round to the corners.
        contours, _ = cv2.findContours(
            piece.repeat(2, 0).repeat(2, 1), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        rings = [ring for contour in contours for ring in _simple_rings((contour[:, 0] + 1) // 2)]
        rings.sort(key=lambda ring: -cv2.contourArea(ring.astype(np.float32)))
        polygons.append([ring + np.array([outline.x + x, outline.y + y]) for ring in rings])
    return polygons


def join_rings(rings: Iterable[Ring]) -> Ring:
    """Return one ring with the same inside, for formats without holes. It goes to each ring and back."""
    joined, *others = rings
    for ring in others:
        nearest = int(np.abs(joined - ring[0]).sum(1).argmin())
        joined = np.concatenate([joined[: nearest + 1], ring, ring[:1], joined[nearest:]])
    return joined


def from_polygons(rings: Iterable[Ring], size: Size) -> Outline | None:
    """Return the pixels of an image whose centres are inside any of the rings, or None if there are none."""
    rings = list(rings)
    corners = np.concatenate(rings)
    start = np.floor(corners.min(0).clip(0, size)).astype(int)
    width, height = np.ceil(corners.max(0).clip(0, size)).astype(int) - start
    mask = np.zeros((height, width), bool)
    for ring in rings:
        crossings = np.zeros((height, width + 1), bool)
        for (x0, y0), (x1, y1) in zip(ring - start, np.roll(ring - start, -1, axis=0), strict=True):
            if y0 > y1:  # a line that is run both ways must cross the same pixels
                x0, y0, x1, y1 = x1, y1, x0, y0
            rows = np.arange(*np.ceil(np.clip([y0 - 0.5, y1 - 0.5], 0, height)).astype(int))
            if len(rows):
                across = x0 + (rows + 0.5 - y0) / (y1 - y0) * (x1 - x0)
                crossings[rows, np.ceil(across - 0.5).clip(0, width).astype(int)] ^= True
        mask |= np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return Outline.of(mask, int(start[0]), int(start[1]), size)


def _simple_rings(corners: NDArray[np.integer]) -> Iterator[Ring]:
    """Yield the loops of a closed line that touches itself, as it does where pixels meet at a corner."""
    path: dict[tuple[int, int], int] = {}  # the place of each corner
    for x, y in [*corners.tolist(), corners[0].tolist()]:
        if (x, y) in path:
            loop = [path.popitem()[0] for _ in range(len(path) - path[x, y])]
            if len(loop) > 2:
                yield np.array(loop, np.float64)
        path[x, y] = len(path)
