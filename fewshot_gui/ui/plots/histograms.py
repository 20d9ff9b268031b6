"""For each class, how far the folder's images are from it."""

import math
from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QResizeEvent

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.plots import Histograms
from fewshot_gui.ui.formatting import describe_distance
from fewshot_gui.ui.painting import CENTRE, LEFT, RIGHT, draw_bars, draw_class, draw_text, variant
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot, PlotPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import ToolTips

_NAMES = 250  # the width of their column
_NAMES_SHARE = 0.7  # of a cell that is too narrow for that
_NUMBER = 36  # the part of it that holds the selected image's distance
_NARROWEST = 240  # cell
_MARGIN = 16
_FEW = 20  # classes; with more, the page needs the room of the bins
_TOP = 44  # above the first class: the scale
_LINE_HEIGHTS = 19, 110
_TICKS = 6  # the room below a class's bars
_GRIP = 6  # how close to the threshold a press takes hold of it


class HistogramsPage(PlotPage):
    title = "Each class"
    hint = "How far everything is from each class, with its own in colour. Drag across bars to see them."

    def __init__(self, project: ProjectState) -> None:
        self.plot = HistogramsPlot(project)
        super().__init__(project, self.plot, queries.histograms())
        project.distances_wanted.connect(self.wanted)

    def wants_bins(self) -> bool:
        return len(self.project.snapshot.classes) <= _FEW


class HistogramsPlot(Plot[Histograms | None]):
    """A histogram for each class, its own images in its colour. Heights are square roots of counts.

    Classes that do not fit in one column take several, and the nearest to the selected image comes first.
    """

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.histograms: Histograms | None = None
        self._order: list[int] = []  # the line of the histograms at each place
        self._columns = self._rows = 1
        self._pressed: QPointF | None = None
        self._pointer = QPointF()
        self.setMouseTracking(True)
        ToolTips(self, self._tooltip_at)
        project.selection.changed.connect(self.update)
        project.detailed.connect(self._arrange)

    def set_reply(self, reply: Histograms | None) -> None:
        self.histograms = reply
        self._arrange()

    def cell(self, place: int) -> QRect:
        """Return the area of a class's name and bars. Places run down each column in turn."""
        column, row = divmod(place, self._rows)
        width = (self.width() - _MARGIN) // self._columns
        height = int(np.clip((self.height() - _TOP) // self._rows, *_LINE_HEIGHTS))
        return QRect(_MARGIN + column * width, _TOP + row * height, width - _MARGIN, height)

    def band(self, place: int) -> QRect:
        """Return the area of a class's bars."""
        cell = self.cell(place)
        return cell.adjusted(min(_NAMES, round(_NAMES_SHARE * cell.width())), 0, 0, -_TICKS - 2)

    def x_of(self, distance: float, place: int = 0) -> float:
        return float(np.interp(distance, self._range(), self._span(place)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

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
        start, end = self._distance_at(pressed.x(), pressed), self._distance_at(event.position().x(), pressed)
        place = self._place_at(pressed)
        if self._holds_threshold(pressed):
            self.project.send(edits.set_unknown_threshold(end))
        elif place is not None:
            edges, name = self.histograms.edges, self.histograms.classes[self._order[place]]
            first, last = np.clip(edges.searchsorted(sorted([start, end])), 1, len(edges) - 1)
            low, high = float(edges[first - 1]), float(edges[last])
            title = f"{low:.2f} to {high:.2f} from {name}"
            high = high if last < len(edges) - 1 else np.inf  # the last bar also holds all beyond it
            self.open_images(title, Sort.DISTANCE, queries.rows_within(name, low, high))

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        if not self.histograms:
            return NO_EXAMPLES
        place = self._place_at(self._pressed) if self._pressed else None
        if self._pressed and place is not None and not self._holds_threshold(self._pressed):
            band = self.band(place)
            swept = QRectF(QPointF(self._pressed.x(), band.top()), QPointF(self._pointer.x(), band.bottom()))
            painter.fillRect(swept.normalized(), colours().tint)
        painter.setFont(variant(self.font(), 1 if self._columns == 1 else 0.88))
        for place in range(len(self._order)):
            if self.cell(place).intersects(area):
                self._paint_class(painter, self.histograms, place)
        self._paint_scale(painter, 0 if area == self.rect() else -self.y())  # a saved picture is not scrolled
        return None

    def _arrange(self) -> None:
        """Choose as many columns as it takes to have every class in sight, if the width allows."""
        names, viewport = self.histograms.classes if self.histograms else [], self.parentWidget() or self
        rows_in_sight = max((viewport.height() - _TOP) // _LINE_HEIGHTS[0], 1)
        self._columns = max(min(math.ceil(len(names) / rows_in_sight), self.width() // _NARROWEST), 1)
        self._rows = max(math.ceil(len(names) / self._columns), 1)
        distances = self._selected_distances() if self._columns > 1 else {}
        self._order = sorted(range(len(names)), key=lambda line: distances.get(names[line], math.inf))
        self.setMinimumHeight(_TOP + _LINE_HEIGHTS[0] * self._rows)
        self.update()

    def _selected_distances(self) -> Mapping[str, float]:
        details = self.project.details
        return (details.prediction.distances or {}) if details else {}

    def _paint_class(self, painter: QPainter, histograms: Histograms, place: int) -> None:
        snapshot, theme, line, band = self.project.snapshot, colours(), self._order[place], self.band(place)
        index = snapshot.class_index(histograms.classes[line])
        if index is None:
            return
        title = QRect(QPoint(self.cell(place).left(), band.bottom() - 15), band.bottomLeft() + QPoint(-6, 4))
        colour = snapshot.classes[index].colour
        distance = self._selected_distances().get(histograms.classes[line])
        draw_class(painter, title.adjusted(0, 0, 0 if distance is None else 6 - _NUMBER, 0), snapshot, index)
        nearest = histograms.nearest[line]
        total = nearest + histograms.others[line]
        draw_bars(painter, band, np.sqrt(total / max(total.max(), 1)), theme.line)
        draw_bars(painter, band, np.sqrt(nearest / max(total.max(), 1)), QColor(colour))
        painter.fillRect(band.left(), band.bottom(), band.width(), 1, theme.faint)
        ticks = np.unique(np.interp(histograms.examples[line], self._range(), self._span(place)).astype(int))
        for x in ticks.tolist():
            painter.fillRect(x, band.bottom() + 2, 1, _TICKS - 2, theme.text)
        if distance is not None:
            draw_text(painter, title, describe_distance(distance), theme.accent, RIGHT)
            x = self.x_of(distance, place)
            painter.setPen(QPen(theme.accent, 2))
            painter.setBrush(theme.accent)
            painter.drawLine(QLineF(x, band.top() + 4, x, band.bottom()))
            painter.drawEllipse(QPointF(x, band.top() + 4), 2.5, 2.5)

    def _paint_scale(self, painter: QPainter, top: int) -> None:
        """Paint each column's scale, which stays in sight while the classes scroll, and the threshold."""
        painter.fillRect(0, top, self.width(), _TOP - 4, colours().canvas)
        theme, (low, high), threshold = colours(), self._range(), self.project.snapshot.unknown_above
        if self._pressed and self._holds_threshold(self._pressed):
            threshold = self._distance_at(self._pointer.x(), self._pressed)
        ends = (f"{low:.2f}  near", f"far  {high:.2f}") if self._columns == 1 else ("near", "far")
        for place in range(0, len(self._order), self._rows):
            scale = QRect(self.band(place).left(), top + 2, self.band(place).width(), 18)
            draw_text(painter, scale, ends[0], theme.muted, LEFT)
            draw_text(painter, scale, ends[1], theme.muted, RIGHT)
            if self.project.snapshot.is_metric:
                x = self.x_of(threshold, place)
                painter.setPen(QPen(theme.muted, 1, Qt.PenStyle.DashLine))
                painter.drawLine(QLineF(x, top + _TOP - 4, x, self.cell(self._rows - 1).bottom()))
        if self.project.snapshot.is_metric:
            area = QRect(min(round(self.x_of(threshold)) - 130, self.width() - 260), top + 20, 260, 18)
            draw_text(painter, area, f"unknown beyond {threshold:.2f} (drag to change)", theme.text, CENTRE)

    def _tooltip_at(self, point: QPoint) -> list[str]:
        place = self._place_at(QPointF(point))
        return [self.histograms.classes[self._order[place]]] if self.histograms and place is not None else []

    def _holds_threshold(self, point: QPointF) -> bool:
        snapshot = self.project.snapshot
        x = self.x_of(snapshot.unknown_above, self._top_place(point))
        return snapshot.is_metric and abs(point.x() - x) <= _GRIP

    def _distance_at(self, x: float, pressed: QPointF) -> float:
        """Return the distance that `x` stands for, on the scale of the column that was pressed."""
        return float(np.interp(x, self._span(self._top_place(pressed)), self._range()))

    def _top_place(self, point: QPointF) -> int:
        """Return the first place in the column of a point."""
        return self._rows * int(np.clip(point.x() * self._columns // self.width(), 0, self._columns - 1))

    def _place_at(self, point: QPointF) -> int | None:
        places = range(len(self._order))
        return next((place for place in places if self.cell(place).contains(point.toPoint())), None)

    def _span(self, place: int) -> tuple[int, int]:
        return self.band(place).left(), self.band(place).right() + 1

    def _range(self) -> tuple[float, float]:
        return (self.histograms.edges[0], self.histograms.edges[-1]) if self.histograms else (0, 1)
