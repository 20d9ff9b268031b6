"""The page that counts the objects of each class in each image."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QTableView, QWidget

from fewshot_gui.items import ImageStatus, Status
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.painting import LEFT, RIGHT
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import show_table

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ROLES = Qt.ItemDataRole
_IMAGE, _STATUS, _TOTAL, _FIRST_CLASS = range(4)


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
            return readable(self.path(line) or "All images")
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
            self._columns[column] = np.bincount(
                snapshot.listing.file_rows[rows], minlength=len(snapshot.image_status)
            )
        return self._columns[column]


class CountsPage(Page):
    def __init__(self, project: ProjectState) -> None:
        self.view, body = QTableView(), QWidget()
        super().__init__(project, body)
        self.setWindowTitle("Counts")
        self.table = CountsTable(project.snapshot)
        self.table.setParent(self)
        show_table(body, self.view, self.table)
        self.view.horizontalHeader().setSortIndicator(_IMAGE, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.view.activated.connect(self._open)
        self.table.modelReset.connect(self._size_columns)
        self._size_columns()
        self.advice.setText("Confirmed and predicted objects. Double-click a line to see its image.")

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(fields & {"listing", "predictions", "classes", "image_status"})

    def ask(self) -> None:
        self.table.count(self.project.snapshot)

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
