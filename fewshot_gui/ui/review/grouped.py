"""A grid whose images come in groups, each under a heading."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from fewshot_gui.engine.records import Rows
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.painting import draw_text, variant
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import MARGIN, PADDING, GridLayout
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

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


class GroupedGrid(Grid):
    """A grid of groups. Up, Down or a click on a heading selects one, and a heading can be dragged."""

    def __init__(self, project: ProjectState, noun: str) -> None:
        super().__init__(project)
        self.groups: list[Rows] = []
        self._noun = noun
        self._starts: Rows = np.zeros(1, np.int64)

    def set_groups(self, groups: list[Rows], most: int, placeholder: str) -> None:
        """Show at most `most` images of each group. Only those can be selected."""
        self.groups = groups
        shown = [rows[:most] for rows in groups]
        self._starts = np.cumsum([0, *map(len, shown)])
        rows = np.concatenate([self.rows[:0], *shown])
        if self.isVisible() and not np.array_equal(rows, self.rows):
            self._project.selection.clear()  # it was a group, whose images may now be scattered
        self.set_rows(rows, placeholder)

    def set_rows(self, rows: Rows, placeholder: str = "") -> None:
        if len(rows) != self._starts[-1]:  # plain rows, or some files have gone
            self.groups, self._starts = [], np.zeros(1, np.int64)
        super().set_rows(rows, placeholder)

    def select_group(self, group: int) -> None:
        group = max(0, min(group, len(self.groups) - 1))
        first, end = self._starts[group : group + 2].tolist()
        self._project.selection.select(self.rows[first:end])
        self.reveal(end - 1)
        self.reveal(first)

    def make_layout(self, width: int, side: int, caption: int) -> GridLayout:
        if not self.groups:
            return super().make_layout(width, side, caption)
        return GroupedLayout(len(self.rows), width, side, caption, self._starts)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not isinstance(tile_layout := self.tile_layout, GroupedLayout):
            return
        with QPainter(self.viewport()) as painter:
            first, last = tile_layout.group_at(self._top), tile_layout.group_at(self._top + self.height())
            for group in range(first, last + 1):
                area = tile_layout.heading(group).translated(0, -self._top)
                title = f"⠿  {self._noun} {group + 1}"
                painter.setFont(variant(self.font(), strong=True))
                draw_text(painter, area, title, colours().text)
                area.adjust(painter.fontMetrics().horizontalAdvance(title) + 12, 0, 0, 0)
                shown, size = int(np.diff(self._starts[group : group + 2])[0]), len(self.groups[group])
                part = f"{shown} of {size:,} images; double-click for all"
                painter.setFont(self.font())
                draw_text(painter, area, part if shown < size else count(size, "image"), colours().muted)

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

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (group := self._heading_at(event.position().toPoint())) is None:
            super().mouseDoubleClickEvent(event)
        else:
            self._project.order.show_only(f"{self._noun} {group + 1}", self.groups[group])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}.get(event.key())
        if step and self.groups:
            group = self._current_group()
            self.select_group(0 if group is None else group + step)
        else:
            super().keyPressEvent(event)

    def _step(self, step: int) -> None:
        group = self._current_group()
        if self.isVisible() and group is not None and self._project.selection.count > 1:
            self.select_group(group + step)
        else:
            super()._step(step)

    def _current_group(self) -> int | None:
        position = self._position_of(self._project.selection.current)
        if position is None or not isinstance(self.tile_layout, GroupedLayout):
            return None
        return self.tile_layout.group_of(position)

    def _heading_at(self, point: QPoint) -> int | None:
        if not isinstance(self.tile_layout, GroupedLayout):
            return None
        point = point + QPoint(0, self._top)
        group = self.tile_layout.group_at(point.y())
        return group if self.tile_layout.heading(group).contains(point) else None
