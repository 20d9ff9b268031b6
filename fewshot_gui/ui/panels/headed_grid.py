"""A grid whose images come in groups, each under a heading."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent

from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.ui.painting import draw_text, variant
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import MARGIN, PADDING, GridLayout
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

Headings = Callable[[int], tuple[str, str]]
"""Gives a group's title, and the note beside it."""

_HEADING = 30  # its height


@dataclass(frozen=True)
class GroupedLayout(GridLayout):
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


class HeadedGrid(Grid):
    """A plain grid until it is given headings. A click on one selects its group, which can be dragged."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self._starts: Rows = np.zeros(1, np.int64)
        self.headings: Headings | None = None

    def set_headed_rows(self, rows: Rows, starts: Rows, headings: Headings, placeholder: str) -> None:
        """Show rows in groups. `starts` is the position of each group's first tile, then the count."""
        self._starts, self.headings = starts, headings if len(rows) else None
        super().set_rows(rows, placeholder)

    def set_rows(self, rows: Rows, placeholder: str = "") -> None:
        if len(rows) != self._starts[-1]:  # plain rows, or some files have gone
            self.remove_headings()
        super().set_rows(rows, placeholder)

    def remove_headings(self) -> None:
        """Have the next rows shown plainly."""
        self._starts, self.headings = np.zeros(1, np.int64), None

    def make_layout(self, width: int, side: int, caption: int) -> GridLayout:
        if not self.headings:
            return super().make_layout(width, side, caption)
        return GroupedLayout(len(self.rows), width, side, caption, self._starts)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not (self.headings and isinstance(tile_layout := self.tile_layout, GroupedLayout)):
            return
        with QPainter(self.viewport()) as painter:
            first, last = tile_layout.group_at(self._top), tile_layout.group_at(self._top + self.height())
            for group in range(first, last + 1):
                area, (title, note) = (
                    tile_layout.heading(group).translated(0, -self._top),
                    self.headings(group),
                )
                painter.setFont(variant(self.font(), strong=True))
                draw_text(painter, area, title, colours().text)
                area.adjust(painter.fontMetrics().horizontalAdvance(title) + 12, 0, 0, 0)
                painter.setFont(self.font())
                draw_text(painter, area, note, colours().muted)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (group := self._heading_at(event.position().toPoint())) is None:
            super().mousePressEvent(event)
        else:
            self._project.selection.select(self.rows[self._starts[group] : self._starts[group + 1]])
            self._pressed = event.position().toPoint()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._heading_at(event.position().toPoint()) is not None:
            self._pressed = None  # the whole group stays selected
        super().mouseReleaseEvent(event)

    def _heading_at(self, point: QPoint) -> int | None:
        if not isinstance(self.tile_layout, GroupedLayout):
            return None
        point = point + QPoint(0, self._top)
        group = self.tile_layout.group_at(point.y())
        return group if self.tile_layout.heading(group).contains(point) else None
