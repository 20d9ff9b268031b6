"""The window's end of the pipe to the engine. Nothing here blocks the interface thread."""

import contextlib
import itertools
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine.calls import Call, CallKind, Cancelled
from fewshot_gui.engine.messages import (
    CallProgress,
    CallResult,
    Open,
    Request,
    ToEngine,
    ToWindow,
    Update,
    VisibleUpdate,
)
from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Report
from fewshot_gui.ui.background import Inbox, call_back


@dataclass(frozen=True)
class PendingCall:
    """A call and its callbacks, which run on the interface thread."""

    call: Call[Any] | Open
    done: Callable[[Any], object] | None = None
    failed: Callable[[FewshotError], object] | None = None  # without it, the user is shown the error
    report: Report | None = None


class EngineClient(QObject):
    """Sends calls to the engine, and turns its messages into callbacks and signals."""

    updated = Signal(Update)
    visible_updated = Signal(VisibleUpdate)
    failed = Signal(str)
    died = Signal()

    def __init__(self, process: EngineProcess) -> None:
        super().__init__()
        self._numbers = itertools.count(1)
        self._pending: dict[int, PendingCall] = {}
        self._project = 0
        self._sender = ThreadPoolExecutor(1, "engine-send")  # a full pipe blocks whoever writes to it
        self._inbox = Inbox(self, self._deliver)
        self._attach(process)

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._running else None

    @property
    def busy(self) -> bool:
        """Whether any call has yet to be answered."""
        return bool(self._pending)

    def call(self, pending: PendingCall, listing: int | None = None) -> int:
        """Send a call, and return the number by which to cancel it."""
        number, call = next(self._numbers), pending.call
        if isinstance(call, Open):
            self._project = number
            if call.target and not self._running:
                self._attach(EngineProcess())
            if not call.shown:  # the panels that sent these are closing
                self._pending = {key: PendingCall(old.call) for key, old in self._pending.items()}
        if self._running:
            self._pending[number] = pending
            self.send(Request(number, call, listing))
        return number

    def send(self, message: ToEngine) -> None:
        if self._running:
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._sender.submit(self._process.connection.send_bytes, data)

    def recover(self, reopen: PendingCall, *, resend: bool) -> bool:
        """Reopen after the engine died, and end its unanswered calls. Return whether an edit may be lost.

        Answers are sent again if nothing else was under way, since storing them twice does no harm.
        """
        lost, self._pending = list(self._pending.values()), {}
        calls = [(pending, pending.call.resolved()) for pending in lost if isinstance(pending.call, Call)]
        edits = [call for _, call in calls if call.kind is CallKind.EDIT]
        resend = resend and all(edit.is_repeatable for edit in edits)
        self.call(reopen)
        for pending, call in calls:
            if resend and call.is_repeatable:
                self.call(pending)
            else:
                call_back(pending.failed, Cancelled())
        return bool(edits) and not resend

    def stop(self) -> None:
        """Let the engine finish the edits that it was sent, and wait for it to end."""
        if self._running:
            self.send(None)
            self._detach()
        self._sender.shutdown()

    def _attach(self, process: EngineProcess) -> None:
        self._process, self._running = process, True
        self._listener = threading.Thread(
            target=self._listen, args=(process,), name="engine-receive", daemon=True
        )
        self._listener.start()

    def _detach(self) -> None:
        self._running = False
        self._process.join()
        self._listener.join()
        self._sender.submit(self._process.connection.close).result()

    def _listen(self, process: EngineProcess) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._inbox.post(process.receive())
        self._inbox.post(None)

    def _deliver(self, message: ToWindow | None) -> None:
        if not self._running:
            return
        match message:
            case Update() if message.project == self._project:
                self.updated.emit(message)
            case VisibleUpdate() if message.project == self._project:
                self.visible_updated.emit(message)
            case CallProgress():
                call_back(self._pending[message.number].report, message.progress)
            case CallResult():
                self._finish(message)
            case None:
                self._detach()
                self.died.emit()

    def _finish(self, result: CallResult) -> None:
        pending = self._pending.pop(result.number, None)
        if pending and result.error is None:
            call_back(pending.done, result.reply)
            return
        is_handled = pending and call_back(pending.failed, result.error)
        if not (is_handled or isinstance(result.error, Cancelled)):
            self.failed.emit(str(result.error))
