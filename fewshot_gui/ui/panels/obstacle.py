"""The banner that stays for as long as the folder cannot be read."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from fewshot_gui.engine import edits
from fewshot_gui.ui.dialogs.common import choose_folder
from fewshot_gui.ui.dialogs.model import choose_model
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.state.live import LiveProject


def relink(live: LiveProject, parent: QWidget) -> None:
    def apply(folder: Path) -> None:
        live.send(edits.relink(folder), lambda _: live.say(f"The images are now read from {folder}"))

    choose_folder(parent, "Where are the images now?", apply)


class Obstacle(Banner):
    def __init__(self, live: LiveProject) -> None:
        super().__init__()
        self._live = live
        self._problem: str | None = None
        live.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        live, problem = self._live, self._live.snapshot.reading.problem
        if problem is None:
            self.hide()
        elif problem != self._problem:
            remedies: dict[str, Callable[[], object]] = {"Try again": lambda: live.send(edits.Pause(False))}
            if live.snapshot.folder.is_dir():
                remedies["Choose a model…"] = lambda: choose_model(live, self)
            else:
                remedies["Find the folder…"] = lambda: relink(live, self)
            self.offer(problem, remedies)
        self._problem = problem
