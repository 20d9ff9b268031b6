"""The records that every format is read into, and the question that an ambiguous source raises."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Fingerprint
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED
from fewshot_gui.items.imported import Preview
from fewshot_gui.items.outline import Outline

# An annotation's status is CONFIRMED, ACCEPTED, PREDICTED or REJECTED, or one of these.
TAGGED = "tagged"  # the label is a tag
# These are about the whole image, and have no label.
DONE = "done"  # a person has boxed every object
OPEN = "open"  # the source lists the image, which may hold objects without a box
SEARCHED = "searched"  # a detector has run on it

PREVIEW_ROWS = 8

Edges = tuple[float, float, float, float]
"""Left, top, right and bottom, as a source gives them. They may be swapped, or lie outside the image."""

Polygons = tuple[tuple[float, ...], ...]
"""The pieces of an outline, each as x, y, x, y and so on, in the unit of its box."""


@dataclass(frozen=True, slots=True)
class ImageReference:
    """An image as a source names it."""

    path: str  # or a file name, an id or a web address
    places: tuple[str, ...] = ()  # such as its station or plate, which the image's path must hold
    file: Path | None = None  # a copy that came with the labels, which is then matched by its picture
    original: Fingerprint | None = None  # of the image that `file` was converted from
    size: tuple[float, float] | None = None  # the width and height that the source states


@dataclass(frozen=True, slots=True)
class Annotation:
    """One statement of a source about an image, or about a box in it."""

    image: ImageReference
    label: str = ""
    status: str = CONFIRMED
    box: Edges | None = None
    in_pixels: bool = True  # the box's unit; otherwise shares of the image's sides
    score: float | None = None
    author: str | None = None
    time: int | None = None  # seconds since 1970
    count: int | None = None  # of individuals
    visit: str | None = None  # names the sequence that the label is for; this frame may not show it
    outline: Polygons | Outline | None = None


@dataclass(frozen=True)
class LabelSet:
    """Everything that was read from one source."""

    annotations: list[Annotation]
    classes: list[str] = field(default_factory=list)  # in their order, where the source lists them
    notes: list[str] = field(default_factory=list)  # what the user should know about how it was read
    private: list[str] = field(default_factory=list)  # the classes and tags that it marks as private
    class_ids: dict[str, int] = field(default_factory=dict)  # by name, where it numbers its classes
    is_export: bool = False  # one of ours, perhaps edited since

    @classmethod
    def joined(cls, parts: Iterable["LabelSet"]) -> "LabelSet":
        parts = list(parts)
        whole = cls([], is_export=any(part.is_export for part in parts))
        for part in parts:
            whole.annotations.extend(part.annotations)
            whole.classes.extend(part.classes)
            whole.notes.extend(note for note in part.notes if note not in whole.notes)
            whole.private.extend(part.private)
            whole.class_ids.update(part.class_ids)
        return whole


class AmbiguousSource(FewshotError):
    """The source can be read in more than one way. The message names the option that settles it."""

    def __init__(self, message: str, preview: Preview) -> None:
        super().__init__(message)
        self.preview = preview


def status_of(stated: object, score: object = None) -> str:
    """Return a label's status: the one that an export of ours states, or else predicted if it has a score."""
    if stated in (CONFIRMED, ACCEPTED, PREDICTED):
        return str(stated)
    return CONFIRMED if score is None else PREDICTED


def seconds_of(timestamp: object) -> int | None:
    """Return an ISO 8601 time as seconds since 1970, or None if it is none. By default it is UTC."""
    try:
        time = datetime.fromisoformat(str(timestamp).strip())
    except ValueError:
        return None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()) if time.year >= 1970 else None
