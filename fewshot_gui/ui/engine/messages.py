"""What crosses the pipe between the window and the engine."""

import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress
from fewshot_gui.project.snapshot import Paths, Verdicts

Rows = NDArray[np.int64]
"""Indices into one `Listing`. They mean nothing with another."""


class Kind(enum.Enum):
    """What a request's function is given before its own arguments."""

    OPEN = enum.auto()  # nothing; it returns the Workspace that replaces the open one, or None
    EDIT = enum.auto()  # the Project
    JOB = enum.auto()  # the Project, and `report=`
    ASK = enum.auto()  # the Workspace


@dataclass(frozen=True)
class Request:
    """A call to make in the engine. The function is pickled by name, so it cannot be a lambda."""

    number: int
    kind: Kind
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    listing: int | None = None  # the serial of the listing that rows among the arguments belong to


@dataclass(frozen=True)
class Watch:
    """The rows on screen: they are read first, and rescored first after an edit."""

    rows: Rows
    listing: int


@dataclass(frozen=True)
class Reply:
    """The end of a request. It follows the update that shows the request's effect."""

    number: int
    result: Any = None
    error: FewshotError | None = None


@dataclass(frozen=True)
class Advance:
    """A job's progress."""

    number: int
    progress: Progress


@dataclass(frozen=True)
class Glimpse:
    """The watched rows' verdicts straight after an edit, ahead of the whole folder's."""

    project: int
    rows: Rows
    verdicts: Verdicts


@dataclass(frozen=True)
class Update:
    """The fields of the snapshot that changed. A project's first update holds them all."""

    project: int  # the number of the request that opened it
    listing: int
    fields: Mapping[str, Any]
    moved: Rows | None  # with a new listing: the new row of each old one, or -1
    swayed: int  # how many images that nobody labelled have changed class


class Dropped(FewshotError):
    """Ends a request with nothing to tell the user: it was cancelled, or its rows were out of date."""


class PathsAt:
    """Some of a listing's paths, which turn into a list only in the engine, where time is cheaper."""

    def __init__(self, paths: Paths, rows: Rows) -> None:
        self._paths, self._rows = paths, rows

    def __iter__(self) -> Iterator[str]:
        return map(self._paths.__getitem__, self._rows.tolist())

    def __len__(self) -> int:
        return len(self._rows)

    def __reduce__(self) -> tuple[Callable[..., Sequence[str]], tuple[Any, ...]]:
        if len(self) < 1000:  # fewer than it pays to send the whole listing for
            return list, (list(self),)
        return _unpack, (self._paths, self._rows)


def _unpack(paths: Paths, rows: Rows) -> list[str]:
    return list(PathsAt(paths, rows))
