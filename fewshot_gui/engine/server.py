"""The engine's loop. Only its main thread uses the pipeline."""

import contextlib
import importlib
import inspect
import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Any

from fewshot_gui.engine.calls import Call, CallKind, Cancelled
from fewshot_gui.engine.log import describe_bug, start_log
from fewshot_gui.engine.messages import (
    CallProgress,
    CallResult,
    Cancel,
    Open,
    Request,
    ToWindow,
    VisibleRows,
)
from fewshot_gui.engine.publisher import Publisher
from fewshot_gui.engine.saved_snapshot import project_version
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.runner import Runner
from fewshot_gui.locations import demo_folder
from fewshot_gui.parallel import switch_threads_often
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project import Project, open_folder
from fewshot_gui.project.edits.automatic_adapting import AutomaticAdaptation
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.snapshot import take_snapshot

# Niceness gives the window the processor first when every core is busy, but every other program too.
# So where other work shares the machine, as in a test run, FEWSHOT_NICENESS=0 keeps the engine from starving.
_NICENESS = "8"
_POLL_SECONDS = 0.1
_POLL_SECONDS_WHILE_LOADING = 0.02
_AWAITED_SECONDS = 10  # of a job. Nobody sits and waits for a longer one, such as an unattended sort.

_log = logging.getLogger(__name__)


def serve(connection: Connection, opening: bool) -> None:
    """Answer the window until it sends None or goes away. With `opening`, its first call is on its way."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches both processes; the window decides
    niceness = os.environ.get("FEWSHOT_NICENESS", _NICENESS)
    if hasattr(os, "nice") and niceness.isdecimal():
        os.nice(min(int(niceness), 19))
    switch_threads_often()
    start_log()
    with contextlib.closing(_Server(connection)) as server, contextlib.suppress(EOFError, ConnectionError):
        if not opening:
            server.load_torch()
        while True:
            server.step()


class _Server:
    """Runs edits first, then sends their effect, and only then answers queries.

    So a burst of edits costs one rescoring, and a reply always fits the snapshot that the window holds.
    While the model of a reopened project is loading, the window keeps its last scores: answers are stored and
    shown, and all else waits.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._sending = threading.Lock()  # jobs send their progress from their own threads
        self._inbox: SimpleQueue[Request | VisibleRows | tuple[Request, CallResult] | None] = SimpleQueue()
        self._jobs = Runner()  # apart from the project's own, since its pause must not hold a job
        self._cancelled: set[int] = set()
        self._edits: deque[Request] = deque()
        self._queries: deque[Request] = deque()
        self._finished_jobs: deque[tuple[Request, CallResult]] = deque()
        self._results: deque[CallResult] = deque()  # of edits, held back until their update has been sent
        self._pipeline: Pipeline | None = None
        self._adaptation: AutomaticAdaptation | None = None
        self._opening_number = 0  # of the request that opened the project
        self._publisher = Publisher(self._send, 0, 0, None)
        self._running_jobs = 0
        self._last_job_start = 0.0
        self._update_due = False
        self._is_loading = False
        self._next_poll = 0.0
        threading.Thread(target=self._listen, name="receive", daemon=True).start()

    def load_torch(self) -> None:
        """Start to import it, which takes seconds, while requests are answered."""
        self._jobs.submit("Loading torch", lambda _: importlib.import_module("fewshot_gui.prediction.fit"))

    def step(self) -> None:
        """Do the one most urgent thing."""
        has_replies = self._queries or self._finished_jobs or self._update_due
        busy = self._edits or (has_replies and not self._is_loading)
        self._take_inbox(0.0 if busy else max(0.0, self._next_poll - time.monotonic()))
        if self._pipeline and self._is_awaited():
            with self._pipeline.runner.in_use():
                self._do_next()
        else:
            self._do_next()

    def close(self) -> None:
        """Close the project, and wait for its jobs to end."""
        self._close_project()
        self._jobs.stop()

    def _is_awaited(self) -> bool:
        """Return whether the window is waiting for the result of a call."""
        has_young_job = self._running_jobs and time.monotonic() < self._last_job_start + _AWAITED_SECONDS
        return bool(self._edits or self._results or self._queries or has_young_job)

    def _do_next(self) -> None:
        if self._edits:
            self._edit(self._edits.popleft())
        elif self._pipeline and self._is_loading:
            self._is_loading = bool(self._run_unrequested(partial(_go_on_loading, self._pipeline)))
            self._next_poll = time.monotonic() + _POLL_SECONDS_WHILE_LOADING
        elif self._update_due:
            self._publish()
        elif self._queries:
            result = self._run(self._queries.popleft())
            if result:
                self._send(result)
        elif self._finished_jobs:
            self._finish_job(*self._finished_jobs.popleft())
        elif time.monotonic() >= self._next_poll:
            self._update_due = bool(
                self._pipeline and self._run_unrequested(partial(self._poll, self._pipeline))
            )
            self._next_poll = time.monotonic() + _POLL_SECONDS

    def _close_project(self) -> None:
        """Close the project, which cancels its jobs."""
        self._finish_loading()
        pipeline, self._pipeline = self._pipeline, None
        self._adaptation = None
        if pipeline:
            last = _attempt(0, lambda: pipeline.predictor.prepared and take_snapshot(pipeline)).reply
            pipeline.close()
            if last:
                self._publisher.save(last, project_version(last.file))

    def _finish_loading(self) -> None:
        if self._pipeline and self._is_loading:
            self._is_loading = False
            _attempt(0, partial(self._pipeline.poll, wait=True))  # the next poll reports a failure

    def _listen(self) -> None:
        """Read the pipe on a thread, so that a cancellation also reaches a call on the main thread."""
        try:
            with contextlib.suppress(EOFError, OSError):
                while message := self._connection.recv():
                    if isinstance(message, Cancel):
                        self._cancelled.add(message.number)
                    else:
                        self._inbox.put(message)
        finally:
            self._inbox.put(None)

    def _send(self, message: ToWindow) -> None:
        with self._sending:
            self._connection.send(message)

    def _take_inbox(self, timeout: float) -> None:
        visible: VisibleRows | None = None
        with contextlib.suppress(Empty):
            while True:
                match self._inbox.get(timeout=timeout):
                    case None:
                        while self._edits:  # what the user did just before closing the window still counts
                            self._run(self._edits.popleft())
                        raise EOFError
                    case VisibleRows() as latest:
                        visible = latest
                    case Request(call=Open()) as request:
                        self._edits.append(request)
                    case Request(call=Call() as named) as request:
                        call = named.resolved()
                        queue = self._edits if call.kind is CallKind.EDIT else self._queries
                        queue.append(replace(request, call=call))
                    case tuple() as finished:
                        self._finished_jobs.append(finished)
                timeout = 0.0
        if visible and self._pipeline:
            with self._pipeline.runner.in_use():
                self._publisher.set_visible(self._pipeline, visible)

    def _is_cancelled(self, request: Request) -> bool:
        return (
            request.number in self._cancelled or request.number < self._opening_number or not self._pipeline
        )

    def _is_outdated(self, request: Request) -> bool:
        if not self._pipeline or self._is_cancelled(request):
            return True
        return request.listing is not None and not self._publisher.is_current(self._pipeline, request.listing)

    def _edit(self, request: Request) -> None:
        images = self._pipeline and self._pipeline.images
        result = self._run(request)
        if result:
            self._results.append(result)
        if (
            images and self._pipeline and self._pipeline.images is not images
        ):  # the model has been loaded anew
            self._run_unrequested(self._pipeline.switch_trunks)
        self._update_due = True
        if self._pipeline and not self._edits:
            send = self._publisher.send_answers if self._is_loading else self._publisher.send_visible
            self._run_unrequested(partial(send, self._pipeline))

    def _run(self, request: Request) -> CallResult | None:
        """Return the result of a call, or None if it goes on as a job."""
        if isinstance(request.call, Open):
            return _attempt(request.number, partial(self._open, request.number, request.call))
        if request.call.needs_model:
            self._finish_loading()
        if not self._pipeline or self._is_outdated(request):
            return CallResult(request.number, error=Cancelled())
        result = _attempt(
            request.number, partial(_run_call, request.call, self._pipeline, self._reporter(request))
        )
        if result.error or request.call.kind is not CallKind.JOB:
            return result
        self._running_jobs += 1
        self._last_job_start = time.monotonic()
        self._jobs.submit("Job", lambda _: self._inbox.put((request, _attempt(request.number, result.reply))))
        return None

    def _finish_job(self, request: Request, result: CallResult) -> None:
        self._running_jobs -= 1
        if self._is_outdated(request):
            self._send(CallResult(request.number, error=Cancelled()))
        elif isinstance(result.reply, Call):
            self._edits.append(replace(request, call=result.reply))
        else:
            self._send(result)

    def _reporter(self, request: Request) -> Report:
        due, task = 0.0, ""

        def report(progress: Progress) -> None:
            nonlocal due, task
            if self._is_cancelled(request):
                raise Cancelled
            if time.monotonic() >= due or progress.task != task:
                due, task = time.monotonic() + _POLL_SECONDS, progress.task
                self._send(CallProgress(request.number, progress))

        return report

    def _open(self, number: int, request: Open) -> None:
        self._close_project()
        self._opening_number = number
        listing = max(self._publisher.listing, request.listing)
        self._publisher = publisher = Publisher(self._send, number, listing, request.shown)
        target = request.target
        if not target:
            return
        if target == demo_folder():
            from fewshot_gui.images.demo import place_demo

            place_demo(target)
        self._pipeline = publisher.reopen(target, self._jobs)
        self._is_loading = self._pipeline is not None
        if self._is_loading:
            importlib.import_module("fewshot_gui.engine.edits")  # torch's import would slow this one
        self.load_torch()
        if self._pipeline is None:
            self._pipeline = (open_folder(target) if target.is_dir() else Project.open(target)).pipeline
            with self._pipeline.runner.in_use():
                self._pipeline.poll()
        self._adaptation = AutomaticAdaptation(self._pipeline)

    def _poll(self, pipeline: Pipeline) -> bool:
        """Move the background work on, and return whether an update is due."""
        may_restart = not self._running_jobs
        is_adapted = may_restart and self._adaptation is not None and self._adaptation.poll()
        pipeline.poll(wait=is_adapted, may_restart=may_restart)  # it waits, or the predictions would vanish
        self._publisher.save_if_idle(pipeline, self._jobs)
        return self._publisher.is_due(pipeline)

    def _publish(self) -> None:
        self._update_due = False
        started = time.monotonic()
        if self._pipeline:
            self._run_unrequested(partial(self._publisher.send_update, self._pipeline))
        while self._results:
            self._send(self._results.popleft())
        # Rescoring a large folder for every few images embedded would leave no time to embed them.
        images = self._pipeline and self._pipeline.images
        is_awaited = images and (images.source.is_reading_screen or images.files.scan.remembered)
        pause = 0 if is_awaited else 4 * (time.monotonic() - started)
        self._next_poll = time.monotonic() + min(5.0, max(_POLL_SECONDS, pause))

    def _run_unrequested(self, function: Callable[[], Any]) -> Any:
        """Run a step that nobody asked for. Its failure goes to the window as the result of no call."""
        result = _attempt(0, function)
        if result.error:
            self._send(result)
        return result.reply


def _go_on_loading(pipeline: Pipeline) -> bool:
    """Poll, and return whether an update would still make the predictions on screen vanish."""
    pipeline.poll()
    return pipeline.awaits_preparation


def _run_call(call: Call[Any], pipeline: Pipeline, report: Report) -> Any:
    """Call a call's method. If that has a parameter named `progress` or `report`, it gets `report`."""
    assert callable(call.method)
    parameters = inspect.signature(call.method).parameters
    reporters = {name: report for name in ("progress", "report") if name in parameters}
    subject = Project(pipeline, is_blocking=False) if call.kind is CallKind.EDIT else pipeline
    return call.method(subject, *call.args, **call.kwargs, **reporters)


def _attempt(number: int, function: Callable[[], Any]) -> CallResult:
    try:
        return CallResult(number, function())
    except BrokenPipeError:
        raise
    except Cancelled as error:
        return CallResult(number, error=error)
    except FewshotError as error:
        return CallResult(number, error=FewshotError(str(error)))  # a subclass might not unpickle
    except Exception as error:
        _log.exception("Unexpected error in the engine")
        return CallResult(number, error=FewshotError(describe_bug(error)))
