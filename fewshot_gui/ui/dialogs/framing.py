"""Choosing a region and tiles, with what the model would see and how long it would take."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QLabel, QSpinBox, QWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import WHOLE, Box, counted
from fewshot_gui.items.framing import Framing, Pace, check_size
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.formatting import duration, size
from fewshot_gui.ui.large_image import LargeImage, fitted, load_large
from fewshot_gui.ui.outlines import area_of, box_of, draw_outline, shade_outside
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import STRETCH, TextLabel, button, fill, form, in_column, in_row

_SHOWN = 168  # the side at which a view is shown
_LONGEST = 4096
_ADVICE = (
    "Drag on the image to set a region, which holds for every image. Add tiles until the subject spans "
    "half a tile or more. Click a tile to see it as the model would."
)


class _TileView(QWidget):
    """The image under its tiles."""

    dragged = Signal(object)  # a Box
    pointed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.framing = Framing()
        self._spot = QPointF(0.5, 0.5)  # chooses a tile
        self._drag: QRectF | None = None
        self.setMinimumSize(560, 380)
        self.setCursor(Qt.CursorShape.CrossCursor)

    @property
    def tile(self) -> Box:
        def gap(box: Box) -> float:
            return (area_of(box, QRectF(0, 0, 1, 1)).center() - self._spot).manhattanLength()

        return min(self.framing.boxes()[self.framing.tiled :], key=gap)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag = QRectF(event.position(), event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag is not None:
            self._drag.setBottomRight(event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag, area = self._drag, None, fitted(self.image, self.rect())
        if drag is None or area.isEmpty():
            return
        box = box_of(QRectF(drag.topLeft(), event.position()), area)
        if box:
            self.dragged.emit(box)
        else:
            spot = event.position() - area.topLeft()
            self._spot = QPointF(spot.x() / area.width(), spot.y() / area.height())
            self.pointed.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = fitted(self.image, self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, self.image)
            shade_outside(painter, self.framing.region, area)
            for shift, pen_colour in ((1, QColor(0, 0, 0, 90)), (0, QColor(255, 255, 255, 150))):
                painter.setPen(pen_colour)
                painter.drawRects(
                    [area_of(box, area).translated(shift, shift) for box in self.framing.boxes()]
                )
            marked = area_of(self.tile, area) if self._drag is None else self._drag.normalized()
            draw_outline(painter, marked, colours().accent)


class FramingDialog(Dialog):
    def __init__(self, project: ProjectState, file: Path) -> None:
        super().__init__(project.window, "Region and Tiles")
        self._project = project
        self._large: LargeImage | None = None
        self._pace: Pace | None = None
        self._problem = ""
        framing = project.snapshot.framing
        self.image_view = _TileView()
        self.columns = QSpinBox(minimum=1, maximum=64, value=framing.columns)
        self.rows = QSpinBox(minimum=1, maximum=64, value=framing.rows)
        self.edges = [QSpinBox(maximum=100, value=round(100 * edge), suffix=" %") for edge in framing.region]
        self.seen, self.scale = QLabel(), TextLabel(role="muted", wrap=True)
        self.cost = TextLabel(role="strong", wrap=True)
        self._lay_out()
        self.add_buttons("Use", self._apply)
        self.columns.valueChanged.connect(self._keep_tiles_square)
        for field in (self.columns, self.rows, *self.edges):
            field.valueChanged.connect(self._refresh)
        self.image_view.dragged.connect(self._set_region)
        self.image_view.pointed.connect(self._refresh)
        LatestCall(project, self, self._on_image, self._show_error).compute(
            load_large, file, _LONGEST, framing.display
        )
        LatestCall(project, self, self._on_pace, self._show_error).send(queries.embedding_speed(file))
        self._refresh()

    def _lay_out(self) -> None:
        edges = zip(("&Left", "&Top", "&Right", "&Bottom"), self.edges, strict=True)
        fields = form(("Tiles &across", self.columns), ("Tiles &down", self.rows), *edges)
        self.seen.setFixedSize(_SHOWN, _SHOWN)
        self.scale.setFixedWidth(_SHOWN)
        whole = button("Whole image", partial(self._set_region, WHOLE), "quiet")
        heading = TextLabel("The model sees", "heading")
        side = in_column(fields, whole, heading, self.seen, self.scale, STRETCH)
        row = in_row((self.image_view, 1), side)
        fill(self.column, TextLabel(_ADVICE, "muted", wrap=True), (row, 1), self.cost)

    def _set_region(self, region: Box) -> None:
        for field, edge in zip(self.edges, region, strict=True):
            field.setValue(round(100 * edge))

    def _keep_tiles_square(self) -> None:
        if self._large:
            (width, height), region = self._large.size, self.image_view.framing.region
            self.rows.setValue(round(self.columns.value() * height * region.height / (width * region.width)))

    def _on_image(self, large: LargeImage) -> None:
        self._large, self.image_view.image = large, large.image
        self._refresh()

    def _on_pace(self, pace: Pace) -> None:
        self._pace = pace
        self._refresh()

    def _show_error(self, problem: str) -> None:
        self._problem = problem
        self._refresh()

    def _refresh(self) -> None:
        images = len(self._project.snapshot.listing.paths)
        try:
            framing = Framing.of(
                [field.value() / 100 for field in self.edges], (self.columns.value(), self.rows.value())
            )
            framing = replace(framing, display=self._project.snapshot.framing.display)
            check_size(framing, images)
        except FewshotError as error:
            self.ok.setEnabled(False)
            self.cost.setText(str(error))
            return
        self.ok.setEnabled(True)
        self.image_view.framing = framing
        self.image_view.update()
        self.cost.setText(self._describe_cost(framing, images))
        if self._large and self._pace:
            self._show_view(self._large, self._pace.size)

    def _describe_cost(self, framing: Framing, images: int) -> str:
        views = f"{counted(framing.views, 'view')} of each of {counted(images, 'image')}."
        if framing == self._project.snapshot.framing:
            return f"{views} This is how they are read now."
        if not self._pace:
            return f"{views} {self._problem or 'Timing this machine…'}"
        seconds, cached = self._pace.seconds(framing, images), images * framing.views * self._pace.view_bytes
        return f"{views} Reading them takes about {duration(seconds)}, and {size(cached)} of the cache."

    def _show_view(self, large: LargeImage, side: int) -> None:
        tile, ignore = self.image_view.tile, Qt.AspectRatioMode.IgnoreAspectRatio
        cut = large.image.copy(area_of(tile, QRectF(large.image.rect())).toAlignedRect())
        view = cut.scaled(side, side, ignore, Qt.TransformationMode.SmoothTransformation)
        self.seen.setPixmap(QPixmap.fromImage(view.scaled(_SHOWN, _SHOWN)))
        width, height = round(tile.width * large.size[0]), round(tile.height * large.size[1])
        self.scale.setText(
            f"{width} \N{MULTIPLICATION SIGN} {height} px, as {side} \N{MULTIPLICATION SIGN} {side}"
        )

    def _apply(self) -> None:
        project, framing = self._project, self.image_view.framing
        advice = "To say where a subject is, press Space on an image and drag a box around it."
        said = advice if framing.tiled else "The folder is read without tiles"
        project.send_and_say(edits.frame(**framing.arguments()), said)
