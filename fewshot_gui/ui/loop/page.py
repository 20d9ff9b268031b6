"""What the review pages share: a line of advice and some buttons, above what the engine works out."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from fewshot_gui.project import Workspace
from fewshot_gui.project.reviewing import Review
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.widgets import ElidedLabel


def review(workspace: Workspace, question: Callable[..., Any], *arguments: object) -> Future[Any]:
    """In the engine: put a question to the project as it is now, without holding up edits."""
    return workspace.later(question, Review(workspace), *arguments)


class Page(QWidget):
    """Asks only while it is in sight."""

    def __init__(self, live: LiveProject, body: QWidget) -> None:
        super().__init__()
        self.live = live
        self.advice = ElidedLabel("muted")
        self.header = QHBoxLayout()
        self.header.setContentsMargins(16, 10, 14, 4)
        self.header.addWidget(self.advice, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addLayout(self.header)
        column.addWidget(body, 1)
        self.setFocusProxy(body)
        self._stale = True
        live.changed.connect(self._follow_snapshot)

    def refresh(self) -> None:
        """Ask again now, or when the page is next shown."""
        self._stale = not self.isVisible()
        if self.isVisible():
            self.ask()

    def ask(self) -> None:
        raise NotImplementedError

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        """Whether a change of these fields of the snapshot calls for asking again."""
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self.refresh()

    def _follow_snapshot(self, fields: frozenset[str]) -> None:
        if self.is_outdated_by(fields):
            self.refresh()


class GridPage(Page):
    def __init__(self, live: LiveProject, grid: Grid) -> None:
        super().__init__(live, grid)
        self.grid = grid

    def showEvent(self, event: QShowEvent) -> None:
        selection = self.live.selection
        if not event.spontaneous() and selection.mask[self.grid.rows].sum() < selection.count:
            selection.clear()  # so that no key labels an image on another page
        super().showEvent(event)
