"""Dragging images, and the one handler that every drop target and Paste share."""

import base64
import binascii
import re
import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QMimeData, QObject, QPoint, QRect, Qt
from PySide6.QtGui import QDrag, QDragMoveEvent, QDropEvent, QImage, QImageWriter, QPainter
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.pictures import read_picture
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Example, Picture
from fewshot_gui.items.paths import is_clip_name
from fewshot_gui.locations import SUFFIX
from fewshot_gui.ui.painting import CENTRE, blank_pixmap, draw_box, draw_text, draw_thumbnail
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_OURS = "application/x-fewshot-images"
_CHROMIUM_FILE = re.compile(r'application/octet-stream;\s*name="(.*)"')
_DATA_URL = re.compile(r"data:image/[\w.+-]+;base64,(.*)", re.DOTALL)
_FEW = 4  # a browser drops one file; more come from a file manager, and are read off the interface thread
DESCRIPTORS = 'application/x-qt-windows-mime;value="FileGroupDescriptorW"'
CONTENTS = 'application/x-qt-windows-mime;value="FileContents"'

# FILEGROUPDESCRIPTORW is a count, then for each file 72 bytes of attributes and a name of 260 characters.
_COUNT_BYTES = 4
_DESCRIPTOR = struct.Struct("72x520s")


@dataclass(frozen=True)
class DropContents:
    """The images, folders or project file in a drop or a paste."""

    images: Collection[str | Picture] = ()
    folders: tuple[Path, ...] = ()
    project: Path | None = None


class OwnImages(QMimeData):
    """A drag that began in this window. It offers no file, so no other program can move an original."""

    def __init__(self, paths: Collection[str]) -> None:
        super().__init__()
        self.paths = paths
        self.setData(_OURS, b"1")


def drag_images(source: QWidget, project: ProjectState, paths: Collection[str], cover: int | Example) -> None:
    """Drag images until the button is released, showing one of them and their number."""
    pixmap = blank_pixmap(source, 64, colours().panel)
    with QPainter(pixmap) as painter:
        draw_thumbnail(painter, QRect(0, 0, 64, 64), project, cover, cropped=isinstance(cover, Example))
        if len(paths) > 1:
            text = f"{len(paths):,}"
            badge = QRect(2, 2, painter.fontMetrics().horizontalAdvance(text) + 12, 20)
            draw_box(painter, badge, 10, colours().accent)
            draw_text(painter, badge, text, colours().on_accent, CENTRE)
    drag, data = QDrag(source), OwnImages(paths)
    drag.setMimeData(data)
    drag.setPixmap(pixmap)
    drag.setHotSpot(QPoint(-14, -14))  # beside the pointer, to leave the bin's name in view
    project.dragged.emit(cover.row if isinstance(cover, Example) else cover)
    drag.exec(Qt.DropAction.CopyAction)
    project.dragged.emit(None)


def may_hold_images(data: QMimeData) -> bool:
    """Return whether a drag's formats could hold images. Its content comes only with the drop."""
    formats = data.formats()
    has_file = DESCRIPTORS in formats or any(map(_is_file, formats))
    return isinstance(data, OwnImages) or data.hasUrls() or data.hasImage() or has_file


def unpack(data: QMimeData, project: ProjectState) -> DropContents:
    """Return what was dropped or pasted. If it is of no use, tell the user why, and return nothing."""
    try:
        return read_drop(data, project.snapshot.folder)
    except FewshotError as error:
        project.warn(str(error))
        return DropContents()


def read_drop(data: QMimeData, folder: Path | None) -> DropContents:
    """Return what was dropped, copying at once any file that a browser may delete."""
    if isinstance(data, OwnImages):
        return DropContents(data.paths)
    local = [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
    if local:
        return _from_files(local, folder)
    pictures = virtual_files(data)
    if pictures:
        return DropContents(pictures)
    picture = _picture_in(data)
    if picture:
        return DropContents([picture])
    raise FewshotError(
        "That holds no image, at most its address, and this program fetches nothing. "
        "Copy the image in the browser and paste it here, or save it first."
    )


def _from_files(paths: list[Path], folder: Path | None) -> DropContents:
    """Split dropped paths into images, folders and a project file."""
    if len(paths) == 1 and paths[0].suffix == SUFFIX:
        return DropContents(project=paths[0])
    folders = tuple(path for path in paths if path.is_dir())
    files = [path for path in paths if path not in folders]

    def take(file: Path) -> str | Picture:
        stays = len(files) > _FEW or folder is None or file.resolve().is_relative_to(folder.resolve())
        return str(file) if stays or is_clip_name(file.name) else read_picture(file)

    return DropContents([take(file) for file in files], folders)


def _is_file(mime_type: str) -> bool:
    return mime_type.startswith("image/") or _CHROMIUM_FILE.fullmatch(mime_type) is not None


def _picture_in(data: QMimeData) -> Picture | None:
    urls = data.urls()
    name = (urls and urls[0].scheme() != "data" and urls[0].fileName()) or "dropped image"
    for mime_type in filter(_is_file, data.formats()):
        content = bytes(data.data(mime_type).data())
        if content:
            named = _CHROMIUM_FILE.fullmatch(mime_type)
            return Picture(named[1] if named else name, content)
    image = QImage(data.imageData()) if data.hasImage() else QImage()
    if not image.isNull():
        buffer = QBuffer()
        QImageWriter(buffer, b"png").write(image)
        return Picture(name, bytes(buffer.data().data()))
    inline = _DATA_URL.fullmatch(urls[0].toString()) if urls else None
    if inline:
        with suppress(binascii.Error):
            return Picture(name, base64.b64decode(inline[1]))
    return None


class DropTarget(QObject):
    """Makes a widget take drops. `hover` gets the pointer, or None, and returns whether it may drop."""

    def __init__(
        self,
        widget: QWidget,
        drop: Callable[[QMimeData, QPoint], None],
        hover: Callable[[QPoint | None], bool] = lambda point: True,
        *,
        outside_only: bool = False,
    ) -> None:
        super().__init__(widget)
        self._drop, self._hover, self._outside_only = drop, hover, outside_only
        widget.setAcceptDrops(True)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DragLeave:
            self._hover(None)
            return True
        if not isinstance(event, QDropEvent):
            return False
        data, point = event.mimeData(), event.position().toPoint()
        wanted = may_hold_images(data) and not (self._outside_only and isinstance(data, OwnImages))
        here = wanted and self._hover(point)
        # Never a move, after which a file manager would delete the original.
        event.setDropAction(Qt.DropAction.CopyAction)
        # A widget that refuses the entry hears no more of the drag, even where it would do.
        event.setAccepted(wanted if event.type() == QEvent.Type.DragEnter else here)
        if not isinstance(event, QDragMoveEvent):
            self._hover(None)
            if here:
                self._drop(data, point)
        return True


def virtual_files(data: QMimeData) -> list[Picture]:
    """Return the files in a drop. A dragged link arrives as a shortcut file, which is left out."""
    group = bytes(data.data(DESCRIPTORS).data())
    count = int.from_bytes(group[:_COUNT_BYTES], "little")
    files = []
    for index in range(min(count, (len(group) - _COUNT_BYTES) // _DESCRIPTOR.size)):
        (padded,) = _DESCRIPTOR.unpack_from(group, _COUNT_BYTES + index * _DESCRIPTOR.size)
        name = padded.decode("utf-16-le", errors="replace").partition("\0")[0]
        content = bytes(data.data(f"{CONTENTS};index={index}").data())
        if content and not name.lower().endswith(".url"):
            files.append(Picture(name, content))
    return files
