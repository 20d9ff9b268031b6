"""The background threads of a project: their priorities, pausing, cancelling and errors."""

import enum
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress, Report, ignore

T = TypeVar("T")

_log = logging.getLogger(__name__)

_REPORT_SECONDS = 0.1

BETWEEN_ANSWERS = 0.5
"""The `idle_seconds` of work whose steps are short enough to go on while a person looks at an image."""


class Priority(enum.IntEnum):
    """A task waits at each of its reports for as long as one of a higher priority is running."""

    LOW = 0  # it improves results that are already there
    NORMAL = 1
    ON_SCREEN = 2  # the user is waiting for it, so a pause does not hold it


class Task(Generic[T]):
    """One piece of work on a `Runner`."""

    def __init__(
        self, name: str, priority: Priority, *, idle_seconds: float, is_awaited_on_stop: bool
    ) -> None:
        self.name = name
        self.priority = priority
        self.idle_seconds = idle_seconds  # for which the project must have been idle, or the task waits
        self.is_awaited_on_stop = is_awaited_on_stop
        self.is_cancelled = False
        self.progress: Progress | None = None  # its latest report
        self.future: Future[T] = Future()

    def done(self) -> bool:
        return self.future.done()

    def cancel(self) -> None:
        """End the work at its next report."""
        self.is_cancelled = True

    def result(self, report: Report = ignore) -> T:
        """Wait for the work, and return its result or raise its error. `report` cancels it by raising."""
        try:
            while not wait([self.future], _REPORT_SECONDS).done:
                if self.progress:
                    report(self.progress)
        except BaseException:
            self.cancel()
            raise
        return self.future.result()


class Runner:
    """Runs each task on a thread of its own.

    The work is a function that takes a `Report`. Each call of that is where the task is held back by a
    pause, by a higher priority or by a person at work, and where it ends with `CancelledError`. Work that
    never reports runs to its end at once.
    """

    def __init__(self) -> None:
        self.paused = False
        self.problem: str | None = None  # why a task of `keep_running` failed
        self._last_use = -math.inf  # on the monotonic clock; infinite during a use
        self._running: list[Task[Any]] = []
        self._task_ended = threading.Condition()

    @property
    def is_halted(self) -> bool:
        """Whether a pause or a problem keeps the folder from being read."""
        return self.paused or self.problem is not None

    @property
    def idle_seconds(self) -> float:
        """The time since the project was last `in_use`."""
        return max(time.monotonic() - self._last_use, 0.0)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Mark work that a person is waiting for. It holds back the tasks that have `idle_seconds`."""
        self._last_use = math.inf
        try:
            yield
        finally:
            self._last_use = time.monotonic()

    def pause(self, paused: bool) -> None:
        """Pause or resume. Resuming also tries again after a problem."""
        self.paused = paused
        if not paused:
            self.problem = None

    def submit(
        self,
        name: str,
        work: Callable[[Report], T],
        priority: Priority = Priority.NORMAL,
        *,
        idle_seconds: float = 0.0,
        is_awaited_on_stop: bool = True,
    ) -> Task[T]:
        """Start some work. Its result or its error comes from the task's `result`."""
        task: Task[T] = Task(name, priority, idle_seconds=idle_seconds, is_awaited_on_stop=is_awaited_on_stop)
        with self._task_ended:
            self._running.append(task)
        threading.Thread(target=self._run, args=(task, work), name=name, daemon=True).start()
        return task

    def keep_running(
        self, name: str, work: Callable[[Report], None], priority: Priority = Priority.NORMAL
    ) -> None:
        """Start work that nobody waits for, unless it is running or halted. Its error becomes `problem`."""
        is_paused = self.paused and priority < Priority.ON_SCREEN
        if is_paused or self.problem or self.running(name):
            return

        def guarded(report: Report) -> None:
            try:
                work(report)
            except CancelledError:
                raise
            except FewshotError as error:
                self.problem = str(error)
            except Exception as error:
                _log.exception("%s failed", name)
                self.problem = f"{name} stopped on an unexpected error: {error}"

        self.submit(name, guarded, priority)

    def running(self, name: str) -> Task[Any] | None:
        """Return the unfinished task of this name, if there is one."""
        with self._task_ended:
            return next((task for task in self._running if task.name == name), None)

    def stop(self) -> None:
        """Cancel every task, wait for them, and forget the problem. The runner can be used again."""
        with self._task_ended:
            for task in self._running:
                task.cancel()
            self._task_ended.notify_all()
            self._task_ended.wait_for(lambda: not any(task.is_awaited_on_stop for task in self._running))
        self.problem = None

    def _run(self, task: Task[T], work: Callable[[Report], T]) -> None:
        def report(progress: Progress) -> None:
            task.progress = progress
            with self._task_ended:
                while not task.is_cancelled and self._must_wait(task):
                    self._task_ended.wait(_REPORT_SECONDS)
            if task.is_cancelled:
                raise CancelledError

        try:
            task.future.set_result(work(report))
        except BaseException as error:
            task.future.set_exception(error)
        finally:
            with self._task_ended:
                self._running.remove(task)
                self._task_ended.notify_all()

    def _must_wait(self, task: Task[Any]) -> bool:
        if task.priority < Priority.ON_SCREEN and (self.paused or self.idle_seconds < task.idle_seconds):
            return True
        return any(other.priority > task.priority and not other.is_cancelled for other in self._running)
