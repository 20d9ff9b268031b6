"""The window's copies of the columns of metadata that it shows."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine import queries
from fewshot_gui.engine.calls import Cancelled
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.column import Column
from fewshot_gui.progress import Progress
from fewshot_gui.ui.formatting import describe_progress
from fewshot_gui.ui.state.proxy import ProjectProxy


class Columns(QObject):
    """Fetches a column when it is first wanted. `get` never waits, and `arrived` says when to ask again."""

    arrived = Signal()
    failed = Signal(str)  # the name of a column that is not there any more, or cannot be read

    def __init__(self, project: ProjectProxy) -> None:
        super().__init__(project)
        self._project = project
        self._columns: dict[str, Column | None] = {}  # None while it is under way
        self._is_reporting = False
        project.watch({"listing", "metadata"}, self._forget)

    def get(self, name: str) -> Column | None:
        if name not in self._columns:
            columns = self._columns
            columns[name] = None
            self._project.send(
                queries.read_column(name),
                partial(self._keep, columns),
                failed=partial(self._fail, columns, name),
                report=self._report,
                listing=self._project.listing_serial,
            )
        return self._columns[name]

    def _forget(self) -> None:
        self._columns = {}

    def _keep(self, columns: dict[str, Column | None], column: Column) -> None:
        columns[column.name] = column
        if self._is_reporting:
            self._is_reporting = False
            self._project.say("")
        self.arrived.emit()

    def _fail(self, columns: dict[str, Column | None], name: str, error: FewshotError) -> None:
        if columns is self._columns and not isinstance(error, Cancelled):
            del columns[name]
            self._project.say(str(error))
            self.failed.emit(name)

    def _report(self, progress: Progress) -> None:
        self._is_reporting = True
        self._project.say(describe_progress(progress))
