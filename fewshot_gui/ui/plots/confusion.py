"""The confusion matrix: how close two classes are, and how many images lie between them."""

import itertools

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from fewshot_gui.engine import queries
from fewshot_gui.engine.records import NO_CLASS, Matrix
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_badge, draw_box, draw_text, text_colour_on, variant
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot, PlotPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours

_LEFT, _TOP = 170, 58  # of the first cell
_SIDES = 26, 84


class ConfusionPage(PlotPage):
    def __init__(self, project: ProjectState) -> None:
        self.plot = ConfusionPlot(project)
        super().__init__(project, "Confusion", self.plot, queries.matrix())

    def ask(self) -> None:
        advice = "A stronger colour is a closer class. A number counts images in doubt: click it."
        apart = " Sequences with an example are left out." if self.project.snapshot.sequences else ""
        self.advice.setText(advice + apart)
        super().ask()


class ConfusionPlot(Plot[Matrix | None]):
    """A line for each predicted class, a column for each rival, and a frame on the selected image's line."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.matrix: Matrix | None = None
        self._closeness = np.zeros((0, 0))  # from 0 to 1
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        project.selection.changed.connect(self.update)

    def set_reply(self, reply: Matrix | None) -> None:
        self.matrix, size = reply, len(reply.classes) * _SIDES[0] if reply else 0
        if reply:
            beyond = reply.distance - reply.distance.diagonal()[:, None]
            beyond[np.isnan(beyond)] = farthest = np.nanmax(beyond, initial=1e-9)
            self._closeness = (1 - beyond / farthest) ** 1.5
        self.setMinimumSize(_LEFT + size + 8, _TOP + size + 8)
        self.update()

    def cell(self, line: int, column: int) -> QRect:
        side = self._side()
        return QRect(_LEFT + column * side, _TOP + line * side, side - 2, side - 2)

    def moveEvent(self, event: QEvent) -> None:
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.matrix and (cell := self._cell_at(event.position().toPoint())):
            name, rival = (self.matrix.classes[each] for each in cell)
            if name == rival:
                self.project.order.show(label=name, status=None, subfolder=None, picked=None)
            else:
                self.open_images(f"{name}, or {rival}", Sort.CONFIDENCE, queries.rows_between(name, rival))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.matrix and (cell := self._cell_at(event.pos())):
            name, rival = (self.matrix.classes[each] for each in cell)
            lines = [f"Images nearest to {name} are {self.matrix.distance[cell]:.2f} from {rival} on average"]
            if name != rival:
                lines.append(f"{count(self.matrix.in_doubt[cell], 'image')} might be {rival}")
            QToolTip.showText(event.globalPos(), for_tooltip(*lines), self, self.cell(*cell))
            return True
        return super().event(event)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        snapshot, theme, side = self.project.snapshot, colours(), self._side()
        if not self.matrix:
            return NO_EXAMPLES
        places = {each.name: index for index, each in enumerate(snapshot.classes)}
        known = [(n, places[name]) for n, name in enumerate(self.matrix.classes) if name in places]
        near = area.adjusted(-side - _LEFT, -side - _TOP, -_LEFT + side, -_TOP + side)
        lines = [each for each in known if near.top() <= each[0] * side <= near.bottom()]
        columns = [each for each in known if near.left() <= each[0] * side <= near.right()]
        for (line, _), (column, index) in itertools.product(lines, columns):
            self._paint_cell(painter, self.matrix, line, column, QColor(snapshot.classes[index].colour))
        # The headings stay in sight while the cells scroll, but not in a saved picture of the whole.
        left, top = (0, 0) if area == self.rect() else (-self.x(), -self.y())
        painter.fillRect(left, 0, _LEFT - 3, self.height(), theme.canvas)
        for line, index in lines:
            self._paint_line(painter, line, index, left)
        painter.fillRect(0, top, self.width(), _TOP - 3, theme.canvas)
        for column, index in columns:
            badge = QRect(self.cell(0, column).center().x() - 10, top + _TOP - 26, 20, 20)
            if badge.left() >= left + _LEFT:
                draw_badge(painter, badge, snapshot, index)
        draw_text(painter, QRect(left, top + _TOP - 26, _LEFT - 10, 20), "Predicted as", theme.muted, RIGHT)
        draw_text(painter, QRect(left + _LEFT, top + 6, 200, 20), "Might be", theme.muted)
        return None

    def _paint_cell(self, painter: QPainter, matrix: Matrix, line: int, column: int, colour: QColor) -> None:
        share = 0.06 + 0.94 * float(self._closeness[line, column])
        background, pen_colour = np.array(colours().canvas.getRgbF()), np.array(colour.getRgbF())
        fill = QColor.fromRgbF(*(background + share * (pen_colour - background)).clip(0, 1))
        draw_box(painter, self.cell(line, column), 4, fill)
        if doubts := int(matrix.in_doubt[line, column]):
            painter.setFont(variant(self.font(), 0.75 if self._side() < 44 else 1, strong=True))
            words = str(doubts) if doubts < 1000 else f"{doubts / 1000:.0f}k"
            draw_text(painter, self.cell(line, column), words, text_colour_on(fill), CENTRE)
            painter.setFont(self.font())

    def _paint_line(self, painter: QPainter, line: int, index: int, left: int) -> None:
        snapshot, first = self.project.snapshot, self.cell(line, 0)
        draw_badge(painter, QRect(left + _LEFT - 28, first.center().y() - 10, 20, 20), snapshot, index)
        names = QRect(left + 8, first.top(), _LEFT - 44, first.height())
        draw_text(painter, names, snapshot.classes[index].name, colours().text, RIGHT)
        row = self.project.selection.current
        nearest = NO_CLASS if row is None else snapshot.predictions.nearest[row]
        if nearest == index:
            whole = first.united(self.cell(line, len(self._closeness) - 1)).adjusted(-2, -2, 2, 2)
            draw_box(painter, whole, 6, outline=colours().accent, width=2)

    def _side(self) -> int:
        room = min(self.width() - _LEFT, self.height() - _TOP) - 8
        return int(np.clip(room // max(len(self._closeness), 1), *_SIDES))

    def _cell_at(self, point: QPoint) -> tuple[int, int] | None:
        cell = (point.y() - _TOP) // self._side(), (point.x() - _LEFT) // self._side()
        on_cells = point.x() + self.x() >= _LEFT and point.y() + self.y() >= _TOP
        return cell if on_cells and max(cell) < len(self._closeness) else None
