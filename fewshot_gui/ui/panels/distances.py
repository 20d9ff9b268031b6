"""A bar for the selected image's distance to each class, with buttons for yes and no."""

import math

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.records import Mark, Prediction
from fewshot_gui.ui import labelling
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.painting import (
    KEYED_CLASSES,
    RIGHT,
    draw_badge,
    draw_box,
    draw_cross,
    draw_text,
    draw_tick,
    text_colour_on,
    variant,
)
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours


class DistanceBars(QWidget):
    """One bar for each class. A click chooses a class.

    The nearest comes first, but a few classes that do not exclude each other keep their order.
    No button moves while one image is shown.
    """

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.distances: list[tuple[str, float]] = []
        self._path = ""
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        project.class_chosen.connect(self.update)
        project.visible_updated.connect(self.update)

    def show_distances(self, prediction: Prediction) -> None:
        snapshot, distances = self._project.snapshot, prediction.distances or {}
        names = [each.name for each in snapshot.classes]
        if prediction.path == self._path and set(names) == (shown := dict(self.distances)).keys():
            names = list(shown)
        elif snapshot.predictions.exclusive or len(names) > KEYED_CLASSES:
            names.sort(key=lambda name: distances.get(name, math.inf))
        self._path = prediction.path if distances else ""
        self.distances = [(name, distances.get(name, math.nan)) for name in names]
        self.setFixedHeight(len(self.distances) * self._line_height)
        self.update()

    def button_area(self, place: int, *, yes: bool) -> QRect:
        """Return the area of a line's yes or no button."""
        pitch = self._line_height
        return QRect(self.width() - (1 + yes) * pitch, place * pitch + 1, pitch - 2, pitch - 2)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if 0 <= (place := int(event.position().y()) // self._line_height) < len(self.distances):
            self.setToolTip(for_tooltip(self.distances[place][0]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        name, _ = self.distances[place := point.y() // self._line_height]
        for yes in (True, False):
            if self.button_area(place, yes=yes).contains(point):
                labelling.answer_selection(self._project, name, yes=yes)
                return
        self._project.choose_class(name)

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, theme, pitch = self._project.snapshot, colours(), self._line_height
        indices = {each.name: index for index, each in enumerate(snapshot.classes)}
        if (row := self._project.selection.current) is None:
            return
        marks = snapshot.predictions.marks(row)
        longest = max((distance for _, distance in self.distances if distance > 0), default=1.0)
        digits = 2 if longest < 10 else 1 if longest < 1000 else 0
        number_width = self.fontMetrics().horizontalAdvance(f"{longest:.{digits}f}") + 10
        width, side = self.width() - 2 * pitch - 4, pitch - 7
        name_end = round(width * 0.6)
        with QPainter(self) as painter:
            for place, (name, distance) in enumerate(self.distances):
                line = QRect(0, place * pitch, width, pitch)
                if name not in indices or not line.adjusted(0, 0, self.width(), 0).intersects(event.rect()):
                    continue
                colour, mark = QColor(snapshot.classes[indices[name]].colour), Mark(marks[indices[name]])
                is_label = mark <= Mark.PREDICTED
                self._paint_buttons(painter, place, mark, colour)
                if name == self._project.chosen_class:
                    draw_box(painter, line, 6, theme.hover)
                painter.setFont(self.font())
                draw_badge(painter, QRect(3, line.top() + 3, side, side), snapshot, indices[name])
                if not math.isnan(distance):
                    pen_colour = theme.text if is_label else theme.muted
                    draw_text(
                        painter, line.adjusted(0, 0, -3, 0), f"{distance:.{digits}f}", pen_colour, RIGHT
                    )
                    bar = QRectF(name_end, line.center().y() - 2, width - name_end - number_width, 6)
                    draw_box(painter, bar, 3, theme.line)
                    bar.setWidth(max(6.0, bar.width() * distance / longest))
                    draw_box(painter, bar, 3, colour)
                painter.setFont(variant(self.font(), strong=is_label))
                draw_text(
                    painter, QRect(side + 10, line.top(), name_end - side - 14, pitch), name, theme.text
                )

    def _paint_buttons(self, painter: QPainter, place: int, mark: Mark, colour: QColor) -> None:
        """Draw a line's yes and no buttons, filling the one that a person chose."""
        theme = colours()
        yes, no = (QRectF(self.button_area(place, yes=each)) for each in (True, False))
        draw_box(painter, yes, 6, colour if mark is Mark.CONFIRMED else None, theme.line)
        draw_tick(painter, yes, text_colour_on(colour) if mark is Mark.CONFIRMED else theme.muted)
        draw_box(painter, no, 6, theme.muted if mark is Mark.REJECTED else None, theme.line)
        draw_cross(
            painter, no.center(), no.width() / 6, theme.canvas if mark is Mark.REJECTED else theme.muted
        )

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 9
