"""From the head's answer at each patch to one box for each object."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fewshot_gui.items import Floats, Mask
from fewshot_gui.items.box import areas, intersection, iou
from fewshot_gui.objects.scale import Grid
from fewshot_gui.objects.targets import patch_centres, spreads

MAX_OBJECTS = 5000  # an image

_LEAST_HEAT = 0.08
_AGREES = 0.45  # the overlap at which a neighbour's box is a vote for the same object
_SAME = 0.3  # the overlap at which two boxes are of one object
_INSIDE = 0.55  # or the share of the smaller that lies in the larger,
_PART = 0.03  # unless it has less than this share of the larger's area


def decode_boxes(levels: Sequence[tuple[Grid, Floats]]) -> tuple[Floats, Floats]:
    """Return boxes in shares and their scores, best first, from each level's heat and shape, [T, 5]."""
    boxes, scores = map(np.concatenate, zip(*(_vote(*level) for level in levels), strict=True))
    boxes = boxes.clip(0, 1)
    waiting = np.argsort(-scores, kind="stable")[: 8 * MAX_OBJECTS]
    waiting = waiting[areas(boxes[waiting]) > 0]
    kept: list[int] = []
    while len(waiting) and len(kept) < MAX_OBJECTS:
        kept.append(waiting[0])
        waiting = waiting[1:][~_are_same(boxes[waiting[0]], boxes[waiting[1:]])]
    return boxes[kept], scores[kept]


def _vote(grid: Grid, output: Floats) -> tuple[Floats, Floats]:
    """Return the box of each warm patch, averaged with those of its neighbours that agree, and its score.

    The score is the geometric mean of the patch's heat and its share of a whole object's votes.
    """
    centre, half = patch_centres(grid) + output[:, 1:3], np.exp(output[:, 3:].clip(-3, 6)) / 2
    table = np.hstack([output[:, :1], centre - half, centre + half]).reshape(*grid[::-1], 5)
    around = sliding_window_view(np.pad(table, ((1, 1), (1, 1), (0, 0))), (3, 3), (0, 1))
    around = around[table[..., 0] > _LEAST_HEAT].reshape(-1, 5, 9).transpose(0, 2, 1)  # [N, 9, 5]
    heat, boxes = around[..., 0], around[..., 1:]
    votes = heat * (iou(boxes, boxes[:, 4:5]) > _AGREES)
    mean = (votes[..., None] * boxes).sum(1) / votes.sum(1, keepdims=True)
    whole = (1 + 2 * np.exp(-0.5 / spreads(mean) ** 2)).prod(1)
    scores = np.sqrt(heat[:, 4] * votes.sum(1) / whole)
    return mean / np.array(grid * 2, np.float32), scores


def _are_same(box: Floats, others: Floats) -> Mask:
    shared, area, other = intersection(box, others), areas(box), areas(others)
    smaller, larger = np.minimum(area, other), np.maximum(area, other)
    nested = (shared > _INSIDE * smaller) & (smaller > _PART * larger)
    return nested | (shared > _SAME * (area + other - shared))
