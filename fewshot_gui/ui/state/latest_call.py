"""Repeats a call as the selection or the labels change, without building up a queue."""

from collections.abc import Callable
from functools import partial
from typing import Generic, ParamSpec

from PySide6.QtCore import QObject

from fewshot_gui.engine.calls import Call, Cancelled, Reply
from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.state.proxy import ProjectProxy

Arguments = ParamSpec("Arguments")


class LatestCall(QObject, Generic[Reply]):
    """Keeps one call under way. Of those made meanwhile, only the last is run next.

    A call that was overtaken still replies, so that a view keeps up while a key is held. `overtaken` tells.
    """

    def __init__(
        self,
        project: ProjectProxy,
        parent: QObject,
        done: Callable[[Reply], None],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__(parent)
        self._project = project
        self._done = done
        self._failed = failed or project.warn
        self._next: Callable[..., object] | None = None
        self._under_way = False
        self.overtaken = False  # whether a newer call was made before the latest reply came

    def send(self, call: Call[Reply]) -> None:
        """Send a call to the engine. It is dropped if the listing changes first."""
        self._queue(partial(self._project.send, call, listing=self._project.listing_serial))

    def compute(
        self, function: Callable[Arguments, Reply], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Call a function on a thread of the window's process."""
        self._queue(partial(self._project.background.run, partial(function, *args, **kwargs)))

    def _queue(self, start: Callable[..., object]) -> None:
        self._next = start
        if not self._under_way:
            self._start_next()

    def _start_next(self) -> None:
        start, self._next = self._next, None
        self._under_way = start is not None
        if start:
            start(done=self._succeed, failed=self._fail)

    def _succeed(self, reply: Reply) -> None:
        self.overtaken = self._next is not None
        self._start_next()
        self._done(reply)

    def _fail(self, error: FewshotError) -> None:
        overtaken = self._next is not None
        self._start_next()
        if not (overtaken or isinstance(error, Cancelled)):
            self._failed(str(error))
