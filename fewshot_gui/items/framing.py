"""What of an image the model looks at: channels, an intensity range, a region and tiles of that region.

An image is embedded as V views. The first is the whole region, and the tiles follow row by row.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import WHOLE, Box
from fewshot_gui.items.display import AUTOMATIC, Display, SharedRanges
from fewshot_gui.parallel import usable_cores

MAX_TILES = 256
LEAST_REGION = 0.02  # of a side

_STRIDE = 0.75  # of a tile, so that a subject of a quarter of one lies whole in some tile
_EDGE_SHARE = 0.6  # a view with less of a box than this, beside the view with the most, does not show it
MAX_VIEWS = 1_000_000
"""Of a folder that is read as tiles. Each takes 1 KB of memory."""


@dataclass(frozen=True)
class Framing:
    """The region, tiles, channels and intensity range in which a project's images are embedded."""

    region: Box = WHOLE
    columns: int = 1
    rows: int = 1
    display: Display = AUTOMATIC

    @classmethod
    def of(
        cls,
        region: Sequence[float] | None = None,
        tiles: int | Sequence[int] | None = None,
        channels: object = None,
        intensity: object = None,
        shared: object = None,
    ) -> Self:
        """Check what a user or a file gave. `tiles` is the number along each side, or (columns, rows)."""
        box = WHOLE if region is None else Box.of(region)
        if min(box.width, box.height) < LEAST_REGION:
            raise FewshotError(f"A region must span at least {LEAST_REGION:.0%} of each side.")
        grid = (1, 1) if tiles is None else tuple(tiles) if isinstance(tiles, Sequence) else (tiles, tiles)
        if len(grid) != 2 or not all(isinstance(count, Integral) and count >= 1 for count in grid):
            raise FewshotError(f"{tiles!r} is not a number of tiles. Give one for both sides, or two.")
        if math.prod(grid) > MAX_TILES:
            raise FewshotError(
                f"{grid[0]} by {grid[1]} tiles are too many: the most is {MAX_TILES} an image."
            )
        return cls(box, int(grid[0]), int(grid[1]), Display.of(channels, intensity, shared))

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `Project.frame` that give this framing."""
        place = {"region": list(self.region), "tiles": [self.columns, self.rows]}
        shown = {"channels": self.display.channels, "intensity": self.display.intensity}
        return place if self.display == AUTOMATIC else place | shown

    def setting(self) -> list[Any] | None:
        """Return the arguments of `of` as a project file holds them, or None for the default."""
        shared = [self.display.shared] if self.display.shared else []
        return None if self == Framing() else [*self.arguments().values(), *shared]

    def with_shared(self, shared: SharedRanges | None) -> Self:
        return replace(self, display=replace(self.display, shared=shared))

    @property
    def tiled(self) -> bool:
        return self.columns * self.rows > 1

    @property
    def views(self) -> int:
        return 1 + self.tiled * self.columns * self.rows

    def boxes(self) -> list[Box]:
        """Return the box of each view."""
        region = self.region
        width, height = region.width / _span(self.columns), region.height / _span(self.rows)
        corners = (
            (region.left + _STRIDE * column * width, region.top + _STRIDE * row * height)
            for row, column in np.ndindex(self.rows, self.columns)
        )
        return [region, *(Box(x, y, x + width, y + height) for x, y in corners)][: self.views]

    def showing(self, box: Box) -> NDArray[np.bool_]:
        """Return which views show a box best, shape [V]: tiles, unless it is larger than they are."""
        views = np.array(self.boxes())
        sides = np.minimum(views[:, 2:], box[2:]) - np.maximum(views[:, :2], box[:2])
        shared = sides.clip(0).prod(1)
        overlap = shared / ((views[:, 2:] - views[:, :2]).prod(1) + box.width * box.height - shared)
        chosen: NDArray[np.bool_] = overlap >= _EDGE_SHARE * overlap.max()
        return chosen

    def canvas(self, size: int) -> tuple[int, int]:
        """Return the width and height at which the region's tiles have `size` pixels."""
        return size + self.stride(size) * (self.columns - 1), size + self.stride(size) * (self.rows - 1)

    def stride(self, size: int) -> int:
        return round(_STRIDE * size)

    def least_side(self, size: int) -> int:
        """Return the side length at which an image has all the detail that views of `size` pixels hold."""
        width, height = self.canvas(size)
        return math.ceil(max(width / self.region.width, height / self.region.height))

    def whole(self, image: Image.Image, size: int) -> NDArray[np.uint8]:
        """Return the region squeezed into a square, shape [size, size, 3]."""
        return self._resized(image, (size, size))

    def cut(self, image: Image.Image, size: int) -> list[NDArray[np.uint8]]:
        """Return each view, shape [size, size, 3]."""
        views = [self.whole(image, size)]
        if self.tiled:
            canvas, stride = self._resized(image, self.canvas(size)), self.stride(size)
            for row, column in np.ndindex(self.rows, self.columns):
                views.append(canvas[row * stride :, column * stride :][:size, :size].copy())
        return views

    def _resized(self, image: Image.Image, size: tuple[int, int]) -> NDArray[np.uint8]:
        (left, top, right, bottom), (width, height) = self.region, image.size
        box = left * width, top * height, right * width, bottom * height
        return np.array(image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=3))


def _span(tiles: int) -> float:
    """Return the length of a row of overlapping tiles, in tiles."""
    return 1 + _STRIDE * (tiles - 1)


def check_size(framing: Framing, images: int) -> None:
    if framing.tiled and framing.views * images > MAX_VIEWS:
        raise FewshotError(
            f"{images:,} images of {framing.views} views each are too many: the most is {MAX_VIEWS:,} views. "
            "Use fewer tiles, or a region."
        )


def for_several_labels(framing: Framing, images: int) -> Framing:
    """Return a framing with four tiles, if they fit: one of several subjects fills only part of an image."""
    wanted = replace(framing, columns=2, rows=2)
    return framing if framing.tiled or wanted.views * images > MAX_VIEWS else wanted


@dataclass(frozen=True)
class Pace:
    """The cost of reading an image, on one core."""

    decoding: float  # seconds, for an image at its full size
    view: float  # seconds
    view_bytes: int  # in the cache
    size: int  # of a view, in pixels

    def seconds(self, framing: Framing, images: int) -> float:
        return images * (self.decoding + framing.views * self.view) / usable_cores()
