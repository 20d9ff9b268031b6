"""The scales at which images are searched, chosen so that the examples span a few patches.

The side of an image or a box is the square root of its area.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.items import Floats
from fewshot_gui.items.box import areas
from fewshot_gui.items.objects import Size

Grid = tuple[int, int]  # columns and rows of patches

SMALLEST, LARGEST = 1.5, 6.0  # the sides, in patches, of the objects that one level finds

_WANTED = 2.3  # patches across an example of the lower quartile
_LEAST = 6  # steps: 8 patches a side, below which there is no level
_COARSEST = 9  # steps: 23 patches a side
_ENLARGED = 11  # steps: 45 patches a side, beyond which no image is enlarged
_FINEST = 15  # steps: 181 patches a side, which bounds the time and disk that an image takes


@dataclass(frozen=True)
class Scale:
    """A pyramid of grids, each half as fine as the last. The first has 2 ** (step / 2) patches a side.

    Steps are whole, so that a new box seldom outdates stored tokens.
    """

    step: int
    levels: int
    side: float = 0  # of the typical example image, in pixels
    typical: float = 0  # the side of the typical example, in patches

    @classmethod
    def of(cls, boxes: Sequence[Floats], sizes: Sequence[Size]) -> Self:
        """Choose the scale for each example image's boxes, in shares, and its size."""
        boxed = [(_side(size), own) for own, size in zip(boxes, sizes, strict=True) if len(own)]
        side = sorted(side for side, _ in boxed)[(len(boxed) - 1) // 2]
        similar = [own for other, own in boxed if abs(_steps(other / side)) < 2]
        shares = np.sqrt(areas(np.concatenate(similar)))
        wanted = _steps(_WANTED / float(np.quantile(shares, 0.25)))
        step = min(max(wanted, _COARSEST), max(_steps(side / PATCH), _ENLARGED), _FINEST)
        patches = shares * 2 ** (step / 2)
        needed = 1 + max(math.ceil(math.log2(1.15 * patches.max() / LARGEST)), 0)
        return cls(step, min(needed, 1 + (step - _LEAST) // 2), side, float(np.median(patches)))

    def choices(self, size: Size) -> list[Self]:
        """Return the scales that may suit an image.

        One that is much larger or smaller than the examples may show the same view, or keep their pixel size.
        """
        shift = _steps(_side(size) / self.side)
        step = min(max(self.step + shift, 0), _FINEST)
        return [self, replace(self, step=step)] if abs(shift) >= 2 and step != self.step else [self]

    def for_example(self, boxes: Floats, size: Size) -> Self:
        """Return the choice at which an image's boxes are closest to the typical size."""
        if not len(boxes):
            return self
        share = float(np.median(np.sqrt(areas(boxes))))
        octaves = math.log2(share / self.typical)
        return min(self.choices(size), key=lambda scale: abs(scale.step / 2 + octaves))

    def grids(self, size: Size) -> list[Grid]:
        """Return the grid of each level for an image, finest first."""
        aspect = math.sqrt(size[0] / size[1])
        sides = (2 ** (self.step / 2 - level) for level in range(self.levels))
        # A patch with no neighbour looks like an object, whatever it shows.
        return [(max(round(side * aspect), 2), max(round(side / aspect), 2)) for side in sides]

    def sizes(self, level: int) -> tuple[float, float]:
        """Return the least and greatest side, in its patches, of the objects that a level finds."""
        return SMALLEST if level else 0, LARGEST if level + 1 < self.levels else math.inf


def _side(size: Size) -> float:
    return math.sqrt(size[0] * size[1])


def _steps(ratio: float) -> int:
    return round(2 * math.log2(ratio))
