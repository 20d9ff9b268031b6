"""One scale for all the images of a grid, and the bar that shows it."""

import math

import numpy as np
from PySide6.QtCore import QLineF, QRect, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from fewshot_gui.items import Rows
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_box, draw_text, draw_thumbnail
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_FITTING = 0.95  # the share of images that fit their tiles, so that a few giants do not make the rest specks
_SAMPLE = 4000
_LONGEST_BAR = 130
_PADDING = 10
_UNITS = (1e6, "m"), (1e3, "mm"), (1.0, "µm"), (1e-3, "nm")


def scale_bar(scale: float, pixel_size: float | None) -> tuple[float, str]:
    """Return the length on screen of a bar that stands for a round distance, and that distance."""
    most = _LONGEST_BAR / scale * (pixel_size or 1)
    power = 10.0 ** math.floor(math.log10(most))
    distance = next(step * power for step in (5, 2, 1) if step * power <= most * 1.0001)
    unit, name = (
        next((unit for unit in _UNITS if unit[0] <= distance), _UNITS[-1]) if pixel_size else (1, "px")
    )
    return distance / (pixel_size or 1) * scale, f"{distance / unit:,g} {name}"


class ScaleBar(QWidget):
    """Lies over a corner of a grid while that shows true sizes."""

    def __init__(self, project: ProjectState, grid: QAbstractScrollArea) -> None:
        super().__init__(grid)
        self._project, self._grid = project, grid
        self.scale: float | None = None  # pixels of the screen for one of an image
        self.length, self.text = 0.0, ""
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()

    def measure(self, rows: Rows, side: int) -> None:
        """Choose the scale for these rows, in tiles of this side."""
        longest, self.scale = self._project.true_size.longest, None
        if longest is not None and len(rows) and rows.max() < len(longest):
            sample = longest[rows[:: len(rows) // _SAMPLE + 1]]
            sample = sample[sample > 0]
            if len(sample):
                fitting = np.quantile(sample, _FITTING, method="higher")
                self.scale = side / 2 ** (math.ceil(4 * math.log2(fitting)) / 4)  # in steps, to hold still
                self.length, self.text = scale_bar(self.scale, self._project.snapshot.pixel_size)
                width = (
                    max(round(self.length), self.fontMetrics().horizontalAdvance(self.text)) + 2 * _PADDING
                )
                height, corner = self.fontMetrics().height() + 2 * _PADDING, self._grid.viewport().geometry()
                self.setGeometry(corner.right() - width - 8, corner.bottom() - height - 8, width, height)
        self.setVisible(self.scale is not None)
        self.update()

    def draw_image(self, painter: QPainter, area: QRect, row: int) -> None:
        """Draw a row's thumbnail in a square: to scale if there is one, and marked if it does not fit."""
        longest = self._project.true_size.longest
        if self.scale is None or longest is None or not longest[row] > 0:
            draw_thumbnail(painter, area, self._project, row)
            return
        wanted = longest[row] * self.scale
        inset = (area.width() - max(round(min(wanted, area.width())), 4)) // 2
        draw_box(painter, area, 4, colours().panel)
        draw_thumbnail(painter, area.adjusted(inset, inset, -inset, -inset), self._project, row)
        if wanted > 1.05 * area.width():
            text = f"{area.width() / wanted:.0%}"
            mark = painter.fontMetrics().boundingRect(text).adjusted(0, 0, 8, 0)
            mark.moveBottomRight(area.adjusted(0, 0, -3, -3).bottomRight())
            draw_box(painter, mark, 4, colours().raised, colours().faint)
            draw_text(painter, mark.adjusted(0, 0, -3, 0), text, colours().text, RIGHT)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, left, y = colours(), (self.width() - self.length) / 2, self.height() - _PADDING
        with QPainter(self) as painter:
            draw_box(painter, self.rect(), 6, theme.raised, theme.faint)
            draw_text(painter, self.rect().adjusted(0, 0, 0, -_PADDING), self.text, theme.text, CENTRE)
            painter.setPen(QPen(theme.text, 3, c=Qt.PenCapStyle.FlatCap))
            painter.drawLine(QLineF(left, y, left + self.length, y))
