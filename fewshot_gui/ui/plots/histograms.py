"""For each class, how far the folder's images are from it."""

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.plots import Histograms
from fewshot_gui.ui.painting import CENTRE, LEFT, RIGHT, draw_class, draw_text
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot, PlotPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort, class_index
from fewshot_gui.ui.theme import colours

_NAMES = 220  # the width of their column
_TOP = 44  # above the first class: the scale
_LINE_HEIGHTS = 26, 110
_TICKS = 8  # the room below a class's bars
_GRIP = 6  # how close to the threshold a press takes hold of it


class HistogramsPage(PlotPage):
    def __init__(self, project: ProjectState) -> None:
        self.plot = HistogramsPlot(project)
        super().__init__(project, "Each class", self.plot, queries.histograms())
        self.advice.setText(
            "How far everything is from each class, with its own in colour. Drag across bars to see them."
        )


class HistogramsPlot(Plot[Histograms | None]):
    """A histogram for each class, its own images in its colour. Heights are square roots of counts."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.histograms: Histograms | None = None
        self._pressed: QPointF | None = None
        self._pointer = QPointF()
        self.setMouseTracking(True)
        project.selection.changed.connect(self.update)
        project.detailed.connect(self.update)

    def set_reply(self, reply: Histograms | None) -> None:
        self.histograms = reply
        self.setMinimumHeight(_TOP + _LINE_HEIGHTS[0] * len(reply.classes) if reply else 0)
        self.update()

    def x_of(self, distance: float) -> float:
        return float(np.interp(distance, self._range(), self._span()))

    def band(self, line: int) -> QRect:
        """Return the area of a class's bars."""
        left, right = self._span()
        return QRect(left, _TOP + line * self._line_height(), right - left, self._line_height() - _TICKS - 2)

    def moveEvent(self, event: QEvent) -> None:
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._pointer = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position()
        holds = self.histograms and self._holds_threshold(self._pressed or self._pointer)
        self.setCursor(Qt.CursorShape.SizeHorCursor if holds else Qt.CursorShape.ArrowCursor)
        if self._pressed:
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        self.update()
        if not (pressed and self.histograms):
            return
        start, end = self._distance_at(pressed.x()), self._distance_at(event.position().x())
        line = self._line_at(pressed)
        if self._holds_threshold(pressed):
            self.project.send(edits.set_unknown_threshold(end))
        elif 0 <= line < len(self.histograms.classes):
            edges, name = self.histograms.edges, self.histograms.classes[line]
            first, last = np.clip(edges.searchsorted(sorted([start, end])), 1, len(edges) - 1)
            low, high = float(edges[first - 1]), float(edges[last])
            title = f"{low:.2f} to {high:.2f} from {name}"
            high = high if last < len(edges) - 1 else np.inf  # the last bar also holds all beyond it
            self.open_images(title, Sort.DISTANCE, queries.rows_within(name, low, high))

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        if not self.histograms:
            return NO_EXAMPLES
        if self._pressed and not self._holds_threshold(self._pressed):
            band = self.band(self._line_at(self._pressed))
            swept = QRectF(QPointF(self._pressed.x(), band.top()), QPointF(self._pointer.x(), band.bottom()))
            painter.fillRect(swept.normalized(), colours().tint)
        for line in range(len(self.histograms.classes)):
            if self.band(line).adjusted(-_NAMES, 0, 0, _TICKS).intersects(area):
                self._paint_class(painter, self.histograms, line)
        self._paint_scale(painter, 0 if area == self.rect() else -self.y())  # a saved picture is not scrolled
        return None

    def _paint_class(self, painter: QPainter, histograms: Histograms, line: int) -> None:
        snapshot, theme = self.project.snapshot, colours()
        band, name = self.band(line), histograms.classes[line]
        index = class_index(snapshot, name)
        if index is None:
            return
        colour = QColor(snapshot.classes[index].colour)
        draw_class(painter, QRect(16, band.bottom() - 18, _NAMES - 24, 24), snapshot, index)
        nearest = histograms.nearest[line]
        total = nearest + histograms.others[line]
        width, unit = band.width() / len(total), band.height() / max(total.max(), 1) ** 0.5
        for counts, pen_colour in ((total, theme.line), (nearest, colour)):
            for bar in np.flatnonzero(counts).tolist():
                height = unit * counts[bar] ** 0.5
                painter.fillRect(
                    QRectF(band.left() + bar * width, band.bottom() - height, width - 1, height), pen_colour
                )
        painter.fillRect(band.left(), band.bottom(), band.width(), 1, theme.faint)
        ticks = np.unique(np.interp(histograms.examples[line], self._range(), self._span()).astype(int))
        for x in ticks.tolist():
            painter.fillRect(x, band.bottom() + 2, 1, _TICKS - 3, theme.text)
        distances = self.project.details.prediction.distances if self.project.details else None
        if distances and name in distances:
            x = self.x_of(distances[name])
            painter.setPen(QPen(theme.accent, 2))
            painter.setBrush(theme.accent)
            painter.drawLine(QLineF(x, band.top() + 4, x, band.bottom()))
            painter.drawEllipse(QPointF(x, band.top() + 4), 2.5, 2.5)

    def _paint_scale(self, painter: QPainter, top: int) -> None:
        """Paint the scale, which stays in sight while the classes scroll, and the threshold."""
        painter.fillRect(0, top, self.width(), _TOP - 4, colours().canvas)
        theme, (left, right), (low, high) = colours(), self._span(), self._range()
        scale = QRect(left, top + 2, right - left, 18)
        draw_text(painter, scale, f"{low:.2f}  near", theme.muted, LEFT)
        draw_text(painter, scale, f"far  {high:.2f}", theme.muted, RIGHT)
        if self.project.snapshot.is_metric:
            held = self._pressed and self._holds_threshold(self._pressed)
            x = self._pointer.x() if held else self.x_of(self.project.snapshot.unknown_above)
            words = f"unknown beyond {self._distance_at(x):.2f} (drag to change)"
            place = QRect(min(round(x) - 130, self.width() - 260), top + 20, 260, 18)
            draw_text(painter, place, words, theme.text, CENTRE)
            painter.setPen(QPen(theme.muted, 1, Qt.PenStyle.DashLine))
            painter.drawLine(QLineF(x, top + _TOP - 4, x, self.band(self._lines() - 1).bottom() + 8))

    def _holds_threshold(self, point: QPointF) -> bool:
        return (
            self.project.snapshot.is_metric
            and abs(point.x() - self.x_of(self.project.snapshot.unknown_above)) <= _GRIP
        )

    def _distance_at(self, x: float) -> float:
        return float(np.interp(x, self._span(), self._range()))

    def _line_at(self, point: QPointF) -> int:
        return int((point.y() - _TOP) // self._line_height())

    def _lines(self) -> int:
        return len(self.histograms.classes) if self.histograms else 1

    def _line_height(self) -> int:
        return int(np.clip((self.height() - _TOP) // self._lines(), *_LINE_HEIGHTS))

    def _span(self) -> tuple[int, int]:
        return _NAMES, max(self.width() - 24, _NAMES + 1)

    def _range(self) -> tuple[float, float]:
        return (self.histograms.edges[0], self.histograms.edges[-1]) if self.histograms else (0, 1)
