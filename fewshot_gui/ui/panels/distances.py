"""A bar for the selected image's distance to each class."""

from collections.abc import Mapping

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.ui.painting import RIGHT, draw_badge, draw_box, draw_text, variant
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.theme import colours


class DistanceBars(QWidget):
    """The nearest class comes first and has the shortest bar. A click chooses a class."""

    def __init__(self, live: LiveProject) -> None:
        super().__init__()
        self._live = live
        self.distances: list[tuple[str, float]] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        live.class_chosen.connect(self._repaint)

    def show_distances(self, distances: Mapping[str, float]) -> None:
        self.distances = sorted(distances.items(), key=lambda each: each[1])
        self.setFixedHeight(len(self.distances) * self._pitch)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._live.choose_class(self.distances[int(event.position().y()) // self._pitch][0])

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, theme, pitch = self._live.snapshot, colours(), self._pitch
        indices = {each.name: index for index, each in enumerate(snapshot.bins)}
        longest = max((distance for _, distance in self.distances), default=0.0) or 1.0
        digits = 2 if longest < 10 else 1 if longest < 1000 else 0
        number_width = self.fontMetrics().horizontalAdvance(f"{longest:.{digits}f}") + 10
        name_end, side = round(self.width() * 0.48), pitch - 7
        with QPainter(self) as painter:
            for place, (name, distance) in enumerate(self.distances):
                line = QRect(0, place * pitch, self.width(), pitch)
                if name not in indices or not line.intersects(event.rect()):
                    continue
                if name == self._live.chosen_class:
                    draw_box(painter, line, 6, theme.hover)
                painter.setFont(self.font())
                draw_badge(painter, QRect(3, line.top() + 3, side, side), snapshot, indices[name])
                ink = theme.muted if place else theme.text
                draw_text(painter, line.adjusted(0, 0, -3, 0), f"{distance:.{digits}f}", ink, RIGHT)
                painter.setFont(variant(self.font(), strong=place == 0))
                draw_text(
                    painter, QRect(side + 10, line.top(), name_end - side - 14, pitch), name, theme.text
                )
                bar = QRectF(name_end, line.center().y() - 2, self.width() - name_end - number_width, 6)
                draw_box(painter, bar, 3, theme.line)
                bar.setWidth(max(6.0, bar.width() * distance / longest))
                draw_box(painter, bar, 3, QColor(snapshot.bins[indices[name]].colour))

    @property
    def _pitch(self) -> int:
        return self.fontMetrics().height() + 9

    def _repaint(self) -> None:
        self.update()
