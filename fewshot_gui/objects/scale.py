"""The scales at which images are searched, chosen so that the examples span a few patches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.objects.geometry import areas
from fewshot_gui.objects.records import Floats

Grid = tuple[int, int]  # columns and rows of patches

SMALLEST, LARGEST = 1.5, 6.0  # the sizes, in patches, of the objects that one level finds

_WANTED = 2.3  # patches across an example of the lower quartile
_COARSEST = 9  # steps: 23 patches a side
_ENLARGED = 11  # steps: 45 patches a side, beyond which no image is enlarged
_FINEST = 15  # steps: 181 patches a side, which bounds the time and disk that an image takes
_LEAST_SIDE = 8  # patches


@dataclass(frozen=True)
class Scale:
    """A pyramid of grids, each half as fine as the last. The first has 2 ** (step / 2) patches a side.

    A side is the square root of an area. Steps are whole, so that a new box seldom outdates stored tokens.
    """

    step: int
    levels: int

    @classmethod
    def of(cls, boxes: Sequence[Floats], sizes: Sequence[tuple[int, int]]) -> Self:
        """Choose the scale for each example image's boxes, in shares, and its size in pixels."""
        shares = np.sqrt(areas(np.concatenate(boxes)))
        wanted = _steps(_WANTED / float(np.quantile(shares, 0.25)))
        native = _steps(max(math.sqrt(width * height) for width, height in sizes) / PATCH)
        step = min(max(wanted, _COARSEST), max(native, _ENLARGED), _FINEST)
        largest = 1.25 * float(shares.max()) * 2 ** (step / 2)
        needed = 1 + max(math.ceil(math.log2(largest / LARGEST)), 0)
        return cls(step, min(needed, 1 + (step - _steps(_LEAST_SIDE)) // 2))

    @property
    def pixels(self) -> int:
        """The side of the finest level, in pixels."""
        return math.ceil(PATCH * 2 ** (self.step / 2))

    def grids(self, size: tuple[int, int]) -> list[Grid]:
        """Return the grid of each level for an image of this width and height, finest first."""
        aspect = math.sqrt(size[0] / size[1])
        sides = (2 ** (self.step / 2 - level) for level in range(self.levels))
        return [(max(round(side * aspect), 1), max(round(side / aspect), 1)) for side in sides]

    def sizes(self, level: int) -> tuple[float, float]:
        """Return the least and greatest size, in its patches, of the objects that a level finds."""
        return SMALLEST if level else 0, LARGEST if level + 1 < self.levels else math.inf


def _steps(side: float) -> int:
    return round(2 * math.log2(side))
