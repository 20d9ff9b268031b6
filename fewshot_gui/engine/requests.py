"""The base classes of requests, and the one mechanism for long jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report
from fewshot_gui.project.pipeline import Pipeline

Reply = TypeVar("Reply")


class Request(ABC, Generic[Reply]):
    """Something for the engine to do. Subclasses are frozen dataclasses, and their replies are pickled."""

    @abstractmethod
    def run(self, pipeline: Pipeline, report: Report) -> "Reply | Job[Reply]":
        """Return the reply, or a job that computes it. Runs on the engine's main thread.

        `report` sends progress to the window, and raises `Cancelled` once the request has been cancelled.
        """


class EditRequest(Request[Reply]):
    """A request that may change the project. Edits run in order, and reply after their effect is shown."""


class Query(Request[Reply]):
    """A request that only reads. Queries wait for edits, so a reply fits the window's snapshot."""


@dataclass(frozen=True)
class Job(Generic[Reply]):
    """Slow work for another thread, so that edits need not wait. It must not use the pipeline.

    It returns the reply, or an edit that stores the result and then gives the reply.
    """

    work: Callable[[Report], Reply | EditRequest[Reply]]


class Cancelled(FewshotError):
    """Ends a request with nothing to tell the user: it was cancelled, or its rows were out of date."""
