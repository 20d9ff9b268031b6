"""Asking again and again, as the selection or the labels change, without building up a queue."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject

from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.engine.messages import Dropped

if TYPE_CHECKING:
    from fewshot_gui.ui.state.live import LiveProject


class Question(QObject):
    """Keeps one call under way. Of those made meanwhile, only the last is run next.

    A call that was overtaken still answers, so an answer should say what it is about.
    """

    def __init__(
        self,
        live: "LiveProject",
        parent: QObject,
        answered: Callable[[Any], None],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        super().__init__(parent)
        self._live = live
        self._answered = answered
        self._failed = failed or live.warn
        self._next: Callable[..., None] | None = None
        self._under_way = False

    def ask(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Call `function(workspace, *arguments)` in the engine, unless the listing changes first."""
        live = self._live
        self._queue(partial(live.ask, function, *arguments, listing=live.listing_serial))

    def compute(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Call `function(*arguments)` on a thread of the window's process."""
        self._queue(partial(self._live.background.run, function, *arguments))

    def _queue(self, start: Callable[..., None]) -> None:
        self._next = start
        if not self._under_way:
            self._start_next()

    def _start_next(self) -> None:
        start, self._next = self._next, None
        self._under_way = start is not None
        if start:
            start(done=self._succeed, failed=self._fail)

    def _succeed(self, answer: object) -> None:
        self._start_next()
        self._answered(answer)

    def _fail(self, error: FewshotError) -> None:
        overtaken = self._next is not None
        self._start_next()
        if not (overtaken or isinstance(error, Dropped)):
            self._failed(str(error))
