"""The engine's loop. One thread owns the workspace, so nothing here needs a lock."""

import contextlib
import functools
import importlib
import logging
import os
import signal
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from ctypes import c_int64
from multiprocessing.connection import Connection
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress
from fewshot_gui.project import Project, Workspace
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui.engine.changes import changed_fields, count_swayed, moved_rows
from fewshot_gui.ui.engine.messages import (
    Advance,
    Dropped,
    Glimpse,
    Kind,
    Reply,
    Request,
    Update,
    Watch,
)
from fewshot_gui.ui.log import describe_bug, start_log

_NICENESS = 8  # so that the window has the processor first when every core is reading
_POLL_SECONDS = 0.1
_GLANCE_SECONDS = 0.02  # between looks at questions that are being worked out aside
_log = logging.getLogger(__name__)


def serve(connection: Connection, cancelled: c_int64) -> None:
    """Answer the window until it sends None or goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches both processes; the window decides
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    start_log()
    importlib.import_module("torch")
    server = _Server(connection, cancelled)
    with contextlib.closing(server), contextlib.suppress(EOFError, ConnectionError):
        while True:
            server.step()


class _Server:
    """Does edits first, then tells the window their effect, and only then answers questions.

    So a burst of edits costs one rescoring, and an answer always fits the snapshot that the window holds.
    """

    def __init__(self, connection: Connection, cancelled: c_int64) -> None:
        self._connection = connection
        self._cancelled = cancelled
        self._edits: deque[Request] = deque()
        self._questions: deque[Request] = deque()
        self._aside: list[tuple[Request, Future[Any]]] = []
        self._replies: list[Reply] = []  # held back until the update that shows their effect has gone
        self._workspace: Workspace | None = None
        self._project = 0
        self._sent: Snapshot | None = None
        self._listing = 0
        self._watch: Watch | None = None
        self._update_due = False
        self._next_poll = 0.0
        self._next_advance = 0.0

    def step(self) -> None:
        """Do the one most urgent thing."""
        idle = not (self._edits or self._questions or self._replies or self._update_due)
        patience = max(0.0, self._next_poll - time.monotonic()) if idle else 0.0
        self._receive(min(patience, _GLANCE_SECONDS) if self._aside else patience)
        if self._edits:
            self._edit(self._edits.popleft())
        elif self._update_due or self._replies:
            self._publish()
        elif self._questions:
            self._answer(self._questions.popleft())
        elif finished := next((each for each in self._aside if each[1].done()), None):
            self._aside.remove(finished)
            self._answer(*finished)
        elif time.monotonic() >= self._next_poll:
            self._poll()

    def close(self) -> None:
        workspace, self._workspace, self._sent, self._watch = self._workspace, None, None, None
        if workspace:
            workspace.close()

    def _receive(self, patience: float) -> None:
        watch: Watch | None = None
        while self._connection.poll(patience):
            patience = 0.0
            match self._connection.recv():
                case None:
                    while self._edits:  # what the user did just before closing the window still counts
                        self._call(self._edits.popleft())
                    raise EOFError
                case Watch() as latest:
                    watch = latest
                case Request() as request:
                    (self._questions if request.kind is Kind.ASK else self._edits).append(request)
        if watch and self._workspace and self._is_current(watch.listing):
            self._watch = watch
            self._workspace.prioritise(watch.rows)

    def _is_current(self, listing: int) -> bool:
        if not (self._workspace and self._sent):
            return False
        return listing == self._listing and self._workspace.listing is self._sent.listing

    def _edit(self, request: Request) -> None:
        self._replies.append(self._call(request))
        self._update_due = True
        if not self._edits:
            self._guarded(self._glimpse)

    def _answer(self, request: Request, finished: Future[Any] | None = None) -> None:
        """A question may return a future, and is then answered when that has finished."""
        current = request.listing is None or self._is_current(request.listing)
        if request.number < self._project or not current:
            reply = Reply(request.number, error=Dropped())
        else:
            reply = _attempt(request.number, finished.result) if finished else self._call(request)
        if isinstance(reply.result, Future):
            self._aside.append((request, reply.result))
        else:
            self._connection.send(reply)

    def _call(self, request: Request) -> Reply:
        return _attempt(request.number, functools.partial(self._dispatch, request))

    def _dispatch(self, request: Request) -> Any:
        if request.kind is Kind.OPEN:
            self.close()
            self._project = request.number
            self._workspace = request.function(*request.arguments)
            return None
        if not self._workspace:
            raise Dropped
        if request.kind is Kind.ASK:
            return request.function(self._workspace, *request.arguments)
        if request.kind is Kind.JOB:
            report = functools.partial(self._report, request.number)
            return request.function(Project(self._workspace), *request.arguments, report=report)
        return request.function(Project(self._workspace), *request.arguments)

    def _report(self, number: int, progress: Progress) -> None:
        if self._cancelled.value == number:
            raise Dropped
        if time.monotonic() >= self._next_advance:
            self._next_advance = time.monotonic() + _POLL_SECONDS
            self._connection.send(Advance(number, progress))

    def _glimpse(self) -> None:
        if not (self._workspace and self._sent and self._watch and self._is_current(self._watch.listing)):
            return
        # The window reads a verdict's class as an index into the bins that it already has.
        same_bins = [each.name for each in self._workspace.bins] == [each.name for each in self._sent.bins]
        if same_bins and self._workspace.store.state.multi_label == self._sent.multi_label:
            rows = self._watch.rows
            self._connection.send(Glimpse(self._project, rows, self._workspace.verdicts(rows)))

    def _publish(self) -> None:
        self._update_due = False
        started = time.monotonic()
        self._guarded(self._send_update)
        while self._replies:
            self._connection.send(self._replies.pop(0))
        # Rescoring a large folder for every few images read would leave no time to read them.
        self._next_poll = time.monotonic() + min(5.0, max(_POLL_SECONDS, 4 * (time.monotonic() - started)))

    def _send_update(self) -> None:
        if not self._workspace:
            return
        old, new = self._sent, self._workspace.snapshot()
        relisted = old is None or old.listing is not new.listing
        self._listing += relisted
        moved = moved_rows(old.listing, new.listing) if old and relisted else None
        swayed = count_swayed(old, new) if old else 0
        self._connection.send(Update(self._project, self._listing, changed_fields(old, new), moved, swayed))
        self._sent = new

    def _poll(self) -> None:
        if self._workspace:
            self._update_due = bool(self._guarded(self._workspace.poll))
        self._next_poll = time.monotonic() + _POLL_SECONDS

    def _guarded(self, function: Callable[[], Any]) -> Any:
        """Run a step that nobody asked for. Its failure goes to the window as a reply to no request."""
        reply = _attempt(0, function)
        if reply.error:
            self._connection.send(reply)
        return reply.result


def _attempt(number: int, function: Callable[[], Any]) -> Reply:
    try:
        return Reply(number, function())
    except BrokenPipeError:
        raise
    except Dropped as error:
        return Reply(number, error=error)
    except FewshotError as error:
        return Reply(number, error=FewshotError(str(error)))  # a subclass might not unpickle
    except Exception as error:
        _log.exception("Unexpected error in the engine")
        return Reply(number, error=FewshotError(describe_bug(error)))
