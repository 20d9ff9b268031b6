"""Runs the window as a program."""

import logging
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtWidgets import QApplication

from fewshot_gui.engine.log import describe_bug, start_log
from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.window import Window

_log = logging.getLogger(__name__)


def open_window(process: EngineProcess, target: Path | None) -> tuple[QApplication, Window]:
    start_log()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to save, and the engine follows
    sys.setswitchinterval(0.0003)  # the longest that a thumbnail thread keeps the interface waiting
    application = QApplication(["Fewshot"])
    window = Window(EngineClient(process))
    show_uncaught_errors(window)
    if target:
        window.app.open(target)
    window.show()
    return application, window


def show_uncaught_errors(window: Window) -> None:
    """Log and show errors that nothing caught. Qt's event loop goes on after them."""

    def report(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if isinstance(error, FewshotError):
            window.app.warned.emit(str(error))
        else:
            _log.error("Unexpected error in the window", exc_info=(kind, error, traceback))
            window.app.warned.emit(describe_bug(error))

    sys.excepthook = report
