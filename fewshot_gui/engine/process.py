"""Starts and stops the engine's process."""

import multiprocessing
import os
from multiprocessing.connection import Connection, wait
from typing import Any

_SECONDS_TO_FINISH = 20


class EngineProcess:
    """A running engine and the pipe to it."""

    def __init__(self, *, opening: bool = False) -> None:
        """With `opening`, it loads torch only once it has been asked to open a project, and has shown it."""
        # Idle OpenMP threads would spin for 200 ms, and keep the cores from the window and the readers.
        os.environ.setdefault("KMP_BLOCKTIME", "1")
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, opening), daemon=True)
        self._process.start()
        self.pid = self._process.pid
        theirs.close()

    def receive(self) -> Any:
        """Return the engine's next message, or raise EOFError once it has ended.

        The pipe alone will not tell. On Windows its other end stays open here until the engine has taken it.
        """
        wait([self.connection, self._process.sentinel])
        if not self.connection.poll():
            raise EOFError
        return self.connection.recv()

    def join(self) -> None:
        """Wait for an engine that was told to stop. Edits are transactions, so a kill loses none."""
        self._process.join(_SECONDS_TO_FINISH)
        self._process.kill()
        self._process.join()


def _serve(connection: Connection, opening: bool) -> None:
    from fewshot_gui.engine.server import serve  # here, so that only the child imports it

    serve(connection, opening)
