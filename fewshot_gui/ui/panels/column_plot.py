"""A histogram of a numeric column for each class, such as the sizes of objects."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items.column import Column
from fewshot_gui.ui.dialogs.common import Dialog, save_picture
from fewshot_gui.ui.painting import CENTRE, LEFT, draw_bars, draw_class, draw_text
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import scrolling_area

_BARS = 40
_NAMES = 220  # the width of their column
_LINE = 90  # the height of a class
_SCALE = 48  # its height
_MARKS = 5


class ColumnPlot(QWidget):
    """Shows the grid's counted items, as they were when it opened. Each class has its own height."""

    def __init__(self, project: ProjectState, column: Column) -> None:
        super().__init__()
        self._snapshot, self._name, numbers = project.snapshot, column.name, column.numbers
        assert numbers is not None
        rows = np.sort(project.order.rows)
        is_counted = self._snapshot.listing.is_counted(self._snapshot.border)
        rows = rows[is_counted[rows]]
        labels = self._snapshot.predictions.labels(rows)
        values = numbers[rows[labels.rows]]
        classes, values = labels.classes[np.isfinite(values)], values[np.isfinite(values)]
        self.by_class = {index: values[classes == index] for index in np.unique(classes).tolist()}
        self._edges = np.histogram_bin_edges(values, _BARS)
        self.setMinimumSize(_NAMES + 400, _SCALE + _LINE * max(len(self.by_class), 1))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, width = colours(), self.width() - _NAMES - 40
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.canvas)
            if not self.by_class:
                draw_text(
                    painter, self.rect(), "Nothing in the grid has a class and a value.", theme.muted, CENTRE
                )
                return
            for line, index in enumerate(self.by_class):
                self._draw_class(painter, QRect(_NAMES, line * _LINE + 10, width, _LINE - 10), index)
            top = _LINE * len(self.by_class) + 2
            for share in np.linspace(0, 1, _MARKS).tolist():
                value, x = np.interp(share, [0, 1], self._edges[[0, -1]]), _NAMES + round(share * width)
                painter.fillRect(x, top - 2, 1, 4, theme.faint)
                draw_text(painter, QRect(x - 40, top + 2, 80, 18), self._short(value), theme.muted, CENTRE)
            draw_text(painter, QRect(_NAMES, top + 22, width, 20), self._name, theme.text, CENTRE)

    def _draw_class(self, painter: QPainter, band: QRect, index: int) -> None:
        values, theme = self.by_class[index], colours()
        draw_class(painter, QRect(16, band.bottom() - 44, _NAMES - 24, 24), self._snapshot, index)
        summary = f"n = {len(values):,}, median {self._short(np.median(values))}"
        draw_text(painter, QRect(16, band.bottom() - 20, _NAMES - 24, 20), summary, theme.muted, LEFT)
        counts = np.histogram(values, self._edges)[0]
        draw_bars(painter, band, counts / counts.max(), QColor(self._snapshot.classes[index].colour))
        painter.fillRect(band.left(), band.bottom(), band.width(), 1, theme.faint)

    def _short(self, value: float | np.floating) -> str:
        """Return a value to about a thousandth of the scale."""
        decimals = max(0, 2 - int(np.floor(np.log10(np.ptp(self._edges)))))
        return f"{value:,.{decimals}f}"


def plot_column(project: ProjectState, name: str) -> None:
    column = project.order.columns.get(name)
    if column is None or column.value_numbers is None:
        project.say(f"{name} is being read. Try again in a moment.")
        return
    plot = ColumnPlot(project, column)
    dialog = Dialog(project.window, name, scrolling_area(plot))
    dialog.add_buttons(reject="Close")
    dialog.add_button("Save picture…", lambda: save_picture(project, plot, "histogram"))
    dialog.resize(780, min(plot.minimumHeight() + 110, 640))
    dialog.open()
