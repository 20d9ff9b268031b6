"""The grid's handling of the pointer and the keyboard."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QKeySequence, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from fewshot_gui.ui.drops import drag_images
from fewshot_gui.ui.labelling import label_selection_by_name, paths_at
from fewshot_gui.ui.panels.tiles import Tiles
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


class Grid(Tiles):
    """Selects, drags and steps through any list of rows. Give it some with `set_rows`."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self._anchor: int | None = None  # the row that Shift extends from
        self._pressed: QPoint | None = None
        self._wheel = 0
        self.setAccessibleName("Images")
        project.step_wanted.connect(self._step)

    def go_to(self, position: int, *, extend: bool = False) -> None:
        """Make a tile the current one, alone or with all those back to the anchor."""
        if not len(self.rows):
            return
        position = max(0, min(position, len(self.rows) - 1))
        row = int(self.rows[position])
        start = self._position_of(self._anchor) if extend and self._project.selection.count else None
        if start is None:
            self._anchor, start = row, position
        self._project.selection.select(self.rows[min(start, position) : max(start, position) + 1], row)
        self.reveal(position)

    def reveal_current(self) -> None:
        if (position := self._position_of(self._project.selection.current)) is not None:
            self.reveal(position)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        selection, point = self._project.selection, event.position().toPoint()
        position = self.position_at(point)
        if position is None:
            selection.clear()
            return
        row = int(self.rows[position])
        if event.modifiers() & _SHIFT:
            self.go_to(position, extend=True)
            return
        self._anchor = row
        if event.modifiers() & _CONTROL:
            selection.toggle(row)
            return
        # A press on a selected tile keeps the rest, since it may start dragging them all.
        selection.select(selection.rows if selection.mask[row] else [row], row)
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = point

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        project = self._project
        if self._pressed is not None and project.selection.current is not None:
            distance = (event.position().toPoint() - self._pressed).manhattanLength()
            if distance >= QApplication.startDragDistance():
                self._pressed = None
                drag_images(
                    self, project, paths_at(project, project.selection.rows), project.selection.current
                )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        selection = self._project.selection
        if self._pressed is not None and selection.count > 1 and selection.current is not None:
            selection.select([selection.current])
        self._pressed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.modifiers() or self.position_at(event.position().toPoint()) is None:
            self.mousePressEvent(event)
        else:
            self._project.full_size_wanted.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self._project.selection.count:
            self._project.menu_wanted.emit("Label", event.globalPos())

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & _CONTROL:
            self._wheel += event.angleDelta().y()
            if steps := int(self._wheel / 120):  # a touchpad sends fractions of a notch
                self._wheel = 0
                self._project.settings.resize_tiles(steps)
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        selection, columns = self._project.selection, self.tile_layout.columns
        page = columns * max(1, self.viewport().height() // self.tile_layout.pitch)
        moves: dict[int, int] = {
            **{key: round(step.real + step.imag * columns) for key, step in ARROWS.items()},
            Qt.Key.Key_PageUp: -page,
            Qt.Key.Key_PageDown: page,
            Qt.Key.Key_Home: -len(self.rows),
            Qt.Key.Key_End: len(self.rows),
        }
        if (move := moves.get(event.key())) is not None:
            here = self._position_of(selection.current)
            if here is None:  # the first arrow selects the first tile in sight
                here, move = self._visible().start, move if abs(move) >= page > columns else 0
            self.go_to(here + move, extend=bool(event.modifiers() & _SHIFT))
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            selection.select(self.rows, selection.current)
        elif event.key() == Qt.Key.Key_Escape:
            selection.clear()
        elif starts_a_name(event):
            label_selection_by_name(self._project, event.text())
        else:
            event.ignore()

    def _report_visible(self) -> None:
        super()._report_visible()
        if self.isVisible():
            middles = [self.tile_area(position).center() for position in self._visible()]
            in_sight = np.array([self.viewport().rect().contains(each) for each in middles], bool)
            self._project.screen.show(self.visible_rows()[in_sight])

    def _position_of(self, row: int | None) -> int | None:
        if row is None:
            return None
        found = np.flatnonzero(self.rows == row)
        return int(found[0]) if len(found) else None

    def _step(self, step: int) -> None:
        if self.isVisible() and len(selected := np.flatnonzero(self._project.selection.mask[self.rows])):
            self.go_to(int(selected[-1] if step > 0 else selected[0]) + step)
