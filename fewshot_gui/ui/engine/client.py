"""The window's end of the pipe. Nothing here blocks the interface thread."""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from PySide6.QtCore import QObject, Signal

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report
from fewshot_gui.ui.background import call_back
from fewshot_gui.ui.engine.messages import Advance, Dropped, Glimpse, Kind, Reply, Request, Update, Watch
from fewshot_gui.ui.engine.process import EngineProcess


@dataclass(frozen=True)
class Callbacks:
    """Who hears of a request, on the interface thread. Without `failed`, the user is shown the error."""

    done: Callable[[Any], None] | None = None
    failed: Callable[[FewshotError], None] | None = None
    report: Report | None = None


class Engine(QObject):
    """Sends requests to the engine, turns its messages into signals, and replaces it if it dies."""

    updated = Signal(Update)
    glimpsed = Signal(Glimpse)
    failed = Signal(str)
    restarted = Signal()
    _received = Signal(object)

    def __init__(self, process: EngineProcess) -> None:
        super().__init__()
        self._numbers = itertools.count(1)
        self._waiting: dict[int, Callbacks] = {}
        self._project = 0
        self._stopped = False
        self._sender = ThreadPoolExecutor(1, "engine-send")  # a full pipe blocks whoever writes to it
        self._received.connect(self._deliver)
        self._attach(process)

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def busy(self) -> bool:
        """Whether any request has yet to be answered."""
        return bool(self._waiting)

    def request(
        self,
        kind: Kind,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        callbacks: Callbacks,
        listing: int | None = None,
    ) -> int:
        """Queue a call and return its number."""
        number = next(self._numbers)
        self._send(Request(number, kind, function, arguments, listing))
        if kind is Kind.OPEN:
            self._project = number
            self._waiting = dict.fromkeys(self._waiting, Callbacks())  # their panels are going
        self._waiting[number] = callbacks
        return number

    def watch(self, watch: Watch) -> None:
        self._send(watch)

    def cancel(self, number: int) -> None:
        """Stop a job at its next report."""
        self._process.cancelled.value = number

    def stop(self) -> None:
        """Let the engine finish the edits that it was sent, and wait for it to end."""
        self._send(None)
        self._stopped = True
        self._detach()
        self._sender.shutdown()

    def _attach(self, process: EngineProcess) -> None:
        self._process = process
        self._listener = threading.Thread(
            target=self._listen, args=(process.connection,), name="engine-receive", daemon=True
        )
        self._listener.start()

    def _detach(self) -> None:
        self._process.join()
        self._listener.join()
        self._sender.submit(self._process.connection.close).result()

    def _send(self, message: Request | Watch | None) -> None:
        if not self._stopped:
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._sender.submit(self._process.connection.send_bytes, data)

    def _listen(self, connection: Connection) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._received.emit(connection.recv())
        self._received.emit(None)

    def _deliver(self, message: Update | Glimpse | Advance | Reply | None) -> None:
        if self._stopped:
            return
        match message:
            case Update() if message.project == self._project:
                self.updated.emit(message)
            case Glimpse() if message.project == self._project:
                self.glimpsed.emit(message)
            case Advance():
                call_back(self._waiting[message.number].report, message.progress)
            case Reply():
                self._finish(message)
            case None:
                self._restart()

    def _finish(self, reply: Reply) -> None:
        callbacks = self._waiting.pop(reply.number, Callbacks())
        if reply.error is None:
            call_back(callbacks.done, reply.result)
        elif not call_back(callbacks.failed, reply.error) and not isinstance(reply.error, Dropped):
            self.failed.emit(str(reply.error))

    def _restart(self) -> None:
        self._detach()
        self._attach(EngineProcess())
        lost, self._waiting = self._waiting, {}
        for callbacks in lost.values():
            call_back(callbacks.failed, Dropped())
        self.restarted.emit()
