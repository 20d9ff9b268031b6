"""Large images for the screen, from the decoder that thumbnails and embeddings use."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.pictures import decode_to_fit
from fewshot_gui.items import Box
from fewshot_gui.items.display import AUTOMATIC, Display
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.pixels import Pixels, enhanced
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState

_LONGEST = 2048  # pixels


@dataclass(frozen=True)
class LargeImage:
    file: Path
    pixels: Pixels
    size: tuple[int, int]  # of the original, or of the object in it
    box: Box | None = None  # of the object that it shows, with a margin

    @property
    def image(self) -> QImage:
        return self.pixels.image


def load_large(
    file: Path, longest: int, display: Display = AUTOMATIC, enhance: bool = False, box: Box | None = None
) -> LargeImage:
    """Decode a file or an object in it, at full size or shrunk to `longest` pixels. Call it on a thread."""
    picture, size = decode_to_fit(file, longest, display, box)
    return LargeImage(file, Pixels.of(enhanced(picture) if enhance else picture), size, box)


def fitted(image: QImage, room: QRect) -> QRectF:
    """Return the rectangle of an image that is as large as fits, and centred."""
    area = QRectF()
    area.setSize(image.size().toSizeF().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
    area.moveCenter(QRectF(room).center())
    return area


class ImageView(QWidget):
    """An image as large as fits, or some words in its place."""

    content: QImage | str = ""

    def show_content(self, content: QImage | str) -> None:
        self.content = content
        self.update()

    def images_in_question(self) -> list[QRect]:
        return [] if isinstance(self.content, str) else [fitted(self.content, self.rect()).toRect()]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if isinstance(self.content, str):
                painter.drawText(
                    self.rect(),
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    readable(self.content),
                )
                return
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(fitted(self.content, self.rect()), self.content)


class PathView(ImageView):
    """Shows an image or an object by its path, or why it cannot."""

    shown = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._loading: LatestCall[LargeImage] = LatestCall(project, self, self._on_image, self.show_text)

    def show_path(self, path: str, box: Box | None = None) -> None:
        snapshot, enhance = self._project.snapshot, self._project.settings.now.enhanced
        file, box = (path, box) if box else snapshot.listing.locate(path)
        self._loading.compute(
            load_large, snapshot.folder / file, _LONGEST, snapshot.framing.display, enhance, box
        )

    def show_text(self, text: str) -> None:
        self.show_content(text)
        self.shown.emit()

    def _on_image(self, loaded: LargeImage) -> None:
        if not self._loading.overtaken:
            self.show_content(loaded.image)
            self.shown.emit()
