"""Runs the window as a program."""

import gc
import logging
import signal
import sys
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from fewshot_gui.engine.log import describe_bug, start_log
from fewshot_gui.engine.process import EngineProcess
from fewshot_gui.errors import FewshotError
from fewshot_gui.parallel import switch_threads_often
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.window import Window

_log = logging.getLogger(__name__)


class Application(QApplication):
    file_opened = Signal(Path)  # macOS passes a double-clicked file as an event, not as an argument

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_opened.emit(Path(event.file()))
            return True
        return super().event(event)


def open_window(process: EngineProcess, target: Path | None) -> tuple[QApplication, Window]:
    start_log()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # there is nothing to save, and the engine follows
    switch_threads_often()
    gc.freeze()  # or each full collection stalls the window to go through every module
    application = Application(["Fewshot"])
    application.setDesktopFileName("fewshot")  # by which Linux desktops find the icon
    window = Window(EngineClient(process))
    if hasattr(sys, "frozen"):  # from a terminal, macOS sends the command's own words as such events
        application.file_opened.connect(window.app.open)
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
