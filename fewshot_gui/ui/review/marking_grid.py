"""A grid that shows a whole page at once, and whose tiles are marked by a click or by Space."""

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter

from fewshot_gui.items import Mask, Rows
from fewshot_gui.project.queries.verifying import is_open
from fewshot_gui.ui.painting import (
    draw_box,
    draw_caption,
    draw_cross,
    draw_tick,
    text_colour_on,
    thumbnail_of,
)
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import MARGIN, GridLayout, on_one_page
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile, TilePainter
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.theme import colours

_ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
_FULL_PAGE_SCALE = 0.72
_BADGE = 26


class MarkPainter(TilePainter):
    """Paints the tiles of a question about one class, or plain tiles if `name` is None.

    The tiles show no predictions, which would change under the user's eyes.
    """

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.name: str | None = None
        self.marked: Rows = np.empty(0, np.int64)
        self.marks_mean_yes = False

    def caption_height(self, metrics: QFontMetrics) -> int:
        return 0 if self.name else super().caption_height(metrics)

    def paint(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        snapshot, theme = self.project.snapshot, colours()
        index = class_index(snapshot, self.name)
        if index is None:
            super().paint(painter, tile, scale_bar)
            return
        if self.marks_mean_yes:  # Enter now means no, which must not go unnoticed
            draw_box(painter, tile.picture.adjusted(-3, -3, 3, 3), 6, theme.highlight)
        scale_bar.draw_image(painter, tile.picture, tile.row)
        draw_box(painter, tile.picture, 4, outline=theme.line)  # or white images would run together
        if not is_open(snapshot.predictions, np.array([tile.row]), index)[0]:
            caption = QRect(tile.picture)
            caption.setTop(caption.bottom() - super().caption_height(painter.fontMetrics()))
            draw_box(painter, caption, 5, theme.raised)
            draw_caption(painter, caption, snapshot, tile.row, tile.marks)
        elif tile.row in self.marked:
            self._paint_mark(painter, tile.picture, QColor(snapshot.classes[index].colour))

    def _paint_mark(self, painter: QPainter, picture: QRect, class_colour: QColor) -> None:
        theme, badge = colours(), QRectF(picture.left() + 5, picture.top() + 5, _BADGE, _BADGE)
        if self.marks_mean_yes:
            draw_box(painter, picture, 4, outline=class_colour, width=5)
            draw_box(painter, badge, _BADGE / 2, class_colour)
            draw_tick(painter, badge, text_colour_on(class_colour))
        else:
            veil = QColor(theme.canvas)
            veil.setAlphaF(0.45)
            draw_box(painter, picture, 4, veil, theme.text, 2)
            draw_box(painter, badge, _BADGE / 2, theme.text)
            draw_cross(painter, badge.center(), _BADGE / 6, theme.canvas)


class MarkingGrid(Grid):
    """Asks about the class in `question`. Tiles shrink so that none is out of sight."""

    marked_changed = Signal()
    entered = Signal()

    def __init__(self, project: ProjectState) -> None:
        self.question = MarkPainter(project)
        super().__init__(project, self.question, on_one_page)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.clicked.connect(self._toggle_tile)

    def capacity(self, *, captions: bool) -> int:
        """Return how many tiles fit. Those without captions may be a little smaller than the user chose."""
        side, caption = (
            self.project.settings.now.tile_side,
            TilePainter(self.project).caption_height(self.fontMetrics()),
        )
        if not captions:
            side, caption = round(side * _FULL_PAGE_SCALE), 0
        tiles = GridLayout(0, self.viewport().width(), side, caption)
        return tiles.columns * max(1, (self.viewport().height() - 2 * MARGIN) // tiles.pitch)

    def set_marks(self, marked: Rows, *, mean_yes: bool) -> None:
        self.question.marked, self.question.marks_mean_yes = marked, mean_yes
        self.viewport().update()
        self.marked_changed.emit()

    def toggle(self, rows: Rows) -> None:
        """Mark these rows, or unmark them if all are marked."""
        change = np.setdiff1d if np.isin(rows, self.question.marked).all() else np.union1d
        self.set_marks(change(self.question.marked, rows), mean_yes=self.question.marks_mean_yes)

    def open_rows(self) -> Rows:
        """Return the rows on the page that the user has not answered in another way."""
        return self.rows[self.is_open(self.rows, self.question.name)]

    def is_open(self, rows: Rows, name: str | None) -> Mask:
        """Return which rows still lack an answer to a class, or a name."""
        snapshot = self.project.snapshot
        return is_open(snapshot.predictions, rows, class_index(snapshot, name))

    def load(self, rows: Rows) -> bool:
        """Start to load these rows' thumbnails, and return whether they are all there."""
        side = round(self.tile_layout.side * self.devicePixelRatioF())
        thumbnails = [thumbnail_of(self.project, row, side) for row in rows[::-1].tolist()]
        return all(thumbnail is not None for thumbnail in thumbnails)

    def event(self, event: QEvent) -> bool:
        is_shortcut = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_shortcut and self._is_own_key(event):  # type: ignore[arg-type]
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection = self.project.selection
        if not self._is_own_key(event):
            super().keyPressEvent(event)
        elif event.isAutoRepeat():
            return
        elif event.key() in _ENTER:
            self.entered.emit()
        elif not selection.count:
            self.project.say("Move to an image with the arrow keys. Space then marks it.")
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.project.full_size_wanted.emit()
        else:
            self.toggle(selection.rows)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.question.name and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            marked = np.union1d(self.question.marked, self.project.selection.rows)
            self.set_marks(marked, mean_yes=self.question.marks_mean_yes)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        position = self.position_at(event.position().toPoint())
        if position is not None and not event.modifiers():
            self._toggle_tile(position)  # the first click was not meant as a mark
        super().mouseDoubleClickEvent(event)

    def _toggle_tile(self, position: int) -> None:
        if self.question.name:
            self.toggle(self.rows[position : position + 1])

    def _is_own_key(self, event: QKeyEvent) -> bool:
        return self.question.name is not None and event.key() in (*_ENTER, Qt.Key.Key_Space)
