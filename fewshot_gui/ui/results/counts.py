"""The page that counts the objects of each class: in total with intervals, and in each image."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QTableView, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import ImageStatus, Status
from fewshot_gui.items.counts import CountTable
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.export import export_table
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.painting import LEFT, RIGHT
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.results.shares import refill, short_list
from fewshot_gui.ui.review.needs import CountsWithIntervals
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import Label, button, fill, in_column, show_table, stack

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ROLES = Qt.ItemDataRole
_IMAGE, _STATUS, _TOTAL, _FIRST_CLASS = range(4)
_MOST_TOTALS = 6  # lines in sight


class TotalsTable(QAbstractTableModel):
    """A line for the folder or for each of its parts, with each class's count and interval."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.counts: CountTable | None = None

    def show(self, counts: CountTable | None) -> None:
        self.beginResetModel()
        self.counts = counts
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.counts.groups) if self.counts else 0

    def columnCount(self, parent: Index = _ROOT) -> int:
        return _TOTAL + len(self.counts.labels) if self.counts else 0

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLES.DisplayRole) -> Any:
        if self.counts and role == _ROLES.DisplayRole and orientation == Qt.Orientation.Horizontal:
            return readable(("Totals", "Images done", *self.counts.labels)[section])
        return None

    def data(self, index: Index, role: int = _ROLES.DisplayRole) -> Any:
        counts, group = self.counts, index.row()
        if counts is None or role != _ROLES.DisplayRole:
            return None
        if index.column() == _IMAGE:
            name = counts.groups[group]
            return "Whole folder" if name is None else readable(name or "No value")
        if index.column() == _STATUS:
            return f"{counts.done[group]:,} of {counts.images[group]:,}"
        return counts.describe(group, index.column() - _TOTAL)


class CountsTable(QAbstractTableModel):
    """The folder's totals, then a line for each image. A column is counted when it is first shown."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self._sort = _IMAGE, Qt.SortOrder.AscendingOrder
        self._files: NDArray[np.int64] = np.empty(0, np.int64)
        self._headings: list[str] = []
        self.count(snapshot)

    def count(self, snapshot: Snapshot) -> None:
        """Show another snapshot. The table stays where it was scrolled to, unless its shape changes."""
        headings = ["Image", "Status", "Total", *(entry.name for entry in snapshot.classes), "Unknown"]
        files = 0 if snapshot.image_status is None else len(snapshot.image_status)
        is_new = (headings, files) != (self._headings, len(self._files))
        if is_new:
            self.beginResetModel()
        self._snapshot, self._headings, self._labels = snapshot, headings, cache(snapshot.predictions.labels)
        self._is_counted = snapshot.listing.is_counted(snapshot.border)
        self._columns: dict[int, NDArray[np.int64]] = {_IMAGE: np.arange(files)}
        self._arrange()
        if is_new:
            self.endResetModel()
        else:
            self.dataChanged.emit(self.index(0, 0), self.index(files, len(headings) - 1))

    def path(self, line: int) -> str | None:
        return self._snapshot.listing.files.paths[int(self._files[line - 1])] if line > 0 else None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self._files) + 1

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLES.DisplayRole) -> Any:
        if role == _ROLES.TextAlignmentRole:
            return LEFT if section < _TOTAL else RIGHT
        is_heading = role == _ROLES.DisplayRole and orientation == Qt.Orientation.Horizontal
        return readable(self._headings[section]) if is_heading else None

    def data(self, index: Index, role: int = _ROLES.DisplayRole) -> Any:
        if role == _ROLES.TextAlignmentRole:
            return LEFT if index.column() < _TOTAL else RIGHT
        if role == _ROLES.FontRole and index.row() == 0:
            font = QFont()
            font.setWeight(QFont.Weight.DemiBold)
            return font
        return self._text(index.row(), index.column()) if role == _ROLES.DisplayRole else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sort = max(column, _IMAGE), order
        self.count(self._snapshot)

    def _arrange(self) -> None:
        column, order = self._sort
        keys = self._column(column if column < len(self._headings) else _IMAGE)
        self._files = np.argsort(keys if order == Qt.SortOrder.AscendingOrder else -keys, kind="stable")

    def _text(self, line: int, column: int) -> str:
        status = self._column(_STATUS)
        if column == _IMAGE:
            return readable(self.path(line) or "Boxes in all images")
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
        if snapshot.image_status is None:
            return self._columns[_IMAGE]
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
    def __init__(self, project: ProjectState) -> None:
        body, above, below = QWidget(), QWidget(), QWidget()
        body.setFocusProxy(below)
        super().__init__(project, body)
        self.setWindowTitle("Counts")
        self.by = short_list()
        self.by.addItem("Whole folder", None)
        self.by.activated.connect(self.refresh)
        self.sample = button(
            "Get intervals", lambda: project.check_wanted.emit(CountsWithIntervals), "primary"
        )
        self.header.insertWidget(0, self.by)
        fill(self.header, self.sample)
        self.statement = Label(role="muted", wrap=True)
        self.totals, self._totals_view = TotalsTable(self), QTableView()
        show_table(above, self._totals_view, self.totals)
        self._totals_view.horizontalHeader().setStretchLastSection(True)
        self._estimating = LatestCall(project, self, self._on_totals, self._on_failure)
        self._listing_columns = LatestCall(project, self, self._on_columns)

        self.table, self.view = CountsTable(project.snapshot), QTableView()
        self.table.setParent(self)
        show_table(below, self.view, self.table)
        self.view.horizontalHeader().setSortIndicator(_IMAGE, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.view.activated.connect(self._open)
        self.table.modelReset.connect(self._size_columns)
        self._size_columns()
        hint = Label("Confirmed and predicted objects. Double-click a line to see its image.", "muted")
        statement, hint_line = (in_column(text, margins=(16, 2, 16, 6)) for text in (self.statement, hint))
        stack(body, statement, above, 12, hint_line, (below, 1))

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(
            fields & {"listing", "predictions", "classes", "image_status", "border", "metadata", "reading"}
        )

    def ask(self) -> None:
        self.table.count(self.project.snapshot)
        self._listing_columns.send(queries.column_names(of_files=True))

    def export(self, format: str) -> None:
        if format == "count-intervals":
            export_table(self.project, format, "totals", by=self.by.currentData())
        else:
            super().export(format)

    def _on_columns(self, names: list[str]) -> None:
        refill(self.by, "Whole folder", names, "By {}")
        self._estimating.send(queries.estimate_counts(self.by.currentData()))

    def _on_failure(self, reason: str) -> None:
        self.statement.setText(reason)
        self.totals.show(None)

    def _on_totals(self, counts: CountTable) -> None:
        view, snapshot = self._totals_view, self.project.snapshot
        self.statement.setText(counts.statement)
        self.totals.show(counts)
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
        self.sample.setEnabled(
            bool(has_intervals) or not snapshot.reading.progress
        )  # a first draw needs the search

    def _size_columns(self) -> None:
        header = self.view.horizontalHeader()
        for column in range(self.table.columnCount()):
            header.resizeSection(
                column, {_IMAGE: 260, _STATUS: 110}.get(column, max(80, header.sectionSizeHint(column)))
            )

    def _open(self, index: QModelIndex) -> None:
        path = self.table.path(index.row())
        if path:
            self.project.image_wanted.emit(path)
