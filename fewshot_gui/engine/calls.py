"""`Call`, the one thing that the window asks of the engine: a method and its arguments."""

import enum
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report
from fewshot_gui.project import Project
from fewshot_gui.project.pipeline import Pipeline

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

    kind: CallKind
    method: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    is_repeatable: bool = False  # running it twice changes nothing more, so it is sent again after a crash

    def with_keywords(self, **kwargs: object) -> Self:
        return replace(self, kwargs={**self.kwargs, **kwargs})

    def run(self, pipeline: Pipeline, report: Report) -> Any:
        """Call the method. If it has a parameter named `progress` or `report`, that gets `report`."""
        parameters = inspect.signature(self.method).parameters
        reporters = {name: report for name in ("progress", "report") if name in parameters}
        subject = Project(pipeline) if self.kind is CallKind.EDIT else pipeline
        return self.method(subject, *self.args, **self.kwargs, **reporters)


def edit(
    method: Callable[Concatenate[Project, Arguments], Reply], *, repeatable: bool = False
) -> Callable[Arguments, Call[Reply]]:
    """Return a function with the parameters of a `Project` method, which makes a call to that method."""
    return lambda *args, **kwargs: Call(CallKind.EDIT, method, args, kwargs, repeatable)


def query(function: Callable[Concatenate[Pipeline, Arguments], Reply]) -> Callable[Arguments, Call[Reply]]:
    """Return a maker of calls to a quick function that only reads."""
    return lambda *args, **kwargs: Call(CallKind.QUERY, function, args, kwargs)


def job(
    prepare: Callable[Concatenate[Pipeline, Arguments], Callable[[], Call[Reply] | Reply]],
) -> Callable[Arguments, Call[Reply]]:
    """Return a maker of calls to slow work, for which edits need not wait.

    `prepare` takes what the work needs from the pipeline, and returns the work, which must not use the
    pipeline. The work returns the reply, or an edit that stores its result and then gives the reply.
    """
    return lambda *args, **kwargs: Call(CallKind.JOB, prepare, args, kwargs)


class Cancelled(FewshotError):
    """Ends a call with nothing to tell the user: it was cancelled, or its rows were out of date."""
