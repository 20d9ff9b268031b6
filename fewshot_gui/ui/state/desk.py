"""What outlives a project: the engine, the settings, and which project is open."""

import logging
import time
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from fewshot_gui.errors import FewshotError
from fewshot_gui.project import Workspace
from fewshot_gui.ui.engine.client import Callbacks, Engine
from fewshot_gui.ui.engine.messages import Dropped, Glimpse, Kind, Update
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.state.settings import Settings

_CRASH_LOOP_SECONDS = 60
_log = logging.getLogger(__name__)


class Desk(QObject):
    """Opens and closes projects, and hears of every problem that the user should see."""

    changed = Signal()  # `live` or `opening` did
    warned = Signal(str)

    def __init__(self, parent: QObject, engine: Engine) -> None:
        super().__init__(parent)
        self.engine = engine
        self.settings = Settings(self)
        self.live: LiveProject | None = None
        self.opening: Path | None = None
        self._last_crash: float | None = None
        engine.updated.connect(self._take_update)
        engine.glimpsed.connect(self._take_glimpse)
        engine.failed.connect(self.warned)
        engine.restarted.connect(self._recover)

    def open(self, target: Path) -> None:
        """Open a folder of images, or a project file."""
        self._switch(target.absolute())

    def close(self) -> None:
        self._switch(None)

    def _switch(self, target: Path | None) -> None:
        self.engine.request(Kind.OPEN, _open_workspace, (target,), Callbacks(failed=self._give_up))
        live, self.live, self.opening = self.live, None, target
        if live:
            live.close()
        self.changed.emit()
        if live:
            live.deleteLater()

    def _give_up(self, error: FewshotError) -> None:
        self.opening = None
        self.changed.emit()
        if not isinstance(error, Dropped):
            self.warned.emit(str(error))

    def _take_update(self, update: Update) -> None:
        if self.live:
            folder = self.live.snapshot.folder
            self.live.take_update(update)
            if self.live.snapshot.folder != folder:
                self.settings.remember(self.live.snapshot.file, self.live.snapshot.folder)
        elif self.opening:
            self.live, self.opening = LiveProject(self, self.engine, self.settings, update), None
            self.live.warned.connect(self.warned)
            self.settings.remember(self.live.snapshot.file, self.live.snapshot.folder)
            self.changed.emit()

    def _take_glimpse(self, glimpse: Glimpse) -> None:
        if self.live:
            self.live.take_glimpse(glimpse)

    def _recover(self) -> None:
        _log.error("The engine stopped and was restarted")
        again = self._last_crash is not None and time.monotonic() - self._last_crash < _CRASH_LOOP_SECONDS
        self._last_crash = time.monotonic()
        self._switch(self.live.snapshot.file if self.live and not again else None)
        self.warned.emit(
            "The background process stopped, perhaps for lack of memory, and was restarted. "
            "Every finished edit is saved; check the last one that you made."
        )


def _open_workspace(target: Path | None) -> Workspace | None:
    if target is None:
        return None
    workspace = Workspace.for_folder(target) if target.is_dir() else Workspace.open(target)
    workspace.read_in_background()
    return workspace
