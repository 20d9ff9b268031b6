"""Worker processes that call functions for this one, each outside its interpreter lock.

They are plain subprocesses. `multiprocessing` would run a user's script again in each worker, and refuses
children to a daemon such as the engine, and loky cannot start its workers in a frozen bundle.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

WORKER_FLAG = "--worker"
"""The argument that makes the bundle's program a worker."""

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Workers(AbstractContextManager["Workers"]):
    """A pool that never makes a caller wait for a worker: without an idle one, the caller does the work."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._workers: list[_Worker] = []
        self._starter: threading.Thread | None = None

    @property
    def is_started(self) -> bool:
        return bool(self._workers)

    def start(self) -> None:
        """Start the processes in the background, unless that has been done."""
        if self._starter is None:
            with suppress(OSError):  # the system may refuse more processes
                for _ in range(self._count):
                    self._workers.append(_Worker())
            self._starter = threading.Thread(target=self._await_workers, name="workers", daemon=True)
            self._starter.start()

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Return `function(*arguments)`. If a worker dies or the call raises there, it is repeated here."""
        try:
            worker = self._idle.get_nowait()
        except Empty:
            return function(*arguments)
        try:
            result = worker.call(function, *arguments)
        except _WorkerEnded:
            _log.warning("A worker process has ended, so its work goes on in the main process.")
            return function(*arguments)
        self._idle.put(worker)
        return result

    def close(self) -> None:
        """End the processes. No call may be running."""
        for worker in self._workers:
            worker.process.kill()
        if self._starter:
            self._starter.join()
        for worker in self._workers:
            worker.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _await_workers(self) -> None:
        for worker in self._workers:
            with suppress(_WorkerEnded):
                worker.call(os.getpid)
                self._idle.put(worker)


class _WorkerEnded(Exception):
    """A worker's pipe has closed, or holds something other than a reply."""


class _Worker:
    """One process. Calls go to its standard input, and replies come from its standard output."""

    def __init__(self) -> None:
        is_bundle = getattr(sys, "frozen", False)
        arguments = [WORKER_FLAG] if is_bundle else ["-P", "-c", f"import {__name__}; {__name__}.serve()"]
        self.process = subprocess.Popen(
            [sys.executable, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"},
            # Each of these two keeps Ctrl+C from the worker, on its own systems.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert self.process.stdin
        assert self.process.stdout
        self._calls, self._replies = self.process.stdin, self.process.stdout

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            self._calls.write(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
            self._calls.flush()
            reply: T = pickle.load(self._replies)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise _WorkerEnded from error
        return reply

    def close(self) -> None:
        with suppress(OSError):
            self._calls.close()
        self._replies.close()
        self.process.wait()


def serve() -> None:
    """Answer calls until the standard input closes, as it does when the parent ends in any way."""
    with os.fdopen(os.dup(0), "rb") as calls, os.fdopen(os.dup(1), "wb") as replies, suppress(EOFError):
        os.dup2(2, 1)  # what a library prints must not get among the replies
        while True:
            call: tuple[Callable[..., Any], tuple[object, ...]] = pickle.load(calls)
            function, arguments = call
            replies.write(pickle.dumps(function(*arguments), pickle.HIGHEST_PROTOCOL))
            replies.flush()
