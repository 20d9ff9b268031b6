"""The page that counts the objects of each class: in total with intervals, and in each image."""

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QFont

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import ImageStatus, Status
from fewshot_gui.items.counts import CountTable
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.export import export_table
from fewshot_gui.ui.painting import LEFT, RIGHT, variant
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.review.needs import CountsWithIntervals
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ROLES, CellIndex, LongTable, TableText
from fewshot_gui.ui.widgets import DropDown, TextLabel, button, fill, in_column

_IMAGE, _STATUS, _TOTAL, _FIRST_CLASS = range(4)
_MOST_TOTALS = 6  # lines in sight


class CountsTable(TableText):
    """The folder's totals, then a line for each image. A column is counted when it is first shown."""

    def __init__(self) -> None:
        super().__init__()
        self._sort = _IMAGE, Qt.SortOrder.AscendingOrder

    def count(self, snapshot: Snapshot) -> None:
        self._snapshot, self._labels = snapshot, cache(snapshot.predictions.labels)
        self._headings = ["Image", "Status", "Total", *(entry.name for entry in snapshot.classes), "Unknown"]
        self._is_counted = snapshot.listing.is_counted(snapshot.border)
        files = len(snapshot.image_status)
        self._columns: dict[int, NDArray[np.int64]] = {_IMAGE: np.arange(files)}
        column, order = self._sort
        keys = self._column(column if column < len(self._headings) else _IMAGE)
        self._files = np.argsort(keys if order == Qt.SortOrder.AscendingOrder else -keys, kind="stable")
        self.show(self._headings, files + 1, self._text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLES.DisplayRole) -> Any:
        if role == ROLES.TextAlignmentRole:
            return LEFT if section < _TOTAL else RIGHT
        return super().headerData(section, orientation, role)

    def data(self, index: CellIndex, role: int = ROLES.DisplayRole) -> Any:
        if role == ROLES.TextAlignmentRole:
            return LEFT if index.column() < _TOTAL else RIGHT
        if role == ROLES.FontRole and index.row() == 0:
            return variant(QFont(), strong=True)
        return super().data(index, role)

    def path(self, line: int) -> str | None:
        return self._snapshot.listing.files.paths[int(self._files[line - 1])] if line > 0 else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sort = max(column, _IMAGE), order
        if self.headings:  # it has counted
            self.count(self._snapshot)

    def _text(self, line: int, column: int) -> str:
        status = self._column(_STATUS)
        if column == _IMAGE:
            return self.path(line) or "Boxes in all images"
        if line == 0 and column == _STATUS:
            return f"{np.count_nonzero(status == ImageStatus.DONE):,} done"
        if line == 0:
            return f"{self._column(column).sum():,}"
        file = self._files[line - 1]
        if column == _STATUS and self._is_being_read(int(file)):
            return "counting"
        if column == _STATUS:
            return ImageStatus(status[file]).name.lower().replace("_", " ")
        number = self._column(column)[file]
        return "" if not number and status[file] == ImageStatus.NOT_SEARCHED else f"{number:,}"

    def _is_being_read(self, file: int) -> bool:
        """Return whether some of an image's objects have no class yet, and so are in no column."""
        rows = self._snapshot.listing.rows_of(file)
        return Status.PENDING in self._snapshot.predictions.status[rows.start : rows.stop]

    def _column(self, column: int) -> NDArray[np.int64]:
        snapshot = self._snapshot
        if column == _STATUS:
            return snapshot.image_status.astype(np.int64)
        if column not in self._columns:
            labels = self._labels()
            if column == len(self._headings) - 1:
                rows = np.flatnonzero(snapshot.predictions.status == Status.UNKNOWN)
            elif column == _TOTAL:
                rows = labels.rows[np.diff(labels.rows, prepend=-1) > 0]
            else:
                rows = labels.rows[labels.classes == column - _FIRST_CLASS]
            rows = rows[self._is_counted[rows]]
            self._columns[column] = np.bincount(
                snapshot.listing.file_rows[rows], minlength=len(snapshot.image_status)
            )
        return self._columns[column]


class CountsPage(Page):
    title = "Counts"
    follows = "listing", "predictions", "classes", "image_status", "border", "metadata", "reading"

    def __init__(self, project: ProjectState) -> None:
        self.totals, self.table = TableText(), CountsTable()
        self._totals_view, self.view = LongTable(self.totals), LongTable(self.table, fills_width=False)
        super().__init__(project, self.view)
        self._estimating = LatestCall(project, self, self._on_totals, self._on_failure)
        self._listing_columns = LatestCall(project, self, self._on_columns)
        self.by = DropDown({None: "Whole folder"}, letters=9)
        self.by.activated.connect(self.refresh)
        self.sample = button(
            "Get intervals", lambda: project.check_wanted.emit(CountsWithIntervals), "primary"
        )
        self.header.insertWidget(0, self.by)
        fill(self.header, self.sample)
        self.statement = TextLabel(role="muted", wrap=True)
        hint = TextLabel("Confirmed and predicted objects. Double-click a line to see its image.", "muted")
        for label in (self.statement, hint):
            label.setContentsMargins(16, 2, 16, 6)
        self.column.insertLayout(1, in_column(self.statement, self._totals_view, 12, hint))
        self.view.horizontalHeader().setSortIndicator(_IMAGE, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.view.activated.connect(self._open)
        self.table.modelReset.connect(self._size_columns)

    def ask(self) -> None:
        self.table.count(self.project.snapshot)
        self._listing_columns.send(queries.column_names(of_files=True))

    def export(self, format: str) -> None:
        if format == "count-intervals":
            export_table(self.project, format, "totals", by=self.by.value)
        else:
            super().export(format)

    def _on_columns(self, names: list[str]) -> None:
        self.by.offer_names("Whole folder", names, "By {}")
        self._estimating.send(queries.estimate_counts(self.by.value))

    def _on_failure(self, reason: str) -> None:
        self.statement.setText(reason)
        self.totals.clear()

    def _on_totals(self, counts: CountTable) -> None:
        view, snapshot = self._totals_view, self.project.snapshot
        self.statement.setText(counts.statement)
        self.totals.show(
            ("Totals", "Images done", *counts.labels), len(counts.groups), partial(_total_at, counts)
        )
        header = view.horizontalHeader()
        for column in range(self.totals.columnCount()):
            header.resizeSection(
                column, max(view.sizeHintForColumn(column), header.sectionSizeHint(column)) + 24
            )
        lines = min(len(counts.groups), _MOST_TOTALS) * view.verticalHeader().defaultSectionSize()
        bars = header.sizeHint().height() + view.horizontalScrollBar().sizeHint().height()
        view.setFixedHeight(lines + bars)
        has_intervals = np.isfinite(counts.low[counts.done < counts.images]).any()
        self.sample.setText("Narrow the intervals" if has_intervals else "Get intervals")
        self.sample.setVisible(snapshot.is_taught and bool((counts.done < counts.images).any()))
        can_draw = bool(has_intervals) or not snapshot.reading.progress  # a first draw needs the search
        self.sample.setEnabled(can_draw)

    def _size_columns(self) -> None:
        header = self.view.horizontalHeader()
        for column in range(self.table.columnCount()):
            header.resizeSection(
                column, {_IMAGE: 200, _STATUS: 110}.get(column, max(80, header.sectionSizeHint(column)))
            )

    def _open(self, index: QModelIndex) -> None:
        path = self.table.path(index.row())
        if path:
            self.project.image_wanted.emit(path)


def _total_at(counts: CountTable, group: int, column: int) -> str:
    """Return a cell of the totals: a line for the folder or each part, and a column for each class."""
    if column == _IMAGE:
        name = counts.groups[group]
        return "Whole folder" if name is None else name or "No value"
    if column == _STATUS:
        return f"{counts.done[group]:,} of {counts.images[group]:,}"
    return counts.describe(group, column - _TOTAL)
