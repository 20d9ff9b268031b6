"""Objects, which are boxes labelled on their own: their digests, pixels and stored records."""

import enum
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from fewshot_gui.items.box import Box

Boxes = NDArray[np.float64]
"""Left, top, right and bottom as shares of the upright image, shape [n, 4]."""

Size = tuple[int, int]
"""An upright image's width and height in pixels, or NO_SIZE."""

NO_SIZE = (0, 0)


class ImageStatus(enum.IntEnum):
    """How far the objects of an image are known."""

    NOT_SEARCHED = 0
    SEARCHED = 1
    OUTDATED = 2  # searched, but boxes have been corrected since
    DONE = 3


class Part(NamedTuple):
    """Where an object is."""

    file: str
    digest: bytes | None  # of the file
    box: Box
    is_new: bool = False  # a person drew it just now


class Done(NamedTuple):
    """Says that an image's objects are all boxed, so that the rest of it is background."""

    image: int
    author: str | None
    time: int | None
    revision: int = 0  # the image's, when it was marked; undo steps of format 4 have none


class DrawnBox(NamedTuple):
    """Says that a person drew or moved an object's box, and did not just name one that was found."""

    item: int


class DeletedBox(NamedTuple):
    """A box in which a person saw no object."""

    image: int
    box_left: float
    box_top: float
    box_right: float
    box_bottom: float
    revision: int = 0  # the image's, when it was deleted

    @property
    def box(self) -> Box:
        return Box(*self[1:5])


class DetectedImage(NamedTuple):
    """Says that another detector has searched an image, whether or not it found anything."""

    image: int
    revision: int = 0  # the image's, when it was searched


class DetectedBox(NamedTuple):
    """A box that another detector found."""

    image: int
    box_left: float
    box_top: float
    box_right: float
    box_bottom: float
    score: float

    @property
    def box(self) -> Box:
        return Box(*self[1:5])


class Detection(NamedTuple):
    """A detector's most confident box in a fixed camera's frame."""

    box: Box
    confidence: float


class BoxNotes(NamedTuple):
    """What a project file holds about an image's boxes, apart from their answers."""

    drawn: frozenset[int] = frozenset()  # the items of its `DrawnBox` records
    background: tuple[Box, ...] = ()  # the boxes that a person deleted
    detections: tuple[tuple[Box, float], ...] | None = None  # another detector's boxes and scores


def object_digest(content: bytes, box: Sequence[float]) -> bytes:
    """Return the hash by which an object is known: that of its file's content, and of its box."""
    return xxhash.xxh3_128_digest(content + struct.pack("<4d", *box))


def pixel_box(box: Box, size: Size) -> tuple[int, int, int, int]:
    """Return a box's x, y, width and height in whole pixels. It is never empty."""
    width, height = size
    x, y = min(round(box.left * width), width - 1), min(round(box.top * height), height - 1)
    return x, y, max(round(box.right * width) - x, 1), max(round(box.bottom * height) - y, 1)


def share_box(pixels: Sequence[int], size: Size) -> Box:
    """Return the box with this x, y, width and height. It may reach beyond the image."""
    (x, y, across, down), (width, height) = pixels, size
    return Box(x / width, y / height, (x + across) / width, (y + down) / height)


def box_array(boxes: Sequence[Sequence[float]]) -> Boxes:
    return np.array(boxes, np.float64).reshape(-1, 4)
