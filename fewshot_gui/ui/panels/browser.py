"""The page that shows the whole folder: the filters above the grid."""

import numpy as np
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from fewshot_gui.ui.formatting import with_native_keys
from fewshot_gui.ui.panels.clips import ClipGrid
from fewshot_gui.ui.panels.column_filters import ColumnFilters
from fewshot_gui.ui.panels.filters import Filters
from fewshot_gui.ui.panels.grid_view import Headings
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.panels.tiles import describe_empty_folder
from fewshot_gui.ui.state.column_view import in_groups
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import stack


class Browser(Page):
    shows_selection = True

    def __init__(self, project: ProjectState) -> None:
        self.filters, self.columns, self.grid = Filters(project), ColumnFilters(project), ClipGrid(project)
        body = QWidget()
        stack(body, self.columns, (self.grid, 1))
        super().__init__(project, body)
        self._view = project.order.view
        self.advice.hide()
        self.header.addWidget(self.filters)
        self.setFocusProxy(self.grid)
        self.grid.installEventFilter(self)
        project.order.changed.connect(self._show_rows)
        self._show_rows(False)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave):
            self.project.order.point_at(event.type() == QEvent.Type.Enter)
        return False

    def _fill_grid(self, placeholder: str) -> None:
        rows, name = self.project.order.rows, self.project.order.view.grouped_by
        column = self.project.order.columns.get(name) if name else None
        if column is None:
            self.grid.set_rows(rows, placeholder)
            return
        groups = in_groups(column)
        starts = np.append(np.flatnonzero(np.diff(groups.codes[rows], prepend=-2)), len(rows))

        def heading(group: int) -> tuple[str, str]:
            value, size = groups.text(rows[starts[group]]), int(starts[group + 1] - starts[group])
            return f"{name}: {value}" if value else f"No {name}", self.project.snapshot.kind.count(size)

        self.grid.set_rows(rows, placeholder, Headings(starts, heading))

    def _show_rows(self, requested: bool) -> None:
        order, total = self.project.order, len(self.project.snapshot.listing.paths)
        filtered = with_native_keys("Nothing passes these filters.\nCtrl+0 shows them all again.")
        self._fill_grid(filtered if total else describe_empty_folder(self.project.snapshot))
        shown = f"{total:,}" if len(order.rows) == total else f"{len(order.rows):,} of {total:,}"
        self.setWindowTitle(f"All {self.project.snapshot.kind.plural}  {shown}")
        if requested:
            if order.view is not self._view:
                self.grid.verticalScrollBar().setValue(0)
            self._view = order.view
            self.grid.reveal_current()
            self.wanted.emit()
