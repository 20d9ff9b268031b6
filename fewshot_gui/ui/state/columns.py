"""The window's copies of the columns of metadata that it shows, and the true sizes that come from them."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from fewshot_gui.engine.calls import Cancelled
from fewshot_gui.engine.remote import queries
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
        project.watch({"listing", "metadata", "outline_version", "pixel_size"}, self._forget)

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


class TrueSize(QObject):
    changed = Signal()

    def __init__(self, project: ProjectProxy, columns: Columns) -> None:
        super().__init__(project)
        self._project, self._columns = project, columns
        self.wanted = False
        self.longest: NDArray[np.float64] | None = None  # [N] each row's longer side in pixels, once known
        columns.arrived.connect(self._measure)
        project.watch({"listing", "metadata", "pixel_size"}, self._measure)

    def toggle(self) -> None:
        self.wanted = not self.wanted
        self._measure()

    def _measure(self) -> None:
        before, self.longest = self.longest, None
        if self.wanted:
            names = self._project.snapshot.kind.size_columns[:2]
            width, height = (column.numbers if column else None for column in map(self._columns.get, names))
            if width is not None and height is not None:
                self.longest = np.maximum(width, height)
        if before is not None or self.longest is not None:
            self.changed.emit()
