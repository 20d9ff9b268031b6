"""Where each tile of a grid is: arithmetic only, so a million tiles cost no more than ten."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPoint, QRect

from fewshot_gui.items import Rows

MARGIN = 8
PADDING = 5  # between a tile's edge and its image; the selection shows in it
_GAP = 2
_HEADING = 30  # its height
SMALLEST_SIDE = 16  # side of an image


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
        return max(SMALLEST_SIDE, ((self.width - 2 * MARGIN) // self.columns - 2 * PADDING - _GAP) // 4 * 4)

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


@dataclass(frozen=True)
class GroupedLayout(GridLayout):
    """Tiles in groups, each of which starts a new line under a heading."""

    starts: Rows  # [G + 1] the position of each group's first tile, then the count

    @cached_property
    def _tops(self) -> Rows:
        """The y of each heading, then of the space below the last group, shape [G + 1]."""
        heights = -(-np.diff(self.starts) // self.columns) * self.pitch + _HEADING
        return np.concatenate([[0], heights.cumsum()])

    @property
    def height(self) -> int:
        return int(self._tops[-1]) + 2 * MARGIN

    def group_of(self, position: int) -> int:
        return min(int(self.starts.searchsorted(position, "right")), len(self.starts) - 1) - 1

    def group_at(self, y: int) -> int:
        return int(np.clip(self._tops.searchsorted(y - MARGIN, "right") - 1, 0, len(self.starts) - 2))

    def heading(self, group: int) -> QRect:
        left = super().tile(0).left() + PADDING
        return QRect(left, MARGIN + int(self._tops[group]), self.width - 2 * left, _HEADING)

    def tile(self, position: int) -> QRect:
        group = self.group_of(position)
        return (
            super().tile(position - int(self.starts[group])).translated(0, int(self._tops[group]) + _HEADING)
        )

    def between(self, top: int, bottom: int) -> range:
        return range(self._line_start(top, 0), self._line_start(bottom, 1))

    def _line_start(self, y: int, lines_on: int) -> int:
        group = self.group_at(y)
        line = max(0, (y - self.heading(group).bottom()) // self.pitch + lines_on)
        return min(int(self.starts[group]) + line * self.columns, int(self.starts[group + 1]))
