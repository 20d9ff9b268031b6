"""Threads for slow work that needs no model, such as decoding and sorting.

No thread but the interface thread may call Qt, or destroy a QObject. Such a call can wait for one of Qt's
locks while it holds the GIL, and the interface thread can wait for the GIL while it holds that lock.
"""

import gc
import socket
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Generic, TypeVar

import shiboken6
from PySide6.QtCore import QObject, QSocketNotifier, QTimer

from fewshot_gui.engine.calls import Cancelled
from fewshot_gui.errors import FewshotError

Message = TypeVar("Message")
_COLLECTION_MS = 500


def call_back(callback: Callable[[Any], object] | None, value: object) -> bool:
    """Call a callback and return True, unless it is None or its widget has closed meanwhile."""
    owner = getattr(callback, "__self__", None)
    if callback is None or (isinstance(owner, QObject) and not shiboken6.isValid(owner)):
        return False
    callback(value)
    return True


class Inbox(Generic[Message]):
    """Carries messages from any thread to the interface thread, which a socket wakes.

    It also moves Python's cycle collector to a timer, since the collector would otherwise run, and
    destroy widgets, on whichever thread happened to allocate.
    """

    def __init__(self, parent: QObject, deliver: Callable[[Message], None]) -> None:
        self._deliver = deliver
        self._messages: deque[Message] = deque()
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        notifier = QSocketNotifier(self._reader.fileno(), QSocketNotifier.Type.Read, parent)
        notifier.activated.connect(lambda: self._read())
        notifier.destroyed.connect(lambda: self._close())
        gc.disable()
        collector = QTimer(parent, interval=_COLLECTION_MS)
        collector.timeout.connect(_collect_garbage)
        collector.start()

    def post(self, message: Message) -> None:
        """Queue a message. Any thread may call this."""
        self._messages.append(message)
        self._wake()

    def _wake(self) -> None:
        with suppress(OSError):  # a full socket wakes the reader anyway, and a closed one has no reader
            self._writer.send(b".")

    def _read(self) -> None:
        """Deliver the messages that are there now. Later ones wait, so that the window can paint."""
        with suppress(BlockingIOError):
            self._reader.recv(4096)
        try:
            for _ in range(len(self._messages)):
                if self._messages:  # a nested event loop may have delivered them
                    self._deliver(self._messages.popleft())
        finally:
            if self._messages:
                self._wake()

    def _close(self) -> None:
        self._reader.close()
        self._writer.close()


def _collect_garbage() -> None:
    """Collect the oldest generation that is due, as the automatic collector would."""
    for generation in (2, 1, 0):
        if gc.get_count()[generation] > gc.get_threshold()[generation]:
            gc.collect(generation)
            return


class Background(QObject):
    """Runs functions that use no Qt on a few threads, and calls back on the interface thread."""

    def __init__(self, parent: QObject, threads: int) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(threads, "background")
        self._waiting: dict[Future[Any], tuple[Callable[[Any], None], Callable[[FewshotError], None]]] = {}
        self._closed = False
        self._inbox = Inbox(self, self._deliver)

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def run(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        done: Callable[[Any], None],
        failed: Callable[[FewshotError], None],
    ) -> None:
        if not self._closed:
            future = self._pool.submit(function, *arguments)
            self._waiting[future] = (done, failed)
            future.add_done_callback(self._inbox.post)

    def close(self) -> None:
        """Wait for the functions that have started, and drop all callbacks."""
        self._closed = True
        self._pool.shutdown(cancel_futures=True)
        self._waiting.clear()

    def _deliver(self, future: Future[Any]) -> None:
        if self._closed:
            return
        done, failed = self._waiting.pop(future)
        match future.exception():
            case None:
                call_back(done, future.result())
            case FewshotError() as error:
                call_back(failed, error)
            case bug:
                call_back(failed, Cancelled())
                raise bug
