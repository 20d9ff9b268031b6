"""The base class of the sections: a line of advice and some buttons, above a grid or a plot."""

from collections.abc import Collection
from typing import Generic

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.calls import Call, Reply
from fewshot_gui.ui.dialogs.export import ask_to_export
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, in_row, stack


class Page(QWidget):
    """A section of a place, which sends its query only while it is in sight."""

    wanted = Signal()  # it should come to the front
    appearing = Signal()  # it is coming to the front, and has yet to send its query
    title = ""  # of its button, unless `setWindowTitle` gives another
    hint = ""  # the line of advice, unless it changes
    follows: Collection[str] = ()  # the fields of the snapshot whose change calls for a new query
    shows_selection = False  # if not, only the image in the inspector stays selected

    def __init__(self, project: ProjectState, body: QWidget) -> None:
        super().__init__()
        self.project = project
        self.setWindowTitle(self.title)
        self.advice = ElidedLabel("muted")
        self.advice.setText(self.hint)
        self.advice.setMinimumHeight(self.fontMetrics().height() + 12)  # as beside a button
        self.header = in_row((self.advice, 1), margins=(16, 10, 14, 4), spacing=8)
        self.column = stack(self, self.header, (body, 1))
        self.setFocusProxy(body)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self._stale = True
        project.changed.connect(self._follow_snapshot)

    def refresh(self) -> None:
        """Ask again now, or when the page is next shown."""
        self._stale = not self.isVisible()
        if self.isVisible():
            self.ask()

    def ask(self) -> None:
        """Fill the page, or send the query whose reply will."""

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        """Return whether a change of these fields of the snapshot calls for a new query."""
        return not fields.isdisjoint(self.follows)

    def wants_inspector(self) -> bool:
        """Return whether to show the inspector beside this page. It is asked when the selection changes."""
        return self.project.selection.current is not None

    def wants_bins(self) -> bool:
        """Return whether to show the classes beside this page. It is asked when the page appears."""
        return True

    def export(self, format: str) -> None:
        """Export what the page shows, in one of its section's formats."""
        ask_to_export(self.project, format)

    def showEvent(self, event: QShowEvent) -> None:
        selection = self.project.selection
        if not self.shows_selection and selection.count > 1 and selection.current is not None:
            selection.select([selection.current])
        self.appearing.emit()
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


class QueryPage(Page, Generic[Reply]):
    """A page that shows the reply to one query."""

    def __init__(self, project: ProjectState, body: QWidget, query: Call[Reply]) -> None:
        super().__init__(project, body)
        self._query, self._asking = query, LatestCall(project, self, self.show_reply)

    def ask(self) -> None:
        self._asking.send(self._query)

    def show_reply(self, reply: Reply) -> None:
        raise NotImplementedError
