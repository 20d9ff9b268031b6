"""Where each tile of a grid is: arithmetic only, so a million tiles cost no more than ten."""

from dataclasses import dataclass

from PySide6.QtCore import QPoint, QRect

MARGIN = 8
PADDING = 5  # between a tile's edge and its image; the selection shows in it


@dataclass(frozen=True)
class GridLayout:
    """Tiles by position, in the coordinates of the whole scrolled sheet."""

    count: int
    width: int
    side: int  # of the image
    caption: int  # the caption's height

    @property
    def tile_width(self) -> int:
        return self.side + 2 * PADDING

    @property
    def pitch(self) -> int:
        """From one line of tiles to the next."""
        return self.side + self.caption + 3 * PADDING + 2

    @property
    def columns(self) -> int:
        return max(1, (self.width - 2 * MARGIN) // (self.tile_width + 2))

    @property
    def height(self) -> int:
        return -(-self.count // self.columns) * self.pitch + 2 * MARGIN

    def tile(self, position: int) -> QRect:
        line, column = divmod(position, self.columns)
        stride = (self.width - 2 * MARGIN) / self.columns
        left = MARGIN + round(column * stride + max(0.0, stride - self.tile_width) / 2)
        return QRect(left, MARGIN + line * self.pitch, self.tile_width, self.pitch - 2)

    def position_at(self, point: QPoint) -> int | None:
        line = self.between(point.y(), point.y() + 1)
        return next((position for position in line if self.tile(position).contains(point)), None)

    def between(self, top: int, bottom: int) -> range:
        """The positions of the tiles that reach into this band."""
        first, last = (max(0, top - MARGIN) // self.pitch, -(-(bottom - MARGIN) // self.pitch))
        return range(min(first * self.columns, self.count), min(last * self.columns, self.count))
