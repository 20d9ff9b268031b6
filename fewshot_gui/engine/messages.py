"""The messages that cross the pipe between the window and the engine."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewshot_gui.engine.calls import Call
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Paths, Rows
from fewshot_gui.items.predictions import Predictions
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.progress import Progress


@dataclass(frozen=True)
class Open:
    """Closes the project, and opens the folder or project file `target` if there is one."""

    target: Path | None
    # After a restart: the snapshot that the window still shows, and the serial of its listing.
    shown: Snapshot | None = None
    listing: int = 0


@dataclass(frozen=True)
class Request:
    """A call with the number that its progress and its result will carry."""

    number: int
    call: Call[Any] | Open
    listing: int | None = None  # the serial of the listing that the call's rows belong to


@dataclass(frozen=True)
class Cancel:
    """Stops a call at its next report of progress."""

    number: int


@dataclass(frozen=True)
class VisibleRows:
    """The rows on screen: they are embedded first, and rescored first after an edit."""

    rows: Rows
    listing: int


@dataclass(frozen=True)
class CallProgress:
    number: int
    progress: Progress


@dataclass(frozen=True)
class CallResult:
    """The reply to a call, or its error."""

    number: int
    reply: Any = None
    error: FewshotError | None = None


@dataclass(frozen=True)
class VisibleUpdate:
    """The predictions of the rows on screen straight after an edit, ahead of the whole folder's."""

    project: int
    rows: Rows
    predictions: Predictions


@dataclass(frozen=True)
class Update:
    """The fields of the snapshot that changed. A project's first update holds them all."""

    project: int  # the number of the call that opened it
    listing: int
    fields: Mapping[str, Any]
    moved: Rows | None  # with a new listing: the new row of each old one, or -1
    changed_predictions: int


ToEngine = Request | Cancel | VisibleRows | None  # None stops it
ToWindow = CallProgress | CallResult | VisibleUpdate | Update


class PathsAt(Collection[str]):
    """The paths of some rows. They become a list only in the engine, so that the window does not stall."""

    def __init__(self, paths: Paths, rows: Rows) -> None:
        self._paths, self._rows = paths, rows

    def __iter__(self) -> Iterator[str]:
        return map(self._paths.__getitem__, self._rows.tolist())

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, path: object) -> bool:
        return path in list(self)

    def __reduce__(self) -> tuple[Callable[..., list[str]], tuple[Any, ...]]:
        if len(self) < 1000:  # fewer than it pays to send the whole listing for
            return list, (list(self),)
        return _unpack, (self._paths, self._rows)


def _unpack(paths: Paths, rows: Rows) -> list[str]:
    return list(PathsAt(paths, rows))
