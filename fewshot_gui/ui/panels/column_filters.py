"""The lines above the grid that filter, sort and group it by a column of metadata, one line a column."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLineEdit, QWidget

from fewshot_gui.items.column import NO_VALUE, Column, parse_numbers
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.panels.column_plot import plot_column
from fewshot_gui.ui.panels.filters import FilterBox, FilterField
from fewshot_gui.ui.state.column_view import MOST_LISTED, ColumnFilter
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.widgets import STRETCH, ElidedLabel, button, fill, stack


class ColumnLine(QWidget):
    def __init__(self, project: ProjectState, name: str) -> None:
        super().__init__()
        self._project, self._name, order = project, name, project.order
        self._shown: tuple[Column, str | None] | None = None
        title = ElidedLabel("strong", Qt.TextElideMode.ElideMiddle)
        title.setText(name)
        title.setToolTip(for_tooltip(name))
        title.setFixedWidth(130)
        self.value = FilterBox(f"Value of {name}", lambda value: self._narrow(value=value), letters=14)
        self.low, self.high = self._field("From", 76), self._field("To", 76)
        self.text = self._field("Contains", 160)
        self.sorts, self.groups = QCheckBox("Sort"), QCheckBox("Group")
        self.sorts.clicked.connect(lambda on: order.show(sort=name if on else Sort.NAME))
        self.groups.clicked.connect(lambda on: order.show(grouped_by=name if on else None))
        for box in (self.sorts, self.groups):
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.plot = button("Plot", lambda: plot_column(project, name), "quiet")
        self.remove = button("✕", lambda: order.drop_column(name), "quiet", name=f"Stop filtering by {name}")
        row = fill(QHBoxLayout(self), margins=(16, 2, 14, 2), spacing=6)
        fill(row, title, self.value, self.low, self.high, self.text, STRETCH)
        fill(row, self.plot, self.sorts, self.groups, self.remove)
        for field in (self.value, self.low, self.high, self.text, self.plot):
            field.hide()

    def show_filter(self, chosen: ColumnFilter) -> None:
        order = self._project.order
        self.sorts.setChecked(order.view.sort == self._name)
        self.groups.setChecked(order.view.grouped_by == self._name)
        column = order.columns.get(self._name)
        if column and (column, chosen.value) != self._shown:
            self._shown, is_short = (column, chosen.value), len(column.values) <= MOST_LISTED
            listed = column.values if is_short else filter(None, [chosen.value])
            options = {None: "Any value"} | {value: value for value in listed}
            if (column.codes == NO_VALUE).any():
                options[""] = "No value"
            self.value.offer(options)
            self.value.setVisible(len(options) > 1)
            self.text.setVisible(not is_short and column.value_numbers is None)
            for field in (self.low, self.high, self.plot):
                field.setVisible(column.value_numbers is not None)
        self.value.show_value(chosen.value)
        self.text.show_text(chosen.text)
        for field, limit in ((self.low, chosen.low), (self.high, chosen.high)):
            if limit is None and not field.hasFocus():
                field.show_text("")

    def _field(self, name: str, width: int) -> FilterField:
        return FilterField(self._project, name, self._read_fields, width)

    def _read_fields(self) -> None:
        self._narrow(low=self._number(self.low), high=self._number(self.high), text=self.text.text().strip())

    def _number(self, field: QLineEdit) -> float | None:
        text = field.text().strip()
        if not text:
            return None
        numbers = parse_numbers([text])
        if numbers is None or math.isnan(numbers[0]):
            if text not in ("-", "+", ".", ","):  # which may be the start of one
                self._project.say(f"{text} is not a number.")
            return None
        return float(numbers[0])

    def _narrow(self, **changes: Any) -> None:
        old = self._project.order.view.columns
        new = tuple(
            replace(column_filter, **changes) if column_filter.name == self._name else column_filter
            for column_filter in old
        )
        if new != old:
            self._project.order.show(columns=new)


class ColumnFilters(QWidget):
    """Has a line for each column of the view."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.lines: dict[str, ColumnLine] = {}
        self._column = stack(self)
        project.order.view_changed.connect(self._show_view)
        project.order.columns.arrived.connect(self._show_view)

    def _show_view(self) -> None:
        chosen = {column_filter.name: column_filter for column_filter in self._project.order.view.columns}
        for name in self.lines.keys() - chosen.keys():
            line = self.lines.pop(name)
            line.hide()
            line.deleteLater()
        for name, column_filter in chosen.items():
            if name not in self.lines:
                self.lines[name] = ColumnLine(self._project, name)
                self._column.addWidget(self.lines[name])
            self.lines[name].show_filter(column_filter)
