"""What a finder learns from, and what it returns."""

from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.items import Box, Floats

COUNTED = 0.5
"""The least score of an object that counts. Each fit scales its scores to put its own threshold here."""


@dataclass(frozen=True)
class BoxedImage:
    """An image with a person's boxes. If it is `complete`, all else in it is background."""

    source: Path | bytes
    boxes: tuple[Box, ...] = ()
    deleted: tuple[Box, ...] = ()  # boxes that were found, and are not objects
    complete: bool = False


@dataclass(frozen=True)
class Found:
    """The objects of one image, best first."""

    boxes: Floats  # [N, 4]: left, top, right and bottom, in shares of the upright image
    scores: Floats  # [N], from 0 to 1
    size: tuple[int, int]  # the upright image's width and height, in pixels
