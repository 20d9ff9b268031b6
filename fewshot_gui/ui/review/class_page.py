"""The question about a page of one class. Each tile shows its answer, and a click or Space changes that."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Rows
from fewshot_gui.items.predictions import is_open
from fewshot_gui.items.questions import Question
from fewshot_gui.ui.painting import draw_box, draw_caption, draw_cross, draw_tick, faded, thumbnail_of
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import MARGIN, SMALLEST_SIDE, GridLayout
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile, TilePainter
from fewshot_gui.ui.review.class_card import ClassCard
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import button, in_row, stack

_ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
_FULL_PAGE_SCALE = 0.72
_BADGE = 20


class AnswerPainter(TilePainter):
    """Paints a tick or a cross on each tile, and no prediction, which would change under the user's eyes."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.name: str | None = None
        self.noes: Rows = np.empty(0, np.int64)
        self.mostly_right = True

    def caption_height(self, metrics: QFontMetrics) -> int:
        return 0

    def paint(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        snapshot, theme = self.project.snapshot, colours()
        index = snapshot.class_index(self.name)
        if index is None:
            return
        scale_bar.draw_image(painter, tile.picture, tile.row)
        draw_box(painter, tile.picture, 4, outline=theme.line)  # or white images would run together
        badge = QRectF(tile.picture.left() + 3, tile.picture.top() + 3, _BADGE, _BADGE)
        if not is_open(snapshot.predictions, np.array([tile.row]), index)[0]:
            caption = QRect(tile.picture)
            caption.setTop(caption.bottom() - super().caption_height(painter.fontMetrics()))
            draw_box(painter, caption, 5, theme.raised)
            draw_caption(painter, caption, snapshot, tile.row, tile.marks)
        elif tile.row in self.noes:
            if self.mostly_right:
                draw_box(painter, tile.picture, 4, faded(theme.canvas, 0.45), theme.text, 2)
            draw_box(painter, badge, _BADGE / 2, theme.text)
            draw_cross(painter, badge.center(), _BADGE / 6, theme.canvas)
        else:
            colour = QColor(snapshot.classes[index].colour)
            if not self.mostly_right:
                draw_box(painter, tile.picture, 4, outline=colour, width=5)
            draw_box(painter, badge, _BADGE / 2, theme.raised, colour, 2)  # hollow: it is no label yet
            draw_tick(painter, badge, theme.text)


class AnswerGrid(Grid):
    """Tiles shrink so that none is out of sight."""

    toggled = Signal()
    entered = Signal()

    def __init__(self, project: ProjectState) -> None:
        self.answers = AnswerPainter(project)
        super().__init__(project, self.answers)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(self._toggle_tile)

    def fit_layout(self, layout: GridLayout) -> GridLayout:
        while layout.height > self.viewport().height() and layout.wanted_side > SMALLEST_SIDE:
            layout = replace(layout, wanted_side=layout.wanted_side - 4)
        return layout

    def set_noes(self, rows: Rows) -> None:
        self.answers.noes = rows
        self.viewport().update()
        self.toggled.emit()

    def toggle(self, rows: Rows) -> None:
        """Say no to these rows, or yes if all have a no."""
        noes = self.answers.noes
        self.set_noes(np.setdiff1d(noes, rows) if np.isin(rows, noes).all() else np.union1d(noes, rows))

    def load(self, rows: Rows) -> bool:
        """Start to load these rows' thumbnails, and return whether they are all there."""
        side = round(self.tile_layout.side * self.devicePixelRatioF())
        thumbnails = [thumbnail_of(self.project, row, side) for row in rows[::-1].tolist()]
        return all(thumbnail is not None for thumbnail in thumbnails)

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and _is_own_key(event)
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection = self.project.selection
        if not _is_own_key(event):
            super().keyPressEvent(event)
        elif event.isAutoRepeat():
            return
        elif event.key() in _ENTER:
            self.entered.emit()
        elif not selection.count:
            self.project.say("Move to an image with the arrow keys. Space then changes its answer.")
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.project.full_size_wanted.emit()
        else:
            self.toggle(selection.rows)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            join = np.union1d if self.answers.mostly_right else np.setdiff1d
            self.set_noes(join(self.answers.noes, self.project.selection.rows))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        position = self.position_at(event.position().toPoint())
        if position is not None and not event.modifiers():
            self._toggle_tile(position)  # the first click was not meant as a mark
        super().mouseDoubleClickEvent(event)

    def _toggle_tile(self, position: int) -> None:
        self.toggle(self.rows[position : position + 1])


class ClassPage(QWidget):
    """A class's examples, above the images that may be of it."""

    answered = Signal(object, object)  # the rows that get a yes, and those that get a no

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.title = ""
        self.grid, self.card = AnswerGrid(project), ClassCard(project)
        self.card.setFixedHeight(self.card.maximumHeight())
        self.card.setEnabled(False)
        self.confirm_button = button("", self.confirm, "primary")
        self.confirm_button.setMinimumWidth(190)
        top = in_row((self.card, 1), self.confirm_button, margins=(16, 6, 16, 2), spacing=16)
        stack(self, top, (self.grid, 1))
        self.setFocusProxy(self.grid)
        self.grid.entered.connect(self.confirm)
        self.grid.toggled.connect(self._count)
        project.watch({"predictions"}, self._count)

    def capacity(self, room: QSize) -> int:
        """Return how many tiles would fit at this size. They may be a little smaller than the user chose."""
        side = round(self._project.settings.now.tile_side * _FULL_PAGE_SCALE)
        tiles = GridLayout(0, room.width(), side, 0)
        return tiles.columns * max(1, (room.height() - self.card.height() - 2 * MARGIN) // tiles.pitch)

    def show_question(self, question: Question, noes: Rows | None = None) -> None:
        """Show a page with the answers that it had before, or else with those that the model expects."""
        self.grid.answers.name, self.grid.answers.mostly_right = question.name, question.mostly_right
        self.card.show_class(question.name)
        self.grid.set_rows(question.rows)
        if noes is None:
            noes = question.rows[:0] if question.mostly_right else question.rows
        self.grid.set_noes(noes)
        claim = "All" if question.mostly_right else "None"
        self.title = f"{claim} of these should be {question.name}. Click any that is wrong, then press Enter."

    def load(self, question: Question) -> None:
        """Start to load the thumbnails of the next page."""
        self.grid.load(question.rows)
        self.card.load(question.name)

    def confirm(self) -> None:
        if not self._project.check_steady():
            return
        if self.grid.load(self.grid.rows):
            self.answered.emit(*self._yeses_and_noes())
        else:
            self._project.say(
                "Nothing was labelled, because some images were loading. Look, then press again."
            )

    def _yeses_and_noes(self) -> tuple[Rows, Rows]:
        """Return the page's answers, without the rows that the user has labelled in another way."""
        snapshot, rows = self._project.snapshot, self.grid.rows
        rows = rows[is_open(snapshot.predictions, rows, snapshot.class_index(self.grid.answers.name))]
        is_no = np.isin(rows, self.grid.answers.noes)
        return rows[~is_no], rows[is_no]

    def _count(self) -> None:
        if self.isVisible():
            yes, no = self._yeses_and_noes()
            self.confirm_button.setText(f"{len(yes)} yes, {len(no)} no (Enter)")


def _is_own_key(event: QKeyEvent) -> bool:
    return event.key() in (*_ENTER, Qt.Key.Key_Space)
