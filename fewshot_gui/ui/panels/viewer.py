"""The selected image over the whole window, with zoom. The labelling keys keep working."""

from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.ui.labelling import label_box, label_selection_by_name
from fewshot_gui.ui.large_image import LargeImage, load_large
from fewshot_gui.ui.outlines import box_of, draw_boxes, draw_outline
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_caption, draw_text
from fewshot_gui.ui.panels.grid import ARROWS, starts_a_name
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_LONGEST = 8192  # pixels kept of a larger image: 200 MB at most
_MAX_SCALE = 32.0
_STEP = 1.25
_HINT = "Wheel zooms  ·  Shift+drag draws a box  ·  arrows move on  ·  Space closes"


class Viewer(QWidget):
    """The full-size view. It keeps its zoom and position from one image to the next."""

    def __init__(self, project: ProjectState, parent: QWidget) -> None:
        super().__init__(parent)
        self._project = project
        self.large: LargeImage | None = None
        self.zoom = 1.0  # 1 fits the window
        self._centre = QPointF(0.5, 0.5)  # the spot in the middle of the window, as a share of the image
        self._grabbed = QPointF()
        self._drawing: QRectF | None = None
        self._offered: QRectF | None = None
        self._problem = ""
        self._loading = LatestCall(project, self, self._on_reply, failed=self._show_error)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.hide()
        project.full_size_wanted.connect(self.toggle)
        project.selection.changed.connect(self._load)
        project.watch({"listing", "framing"}, self._load)
        project.watch({"predictions", "classes"}, self.update)
        project.settings.changed.connect(self._load)
        project.detailed.connect(self.update)
        project.visible_updated.connect(self.update)

    def toggle(self) -> None:
        if self.isVisible():
            self.hide()
            self.large = None
            self._project.screen.set_loading(self, False)
            self._project.images_wanted.emit()
        elif (row := self._project.selection.current) is not None:
            self._project.selection.select([row])  # the others would be labelled out of sight
            self.show()
            self.raise_()
            self.setFocus()

    def box_visible_part(self) -> None:
        """Offer the visible part of the image as a box, for users of the keyboard."""
        self._offer(self._image_area())

    def images_in_question(self) -> list[QRect]:
        """Return the image, and the box while one is being offered."""
        return [area.normalized().toRect() for area in (self._placed(), self._offered) if area]

    def showEvent(self, event: QShowEvent) -> None:
        self.zoom = 1.0
        self._load()

    def focusNextPrevChild(self, next: bool) -> bool:
        return False  # everything else is covered

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, middle = Qt.Key, self._image_area().center()
        match event.key():
            case keys.Key_Escape:
                self.toggle()
            case key if key in ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._pan(QPointF(ARROWS[key].real, ARROWS[key].imag) * -120)
            case key if key in ARROWS:
                self._project.step_wanted.emit(round(ARROWS[key].real + ARROWS[key].imag))
            case keys.Key_Plus | keys.Key_Equal:
                self._zoom_by(_STEP**2, middle)
            case keys.Key_Minus:
                self._zoom_by(_STEP**-2, middle)
            case keys.Key_0:
                self._zoom_by(0.0, middle)
            case _ if starts_a_name(event):
                label_selection_by_name(self._project, event.text())

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed = event.position()
        if self.zoom == 1 or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:  # unzoomed, nothing pans
            self._drawing = QRectF(self._grabbed, self._grabbed)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drawing is None:
            self._pan(event.position() - self._grabbed)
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
        self._zoom_by(0.0 if self.zoom > 1 else max(2.0, 1 / self._scale()), event.position())

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, snapshot, row = colours(), self._project.snapshot, self._project.selection.current
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.canvas)
            if self.large:
                # Past four times, pixels stay square: whoever zooms that far wants to see them.
                painter.setRenderHint(
                    QPainter.RenderHint.SmoothPixmapTransform, self.zoom == 1 or self._scale() < 4
                )
                painter.drawImage(self._placed(), self.large.image)
                draw_boxes(painter, self._placed(), self._project)
                if self._drawing is not None:
                    draw_outline(painter, self._drawing.normalized(), theme.accent)
            else:
                draw_text(painter, self.rect(), self._problem, theme.muted, CENTRE)
            bar = self.rect().adjusted(0, round(self._image_area().height()), 0, 0)
            painter.fillRect(bar, theme.panel)
            if row is not None:
                line, middle = bar.adjusted(14, 8, -14, -8), bar.center().x()
                caption = QRect(middle - 110, line.top(), 220, line.height())
                draw_caption(painter, caption, snapshot, row, snapshot.predictions.marks(row))
                title = snapshot.listing.paths[row] + (f"  ·  {self._scale():.0%}" if self.large else "")
                draw_text(painter, line.adjusted(0, 0, -middle - 110, 0), title, theme.text)
                draw_text(painter, line.adjusted(middle + 110, 0, 0, 0), _HINT, theme.muted, RIGHT)

    def _offer(self, area: QRectF) -> None:
        if self.large and (box := box_of(area, self._placed())):
            self._offered = area
            label_box(self._project, box)
            self._offered = None

    def _image_area(self) -> QRectF:
        return QRectF(0, 0, self.width(), self.height() - self.fontMetrics().height() - 24)

    def _placed(self) -> QRectF:
        """Return the rectangle of the whole image, with no margin on a side that it could cover."""
        stage = self._image_area()
        native = QSizeF(*self.large.size) if self.large else stage.size()
        size = native.scaled(stage.size(), Qt.AspectRatioMode.KeepAspectRatio) * self.zoom

        def start(room: float, length: float, centre: float) -> float:
            if length <= room:
                return (room - length) / 2
            return min(0.0, max(room - length, room / 2 - centre * length))

        left = start(stage.width(), size.width(), self._centre.x())
        return QRectF(QPointF(left, start(stage.height(), size.height(), self._centre.y())), size)

    def _scale(self) -> float:
        """Return the screen pixels per pixel of the original."""
        return self._placed().width() * self.devicePixelRatioF() / self.large.size[0] if self.large else 1.0

    def _zoom_by(self, factor: float, fixed: QPointF) -> None:
        before = self._placed()
        self.zoom = max(1.0, self.zoom * min(factor, max(1.0, _MAX_SCALE / self._scale())))
        grown = self._placed().width() / before.width()
        self._place(fixed - (fixed - before.topLeft()) * grown)

    def _pan(self, by: QPointF) -> None:
        self._place(self._placed().topLeft() + by)

    def _place(self, corner: QPointF) -> None:
        size, middle = self._placed().size(), self._image_area().center() - corner
        self._centre = QPointF(middle.x() / size.width(), middle.y() / size.height())
        self.update()

    def _load(self) -> None:
        if not self.isVisible():
            return
        if file := self._project.current_file:
            display, enhance = self._project.snapshot.framing.display, self._project.settings.now.enhanced
            self._loading.compute(load_large, file, _LONGEST, display, enhance)
            # Better a blank than the last image above this one's caption, with a key about to label it.
            self.large, self._problem = self.large if self.large and self.large.file == file else None, ""
            self._project.screen.set_loading(self, self.large is None)
            self.update()
        else:
            self.toggle()

    def _on_reply(self, large: LargeImage) -> None:
        if self.isVisible() and large.file == self._project.current_file:
            self.large = large
            self._project.screen.set_loading(self, False)
            self.update()

    def _show_error(self, problem: str) -> None:
        self._problem = problem
        self._project.screen.set_loading(self, False)
        self.update()
