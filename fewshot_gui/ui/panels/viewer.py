"""The selected image over the whole window, with zoom. The labelling keys keep working."""

from pathlib import Path

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Box
from fewshot_gui.ui.labelling import label_box, label_selection_by_name
from fewshot_gui.ui.outlines import area_of, box_of, draw_boxes, draw_outline
from fewshot_gui.ui.painting import RIGHT, draw_caption, draw_text
from fewshot_gui.ui.panels.clips import Scrubber
from fewshot_gui.ui.panels.grid import ARROWS, starts_a_name
from fewshot_gui.ui.panels.zoom_view import ZoomView
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_OBJECT_SIDE = 60  # pixels; a smaller object is zoomed in on
_SCRUBBER = 28  # pixels high
_HINT = "Wheel zooms  ·  Shift+drag draws a box  ·  arrows move on  ·  Space closes"


class Viewer(ZoomView):
    """The full-size view. It shows an object in its image."""

    def __init__(self, project: ProjectState, parent: QWidget) -> None:
        super().__init__(project, parent)
        self._centred: tuple[Path, Box] | None = None  # the object that was last brought into sight
        self._grabbed = QPointF()
        self._drawing: QRectF | None = None
        self._offered: QRectF | None = None
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.scrubber = Scrubber(project, self)
        self.hide()
        project.full_size_wanted.connect(self.toggle)
        project.selection.changed.connect(self._load)
        project.watch({"listing", "framing"}, self._load)
        project.watch({"predictions", "classes"}, self.update)
        project.settings.changed.connect(self._load)
        project.detailed.connect(self.update)
        project.visible_updated.connect(self.update)

    def toggle(self) -> None:
        row = self._project.selection.current
        if self.isVisible():
            self.hide()
            self.show_file(None)
            self._project.images_wanted.emit()
        elif row is not None:
            self._project.selection.select([row])  # the others would be labelled out of sight
            self.show()
            self.raise_()
            self.setFocus()

    def box_visible_part(self) -> None:
        """Offer the visible part of the image as a box, for users of the keyboard."""
        self._offer(self.stage())

    def images_in_question(self) -> list[QRect]:
        """Return the image, and the box while one is being offered."""
        return [area.normalized().toRect() for area in (self.placed(), self._offered) if area]

    def stage(self) -> QRectF:
        return QRectF(0, 0, self.width(), self._bar_top() - (0 if self.scrubber.isHidden() else _SCRUBBER))

    def on_loaded(self) -> None:
        box = self._project.current_box
        if self.large and box and self._centred != (self.large.file, box):
            self._centred, area = (self.large.file, box), area_of(box, self.placed())
            self.zoom_by(max(_OBJECT_SIDE / max(area.width(), area.height()), 1), area.center())
            self.centre_on(box)

    def showEvent(self, event: QShowEvent) -> None:
        self.zoom, self._centred = 1.0, None
        self._load()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scrubber.setGeometry(14, self._bar_top() - _SCRUBBER, self.width() - 28, _SCRUBBER)

    def focusNextPrevChild(self, next: bool) -> bool:
        return False  # everything else is covered

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Escape:
                self.toggle()
            case key if key in ARROWS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._project.step_wanted.emit(round(ARROWS[key].real + ARROWS[key].imag))
            case _ if starts_a_name(event):
                label_selection_by_name(self._project, event.text())
            case _:
                super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()
        if self.zoom == 1 or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:  # unzoomed, nothing pans
            self._drawing = QRectF(self._grabbed, self._grabbed)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drawing is None:
            self.pan(event.position() - self._grabbed)
        else:
            self._drawing.setBottomRight(event.position())
            self.update()
        self._grabbed = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drawn, self._drawing = self._drawing, None
        self.update()
        if drawn is not None:
            self._offer(QRectF(drawn.topLeft(), event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Zoom to the image's own pixels, or back."""
        self.zoom_by(0.0 if self.zoom > 1 else max(2.0, 1 / self.scale()), event.position())

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, snapshot, row = colours(), self._project.snapshot, self._project.selection.current
        with QPainter(self) as painter:
            self.draw_image(painter)
            if self.large:
                draw_boxes(painter, self.placed(), self._project)
                drawn = self._drawing or self._offered
                if drawn is not None:
                    draw_outline(painter, drawn.normalized(), theme.accent)
            bar = self.rect().adjusted(0, round(self.stage().height()), 0, 0)
            painter.fillRect(bar, theme.panel)
            bar.setTop(self._bar_top())
            if row is not None:
                line, middle = bar.adjusted(14, 8, -14, -8), bar.center().x()
                caption = QRect(middle - 110, line.top(), 220, line.height())
                draw_caption(painter, caption, snapshot, row, snapshot.predictions.marks(row))
                title = snapshot.listing.paths[row] + (f"  ·  {self.scale():.0%}" if self.large else "")
                draw_text(painter, line.adjusted(0, 0, -middle - 110, 0), title, theme.text)
                draw_text(painter, line.adjusted(middle + 110, 0, 0, 0), _HINT, theme.muted, RIGHT)

    def _bar_top(self) -> int:
        return self.height() - self.fontMetrics().height() - 24

    def _offer(self, area: QRectF) -> None:
        box = box_of(area, self.placed())
        if self.large and box:
            self._offered = area
            picker = label_box(self._project, box)
            if picker:
                picker.finished.connect(self._end_offer)

    def _end_offer(self) -> None:
        self._offered = None
        self.update()

    def _load(self) -> None:
        if self.isVisible() and self._project.current_file:
            self.scrubber.follow_selection()
            self.show_file(self._project.current_file)
            self.on_loaded()
        elif self.isVisible():
            self.toggle()
