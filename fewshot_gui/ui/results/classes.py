"""The result that every project has: how many items each class has, and how many of those are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from fewshot_gui.items import Status, is_known
from fewshot_gui.ui.painting import RIGHT, draw_box, draw_class, draw_text, faded
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import scrolling_area

_TOP, _MARGIN = 34, 16
_FIGURE = 78  # the width of a column of numbers
_HEADINGS = "Checked", "Guessed", "Total"


class ClassesPage(Page):
    title = "Classes"
    hint = "Solid bars are checked, and pale ones are guesses. Click a class to see it."
    follows = "predictions", "classes"

    def __init__(self, project: ProjectState) -> None:
        self.plot = ClassesPlot(project)
        super().__init__(project, scrolling_area(self.plot))

    def ask(self) -> None:
        snapshot = self.project.snapshot
        labels, size = snapshot.predictions.labels(), len(snapshot.classes)
        known = np.bincount(labels.classes[is_known(labels.marks)], minlength=size).tolist()
        totals = np.bincount(labels.classes, minlength=size).tolist()
        lines = [
            ClassCount(entry.name, known[index], totals[index])
            for index, entry in enumerate(snapshot.classes)
        ]
        self.plot.set_reply(sorted(lines, key=lambda line: -line.total))


class ClassCount(NamedTuple):
    name: str
    known: int
    total: int


class ClassesPlot(Plot[list[ClassCount]]):
    """A bar for each class, from the commonest down, and then the number of unknown items."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.lines: list[ClassCount] = []
        self._pitch = self.fontMetrics().height() + 14
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def set_reply(self, reply: list[ClassCount]) -> None:
        self.lines = reply
        self.setMinimumHeight(_TOP + self._pitch * (len(reply) + 1) + _MARGIN)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        place = (int(event.position().y()) - _TOP) // self._pitch
        if 0 <= place < len(self.lines):
            self.project.order.show(label=self.lines[place].name, status=None, picked=None)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        if not self.lines:
            return NO_EXAMPLES
        snapshot, theme = self.project.snapshot, colours()
        self._draw_figures(painter, self._line(-1), _HEADINGS, theme.muted)
        longest = max(self.fontMetrics().horizontalAdvance(line.name) for line in self.lines)
        names = min(max(longest, 60) + 40, self.width() // 3)
        unit = (self.width() - 3 * _MARGIN - names - 3 * _FIGURE) / max(self.lines[0].total, 1)
        for place, (name, known, total) in enumerate(self.lines):
            line, index = self._line(place), snapshot.class_index(name)
            if index is None or not line.intersects(area):
                continue
            draw_class(painter, QRect(line.left(), line.top(), names - 8, line.height()), snapshot, index)
            colour = QColor(snapshot.classes[index].colour)
            bar = QRectF(line.left() + names, line.top() + 6, unit * total, line.height() - 12)
            draw_box(painter, bar, 3, faded(colour, 0.35))
            bar.setWidth(unit * known)
            draw_box(painter, bar, 3, colour)
            self._draw_figures(painter, line, (f"{known:,}", f"{total - known:,}", f"{total:,}"), theme.text)
        line, unknown = self._line(len(self.lines)), self.project.counts.by_status[Status.UNKNOWN]
        if unknown:
            draw_text(painter, line, "Unknown", theme.muted)
            self._draw_figures(painter, line, ("", "", f"{unknown:,}"), theme.muted)
        return None

    def _line(self, place: int) -> QRect:
        return QRect(_MARGIN, _TOP + place * self._pitch, self.width() - 2 * _MARGIN, self._pitch)

    def _draw_figures(self, painter: QPainter, line: QRect, figures: Sequence[str], colour: QColor) -> None:
        painter.fillRect(line.left(), line.bottom(), line.width(), 1, colours().hover)
        for column, figure in enumerate(reversed(figures)):
            draw_text(painter, line.adjusted(0, 0, -column * _FIGURE, 0), figure, colour, RIGHT)
