"""Where each tile of a grid is: arithmetic only, so a million tiles cost no more than ten."""

from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QPoint, QRect

MARGIN = 8
PADDING = 5  # between a tile's edge and its image; the selection shows in it
_GAP = 2


@dataclass(frozen=True)
class GridLayout:
    """The geometry of a grid's tiles, in the coordinates of the whole scrolled area."""

    count: int
    width: int
    wanted_side: int  # of an image; tiles grow or shrink a little from it, to fill the width
    caption: int  # the caption's height

    @cached_property
    def columns(self) -> int:
        return max(1, round((self.width - 2 * MARGIN) / (self.wanted_side + 2 * PADDING + _GAP)))

    @cached_property
    def side(self) -> int:
        """An image's side, in steps of four, so that a resize does not rescale at every pixel."""
        return max(16, ((self.width - 2 * MARGIN) // self.columns - 2 * PADDING - _GAP) // 4 * 4)

    @property
    def pitch(self) -> int:
        """The distance from one line of tiles to the next."""
        return self.side + self.caption + 3 * PADDING + _GAP

    @property
    def height(self) -> int:
        return -(-self.count // self.columns) * self.pitch + 2 * MARGIN

    def tile(self, position: int) -> QRect:
        line, column = divmod(position, self.columns)
        stride = (self.width - 2 * MARGIN) / self.columns
        left = MARGIN + round(column * stride)
        return QRect(left, MARGIN + line * self.pitch, self.side + 2 * PADDING, self.pitch - _GAP)

    def position_at(self, point: QPoint) -> int | None:
        line = self.between(point.y(), point.y() + 1)
        return next((position for position in line if self.tile(position).contains(point)), None)

    def between(self, top: int, bottom: int) -> range:
        """Return the positions of the tiles that reach into this band."""
        first, last = (max(0, top - MARGIN) // self.pitch, -(-(bottom - MARGIN) // self.pitch))
        return range(min(first * self.columns, self.count), min(last * self.columns, self.count))
