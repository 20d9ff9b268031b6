"""Images, classes and answers, as a project stores them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from fewshot_gui.items.box import Box

CONFIRMED, ACCEPTED, REJECTED = "confirmed", "accepted", "rejected"


OUTSIDE = "//"
"""Starts the path of an example from outside the folder. No relative path can."""


class Class(NamedTuple):
    id: int
    name: str
    colour: str
    description: str = ""


class Label(NamedTuple):
    image: int
    class_id: int
    status: str
    revision: int
    serial: int
    box: str | None = None  # JSON: one box, or a list of several

    def boxes(self) -> tuple[Box, ...]:
        stored = json.loads(self.box) if self.box else []
        return tuple(map(Box.of, stored if all(isinstance(each, list) for each in stored) else [stored]))

    def with_boxes(self, boxes: Iterable[Box]) -> Self:
        distinct = list(dict.fromkeys(boxes))
        return self._replace(box=json.dumps(distinct if distinct[1:] else distinct[0]) if distinct else None)


class Image(NamedTuple):
    """A picture, and a path at which it was last seen. Identical files may have a record each."""

    id: int
    path: str
    digest: bytes | None  # None if the file could not be opened yet
    revision: int

    @property
    def is_outside(self) -> bool:
        return self.path.startswith(OUTSIDE)

    @property
    def is_set_aside(self) -> bool:
        return self.path.endswith(f" (missing {self.id})")

    def set_aside(self) -> Self:
        """Return this record under a path that no image file can have, which frees its own."""
        return self if self.is_set_aside else self._replace(path=f"{self.path} (missing {self.id})")


@dataclass(frozen=True)
class Picture:
    """An example from outside the folder, as the bytes of an image file."""

    name: str
    data: bytes


@dataclass(frozen=True)
class Example:
    """A confirmed picture, at one of its paths. `path` is what `Project.label` and `Project.unlabel` take."""

    path: str
    row: int | None  # None for a copy from outside the folder, which `Workspace.content` returns
