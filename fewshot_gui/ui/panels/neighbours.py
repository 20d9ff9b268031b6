"""The examples nearest to the selected image."""

from PySide6.QtCore import QEvent, QPoint, QRect
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from fewshot_gui.project.results import Neighbour
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.painting import draw_badge, draw_thumbnail, variant
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index

_SIDE, _GAP, _BADGE = 44, 6, 15


class Neighbours(QWidget):
    """A row of the nearest examples. A click selects one, so that a key can correct it."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.neighbours: tuple[Neighbour, ...] = ()
        self.setFixedHeight(_SIDE)
        project.thumbnails.arrived.connect(self._repaint)

    def show_neighbours(self, neighbours: tuple[Neighbour, ...]) -> None:
        self.neighbours = neighbours
        self.update()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (found := self._at(event.pos())):
            text = for_tooltip(found.example.path, f"{found.label}, at distance {found.distance:.2f}")
            QToolTip.showText(event.globalPos(), text, self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (found := self._at(event.position().toPoint())) and found.example.row is not None:
            self._project.selection.select([found.example.row])

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot = self._project.snapshot
        with QPainter(self) as painter:
            painter.setFont(variant(self.font(), 0.88))
            for neighbour, square in self._squares():
                draw_thumbnail(painter, square, self._project, neighbour.example, cropped=True)
                index = class_index(snapshot, neighbour.label)
                if index is not None:
                    draw_badge(
                        painter,
                        QRect(square.left(), square.bottom() + 1 - _BADGE, _BADGE, _BADGE),
                        snapshot,
                        index,
                    )

    def _squares(self) -> list[tuple[Neighbour, QRect]]:
        shown = self.neighbours[: (self.width() + _GAP) // (_SIDE + _GAP)]
        return [
            (neighbour, QRect(place * (_SIDE + _GAP), 0, _SIDE, _SIDE))
            for place, neighbour in enumerate(shown)
        ]

    def _at(self, point: QPoint) -> Neighbour | None:
        return next((neighbour for neighbour, square in self._squares() if square.contains(point)), None)

    def _repaint(self) -> None:
        self.update()
