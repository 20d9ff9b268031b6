"""A grid of groups that the keyboard steps through one by one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent

from fewshot_gui.items import Rows
from fewshot_gui.ui.formatting import count_items
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import GroupedLayout
from fewshot_gui.ui.panels.grid_view import Headings
from fewshot_gui.ui.state.project import ProjectState


class GroupedGrid(Grid):
    """Up or Down selects a group, and a double click on its heading shows all of it."""

    def __init__(self, project: ProjectState, noun: str) -> None:
        super().__init__(project)
        self._groups: list[Rows] = []
        self._noun = noun

    @property
    def groups(self) -> list[Rows]:
        return self._groups if self.headings else []

    def set_groups(self, groups: list[Rows], most: int, placeholder: str) -> None:
        """Show at most `most` images of each group. Only those can be selected."""
        self._groups = groups
        shown = [rows[:most] for rows in groups]
        rows = np.concatenate([self.rows[:0], *shown])
        if self.isVisible() and not np.array_equal(rows, self.rows):
            self.project.selection.clear()  # it was a group, whose images may now be scattered

        def heading(group: int) -> tuple[str, str]:
            size = count_items(self.project.snapshot, len(groups[group]))
            note = f"{most} of {size}; double-click for all" if len(groups[group]) > most else size
            return f"⠿  {self._noun} {group + 1}", note

        self.set_rows(rows, placeholder, Headings(np.cumsum([0, *map(len, shown)]), heading))

    def step(self, step: int) -> None:
        group = self._current_group()
        if group is not None and self.project.selection.count > 1:
            self._go_to_group(group + step)
        else:
            super().step(step)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        group = self.heading_at(event.position().toPoint())
        if group is None:
            super().mouseDoubleClickEvent(event)
        else:
            self.project.order.show_only(f"{self._noun} {group + 1}", self.groups[group])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up.value: -1, Qt.Key.Key_Down.value: 1}.get(event.key())
        if step and self.groups:
            group = self._current_group()
            self._go_to_group(0 if group is None else group + step)
        else:
            super().keyPressEvent(event)

    def _go_to_group(self, group: int) -> None:
        if self.headings:
            group = max(0, min(group, len(self.groups) - 1))
            self.select_group(group)
            self.reveal(int(self.headings.starts[group + 1]) - 1)
            self.reveal(int(self.headings.starts[group]))

    def _current_group(self) -> int | None:
        position = self.position_of(self.project.selection.current)
        if position is None or not isinstance(self.tile_layout, GroupedLayout):
            return None
        return self.tile_layout.group_of(position)
