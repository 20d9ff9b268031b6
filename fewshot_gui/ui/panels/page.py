"""The base class of the tabs: a line of advice and some buttons, above a grid or a plot."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QWidget

from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, fill, stack


class Page(QWidget):
    """A tab that sends its query only while it is in sight."""

    shows_selection = False  # if not, only the image in the inspector stays selected

    def __init__(self, project: ProjectState, body: QWidget) -> None:
        super().__init__()
        self.project = project
        self.advice = ElidedLabel("muted")
        self.header = fill(QHBoxLayout(), (self.advice, 1), margins=(16, 10, 14, 4))
        stack(self, self.header, (body, 1))
        self.setFocusProxy(body)
        self._stale = True
        project.changed.connect(self._follow_snapshot)

    def refresh(self) -> None:
        """Ask again now, or when the page is next shown."""
        self._stale = not self.isVisible()
        if self.isVisible():
            self.ask()

    def ask(self) -> None:
        raise NotImplementedError

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        """Return whether a change of these fields of the snapshot calls for a new query."""
        raise NotImplementedError

    def is_useful(self) -> bool:
        """Return whether to show this tab. It is asked after every change of the snapshot, so be quick."""
        return True

    def showEvent(self, event: QShowEvent) -> None:
        selection = self.project.selection
        if not self.shows_selection and selection.count > 1 and selection.current is not None:
            selection.select([selection.current])
        if self._stale:
            self.refresh()

    def _follow_snapshot(self, fields: frozenset[str]) -> None:
        if self.is_outdated_by(fields):
            self.refresh()


class GridPage(Page):
    shows_selection = True

    def __init__(self, project: ProjectState, grid: Grid) -> None:
        super().__init__(project, grid)
        self.grid = grid
