"""Sizes and overlaps of boxes. A box is the last axis of an array: left, top, right and bottom."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, Floats
from fewshot_gui.items.box import iou, overlaps

_BLOCK = 128  # boxes whose overlaps are computed together


def as_array(boxes: Sequence[Box]) -> Floats:
    return np.array(boxes, np.float32).reshape(-1, 4)


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def closest(boxes: NDArray[np.floating], others: NDArray[np.floating]) -> tuple[NDArray[np.int64], Floats]:
    """Return which of the others each box overlaps most, and their intersection over union, which may be 0.

    A block of neighbouring boxes is compared only with the others that reach into it, so crowds stay cheap.
    """
    places, most = np.zeros(len(boxes), np.int64), np.zeros(len(boxes), np.float32)
    band_count = max(round((len(boxes) / _BLOCK) ** 0.5), 1)
    for band in np.array_split(np.argsort(boxes[:, 1]), band_count):
        in_band = _reaching(others, boxes[band])
        for block in np.array_split(band[np.argsort(boxes[band, 0])], len(band) // _BLOCK + 1):
            near = in_band[_reaching(others[in_band], boxes[block])]
            if len(near):
                overlap = overlaps(boxes[block], others[near])
                places[block], most[block] = near[overlap.argmax(1)], overlap.max(1)
    return places, most


def _reaching(others: NDArray[np.floating], boxes: NDArray[np.floating]) -> NDArray[np.int64]:
    """Return the others that reach into the smallest rectangle around some boxes."""
    start, end = boxes[:, :2].min(0, initial=np.inf), boxes[:, 2:].max(0, initial=-np.inf)
    return np.flatnonzero(((others[:, 2:] > start) & (others[:, :2] < end)).all(1))


def match(found: Floats, true: Floats) -> NDArray[np.int64]:
    """Return the true box that each found box hits, or -1. `found` is in order of score, best first.

    A hit has its centre in a true box that no better one has hit. Of several, it takes the closest fit.
    """
    hits, is_free = np.full(len(found), -1), np.ones(len(true), bool)
    left, top, right, bottom = true.T.copy()
    for index, (x, y) in enumerate(centres(found)):
        around = np.flatnonzero(is_free & (left <= x) & (x <= right) & (top <= y) & (y <= bottom))
        if len(around):
            hits[index] = around[iou(found[index], true[around]).argmax()]
            is_free[hits[index]] = False
    return hits
