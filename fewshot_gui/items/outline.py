"""An object's outline as the pixels inside it, and the rules for objects at an image's border."""

import base64
import zlib
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Mask
from fewshot_gui.items.box import Box
from fewshot_gui.items.objects import Boxes, Size, pixel_box, share_box

Area = tuple[int, int, int, int]
"""A rectangle's x, y, width and height, in pixels of the upright image."""

BorderRule = Literal["all", "whole", "two-sides"]
BORDER_RULES: dict[BorderRule, str] = {
    "all": "Count them",
    "two-sides": "Count those at the top and the right",
    "whole": "Count none of them",
}

_AT_BORDER = 0.5  # pixels


class Outline(NamedTuple):
    """The pixels of one object, cut to their bounds. There is at least one."""

    image_width: int
    image_height: int
    x: int
    y: int
    width: int
    height: int
    bits: str  # row by row, packed, deflated and in base64

    @staticmethod
    def of(mask: Mask, x: int, y: int, size: Size) -> "Outline | None":
        """Return the outline of a mask whose corner is at x and y in an image, or None if it is empty."""
        rows, columns = np.flatnonzero(mask.any(1)).tolist(), np.flatnonzero(mask.any(0)).tolist()
        if not rows:
            return None
        inside = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        bits = base64.b64encode(zlib.compress(np.packbits(inside).tobytes())).decode()
        return Outline(*size, x + columns[0], y + rows[0], inside.shape[1], inside.shape[0], bits)

    @property
    def size(self) -> Size:
        return self.image_width, self.image_height

    @property
    def bounds(self) -> Area:
        return self.x, self.y, self.width, self.height

    @property
    def box(self) -> Box:
        return share_box(self.bounds, self.size)

    @property
    def mask(self) -> Mask:
        """Which pixels within the bounds are inside, shape [height, width]."""
        count = self.width * self.height
        packed = zlib.decompressobj().decompress(base64.b64decode(self.bits), count // 8 + 1)
        return np.unpackbits(np.frombuffer(packed, np.uint8), count=count).reshape(-1, self.width).view(bool)

    def mask_in(self, area: Area) -> Mask:
        """Return which pixels of any rectangle are inside."""
        x, y, width, height = area
        return _take(self.mask, np.arange(y, y + height) - self.y, np.arange(x, x + width) - self.x)

    def cut_to(self, box: Box) -> "Outline | None":
        area = pixel_box(box, self.size)
        return Outline.of(self.mask_in(area), *area[:2], self.size)

    def resized(self, size: Size) -> "Outline | None":
        """Return the outline in a copy of the image that has another size."""
        if size == self.size:
            return self
        x, y, width, height = pixel_box(self.box, size)
        rows = (np.arange(y, y + height) + 0.5) * self.image_height / size[1]
        columns = (np.arange(x, x + width) + 0.5) * self.image_width / size[0]
        return Outline.of(
            _take(self.mask, rows.astype(int) - self.y, columns.astype(int) - self.x), x, y, size
        )


class DrawnOutline(NamedTuple):
    """The outline that a person gave an object. After `item` come the fields of an `Outline`."""

    item: int
    image_width: int
    image_height: int
    x: int
    y: int
    width: int
    height: int
    bits: str

    @property
    def outline(self) -> Outline:
        return Outline(*self[1:])


def sides_at_border(boxes: Boxes, sizes: NDArray[np.integer]) -> Mask:
    """Return whether the left, top, right and bottom of each box reach its image's border, shape [N, 4]."""
    gaps = np.concatenate([boxes[:, :2], 1 - boxes[:, 2:]], axis=1) * np.tile(sizes, 2)
    return np.asarray(gaps < _AT_BORDER)


def is_counted(boxes: Boxes, sizes: NDArray[np.integer], rule: BorderRule) -> Mask:
    """Return which objects a rule counts. `sizes` has the width and height of each one's image."""
    excluded_sides = {"all": [], "two-sides": [0, 3], "whole": [0, 1, 2, 3]}[rule]
    return np.asarray(~sides_at_border(boxes, sizes)[:, excluded_sides].any(1))


def _take(mask: Mask, rows: NDArray[np.integer], columns: NDArray[np.integer]) -> Mask:
    """Return some rows and columns of a mask. Those beyond it are False."""
    height, width = mask.shape
    return np.asarray(np.pad(mask, 1)[np.ix_(rows.clip(-1, height) + 1, columns.clip(-1, width) + 1)])


class ShownOutline(NamedTuple):
    outline: Outline
    rings: list[NDArray[np.float64]]  # in shares of the image
    is_guess: bool
