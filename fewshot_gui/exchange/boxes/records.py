"""The records that every format of boxes is read into."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_gui.exchange.annotations import Annotation
from fewshot_gui.exchange.manifest import Fingerprint

Edges = tuple[float, float, float, float]  # left, top, right and bottom


@dataclass(frozen=True, slots=True)
class SourceBox:
    """A box as a source gives it. It may be empty, or reach outside its image."""

    label: str
    edges: Edges
    status: str = "confirmed"  # or "accepted" or "predicted"
    score: float | None = None


@dataclass(frozen=True, slots=True)
class SourceImage:
    """An image that a source lists, with or without objects."""

    reference: str  # as the source writes it
    boxes: list[SourceBox] = field(default_factory=list)
    in_pixels: bool = True  # or else in shares of its sides
    size: tuple[float, float] | None = None  # the width and height that the source states
    complete: bool = True  # it holds no object without a box
    file: Path | None = None  # a copy that came with the boxes, which is then matched by content
    original: Fingerprint | None = None  # of the image that `file` was converted from

    @property
    def annotation(self) -> Annotation:
        """The image as a `Matcher` takes it."""
        return Annotation(self.reference, "", file=self.file, original=self.original)


@dataclass(frozen=True)
class BoxSet:
    """Everything that was read from one source."""

    images: list[SourceImage]
    classes: list[str] = field(default_factory=list)  # in their order, where the source lists them
    from_detector: bool = False  # so that an image without boxes is no person's word that it is empty
    assumed: str = ""  # what the user should know about how it was read
    class_ids: dict[str, int] = field(default_factory=dict)  # by name, as a COCO file has them


def numbers(values: Iterable[object]) -> list[float]:
    """Return finite numbers, which some tools write as text. Raises `ValueError`."""
    if isinstance(values, str):  # or each digit would be one
        raise ValueError("not a list")
    result = [float(str(value)) for value in values]
    if not all(map(math.isfinite, result)):
        raise ValueError("not a finite number")
    return result


def from_corner(values: Iterable[object]) -> Edges:
    """Return the edges of a box that is given as left, top, width and height."""
    left, top, width, height = numbers(values)
    return left, top, left + width, top + height


def around(points: list[float]) -> Edges:
    """Return the edges of a polygon that is given as x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    """Return a width and height, or None where a tool wrote nothing or 0 for them."""
    across, down = numbers([width or 0, height or 0])
    return (across, down) if across > 0 and down > 0 else None
