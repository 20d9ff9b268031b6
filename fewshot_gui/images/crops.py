"""Cutting objects out of images, with one decoding for all the objects of an image."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from fewshot_gui.images.decoding import decode
from fewshot_gui.images.files import digest, image_version, read_file
from fewshot_gui.items import Box
from fewshot_gui.items.box import Crop
from fewshot_gui.items.display import Display
from fewshot_gui.items.objects import object_digest, pixel_box

MARGIN = 0.1
"""Of a box's side, added on each side of a crop. A change of it needs a new `VERSION` of the cache."""

_KEPT = 3  # decoded images


def shortest_side(boxes: Iterable[Box]) -> float:
    return min((min(box.width, box.height) for box in boxes), default=1.0)


def with_margin(box: Box) -> Box:
    """Return the part of an image that an object's crop shows."""
    across, down = MARGIN * box.width, MARGIN * box.height
    return Box(
        max(box.left - across, 0),
        max(box.top - down, 0),
        min(box.right + across, 1),
        min(box.bottom + down, 1),
    )


def cut(image: Image.Image, box: Box) -> Image.Image:
    """Return an object with its margin."""
    x, y, width, height = pixel_box(with_margin(box), image.size)
    return image.crop((x, y, x + width, y + height))


@dataclass
class _DecodedFile:
    lock: threading.Lock = field(default_factory=threading.Lock)
    image: Image.Image | None = None
    content: bytes = b""
    enough_for: float = 0  # the longest short side that may be asked of it


class CropReader:
    """Keeps the last few images decoded. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._recent: OrderedDict[object, _DecodedFile] = OrderedDict()

    def read(self, crop: Crop, side: int, display: Display) -> tuple[bytes, Image.Image]:
        """Return an object's digest and pixels: all that the file has, or else at least `side` a side."""
        at_least = math.ceil(side / min(crop.smallest, crop.box.width, crop.box.height))
        entry = self._entry((crop.source, _version(crop.source), display))
        with entry.lock:
            if entry.image is None or at_least > entry.enough_for:
                data = read_file(crop.source) if isinstance(crop.source, Path) else crop.source
                decoded = decode(data, at_least, display)
                entry.image, entry.content = decoded.image, digest(data)
                entry.enough_for = math.inf if decoded.image.size == decoded.size else min(entry.image.size)
            return object_digest(entry.content, crop.box), cut(entry.image, crop.box)

    def _entry(self, key: object) -> _DecodedFile:
        with self._lock:
            self._recent[key] = entry = self._recent.pop(key, None) or _DecodedFile()
            if len(self._recent) > _KEPT:
                self._recent.popitem(last=False)
            return entry


def _version(source: Path | bytes) -> int | None:
    with suppress(OSError):
        return image_version(source) if isinstance(source, Path) else None
    return None
