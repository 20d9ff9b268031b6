"""Threads for slow work that needs no model, such as decoding and sorting."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import shiboken6
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage

from fewshot_gui.engine.requests import Cancelled
from fewshot_gui.errors import FewshotError

# PySide's first check of whether an argument is a path imports a module inside a C++ static initialiser.
# If that lets go of the GIL, a second thread takes it and waits for the initialiser, and the window freezes
# for good. So have that check made here, before there is a second thread.
QImage(QSize(1, 1), QImage.Format.Format_RGB32)


def call_back(callback: Callable[[Any], object] | None, value: object) -> bool:
    """Call a callback and return True, unless it is None or its widget has closed meanwhile."""
    owner = getattr(callback, "__self__", None)
    if callback is None or (isinstance(owner, QObject) and not shiboken6.isValid(owner)):
        return False
    callback(value)
    return True


class Background(QObject):
    """Runs functions on a few threads and calls back on the interface thread."""

    _finished = Signal(object)

    def __init__(self, parent: QObject, threads: int) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(threads, "background")
        self._waiting: dict[Future[Any], tuple[Callable[[Any], None], Callable[[FewshotError], None]]] = {}
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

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
            future.add_done_callback(self._finished.emit)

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
