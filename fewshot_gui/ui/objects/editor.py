"""A whole image with its objects, in which boxes are drawn, selected and moved."""

from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent

from fewshot_gui.items import Box
from fewshot_gui.ui.dialogs.class_key import key_of
from fewshot_gui.ui.labelling import label_selection_by_name
from fewshot_gui.ui.objects.outlining import Click, OutlineLayer
from fewshot_gui.ui.outlines import area_of, box_of, draw_objects, draw_outline
from fewshot_gui.ui.panels.grid import ARROWS, starts_a_name
from fewshot_gui.ui.panels.zoom_view import ZoomView
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_GRIP = 6  # pixels from an edge within which it is grabbed
_NUDGE = 2  # pixels by which a key moves an edge
_KEY_EVENTS = QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress
_CURSORS = Qt.CursorShape
_SHIFT, _CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier

Edges = tuple[int, int]
"""Across and down: -1 for the left or top edge, 1 for the right or bottom, 0 for neither."""


class BoxEditor(ZoomView):
    """Its selection is the project's, so the labelling keys and the inspector work as in a grid."""

    drawn = Signal(object)  # a Box
    moved = Signal(str, object)  # an object's path, and its new Box
    turned = Signal(int)  # so many images on
    name_typed = Signal(str)  # a class's, for the selection
    key_pressed = Signal(str)  # a class's or a tag's

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.file: int | None = None  # among the listing's files
        self.waiting: Box | None = None  # drawn or moved, and not yet in the listing
        self.outlines = OutlineLayer(project, self)
        self.outlines.changed.connect(self._repaint)
        self._pressed = QPointF()
        self._has_panned = False  # since the last press
        self._dragged: QRectF | None = None
        self._held: tuple[str, Edges] | None = None  # the object whose edges are being dragged
        self.setMouseTracking(True)
        self.setAccessibleName("Image with boxes")
        for signal in (project.selection.changed, project.visible_updated, project.changed):
            signal.connect(self._repaint)

    @property
    def rows(self) -> range:
        return range(0) if self.file is None else self._project.snapshot.listing.rows_of(self.file)

    def area(self, row: int) -> QRectF:
        box = self._project.snapshot.listing.box(row)
        return area_of(box, self.placed()) if box else QRectF()

    def images_in_question(self) -> list[QRect]:
        """Return the box that a dialog should leave in sight."""
        box = self.waiting or self._project.current_box
        return [area_of(box, self.placed()).toRect()] if box else []

    def step(self, by: int) -> None:
        """Select the next object, or the one before, and bring it into sight."""
        rows = self.rows
        if rows:
            current = self._project.selection.current
            place = rows.index(current) + by if current is not None and current in rows else min(by, 0)
            row = rows[place % len(rows)]
            self._project.selection.select([row])
            box = self._project.snapshot.listing.box(row)
            if box and not self.stage().contains(self.area(row)):
                self.centre_on(box)

    def event(self, event: QEvent) -> bool:
        """Report a class's key, also where it goes on to label the selection as a shortcut."""
        if isinstance(event, QKeyEvent) and event.type() in _KEY_EVENTS:
            key = key_of(event)
            if key in self._project.snapshot.keyed:
                self.key_pressed.emit(key)
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, project, modifiers = Qt.Key, self._project, event.modifiers()
        match event.key():
            case key if key in ARROWS and modifiers & _CONTROL:
                self._nudge(ARROWS[key], (-1, -1) if modifiers & _SHIFT else (1, 1))
            case key if key in ARROWS and modifiers & _SHIFT:
                super().keyPressEvent(event)
            case keys.Key_Left | keys.Key_PageUp:
                self.turned.emit(-1)
            case keys.Key_Right | keys.Key_PageDown:
                self.turned.emit(1)
            case keys.Key_Up | keys.Key_Down:
                self.step(round(ARROWS[event.key()].imag))
            case keys.Key_Escape:
                self._dragged = self._held = None
                project.selection.clear()
            case keys.Key_A if modifiers & _CONTROL:
                project.selection.select(self.rows)
            case _ if key_of(event) in project.snapshot.keyed:
                pass  # `event` has seen it
            case _ if starts_a_name(event):
                picker = label_selection_by_name(project, event.text())
                if picker:
                    picker.chosen.connect(self.name_typed)
            case _:
                super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, row = event.position(), self._project.selection.current
        self._has_panned = False
        if event.button() == Qt.MouseButton.LeftButton and self.large:
            self._dragged = QRectF(self._pressed, self._pressed)
            edges = self._edges_at(self._pressed)
            if row is not None and any(edges) and not self._corrects(event):
                self._dragged, self._held = self.area(row), (self._project.snapshot.listing.paths[row], edges)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._dragged is not None:
            _move_edges(self._dragged, self._held[1] if self._held else (1, 1), point)
            self.update()
        elif event.buttons() & ~Qt.MouseButton.LeftButton:
            if self._has_panned or (point - self._pressed).manhattanLength() >= _GRIP:
                self.pan(point - self._pressed)
                self._pressed, self._has_panned = point, True
        else:
            self.setCursor(_cursor(self._edges_at(point)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, held, self._dragged, self._held = self._dragged, self._held, None, None
        if dragged is not None and (event.position() - self._pressed).manhattanLength() < (
            2 if held else _GRIP
        ):
            self._click(event)
        elif dragged is not None:
            _move_edges(dragged, held[1] if held else (1, 1), event.position())
            self._finish(dragged, held[0] if held else None)
        elif event.button() == Qt.MouseButton.RightButton and not self._has_panned and self._corrects(event):
            self._click_outline(event)
        self.update()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        event.accept()  # the right button pans

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self.draw_image(painter)
            if self.large and self.file is not None:
                self.outlines.draw(painter, self.placed(), self.rows)
                outlined = {row for row in self.rows if self.outlines.of(row)}
                draw_objects(painter, self.placed(), self._project, self.file, editing=True, faint=outlined)
                if self.waiting:
                    draw_outline(painter, area_of(self.waiting, self.placed()), colours().accent)
                if self._dragged is not None:
                    draw_outline(painter, self._dragged.normalized(), colours().accent)

    def _repaint(self) -> None:
        self.update()

    def _finish(self, area: QRectF, path: str | None) -> None:
        self.waiting = box = box_of(area, self.placed())
        if box and path:
            self.moved.emit(path, box)
        elif box:
            self.drawn.emit(box)

    def _nudge(self, direction: complex, corner: Edges) -> None:
        row = self._project.selection.current
        if row in self.rows and row is not None and not self.waiting:
            area, step = self.area(row), max(_NUDGE, self.scale()) * direction
            point = area.bottomRight() if corner[0] > 0 else area.topLeft()
            _move_edges(area, corner, point + QPointF(step.real, step.imag))
            self._finish(area, self._project.snapshot.listing.paths[row])

    def _click(self, event: QMouseEvent) -> None:
        """Select the smallest box under the pointer, since a larger one can be clicked elsewhere.

        While objects are outlined, a click outside every box adds one.
        """
        areas = {row: self.area(row) for row in self.rows if self.area(row).contains(event.position())}
        row = min(areas, key=lambda row: areas[row].width() * areas[row].height(), default=None)
        if self._corrects(event):
            self._click_outline(event)
        elif row is None and self._project.snapshot.is_outlining and not event.modifiers():
            self._project.selection.clear()
            self._click_outline(event)
        elif not event.modifiers() & (_CONTROL | _SHIFT):
            self._project.selection.select([] if row is None else [row])
        elif row is not None:
            self._project.selection.toggle(row)

    def _corrects(self, event: QMouseEvent) -> bool:
        """Return whether a click is one that adds to the selected outline, or cuts from it."""
        is_correction = event.button() == Qt.MouseButton.RightButton or bool(event.modifiers() & _SHIFT)
        return is_correction and self._project.snapshot.is_outlining and self._project.selection.count <= 1

    def _click_outline(self, event: QMouseEvent) -> None:
        image = self.placed()
        if self.large and image.contains(event.position()):
            x, y = event.position().x() - image.x(), event.position().y() - image.y()
            adds = event.button() == Qt.MouseButton.LeftButton
            self.outlines.click(Click((x / image.width(), y / image.height()), self._corrects(event), adds))

    def _edges_at(self, point: QPointF) -> Edges:
        """Return the edges of the selected box that the pointer would grab."""
        selection = self._project.selection
        if selection.count != 1 or selection.current is None or selection.current not in self.rows:
            return 0, 0
        area = self.area(selection.current)
        if not area.adjusted(-_GRIP, -_GRIP, _GRIP, _GRIP).contains(point):
            return 0, 0

        def side(at: float, low: float, high: float) -> int:
            inward = min(_GRIP, (high - low) / 3)
            return -1 if at <= low + inward else int(at >= high - inward)

        return side(point.x(), area.left(), area.right()), side(point.y(), area.top(), area.bottom())


def _move_edges(area: QRectF, edges: Edges, to: QPointF) -> None:
    if edges[0]:
        (area.setLeft if edges[0] < 0 else area.setRight)(to.x())
    if edges[1]:
        (area.setTop if edges[1] < 0 else area.setBottom)(to.y())


def _cursor(edges: Edges) -> Qt.CursorShape:
    if all(edges):
        return _CURSORS.SizeFDiagCursor if edges[0] == edges[1] else _CURSORS.SizeBDiagCursor
    return (
        _CURSORS.SizeHorCursor if edges[0] else _CURSORS.SizeVerCursor if edges[1] else _CURSORS.CrossCursor
    )
