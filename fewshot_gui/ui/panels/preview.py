"""The selected image, large, and the heat map of the parts that pull it towards a class."""

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import WHOLE, Box, Floats
from fewshot_gui.ui.dialogs.common import save_picture
from fewshot_gui.ui.large_image import LargeImage, fitted, load_large
from fewshot_gui.ui.outlines import area_of, draw_boxes
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_text
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import ElidedLabel, button, fill

_Heat = tuple[str, Floats, Box]


class ImagePreview(QWidget):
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
        file = self._project.current_file
        if file:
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


class HeatSwitch(QWidget):
    """The heat map's check box. The map is for the chosen class, or else the nearest."""

    def __init__(self, project: ProjectState, preview: ImagePreview) -> None:
        super().__init__()
        self._project, self._preview = project, preview
        self._query = LatestCall(project, self, self._on_reply, self._show_error)
        self.switch = QCheckBox("Heat map")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.setToolTip(
            "The parts that pull this image towards a class. Click a class below to choose it."
        )
        self.towards = ElidedLabel("muted")
        self.save = button("Save…", lambda: save_picture(project, preview, "heat map"), "quiet")
        fill(QHBoxLayout(self), self.switch, (self.towards, 1), self.save, margins=(0, 0, 0, 0))
        self.setFixedHeight(self.save.sizeHint().height())
        for signal in (self.switch.toggled, project.selection.changed, project.class_chosen):
            signal.connect(self._reset)
        project.watch({"classes", "listing", "model", "method", "framing"}, self._ask)
        self._reset()

    def _reset(self) -> None:
        self._preview.set_overlay(None)
        self.save.hide()
        self.towards.setText("…" if self.switch.isChecked() else "")
        self._ask()

    def _ask(self) -> None:
        row = self._project.selection.current
        if self.switch.isChecked() and row is not None:
            self._query.send(queries.heat_map(row, self._project.chosen_class))

    def _on_reply(self, heat: _Heat | None) -> None:
        snapshot = self._project.snapshot
        if not self.switch.isChecked() or self._query.overtaken:
            return
        index = snapshot.class_index(heat[0]) if heat else None
        if heat is None or index is None:
            self._show_error("needs a prediction")
            return
        if snapshot.inspection and index == snapshot.inspection.normal:
            self.towards.setText(f"unlike {heat[0]}")
            self._preview.set_overlay(odd_overlay(heat[1]), heat[2])
        else:
            self.towards.setText(f"for {heat[0]}")
            self._preview.set_overlay(_overlay(heat[1], QColor(snapshot.classes[index].colour)), heat[2])
        self.save.show()

    def _show_error(self, reason: str) -> None:
        self._preview.set_overlay(None)
        self.towards.setText(reason)


def odd_overlay(heat: Floats) -> QImage:
    """Return a map from 0 to 1 as translucent colours: clear, then yellow, then red."""
    green, alpha = 220 * (1 - heat), 130 * np.sqrt(heat)
    pixels = np.stack([np.full_like(heat, 255), green, np.zeros_like(heat), alpha], -1).astype(np.uint8)
    return QImage(pixels.data, len(heat), len(heat), QImage.Format.Format_RGBA8888).copy()


def _overlay(heat: Floats, colour: QColor) -> QImage:
    """Return the heat map in the class's colour where it is high, and shaded where it is zero."""
    share = (heat.clip(0) / max(float(np.quantile(heat, 0.98)), 1e-12)).clip(0, 1)[..., None]
    cold, hot = np.array([0, 0, 0, 170]), np.array([*(0.55 * np.array(colour.getRgb())[:3]), 140])
    pixels = np.where(share < 0.4, cold * (1 - share / 0.4), hot * (share - 0.4) / 0.6).astype(np.uint8)
    return QImage(pixels.data, len(heat), len(heat), QImage.Format.Format_RGBA8888_Premultiplied).copy()
