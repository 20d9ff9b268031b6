"""The records that every import format is read into, and the options that guide the reading."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.manifest import Fingerprint

PREDICTED = "predicted"
TAGGED = "tagged"  # the status of an annotation whose label is a tag
PREVIEW_ROWS = 8


@dataclass(frozen=True, slots=True)
class Annotation:
    """A source's statement that an image is of a class."""

    reference: str  # the image, as the source writes it
    label: str
    status: str = "confirmed"  # or "accepted", "rejected", "predicted" or "tagged"
    file: Path | None = None  # a copy that came with the labels, which is then matched by content
    original: Fingerprint | None = None  # of the image that `file` was converted from


@dataclass(frozen=True)
class LabelSet:
    """Everything that was read from one source."""

    annotations: list[Annotation]
    classes: list[str] = field(default_factory=list)  # in their order, where the source lists them
    assumed: str = ""  # what the user should know about how it was read

    @classmethod
    def joined(cls, parts: Sequence["LabelSet"]) -> "LabelSet":
        return cls(
            [annotation for each in parts for annotation in each.annotations],
            [name for each in parts for name in each.classes],
            max((each.assumed for each in parts), default=""),
        )


@dataclass(frozen=True)
class Layout:
    """Where the user says that the images and classes are. A column is a name, or a number from 1."""

    path_column: str | None = None
    label_columns: tuple[str, ...] = ()  # more than one are tick columns, one for each class
    class_level: int | None = None  # of folders, from 1


@dataclass(frozen=True)
class ReadOptions:
    """The layout, and what a reader may know about the project that the labels are for."""

    layout: Layout = field(default_factory=Layout)
    multi_label: bool = False
    classes: frozenset[str] = frozenset()
    image_names: frozenset[str] = frozenset()  # from `matching.image_names`


@dataclass(frozen=True)
class Preview:
    """The first rows of an ambiguous source, and the ways to read it by their titles."""

    question: str
    header: list[str]
    rows: list[list[str]]
    choices: dict[str, Layout]


class AmbiguousSource(FewshotError):
    """The source can be read in more than one way. The message names the option that settles it."""

    def __init__(self, message: str, preview: Preview) -> None:
        super().__init__(message)
        self.preview = preview
