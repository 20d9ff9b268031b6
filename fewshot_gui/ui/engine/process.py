"""Starts and stops the engine. Imports next to nothing, so that the engine starts at once."""

import multiprocessing
from ctypes import c_int64
from multiprocessing.connection import Connection

_SECONDS_TO_FINISH = 20


class EngineProcess:
    """A running engine and the pipe to it."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        # The number of the job to cancel. It is shared memory, as a busy engine does not read the pipe.
        self.cancelled = context.RawValue(c_int64, -1)
        self._process = context.Process(target=_main, args=(theirs, self.cancelled), daemon=True)
        self._process.start()
        self.pid = self._process.pid
        theirs.close()

    def join(self) -> None:
        """Wait for an engine that was told to stop. Edits are transactions, so a kill loses none."""
        self._process.join(_SECONDS_TO_FINISH)
        self._process.kill()
        self._process.join()


def _main(connection: Connection, cancelled: c_int64) -> None:
    from fewshot_gui.ui.engine.server import serve

    serve(connection, cancelled)
