"""`Call`, the one thing that the window asks of the engine: a method and its arguments."""

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import Any, Generic, ParamSpec, Self, TypeVar

from fewshot_gui.errors import FewshotError

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")


class CallKind(enum.Enum):
    """When and where the engine runs a call."""

    EDIT = enum.auto()  # gets the `Project`; runs in order, and replies after the window has seen its effect
    QUERY = enum.auto()  # gets the `Pipeline`; waits for the edits, so that its reply fits the snapshot
    JOB = enum.auto()  # a query that returns a slow function, which then runs on another thread


@dataclass(frozen=True)
class Call(Generic[Reply]):
    """A method and its arguments, which are pickled, as is the reply."""

    method: Callable[..., Any] | str  # from the window, the name of a table's entry, such as "edits:undo"
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    kind: CallKind | None = None  # this and the rest are known once the name has been resolved
    is_repeatable: bool = False  # running it twice changes nothing more, so it is sent again after a crash
    needs_model: bool = True  # an edit that does not is stored while the model is still loading

    def with_keywords(self, **kwargs: object) -> Self:
        return replace(self, kwargs={**self.kwargs, **kwargs})

    def resolved(self) -> "Call[Reply]":
        """Return the call with the method and the kind that its table gives."""
        if not isinstance(self.method, str):
            return self
        call: Call[Reply] = resolve_name(f"fewshot_gui.engine.{self.method}")(*self.args, **self.kwargs)
        return call


class Cancelled(FewshotError):
    """Ends a call with nothing to tell the user: it was cancelled, or its rows were out of date."""
