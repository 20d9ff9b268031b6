"""The state that outlives a project: the engine, the settings, and which project is open."""

import logging
import time
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.log import log_file
from fewshot_gui.engine.messages import Open, Update, VisibleUpdate
from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.state.client import EngineClient, PendingCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.settings import Settings

_MAX_RESTARTS = 2  # within the seconds below
_CRASH_LOOP_SECONDS = 600
_RESTARTED = "The background process stopped, perhaps for lack of memory, and was restarted."
_GAVE_UP = (
    "The background process keeps stopping, perhaps for lack of memory. Every finished edit is saved. "
    "Close other programs, then open the project again. The log is {}."
)

_log = logging.getLogger(__name__)


class AppState(QObject):
    """Opens and closes projects, restarts the engine, and passes on problems for the user to see."""

    changed = Signal()  # `project` or `opening` did
    warned = Signal(str)

    def __init__(self, window: QWidget, engine: EngineClient) -> None:
        super().__init__(window)
        self._window = window
        self.engine = engine
        self.settings = Settings(self)
        self.project: ProjectState | None = None
        self.opening: Path | None = None
        self._crashes: list[float] = []  # their times
        engine.updated.connect(self._on_update)
        engine.visible_updated.connect(self._on_visible_update)
        engine.failed.connect(self.warned)
        engine.died.connect(self._recover)

    def open(self, target: Path) -> None:
        """Open a folder of images, or a project file."""
        self._switch(target.absolute())

    def close(self) -> None:
        self._switch(None)

    def _switch(self, target: Path | None) -> None:
        self.engine.call(PendingCall(Open(target), failed=self._fail))
        self._show(target)

    def _show(self, target: Path | None) -> None:
        project, self.project, self.opening = self.project, None, target
        if project:
            project.close()
        self.changed.emit()
        if project:
            project.deleteLater()

    def _fail(self, error: FewshotError) -> None:
        self._show(None)
        self.warned.emit(str(error))

    def _on_update(self, update: Update) -> None:
        if self.project:
            folder = self.project.snapshot.folder
            self.project.apply_update(update)
            if self.project.snapshot.folder != folder:
                self.settings.remember(self.project.snapshot.file, self.project.snapshot.folder)
        elif self.opening:
            self.project, self.opening = ProjectState(self._window, self.engine, self.settings, update), None
            self.project.warned.connect(self.warned)
            self.settings.remember(self.project.snapshot.file, self.project.snapshot.folder)
            self.changed.emit()

    def _on_visible_update(self, update: VisibleUpdate) -> None:
        if self.project:
            self.project.apply_visible_update(update)

    def _recover(self) -> None:
        """Reopen the project in a new engine. The panels stay, with their selection and filters."""
        _log.error("The engine stopped")
        project, now = self.project, time.monotonic()
        self._crashes = [crash for crash in (*self._crashes, now) if now - crash < _CRASH_LOOP_SECONDS]
        if len(self._crashes) > _MAX_RESTARTS:
            self.engine.recover(PendingCall(Open(None)), resend=False)
            self._fail(FewshotError(_GAVE_UP.format(log_file())))
            return
        reopen = (
            Open(project.snapshot.file, project.snapshot, project.listing_serial)
            if project
            else Open(self.opening)
        )
        lost = self.engine.recover(PendingCall(reopen, failed=self._fail), resend=len(self._crashes) == 1)
        if reopen.target:
            advice = "Check your last edit, which may be lost." if lost else "Your work is saved."
            self.warned.emit(f"{_RESTARTED} {advice}")
