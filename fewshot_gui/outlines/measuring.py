"""The size, shape and brightness of an outlined object, in pixels."""

import math

import cv2
import numpy as np

from fewshot_gui.images.display import Raster
from fewshot_gui.items import Mask
from fewshot_gui.items.outline import Outline
from fewshot_gui.outlines.records import Shape

_EDGE_MIDPOINTS = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]], np.float32)  # from a pixel's centre


def measure_shape(mask: Mask) -> Shape:
    area, perimeter = float(mask.sum()), _crofton_perimeter(mask)
    centres = cv2.convexHull(np.argwhere(mask).astype(np.float32))
    hull = cv2.convexHull((centres + _EDGE_MIDPOINTS).reshape(-1, 2))[:, 0].astype(np.float64)
    longest = np.linalg.norm(hull[:, None] - hull, axis=2).max()
    # The narrowest calliper has one jaw along an edge of the hull.
    edges = np.roll(hull, 1, axis=0) - hull
    normals = edges[:, ::-1] * [1, -1] / np.linalg.norm(edges, axis=1, keepdims=True)
    shortest = np.ptp(hull @ normals.T, axis=0).min()
    roundness = min(4 * math.pi * area / perimeter**2, 1.0)
    return Shape(area, 2 * math.sqrt(area / math.pi), float(longest), float(shortest), perimeter, roundness)


def mean_intensities(outline: Outline, raster: Raster) -> list[float]:
    """Return the mean of each channel's stored values inside an outline, without opacity and no-data."""
    x, y, width, height = outline.bounds
    channels = raster.values[:-1] if raster.alpha else raster.values
    means = []
    for values in channels[:, y : y + height, x : x + width][:, outline.mask].astype(np.float64):
        known = values[np.isfinite(values) & (values != raster.nodata)]
        means.append(float(known.mean()) if len(known) else math.nan)
    return means


def _crofton_perimeter(mask: Mask) -> float:
    """Return the perimeter by how often lines in four directions cross it, which steps do not lengthen."""
    mask = np.pad(mask, 1)
    straight = (mask[1:] != mask[:-1]).sum() + (mask[:, 1:] != mask[:, :-1]).sum()
    diagonal = (mask[1:, 1:] != mask[:-1, :-1]).sum() + (mask[1:, :-1] != mask[:-1, 1:]).sum()
    return float(math.pi / 8 * (straight + diagonal / math.sqrt(2)))
