"""A grid of groups that the keyboard steps through one by one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent

from fewshot_gui.prediction.predictions import Rows
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.panels.headed_grid import GroupedLayout, HeadedGrid
from fewshot_gui.ui.state.project import ProjectState


class GroupedGrid(HeadedGrid):
    """Up or Down selects a group, and a double click on its heading shows all of it."""

    def __init__(self, project: ProjectState, noun: str) -> None:
        super().__init__(project)
        self.groups: list[Rows] = []
        self._noun = noun

    def set_groups(self, groups: list[Rows], most: int, placeholder: str) -> None:
        """Show at most `most` images of each group. Only those can be selected."""
        self.groups = groups
        shown = [rows[:most] for rows in groups]
        rows = np.concatenate([self.rows[:0], *shown])
        if self.isVisible() and not np.array_equal(rows, self.rows):
            self._project.selection.clear()  # it was a group, whose images may now be scattered
        self.set_headed_rows(rows, np.cumsum([0, *map(len, shown)]), self._heading, placeholder)

    def remove_headings(self) -> None:
        super().remove_headings()
        self.groups = []

    def select_group(self, group: int) -> None:
        group = max(0, min(group, len(self.groups) - 1))
        first, end = self._starts[group : group + 2].tolist()
        self._project.selection.select(self.rows[first:end])
        self.reveal(end - 1)
        self.reveal(first)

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

    def _heading(self, group: int) -> tuple[str, str]:
        shown, size = int(np.diff(self._starts[group : group + 2])[0]), len(self.groups[group])
        part = f"{shown} of {size:,} images; double-click for all"
        return f"⠿  {self._noun} {group + 1}", part if shown < size else count(size, "image")
