"""The one grid of images, objects or sequences: selecting, dragging and stepping through its tiles."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHideEvent, QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from fewshot_gui.items import Rows
from fewshot_gui.ui.drops import drag_images
from fewshot_gui.ui.labelling import label_selection_by_name
from fewshot_gui.ui.panels.grid_view import GridView
from fewshot_gui.ui.panels.tiles import TilePainter
from fewshot_gui.ui.state.project import ProjectState

_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
ARROWS: dict[int, complex] = {
    Qt.Key.Key_Left: -1,
    Qt.Key.Key_Right: 1,
    Qt.Key.Key_Up: -1j,
    Qt.Key.Key_Down: 1j,
}


def starts_a_name(event: QKeyEvent) -> bool:
    """Return whether a key should begin type-ahead."""
    return event.text().isalpha() and not event.modifiers() & (_CONTROL | Qt.KeyboardModifier.AltModifier)


class Grid(GridView):
    """Shows the rows that `set_rows` gives it, with a painter from `tiles`.

    A click on a heading selects its group, which can then be dragged.
    """

    clicked = Signal(int)  # a position, after a plain click
    hovered = Signal(object)  # a position or None, if the viewport tracks the mouse

    def __init__(self, project: ProjectState, tile_painter: TilePainter | None = None) -> None:
        super().__init__(project, tile_painter)
        self._anchor: int | None = None  # the row that Shift extends from
        self._pressed: QPoint | None = None
        self._wheel = 0
        self.setAccessibleName("Sequences" if self.by_sequence else "Images")
        project.step_wanted.connect(self._step_if_visible)

    def go_to(self, position: int, *, extend: bool = False) -> None:
        """Make a tile the current one, alone or with all those back to the anchor."""
        if not len(self.rows):
            return
        position = max(0, min(position, len(self.rows) - 1))
        start = self.position_of(self._anchor) if extend and self.project.selection.count else None
        if start is None:
            self._anchor, start = int(self.rows[position]), position
        self._select(self.members(self.rows[min(start, position) : max(start, position) + 1]), position)
        self.reveal(position)

    def step(self, step: int) -> None:
        """Select the tile after the selection, or with -1 the one before it."""
        selected = np.flatnonzero(self.project.selection.mask[self.rows])
        if len(selected):
            self.go_to(int(selected[-1] if step > 0 else selected[0]) + step)

    def select_group(self, group: int) -> None:
        if self.headings:
            first, end = self.headings.starts[group : group + 2].tolist()
            self._select(self.members(self.rows[first:end]), first)

    def reveal_current(self) -> None:
        position = self.position_of(self.project.selection.current)
        if position is not None:
            self.reveal(position)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        selection, point = self.project.selection, event.position().toPoint()
        position, group = self.position_at(point), self.heading_at(point)
        if group is not None:
            self.select_group(group)
            self._pressed = point
        elif position is None:
            selection.clear()
        elif event.modifiers() & _SHIFT:
            self.go_to(position, extend=True)
        else:
            self._press_tile(position, toggle=bool(event.modifiers() & _CONTROL))
            if event.button() == Qt.MouseButton.LeftButton and not event.modifiers() & _CONTROL:
                self._pressed = point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        project, point, current = self.project, event.position().toPoint(), self.project.selection.current
        self.hovered.emit(self.position_at(point))
        if self._pressed is None or current is None:
            return
        if (point - self._pressed).manhattanLength() >= QApplication.startDragDistance():
            self._pressed = None
            drag_images(self, project, project.paths_at(project.selection.rows), current)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        position = None if self._pressed is None else self.position_at(self._pressed)
        self._pressed = None
        if position is None:
            return
        own = self.members(self.rows[position : position + 1])
        if self.project.selection.count > len(own):
            self._select(own, position)
        self.clicked.emit(position)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.modifiers() or not self.project.selection.count:
            self.mousePressEvent(event)
        elif self.heading_at(event.position().toPoint()) is None:
            self.project.full_size_wanted.emit()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.hovered.emit(None)
        return super().viewportEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.hovered.emit(None)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.project.selection.count:
            self.project.menu_wanted.emit("Label", event.globalPos())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & _CONTROL:
            super().wheelEvent(event)
            return
        self._wheel += event.angleDelta().y()
        notches = int(self._wheel / 120)  # a touchpad sends fractions of a notch
        if notches:
            self._wheel = 0
            self.project.settings.resize_tiles(notches)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection, columns = self.project.selection, self.tile_layout.columns
        page = columns * max(1, self.viewport().height() // self.tile_layout.pitch)
        arrows = {key: round(step.real + step.imag * columns) for key, step in ARROWS.items()}
        jumps: dict[int, int] = {
            Qt.Key.Key_PageUp: -page,
            Qt.Key.Key_PageDown: page,
            Qt.Key.Key_Home: -len(self.rows),
            Qt.Key.Key_End: len(self.rows),
        }
        if event.key() in arrows or event.key() in jumps:
            here = self.position_of(selection.current)
            if here is None:  # the first arrow selects the first tile in sight
                target = self.visible_positions().start + jumps.get(event.key(), 0)
            else:
                target = here + (arrows | jumps)[event.key()]
            self.go_to(target, extend=bool(event.modifiers() & _SHIFT))
        elif event.matches(QKeySequence.StandardKey.SelectAll) and len(self.rows):
            here = self.position_of(selection.current)
            self._select(self.members(self.rows), self.visible_positions().start if here is None else here)
        elif event.key() == Qt.Key.Key_Escape:
            selection.clear()
        elif starts_a_name(event):
            label_selection_by_name(self.project, event.text())
        else:
            event.ignore()

    def _press_tile(self, position: int, *, toggle: bool) -> None:
        """Select a tile. A press on a selected one keeps the rest, since it may start dragging them all."""
        selection, own = self.project.selection, self.members(self.rows[position : position + 1])
        was_selected = selection.mask[own].all()
        mask = selection.mask.copy() if toggle or was_selected else np.zeros_like(selection.mask)
        mask[own] = not (toggle and was_selected)
        self._anchor = int(self.rows[position])
        self._select(np.flatnonzero(mask), position)

    def _select(self, rows: Rows, position: int) -> None:
        """Select rows. The picture of the tile at `position` becomes the current one."""
        self.project.selection.select(rows, self.tile_painter.pictured_row(int(self.rows[position])))

    def _step_if_visible(self, step: int) -> None:
        if self.isVisible():
            self.step(step)
