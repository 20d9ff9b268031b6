"""A grid that shows a whole page at once, and whose tiles are marked by a click or by Space."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from fewshot_gui.prediction.predictions import Marks, Rows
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
from fewshot_gui.ui.panels.grid_layout import MARGIN, PADDING, GridLayout
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.theme import colours

_ENTER = Qt.Key.Key_Return, Qt.Key.Key_Enter
_SMALLEST = 16  # side of a tile
_FULL_PAGE_SCALE = 0.72
_BADGE = 26


class MarkingGrid(Grid):
    """Asks about one class, or is a plain grid if `name` is None. Tiles shrink so that none is out of sight.

    The tiles show no predictions, which would change under the user's eyes.
    """

    marked_changed = Signal()
    entered = Signal()

    def __init__(self, project: ProjectState) -> None:
        self.name: str | None = None
        self.marked: Rows = np.empty(0, np.int64)
        self.marks_mean_yes = False
        self._open_when_painted: set[int] = set()
        super().__init__(project)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def capacity(self, *, captions: bool) -> int:
        """Return how many tiles fit. Those without captions may be a little smaller than the user chose."""
        side = round(self._project.settings.now.tile_side * (1 if captions else _FULL_PAGE_SCALE))
        tiles = GridLayout(0, self.viewport().width(), side, self._caption_height * captions)
        return tiles.columns * max(1, (self.viewport().height() - 2 * MARGIN) // tiles.pitch)

    def set_marks(self, marked: Rows, *, mean_yes: bool) -> None:
        self.marked, self.marks_mean_yes = marked, mean_yes
        self.viewport().update()
        self.marked_changed.emit()

    def toggle(self, rows: Rows) -> None:
        """Mark these rows, or unmark them if all are marked."""
        change = np.setdiff1d if np.isin(rows, self.marked).all() else np.union1d
        self.set_marks(change(self.marked, rows), mean_yes=self.marks_mean_yes)

    def open_rows(self) -> Rows:
        """Return the rows on the page that the user has not answered in another way."""
        return self.rows[self.is_open(self.rows, self.name)]

    def is_open(self, rows: Rows, name: str | None) -> NDArray[np.bool_]:
        """Return which rows still lack an answer to a class, or a name."""
        snapshot = self._project.snapshot
        return is_open(snapshot.predictions, rows, class_index(snapshot, name))

    def load(self, rows: Rows) -> bool:
        """Start to load these rows' thumbnails, and return whether they are all there."""
        side, ratio = self.tile_layout.side, self.devicePixelRatioF()
        loaded = [thumbnail_of(self._project, row, round(side * ratio)) for row in rows[::-1].tolist()]
        return all(each is not None for each in loaded)

    def make_layout(self, width: int, side: int, caption: int) -> GridLayout:
        tiles = GridLayout(len(self.rows), width, side, 0 if self.name else caption)
        while tiles.height > self.viewport().height() and tiles.wanted_side > _SMALLEST:
            tiles = replace(tiles, wanted_side=tiles.wanted_side - 4)
        return tiles

    def event(self, event: QEvent) -> bool:
        is_shortcut = event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent)
        if is_shortcut and self._is_own_key(event):  # type: ignore[arg-type]
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection = self._project.selection
        if not self._is_own_key(event):
            super().keyPressEvent(event)
        elif event.isAutoRepeat():
            return
        elif event.key() in _ENTER:
            self.entered.emit()
        elif not selection.count:
            self._project.say("Move to an image with the arrow keys. Space then marks it.")
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._project.full_size_wanted.emit()
        else:
            self.toggle(selection.rows)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        selection, position = self._project.selection, self.position_at(event.position().toPoint())
        extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        clicked = self._pressed is not None  # and not dragged away
        super().mouseReleaseEvent(event)
        if not self.name or position is None or event.button() != Qt.MouseButton.LeftButton:
            return
        if extends:
            self.set_marks(np.union1d(self.marked, selection.rows), mean_yes=self.marks_mean_yes)
        elif clicked:
            self.toggle(self.rows[position : position + 1])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        position = self.position_at(event.position().toPoint())
        if self.name and position is not None and not event.modifiers():
            self.toggle(self.rows[position : position + 1])  # the first click was not meant as a mark
        super().mouseDoubleClickEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._open_when_painted = set(self.open_rows().tolist())
        super().paintEvent(event)

    def _is_own_key(self, event: QKeyEvent) -> bool:
        return self.name is not None and event.key() in (*_ENTER, Qt.Key.Key_Space)

    def _paint_tile(self, painter: QPainter, area: QRect, row: int, marks: Marks) -> None:
        project, theme, side = self._project, colours(), self.tile_layout.side
        if (index := class_index(project.snapshot, self.name)) is None:
            super()._paint_tile(painter, area, row, marks)
            return
        area = QRect(area.left(), area.top(), area.width(), area.width())
        if self.marks_mean_yes:  # Enter now means no, which must not go unnoticed
            painter.fillRect(area.adjusted(-1, -1, 1, 2 * PADDING), theme.warning)
        if project.selection.mask[row]:
            current = row == project.selection.current
            draw_box(painter, area, 8, theme.tint, theme.accent, 2.5 if current else 1.0)
        picture = QRect(area.left() + PADDING, area.top() + PADDING, side, side)
        self.scale_bar.draw_image(painter, picture, row)
        draw_box(painter, picture, 4, outline=theme.line)  # or white images would run together
        if row not in self._open_when_painted:
            caption = QRect(picture.left(), 0, side, self._caption_height)
            caption.moveBottom(picture.bottom())
            draw_box(painter, caption, 5, theme.raised)
            draw_caption(painter, caption, project.snapshot, row, marks)
        elif row in self.marked:
            self._paint_mark(painter, picture, QColor(project.snapshot.classes[index].colour))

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
