"""Thumbnails ready to paint: fetched on threads, most recently wanted first, and bounded in bytes."""

import io
import os
from collections import OrderedDict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from fewshot_gui.engine.pictures import Cache
from fewshot_gui.engine.remote import queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.box import Crop
from fewshot_gui.items.display import Display
from fewshot_gui.ui.background import Background
from fewshot_gui.ui.pixels import Pixels, enhanced, rounded_mask
from fewshot_gui.ui.state.proxy import ProjectProxy

MAX_BYTES = 96_000_000
_MAX_WANTED = 1000  # more than a screen holds; older requests were scrolled past
_GATHERING_MS = 8  # every view hears of arrivals, which would be slow one by one
_THREADS = min(4, os.cpu_count() or 1)

_Version = tuple[int, Display, bool]  # the listing's serial, the project's display, and enhanced contrast


@dataclass(frozen=True)
class ThumbnailKey:
    """The key of one image's thumbnail at one size."""

    path: str  # in the folder, or an outside example's path
    outside: bool
    side: int  # of the square that it must fit, in device pixels
    cropped: bool  # fill the square instead, for thumbnails too small to show everything anyway


class Thumbnails(QObject):
    """The thumbnail cache. `get` never waits, and `arrived` says when to paint again."""

    arrived = Signal()
    cropped_arrived = Signal()  # only those that fill their square, which no grid shows
    paths_arrived = Signal(object)  # a set

    def __init__(self, project: ProjectProxy) -> None:
        super().__init__(project)
        self._project = project
        self._cache = Cache()
        self._background = Background(self, _THREADS)
        self._images: OrderedDict[ThumbnailKey, tuple[_Version, QImage]] = OrderedDict()
        self._at_any_size: dict[tuple[str, bool], ThumbnailKey] = {}
        self._wanted: OrderedDict[ThumbnailKey, None] = OrderedDict()
        self._loading: set[ThumbnailKey] = set()
        self.bytes = 0
        # Once the painting is over, which the threads would slow by taking turns with the interpreter.
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._load_more)
        self._new: set[ThumbnailKey] = set()
        self._gathering = QTimer(self, singleShot=True, interval=_GATHERING_MS)
        self._gathering.timeout.connect(self._announce)

    @property
    def busy(self) -> bool:
        return bool(self._loading or self._new) or self._soon.isActive()

    def get(self, wanted: ThumbnailKey) -> QImage | None:
        """Return the thumbnail, a null image if the file is unreadable, or None while it loads."""
        version, image = self._images.get(wanted, (None, None))
        if image is not None:
            self._images.move_to_end(wanted)
        # A new listing may mean that the file was edited. The old picture stays up until that is known.
        if version != self._version() and wanted not in self._loading:
            self._wanted[wanted] = None
            self._wanted.move_to_end(wanted)
            if len(self._wanted) > _MAX_WANTED:
                self._wanted.popitem(last=False)
            self._soon.start()
        return self.get_any_size(wanted.path, cropped=wanted.cropped) if image is None else image

    def get_any_size(self, path: str, *, cropped: bool = False) -> QImage | None:
        """Return the thumbnail at the size that was loaded last, to stand in for a sharper one."""
        loaded = self._at_any_size.get((path, cropped))
        return self._images[loaded][1] if loaded else None

    def close(self) -> None:
        self._background.close()
        self._gathering.stop()
        self._images.clear()
        self._at_any_size.clear()

    def _load_more(self) -> None:
        while self._wanted and len(self._loading) < 4 * _THREADS:
            wanted, _ = self._wanted.popitem()
            self._loading.add(wanted)
            if wanted.outside:
                load, fail = partial(self._load, wanted), partial(self._fail, wanted, self._version())
                self._project.send(queries.example_file(wanted.path), load, failed=fail)
            else:
                folder = self._project.snapshot.folder
                path, box = self._project.snapshot.listing.locate(wanted.path)
                self._load(wanted, Crop(folder / path, box) if box else folder / path)

    def _load(self, wanted: ThumbnailKey, source: Path | bytes | Crop) -> None:
        version = self._version()
        keep, fail = partial(self._keep_pixels, wanted, version), partial(self._fail, wanted, version)
        self._background.run(_render, self._cache, source, version, wanted, done=keep, failed=fail)

    def _version(self) -> _Version:
        project = self._project
        return project.listing_serial, project.snapshot.framing.display, project.settings.now.enhanced

    def _fail(self, wanted: ThumbnailKey, version: _Version, error: FewshotError) -> None:
        self._keep(wanted, version, QImage())

    def _keep_pixels(self, wanted: ThumbnailKey, version: _Version, pixels: Pixels) -> None:
        self._keep(wanted, version, pixels.image)

    def _keep(self, wanted: ThumbnailKey, version: _Version, image: QImage) -> None:
        self._loading.remove(wanted)
        if wanted in self._images:
            self.bytes -= _cost(self._images.pop(wanted)[1])
        self._images[wanted] = (version, image)
        self._at_any_size[wanted.path, wanted.cropped] = wanted
        self.bytes += _cost(image)
        while self.bytes > MAX_BYTES:
            oldest, (_, dropped) = self._images.popitem(last=False)
            self.bytes -= _cost(dropped)
            if self._at_any_size.get((oldest.path, oldest.cropped)) == oldest:
                del self._at_any_size[oldest.path, oldest.cropped]
        self._load_more()
        if not self._new:
            self._gathering.start()
        self._new.add(wanted)

    def _announce(self) -> None:
        new, self._new = self._new, set()
        self.arrived.emit()
        self.paths_arrived.emit({key.path for key in new})
        if any(key.cropped for key in new):
            self.cropped_arrived.emit()


def _cost(image: QImage) -> int:
    return image.sizeInBytes() + 1000  # the bookkeeping, so that null images are bounded too


def _render(cache: Cache, source: Path | bytes | Crop, version: _Version, wanted: ThumbnailKey) -> Pixels:
    """Return a thumbnail, scaled and with round corners, so that painting a tile is one copy."""
    _, display, enhance = version
    try:
        picture = Image.open(io.BytesIO(cache.thumbnail(source, display)), formats=["JPEG"]).convert("RGB")
    except OSError as error:
        raise FewshotError(f"The thumbnail of {wanted.path} in the cache is damaged.") from error
    if enhance:
        picture = enhanced(picture)
    if wanted.cropped:
        picture = ImageOps.fit(picture, (wanted.side, wanted.side), Image.Resampling.BILINEAR)
    else:
        scale = wanted.side / max(picture.size)
        size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
        picture = picture.resize(size, Image.Resampling.BILINEAR)
    picture.putalpha(rounded_mask(picture.size, max(3, wanted.side // 28)))
    return Pixels.of(picture)
