"""What the head should answer at each patch of a view. Shapes: T patches, row by row, and N boxes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, Mask
from fewshot_gui.items.box import areas, sides
from fewshot_gui.objects.geometry import as_array, centres, closest
from fewshot_gui.objects.records import BoxedImage
from fewshot_gui.objects.scale import Grid, Scale
from fewshot_gui.objects.views import TokenView

_SPREAD = 0.22  # of a box's side: the standard deviation of its peak
_LEAST_SPREAD = 0.5  # patches
_TOLERANCE = 1.4  # an object this much too large or small for a level is neither object nor background there
_CUT = 0.5  # nor is one with less than this share of its area in the frame
_ELSEWHERE = 0.5  # a deleted box that overlaps a person's box this much was a second box on its object


@dataclass(frozen=True)
class PatchTargets:
    heat: Floats  # [T]: 1 at an object's centre, falling to 0 at about its edge
    shape: Floats  # [T, 4]: the way to that centre, and the logarithms of the width and height, in patches
    ignored: Mask  # [T]: whether it is on an object that this view need not find
    unknown: Mask  # [T]: whether an object without a box might be there
    deleted: Mask  # [T]


def patch_centres(grid: Grid) -> Floats:
    """Return the x and y of each patch, shape [T, 2]."""
    return np.asarray(np.indices(grid[::-1])[::-1].reshape(2, -1).T + 0.5, np.float32)


def spreads(boxes: Floats) -> Floats:
    """Return the standard deviations, across and down, of each box's peak."""
    return np.asarray(np.maximum(_SPREAD * sides(boxes), _LEAST_SPREAD))


def targets(image: BoxedImage, view: TokenView, scale: Scale) -> PatchTargets:
    """Return what the head should answer at each patch of one view of an image."""
    grid, whole = view.tokens.grid, view.frame.place(as_array(image.boxes))
    boxes = whole.clip(0, np.array(grid * 2, np.float32))
    shown = areas(boxes) > 0
    whole, boxes = whole[shown], boxes[shown]
    least, most = scale.sizes(view.frame.level)
    size = np.sqrt(areas(boxes))
    wanted = (size >= least) & (size <= most) & (areas(boxes) >= _CUT * areas(whole))
    doubtful = ~wanted & (size >= least / _TOLERANCE) & (size <= most * _TOLERANCE)

    heat, owner = _peaks(boxes[wanted], grid)
    shape = np.zeros((len(heat), 4), np.float32)
    if wanted.any():
        own = boxes[wanted][owner]
        shape = np.hstack([centres(own) - patch_centres(grid), np.log(sides(own).clip(0.1))])

    refused = view.frame.place(as_array(image.deleted))
    refused = refused[closest(refused, whole)[1] < _ELSEWHERE]
    deleted = (_peaks(refused, grid)[0] > 0.2) & (heat < 0.2)
    inside = _peaks(boxes, grid)[0] > 0.03
    ignored = _peaks(boxes[doubtful], grid)[0] > np.maximum(heat, 0.1)
    unknown = ~(inside | deleted | image.complete)
    return PatchTargets(heat, shape, ignored, unknown, deleted)


def _peaks(boxes: Floats, grid: Grid) -> tuple[Floats, NDArray[np.int64]]:
    """Return the height of the highest box's Gaussian at each patch, and which box that is."""
    heat, owner = np.zeros(grid[::-1], np.float32), np.zeros(grid[::-1], np.int64)
    for index, (centre, spread) in enumerate(zip(centres(boxes), spreads(boxes), strict=True)):
        reach = np.floor(centre - 3 * spread), np.ceil(centre + 3 * spread)
        start, end = np.clip(reach, 0, grid).astype(int)
        x = ((np.arange(start[0], end[0]) + 0.5 - centre[0]) / spread[0]) ** 2
        y = ((np.arange(start[1], end[1]) + 0.5 - centre[1]) / spread[1]) ** 2
        nearest = (((centre % 1 - 0.5) / spread) ** 2).sum()  # so that every object has a patch at 1
        peak = np.exp((nearest - x - y[:, None]) / 2)
        near = np.s_[start[1] : end[1], start[0] : end[0]]
        owner[near][peak > heat[near]] = index
        heat[near] = np.maximum(heat[near], peak)
    return heat.ravel(), owner.ravel()
