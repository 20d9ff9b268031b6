"""Sizes and overlaps of boxes. A box is the last axis of an array: left, top, right and bottom."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, Floats


def as_array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)


def sides(boxes: Floats) -> Floats:
    """Return the width and height of each box."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    width, height = np.moveaxis(sides(boxes).clip(0), -1, 0)
    return np.asarray(width * height)


def intersection(first: Floats, second: Floats) -> Floats:
    """Return the area that each pair of boxes shares. The two arrays broadcast."""
    corners = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return areas(np.concatenate(corners, -1))


def iou(first: Floats, second: Floats) -> Floats:
    """Return the intersection over union of each pair of boxes. The two arrays broadcast."""
    shared = intersection(first, second)
    return np.asarray(shared / (areas(first) + areas(second) - shared).clip(1e-12))


def overlaps(first: NDArray[np.floating], second: NDArray[np.floating]) -> Floats:
    """Return the intersection over union of boxes [N, 4] with boxes [M, 4], shape [N, M]."""
    return iou(np.asarray(first, np.float32)[:, None], np.asarray(second, np.float32)[None])


def match(found: Floats, true: Floats) -> NDArray[np.int64]:
    """Return the true box that each found box hits, or -1. `found` is in order of score, best first.

    A hit has its centre in a true box that no better one has hit. Of several, it takes the closest fit.
    """
    middle = centres(found)[:, None]
    inside = ((middle >= true[:, :2]) & (middle <= true[:, 2:])).all(-1)
    fits = np.where(inside, overlaps(found, true), -1)
    hits = np.full(len(found), -1)
    for index in np.flatnonzero(np.any(inside, 1)):
        best = fits[index].argmax()
        if fits[index, best] >= 0:
            hits[index] = best
            fits[:, best] = -1
    return hits
