"""A bar for the selected image's distance to each class, with buttons for yes and no."""

import math

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items.classes import DIGIT_KEYS
from fewshot_gui.prediction.predictions import Mark, Prediction
from fewshot_gui.ui import labelling
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.names import has_long_names
from fewshot_gui.ui.painting import (
    RIGHT,
    draw_badge,
    draw_box,
    draw_cross,
    draw_name,
    draw_text,
    draw_thumbnail,
    draw_tick,
    text_colour_on,
    variant,
)
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.theme import colours


class DistanceBars(QWidget):
    """One bar for each class. A click chooses a class.

    The nearest comes first, but a few classes that do not exclude each other keep their order.
    No button moves while one image is shown. Where names are long or many, each class takes two lines and
    shows an example.
    """

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.distances: list[tuple[str, float]] = []
        self._path = ""
        self._tall = False
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        project.class_chosen.connect(self.update)
        project.visible_updated.connect(self.update)
        project.thumbnails.arrived.connect(self._on_thumbnails)

    def show_distances(self, prediction: Prediction) -> None:
        snapshot, distances = self._project.snapshot, prediction.distances or {}
        names = [each.name for each in snapshot.classes]
        if prediction.path == self._path and set(names) == (shown := dict(self.distances)).keys():
            names = list(shown)
        elif snapshot.predictions.exclusive or len(names) > len(DIGIT_KEYS):
            names.sort(key=lambda name: distances.get(name, math.inf))
        self._path = prediction.path if distances else ""
        self.distances = [(name, distances.get(name, math.nan)) for name in names]
        self._tall = has_long_names(snapshot) or len(names) > len(DIGIT_KEYS)
        self.setFixedHeight(len(self.distances) * self._line_height)
        self.update()

    def button_area(self, place: int, *, yes: bool) -> QRect:
        """Return the area of a line's yes or no button."""
        side, pitch = self._button_pitch, self._line_height
        return QRect(self.width() - (1 + yes) * side, (place + 1) * pitch - side + 1, side - 2, side - 2)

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
        width, side = self.width() - 2 * self._button_pitch - 4, self._button_pitch - 7
        with QPainter(self) as painter:
            for place, (name, distance) in enumerate(self.distances):
                line = QRect(0, place * pitch, width, pitch)
                if name not in indices or not line.adjusted(0, 0, self.width(), 0).intersects(event.rect()):
                    continue
                colour, mark = QColor(snapshot.classes[indices[name]].colour), Mark(marks[indices[name]])
                is_label = mark <= Mark.PREDICTED
                if name == self._project.chosen_class:
                    draw_box(
                        painter, line.adjusted(0, 0, self._tall * (self.width() - width), 0), 6, theme.hover
                    )
                self._paint_buttons(painter, place, mark, colour)
                if self._tall:  # an example, then the name above the badge and the bar
                    for example in snapshot.classes[indices[name]].examples[-1:]:
                        square = QRect(2, line.top() + 2, pitch - 4, pitch - 4)
                        draw_thumbnail(painter, square, self._project, example, cropped=True)
                    title = QRect(
                        pitch + 4, line.top(), self.width() - pitch - 4, pitch - self._button_pitch + 2
                    )
                    line.adjust(pitch, pitch - self._button_pitch, 0, 0)
                    start = line.left() + side + 10
                else:
                    start = round(width * 0.6)
                    title = QRect(side + 10, line.top(), start - side - 14, pitch)
                painter.setFont(self.font())
                draw_badge(
                    painter, QRect(line.left() + 3, line.top() + 3, side, side), snapshot, indices[name]
                )
                if not math.isnan(distance):
                    pen_colour = theme.text if is_label else theme.muted
                    draw_text(
                        painter, line.adjusted(0, 0, -3, 0), f"{distance:.{digits}f}", pen_colour, RIGHT
                    )
                    bar = QRectF(start, line.center().y() - 2, width - start - number_width, 6)
                    draw_box(painter, bar, 3, theme.line)
                    bar.setWidth(max(6.0, bar.width() * distance / longest))
                    draw_box(painter, bar, 3, colour)
                painter.setFont(variant(self.font(), strong=is_label))
                draw_name(painter, title, name, theme.text)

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

    def _on_thumbnails(self, arrived: set[ThumbnailKey]) -> None:
        if any(each.cropped for each in arrived) and self._tall:
            self.update()

    @property
    def _button_pitch(self) -> int:
        return self.fontMetrics().height() + 9

    @property
    def _line_height(self) -> int:
        return self._button_pitch + (self.fontMetrics().height() + 1) * self._tall
