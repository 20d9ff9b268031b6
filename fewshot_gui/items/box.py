"""A rectangle in an image."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.arrays import Floats


class Box(NamedTuple):
    """Part of an upright image, in shares of its width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, edges: Sequence[float]) -> Self:
        """Return the box that a user or a file gave, or raise if it is none."""
        if (
            isinstance(edges, Sequence | np.ndarray)
            and len(edges) == 4
            and all(isinstance(edge, Real) for edge in edges)
        ):
            box = cls(*map(float, edges))
            if 0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1:
                return box
        raise FewshotError(
            f"{edges!r} is not a box. Give left, top, right and bottom, as shares of the image from 0 to 1."
        )

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def meets(self, other: "Box") -> bool:
        across = max(self.left, other.left) < min(self.right, other.right)
        return across and max(self.top, other.top) < min(self.bottom, other.bottom)


WHOLE = Box(0.0, 0.0, 1.0, 1.0)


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


def sides(boxes: Floats) -> Floats:
    """Return the width and height of each box."""
    return boxes[..., 2:] - boxes[..., :2]


class Crop(NamedTuple):
    """An object in an image file."""

    source: Path | bytes
    box: Box
    smallest: float = 1.0  # the shortest side, as a share, of the boxes that will be cut from the same file
    boxes_in_file: int = 1  # how many those are
