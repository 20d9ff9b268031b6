"""A whole image that can be zoomed and panned."""

from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QWheelEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Box
from fewshot_gui.ui.large_image import LargeImage, load_large
from fewshot_gui.ui.outlines import area_of
from fewshot_gui.ui.painting import CENTRE, draw_text
from fewshot_gui.ui.panels.grid import ARROWS
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_LONGEST = 8192  # pixels kept of a larger image: 200 MB at most
_MAX_SCALE = 32.0
_STEP = 1.25


class ZoomView(QWidget):
    """Keeps its zoom and position from one image to the next."""

    def __init__(self, project: ProjectState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._project = project
        self.large: LargeImage | None = None
        self.zoom = 1.0  # 1 fits the window
        self._centre = QPointF(0.5, 0.5)  # the spot in the middle of the window, as a share of the image
        self._file: Path | None = None
        self._problem = ""
        self._loading = LatestCall(project, self, self._on_reply, failed=self._show_error)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_file(self, file: Path | None) -> None:
        """Load an image, or let go of the one that is loaded."""
        if file:
            display, enhance = self._project.snapshot.framing.display, self._project.settings.now.enhanced
            self._loading.compute(load_large, file, _LONGEST, display, enhance)
        # Better a blank than the last image above this one's caption, with a key about to label it.
        self._file, self._problem = file, ""
        self.large = self.large if self.large and self.large.file == file else None
        self._project.screen.set_loading(self, file is not None and self.large is None)
        self.update()

    def stage(self) -> QRectF:
        """Return the room for the image."""
        return QRectF(self.rect())

    def placed(self) -> QRectF:
        """Return the rectangle of the whole image, with no margin on a side that it could cover."""
        stage = self.stage()
        native = QSizeF(*self.large.size) if self.large else stage.size()
        size = native.scaled(stage.size(), Qt.AspectRatioMode.KeepAspectRatio) * self.zoom

        def start(room: float, length: float, centre: float) -> float:
            if length <= room:
                return (room - length) / 2
            return min(0.0, max(room - length, room / 2 - centre * length))

        left = start(stage.width(), size.width(), self._centre.x())
        return QRectF(QPointF(left, start(stage.height(), size.height(), self._centre.y())), size)

    def scale(self) -> float:
        """Return the screen pixels per pixel of the original."""
        return self.placed().width() * self.devicePixelRatioF() / self.large.size[0] if self.large else 1.0

    def zoom_by(self, factor: float, fixed: QPointF) -> None:
        before = self.placed()
        self.zoom = max(1.0, self.zoom * min(factor, max(1.0, _MAX_SCALE / self.scale())))
        grown = self.placed().width() / before.width()
        self._place(fixed - (fixed - before.topLeft()) * grown)

    def pan(self, by: QPointF) -> None:
        self._place(self.placed().topLeft() + by)

    def centre_on(self, box: Box) -> None:
        self.pan(self.stage().center() - area_of(box, self.placed()).center())

    def draw_image(self, painter: QPainter) -> None:
        """Draw the image, or why there is none."""
        painter.fillRect(self.rect(), colours().canvas)
        if self.large:
            # Past four times, pixels stay square: whoever zooms that far wants to see them.
            smooth = self.zoom == 1 or self.scale() < 4
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
            painter.drawImage(self.placed(), self.large.image)
        else:
            draw_text(painter, self.rect(), self._problem, colours().muted, CENTRE)

    def on_loaded(self) -> None:
        """Follow the arrival of an image."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, middle = Qt.Key, self.stage().center()
        match event.key():
            case key if key in ARROWS:
                self.pan(QPointF(ARROWS[key].real, ARROWS[key].imag) * -120)
            case keys.Key_Plus | keys.Key_Equal:
                self.zoom_by(_STEP**2, middle)
            case keys.Key_Minus:
                self.zoom_by(_STEP**-2, middle)
            case keys.Key_0:
                self.zoom_by(0.0, middle)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(_STEP ** (event.angleDelta().y() / 120), event.position())

    def _place(self, corner: QPointF) -> None:
        size, middle = self.placed().size(), self.stage().center() - corner
        self._centre = QPointF(middle.x() / size.width(), middle.y() / size.height())
        self.update()

    def _on_reply(self, large: LargeImage) -> None:
        if large.file == self._file:
            is_new, self.large = self.large is None, large
            self._project.screen.set_loading(self, False)
            if is_new:
                self.on_loaded()
            self.update()

    def _show_error(self, problem: str) -> None:
        self._problem = problem
        self._project.screen.set_loading(self, False)
        self.update()
