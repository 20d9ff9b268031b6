"""The confusion matrix: how close two classes are, and how many images lie between them."""

import itertools

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items.plots import Matrix
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.ui.dialogs.common import save_picture
from fewshot_gui.ui.painting import (
    CENTRE,
    RIGHT,
    draw_badge,
    draw_box,
    draw_name,
    draw_text,
    text_colour_on,
    variant,
)
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot
from fewshot_gui.ui.plots.pair import Pair, PairList
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import TextLabel, ToolTips, button, fill, in_column, scrolling_area, widget_of

_LEFT = 190  # of the first cell
_KEYS_TOP, _NAMES_TOP = 58, 170  # the same, below a line of keys or of upright names
_SIDES = 26, 84
_PAIRS = 50
_ADVICE = "A stronger colour is a closer class. A number counts those in doubt: click it."
_PAIR_ADVICE = "Those most like the other class come first. Drag them across."


class ConfusionPage(Page):
    """The most confused pairs beside the matrix, or else one pair side by side."""

    title = "Confused pairs"

    def __init__(self, project: ProjectState) -> None:
        self.plot, self.pairs, self.pair = ConfusionPlot(project), PairList(project), Pair(project)
        self._overview = QSplitter()
        self._body = QStackedWidget()
        heading = TextLabel("Most confused pairs", "heading")
        self._overview.addWidget(widget_of(in_column(heading, self.pairs, margins=(16, 4, 4, 8))))
        self._overview.addWidget(scrolling_area(self.plot))
        self._overview.setHandleWidth(1)
        self._overview.setStretchFactor(1, 1)
        self._overview.setSizes([270, 460])
        for widget in (self._overview, self.pair):
            self._body.addWidget(widget)
        super().__init__(project, self._body)
        self._asking = LatestCall(project, self, self._on_matrix)
        self.save = button("Save…", lambda: save_picture(project, self.plot, "Confusion"), "quiet")
        self.back = button("All pairs", self._close_pair, "quiet")
        self.next = button("Next pair", self._open_next, "quiet")
        fill(self.header, self.save, self.pair.resort, self.back, self.next)
        self.pairs.opened.connect(self._open)
        self.pair.closed.connect(self._close_pair)
        self._show(self._overview)

    def ask(self) -> None:
        if self._body.currentWidget() is self._overview:
            self._asking.send(queries.matrix())
        elif all(self.project.snapshot.class_index(name) is not None for name in self.pair.names):
            self.pair.show_classes(*self.pair.names)
        else:
            self._close_pair()

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(fields & {"predictions", "classes", "listing"}) and not self.pair.isVisible()

    def _on_matrix(self, matrix: Matrix | None) -> None:
        self.plot.set_reply(matrix)
        self.pairs.set_pairs(matrix.most_confused(_PAIRS) if matrix else [])

    def _open(self, place: int) -> None:
        self.pairs.setCurrentRow(place)
        self._show(self.pair)
        self.pair.show_classes(*self.pairs.pairs[place][:2])

    def _open_next(self) -> None:
        self._open(self.pairs.currentRow() + 1)

    def _close_pair(self) -> None:
        self.project.selection.clear()
        self._show(self._overview)
        self.refresh()

    def _show(self, widget: QWidget) -> None:
        self._body.setCurrentWidget(widget)
        self.shows_selection = is_pair = widget is self.pair
        has_shared = self.project.snapshot.sequences.shared is not None
        apart = " Sequences with an example are left out." if has_shared else ""
        self.advice.setText(_PAIR_ADVICE if is_pair else _ADVICE + apart)
        self.save.setVisible(not is_pair)
        self.pair.resort.hide()
        self.back.setVisible(is_pair)
        self.next.setVisible(is_pair and self.pairs.currentRow() + 1 < len(self.pairs.pairs))
        self.setFocusProxy(self.pair if is_pair else self.pairs)
        if self.isVisible():
            self.setFocus()


class ConfusionPlot(Plot[Matrix | None]):
    """A line for each predicted class, a column for each rival, and a frame on the selected image's line."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.matrix: Matrix | None = None
        self._closeness = np.zeros((0, 0))  # from 0 to 1
        self._top = _KEYS_TOP
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        ToolTips(self, self._tooltip_at)
        project.selection.changed.connect(self.update)

    def set_reply(self, reply: Matrix | None) -> None:
        self.matrix, size = reply, len(reply.classes) * _SIDES[0] if reply else 0
        if reply:
            others = reply.closeness * (1 - np.eye(len(reply.classes)))
            self._closeness = (others / max(others.max(), 1e-9)) ** 3  # so that the nearest few stand out
            self._top = _KEYS_TOP if self.project.snapshot.keys.keys() >= set(reply.classes) else _NAMES_TOP
        self.setMinimumSize(_LEFT + size + 8, self._top + size + 8)
        self.update()

    def cell(self, line: int, column: int) -> QRect:
        side = self._side()
        return QRect(_LEFT + column * side, self._top + line * side, side - 2, side - 2)

    def moveEvent(self, event: QEvent) -> None:
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position().toPoint())
        if self.matrix and cell:
            name, rival = (self.matrix.classes[index] for index in cell)
            if name == rival:
                self.project.order.show(label=name, status=None, subfolder=None, picked=None)
            else:
                self.open_images(f"{name}, or {rival}", Sort.CONFIDENCE, queries.rows_between(name, rival))

    def _tooltip_at(self, point: QPoint) -> list[str]:
        cell, snapshot = self._cell_at(point), self.project.snapshot
        if not (self.matrix and cell):
            return []
        name, rival = (self.matrix.classes[index] for index in cell)
        lines = [f"Those nearest to {name} are {self.matrix.distance[cell]:.2f} from {rival} on average"]
        if name != rival:
            lines.append(f"{snapshot.kind.count(self.matrix.in_doubt[cell])} might be {rival}")
        return lines

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        snapshot, theme, side = self.project.snapshot, colours(), self._side()
        if not self.matrix:
            return NO_EXAMPLES
        places = {entry.name: index for index, entry in enumerate(snapshot.classes)}
        known = [(n, places[name]) for n, name in enumerate(self.matrix.classes) if name in places]
        near = area.adjusted(-side - _LEFT, -side - self._top, -_LEFT + side, -self._top + side)
        lines = [pair for pair in known if near.top() <= pair[0] * side <= near.bottom()]
        columns = [pair for pair in known if near.left() <= pair[0] * side <= near.right()]
        for (line, _), (column, _) in itertools.product(lines, columns):
            self._paint_cell(painter, self.matrix, line, column)
        # The headings stay in sight while the cells scroll, but not in a saved picture of the whole.
        left, top = (0, 0) if area == self.rect() else (-self.x(), -self.y())
        painter.fillRect(left, 0, _LEFT - 3, self.height(), theme.canvas)
        for line, index in lines:
            self._paint_line(painter, line, index, left)
        painter.fillRect(0, top, self.width(), self._top - 3, theme.canvas)
        for column, index in columns:
            badge = QRect(self.cell(0, column).center().x() - 10, top + self._top - 26, 20, 20)
            if badge.left() >= left + _LEFT:
                draw_badge(painter, badge, snapshot, index)
                if self._top == _NAMES_TOP:
                    painter.save()
                    painter.translate(badge.topLeft())
                    painter.rotate(-90)
                    draw_name(
                        painter, QRect(2, 0, self._top - 32, 20), snapshot.classes[index].name, theme.text
                    )
                    painter.restore()
        draw_text(
            painter, QRect(left, top + self._top - 26, _LEFT - 10, 20), "Predicted as ↓", theme.muted, RIGHT
        )
        draw_text(
            painter, QRect(left, top + self._top - 48, _LEFT - 10, 20), "Might be →", theme.muted, RIGHT
        )
        return None

    def _paint_cell(self, painter: QPainter, matrix: Matrix, line: int, column: int) -> None:
        """Paint a cell in one hue, by closeness. The diagonal says nothing, so it is grey."""
        colour = colours().line if line == column else colours().accent
        share = 1 if line == column else 0.06 + 0.94 * float(self._closeness[line, column])
        background, pen_colour = np.array(colours().canvas.getRgbF()), np.array(colour.getRgbF())
        shade = QColor.fromRgbF(*(background + share * (pen_colour - background)).clip(0, 1))
        draw_box(painter, self.cell(line, column), 4, shade)
        doubts = int(matrix.in_doubt[line, column])
        if doubts:
            painter.setFont(variant(self.font(), 0.75 if self._side() < 44 else 1, strong=True))
            words = str(doubts) if doubts < 1000 else f"{doubts / 1000:.0f}k"
            draw_text(painter, self.cell(line, column), words, text_colour_on(shade), CENTRE)
            painter.setFont(self.font())

    def _paint_line(self, painter: QPainter, line: int, index: int, left: int) -> None:
        snapshot, first = self.project.snapshot, self.cell(line, 0)
        draw_badge(painter, QRect(left + _LEFT - 28, first.center().y() - 10, 20, 20), snapshot, index)
        names = QRect(left + 8, first.top(), _LEFT - 44, first.height())
        draw_name(painter, names, snapshot.classes[index].name, colours().text, RIGHT)
        row = self.project.selection.current
        nearest = NO_CLASS if row is None else snapshot.predictions.nearest[row]
        if nearest == index:
            whole = first.united(self.cell(line, len(self._closeness) - 1)).adjusted(-2, -2, 2, 2)
            draw_box(painter, whole, 6, outline=colours().accent, width=2)

    def _side(self) -> int:
        room = min(self.width() - _LEFT, self.height() - self._top) - 8
        return int(np.clip(room // max(len(self._closeness), 1), *_SIDES))

    def _cell_at(self, point: QPoint) -> tuple[int, int] | None:
        cell = (point.y() - self._top) // self._side(), (point.x() - _LEFT) // self._side()
        on_cells = point.x() + self.x() >= _LEFT and point.y() + self.y() >= self._top
        return cell if on_cells and max(cell) < len(self._closeness) else None
