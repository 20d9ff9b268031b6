"""The selected image, large."""

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import WHOLE, Box
from fewshot_gui.ui.large_image import LargeImage, fitted, load_large
from fewshot_gui.ui.outlines import area_of, draw_boxes
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_text
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours


class Preview(QWidget):
    """Shows the grid's thumbnail at once, and the sharp image as soon as it is decoded."""

    loaded = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._large: LargeImage | None = None
        self._overlay: QImage | None = None
        self._overlaid = WHOLE
        self._loading = LatestCall(project, self, self._on_reply, failed=lambda reason: self.update())
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Full size (Space)")
        project.selection.changed.connect(self._load)
        project.watch({"listing", "framing"}, self._load)
        project.settings.changed.connect(self._load)
        project.detailed.connect(self.update)
        project.class_chosen.connect(self.update)
        project.thumbnails.arrived.connect(self._repaint_if_waiting)

    @property
    def large(self) -> LargeImage | None:
        """The selected image, once it is decoded."""
        large, project = self._large, self._project
        return (
            large
            if large and (large.file, large.box) == (project.current_file, project.current_box)
            else None
        )

    def set_overlay(self, overlay: QImage | None, box: Box = WHOLE) -> None:
        """Stretch a translucent image over the picture, or over part of it."""
        self._overlay, self._overlaid = overlay, box
        self.update()

    def images_in_question(self) -> list[QRect]:
        return [self.rect()]

    def minimumSizeHint(self) -> QSize:
        return QSize(120, 120)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._load()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._project.full_size_wanted.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        image = self.large.image if self.large else self._thumbnail()
        with QPainter(self) as painter:
            if image is None or image.isNull():
                draw_box(painter, self.rect(), 8, colours().hover)
                draw_text(
                    painter, self.rect(), "" if image is None else "No picture", colours().muted, CENTRE
                )
                return
            area = fitted(image, self.rect())
            outline = QPainterPath()
            outline.addRoundedRect(area, 6, 6)
            painter.setRenderHints(
                QPainter.RenderHint.SmoothPixmapTransform | QPainter.RenderHint.Antialiasing
            )
            painter.setClipPath(outline)
            painter.drawImage(area, image)
            if self._overlay is not None:
                painter.drawImage(area_of(self._overlaid, area), self._overlay)
            if not self._project.current_box:
                draw_boxes(painter, area, self._project)

    def _thumbnail(self) -> QImage | None:
        project = self._project
        if project.selection.current is None:
            return None
        return project.thumbnails.get_any_size(project.snapshot.listing.paths[project.selection.current])

    def _load(self) -> None:
        if file := self._project.current_file:
            longest = round(max(self.width(), self.height()) * self.devicePixelRatioF())
            display, enhance = self._project.snapshot.framing.display, self._project.settings.now.enhanced
            self._loading.compute(load_large, file, longest, display, enhance, self._project.current_box)
        self.update()

    def _on_reply(self, large: LargeImage) -> None:
        self._large = large
        self.update()
        self.loaded.emit()

    def _repaint_if_waiting(self) -> None:
        if not self.large:
            self.update()
