"""The selected image's distance to each class, on one scale from near to far."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, QPoint, QRect, QRectF, Qt, QVariantAnimation, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Mark
from fewshot_gui.items.classes import DIGIT_KEYS
from fewshot_gui.items.predictions import Prediction
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui import labelling
from fewshot_gui.ui.formatting import describe_distance, for_tooltip
from fewshot_gui.ui.painting import (
    RIGHT,
    draw_box,
    draw_class,
    draw_cross,
    draw_name,
    draw_text,
    draw_thumbnail,
    draw_tick,
    faded,
    text_colour_on,
    variant,
)
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_MOVE_MS = 450
_EXAMPLE, _BUTTON = 30, 22  # their sides
_LEFT, _RIGHT = _EXAMPLE + 10, 2 * _BUTTON + 10  # the room on each side of the scale
_DOT = 5.5  # its radius
_MOST_LINES = 9  # classes that all get a whole line
_LINES_OF_MANY = 3  # that get one where there are more


@dataclass(frozen=True)
class DistanceScale:
    """Places distances along a line. The threshold is always at two thirds, and all beyond share the rest."""

    threshold: float | None  # beyond which an image is unknown; None if the method has no such distance
    far: float  # without a threshold, the distance at the end of the line

    @classmethod
    def of(cls, snapshot: Snapshot, distances: Iterable[float]) -> "DistanceScale":
        if snapshot.is_metric and 0 < snapshot.unknown_above < math.inf:
            return cls(snapshot.unknown_above, math.inf)
        return cls(None, max((distance for distance in distances if distance > 0), default=1.0))

    def x_of(self, distance: float, line: QRect) -> float:
        if self.threshold is None:
            share = distance / self.far
        elif distance <= self.threshold:
            share = 2 / 3 * distance / self.threshold
        else:
            share = 1 - (self.threshold / distance) ** 2 / 3
        return line.left() + _DOT + (line.width() - 2 * _DOT) * min(max(share, 0), 1)

    def draw(self, painter: QPainter, line: QRect, distance: float, colour: QColor) -> None:
        """Draw the line and a dot: solid with a bar up to the threshold if it is near, or else hollow."""
        theme, y = colours(), QRectF(line).center().y()
        x, end = self.x_of(distance, line), self.x_of(self.threshold or self.far, line)
        draw_box(painter, QRectF(line.left(), y - 1, line.width(), 2), 1, theme.line)
        if self.threshold:
            painter.fillRect(QRectF(end - 0.5, y - 5, 1, 10), theme.muted)
        if x <= end:
            draw_box(painter, QRectF(x, y - 3, end - x, 6), 0, faded(colour, 0.55))
            draw_box(painter, QRectF(x - _DOT, y - _DOT, 2 * _DOT, 2 * _DOT), _DOT, colour)
        else:
            draw_box(painter, QRectF(x - 4.5, y - 4.5, 9, 9), 4.5, theme.panel, colour, 1.6)


class DistanceChart(QWidget):
    """A line for each class, with buttons for yes and no. A click elsewhere chooses the class.

    The nearest comes first, but a few classes that do not exclude each other keep their order.
    Of many classes, all but the nearest are small cells in two columns, with buttons under the pointer.
    No line moves while one image is shown: after an edit, the dots slide to their new places.
    """

    moved = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.distances: list[tuple[str, float]] = []
        self.scale = DistanceScale(None, 1)
        self._before: dict[str, float] = {}  # where the dots slide from
        self._path = ""
        self._pitch = self.fontMetrics().height() + 19
        self._cell_height = self.fontMetrics().height()
        self._hovered: int | None = None
        self._slide = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_MOVE_MS)
        self._slide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._slide.valueChanged.connect(self.moved)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        for signal in (self.moved, project.class_chosen, project.visible_updated):
            signal.connect(self.update)
        project.thumbnails.cropped_arrived.connect(self.update)

    def show_distances(self, prediction: Prediction) -> None:
        snapshot, distances = self._project.snapshot, prediction.distances or {}
        names, shown = [entry.name for entry in snapshot.classes], dict(self.distances)
        is_same_image = prediction.path == self._path
        if is_same_image and set(names) == shown.keys():
            names = list(shown)
        elif snapshot.predictions.exclusive or len(names) > len(DIGIT_KEYS):
            names.sort(key=lambda name: distances.get(name, math.inf))
        self._before = shown if is_same_image else {}
        self._path = prediction.path if distances else ""
        self.distances = [(name, distances.get(name, math.nan)) for name in names]
        self.scale = DistanceScale.of(snapshot, distances.values())
        self.setFixedHeight(self.area(len(names) - 1).bottom() + 1 if names else 0)
        self._slide.stop()
        if any(abs(distances.get(name, old) - old) > 0.01 for name, old in self._before.items()):
            self._slide.start()
        self.moved.emit()

    def sliding_distances(self) -> list[tuple[str, float]]:
        """Return the distances at which the dots are now."""
        if self._slide.state() != QVariantAnimation.State.Running:
            return self.distances
        left = 1 - self._slide.currentValue()
        gaps = {name: np.nan_to_num(self._before.get(name, new) - new) for name, new in self.distances}
        return [(name, new + left * gaps[name]) for name, new in self.distances]

    def scale_area(self, top: int, height: int) -> QRect:
        return QRect(_LEFT, top, self.width() - _LEFT - _RIGHT, height)

    @property
    def has_cells(self) -> bool:
        return len(self.distances) > _MOST_LINES

    @property
    def _lines(self) -> int:
        return _LINES_OF_MANY if self.has_cells else len(self.distances)

    def area(self, place: int) -> QRect:
        """Return the area of a class's line or cell."""
        if place < self._lines:
            return QRect(0, place * self._pitch, self.width(), self._pitch)
        row, column = divmod(place - self._lines, 2)
        top, width = self._lines * self._pitch + row * self._cell_height, (self.width() - 6) // 2
        return QRect(column * (width + 6), top, width, self._cell_height)

    def _place_at(self, point: QPoint) -> int | None:
        return next((place for place in range(len(self.distances)) if self.area(place).contains(point)), None)

    def button_area(self, place: int, *, yes: bool) -> QRect:
        """Return the area of a line's yes or no button."""
        area = self.area(place)
        side = min(_BUTTON, area.height())
        left = area.right() + 1 - (2 * side + 3 if yes else side)
        return QRect(left, area.top() + (area.height() - side) // 2, side, side)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place_at(event.position().toPoint())
        if place != self._hovered:
            self._hovered = place
            self.update()
        if place is not None:
            name, distance = self.distances[place]
            title = name if math.isnan(distance) else f"{name}, at distance {distance:.2f}"
            self.setToolTip(for_tooltip(title, "The tick says yes to it, and the cross no."))

    def leaveEvent(self, event: QEvent) -> None:
        self._hovered = None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        place = self._place_at(point)
        if place is None:
            return
        name = self.distances[place][0]
        for yes in (True, False):
            if self.button_area(place, yes=yes).contains(point):
                labelling.answer_selection(self._project, name, yes=yes)
                return
        self._project.choose_class(name)

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, row = self._project.snapshot, self._project.selection.current
        if row is None:
            return
        marks = snapshot.predictions.marks(row)
        with QPainter(self) as painter:
            for place, (name, distance) in enumerate(self.sliding_distances()):
                area = self.area(place)
                index = snapshot.class_index(name) if area.intersects(event.rect()) else None
                if index is None:
                    continue
                mark, is_line = Mark(marks[index]), place < self._lines
                has_buttons = is_line or place == self._hovered or mark in (Mark.CONFIRMED, Mark.REJECTED)
                if is_line:
                    self._paint_line(painter, area, index, distance, mark)
                else:
                    self._paint_cell(painter, area, index, distance, has_buttons=has_buttons)
                if has_buttons:
                    self._paint_buttons(painter, place, mark, QColor(snapshot.classes[index].colour))

    def _paint_cell(
        self, painter: QPainter, cell: QRect, index: int, distance: float, *, has_buttons: bool
    ) -> None:
        """Draw a class's name and distance, over a bar that is longer the nearer it is."""
        snapshot, theme = self._project.snapshot, colours()
        entry = snapshot.classes[index]
        painter.setFont(variant(self.font(), 0.88))
        if entry.name == self._project.chosen_class:
            draw_box(painter, cell, 3, theme.hover)
        if not math.isnan(distance):
            bar = QRectF(
                cell.left(), cell.top() + 1, cell.right() - self.scale.x_of(distance, cell), cell.height() - 2
            )
            draw_box(painter, bar, 3, faded(QColor(entry.colour), 0.35))
            if not has_buttons:
                draw_text(painter, cell, describe_distance(distance), theme.muted, RIGHT)
        taken = 2 * cell.height() + 5 if has_buttons else painter.fontMetrics().horizontalAdvance(" 0.00")
        draw_name(painter, cell.adjusted(3, 0, -taken, 0), entry.name, theme.text)

    def _paint_line(self, painter: QPainter, line: QRect, index: int, distance: float, mark: Mark) -> None:
        snapshot, theme = self._project.snapshot, colours()
        entry, is_label = snapshot.classes[index], mark <= Mark.PREDICTED
        if entry.name == self._project.chosen_class:
            draw_box(painter, line, 6, theme.hover)
        if entry.examples:
            square = QRect(2, line.top() + (self._pitch - _EXAMPLE) // 2, _EXAMPLE, _EXAMPLE)
            draw_thumbnail(painter, square, self._project, entry.examples[-1], cropped=True)
        title = self.scale_area(line.top() + 2, self._pitch - 16)
        painter.setFont(variant(self.font(), 0.94, strong=is_label))
        if not math.isnan(distance):
            number = describe_distance(distance)
            draw_text(painter, title, number, theme.text if is_label else theme.muted, RIGHT)
            title.adjust(0, 0, -painter.fontMetrics().horizontalAdvance(number) - 6, 0)
            self.scale.draw(painter, self.scale_area(title.bottom() + 1, 12), distance, QColor(entry.colour))
        draw_class(painter, title, snapshot, index)

    def _paint_buttons(self, painter: QPainter, place: int, mark: Mark, colour: QColor) -> None:
        """Draw a line's yes and no buttons, filling the one that a person chose."""
        theme = colours()
        yes, no = QRectF(self.button_area(place, yes=True)), QRectF(self.button_area(place, yes=False))
        draw_box(painter, yes, 6, colour if mark is Mark.CONFIRMED else None, theme.line)
        draw_tick(painter, yes, text_colour_on(colour) if mark is Mark.CONFIRMED else theme.muted)
        draw_box(painter, no, 6, theme.muted if mark is Mark.REJECTED else None, theme.line)
        draw_cross(
            painter, no.center(), no.width() / 6, theme.canvas if mark is Mark.REJECTED else theme.muted
        )


class DistanceOverview(QWidget):
    """The chart's scale, with a mark for every class, so that a hundred are seen at a glance."""

    def __init__(self, project: ProjectState, chart: DistanceChart) -> None:
        super().__init__()
        self._project, self._chart = project, chart
        self.setFixedHeight(self.fontMetrics().height() + 20)
        chart.moved.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, scale = colours(), self._chart.scale
        words = self._chart.scale_area(0, self.height() - 20)
        band = self._chart.scale_area(words.bottom() + 2, 16)
        class_colours = {entry.name: entry.colour for entry in self._project.snapshot.classes}
        with QPainter(self) as painter:
            painter.setFont(variant(self.font(), 0.88))
            draw_text(painter, QRect(0, band.top(), _LEFT - 6, band.height()), "All", theme.muted, RIGHT)
            draw_text(painter, words, "near", theme.muted)
            if not scale.threshold:
                draw_text(painter, words, "far", theme.muted, RIGHT)
            draw_box(painter, band, 4, theme.hover)
            if scale.threshold:
                x = round(scale.x_of(scale.threshold, band))
                draw_box(painter, band.adjusted(0, 0, x - band.right(), 0), 4, theme.tint)
                painter.fillRect(x, words.top() + 2, 1, self.height(), theme.muted)
                draw_text(
                    painter, words.adjusted(x - words.left() + 5, 0, _RIGHT, 0), "far: unknown", theme.muted
                )
            for name, distance in reversed(self._chart.sliding_distances()):
                if name in class_colours and not math.isnan(distance):
                    mark = QRectF(scale.x_of(distance, band) - 1.5, band.top() + 2, 3, band.height() - 4)
                    draw_box(painter, mark, 1.5, QColor(class_colours[name]))
