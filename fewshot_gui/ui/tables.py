"""Tables of plain text: short ones that are filled at once, and long ones that are filled as they scroll."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView, QTreeWidget, QTreeWidgetItem

from fewshot_gui.ui.formatting import for_tooltip, readable

CellIndex = QModelIndex | QPersistentModelIndex
ROLES = Qt.ItemDataRole
_ROOT = QModelIndex()


class ShortTable(QTreeWidget):
    def __init__(self, *headings: str) -> None:
        super().__init__()
        self.lines: list[QTreeWidgetItem] = []
        self.setHeaderLabels([readable(heading) for heading in headings])
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)

    def add(self, *cells: str, tooltip: Sequence[str] = (), is_ticked: bool | None = None) -> None:
        """Add a line. Unless `is_ticked` is None, it has a check box."""
        line = QTreeWidgetItem(self, [readable(cell) for cell in cells])
        self.lines.append(line)
        if tooltip:
            for column in range(len(cells)):
                line.setToolTip(column, for_tooltip(*tooltip))
        if is_ticked is not None:
            line.setCheckState(0, Qt.CheckState.Checked if is_ticked else Qt.CheckState.Unchecked)

    def ticked(self, names: Sequence[str]) -> list[str]:
        """Return the names of the ticked lines, given those of all."""
        lines = zip(names, self.lines, strict=True)
        return [name for name, line in lines if line.checkState(0) == Qt.CheckState.Checked]

    def clear(self) -> None:
        super().clear()
        self.lines = []

    def fit_columns(self, widest: int = 400) -> None:
        for column in range(self.columnCount() - 1):  # the last takes the rest
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column) + 24, widest))
        self.resizeColumnToContents(self.columnCount() - 1)


class TableText(QAbstractTableModel):
    """The text of a long table. A function gives that of each cell when it comes into sight."""

    def __init__(self) -> None:
        super().__init__()
        self.headings: Sequence[str] = ()
        self._lines = 0
        self._text_at: Callable[[int, int], str] = lambda line, column: ""

    def show(self, headings: Sequence[str], lines: int, text_at: Callable[[int, int], str]) -> None:
        """Show other text. The table stays where it was scrolled to, unless its shape changes."""
        if (headings, lines) == (self.headings, self._lines):
            self._text_at = text_at
            self.dataChanged.emit(self.index(0, 0), self.index(lines - 1, len(headings) - 1))
        else:
            self.beginResetModel()
            self.headings, self._lines, self._text_at = headings, lines, text_at
            self.endResetModel()

    def clear(self) -> None:
        self.show((), 0, self._text_at)

    def rowCount(self, parent: CellIndex = _ROOT) -> int:
        return self._lines

    def columnCount(self, parent: CellIndex = _ROOT) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLES.DisplayRole) -> Any:
        is_heading = role == ROLES.DisplayRole and orientation == Qt.Orientation.Horizontal
        return readable(self.headings[section]) if is_heading else None

    def data(self, index: CellIndex, role: int = ROLES.DisplayRole) -> Any:
        return readable(self._text_at(index.row(), index.column())) if role == ROLES.DisplayRole else None


class LongTable(QTableView):
    """Its lines are selected one at a time."""

    def __init__(self, text: TableText, *, fills_width: bool = True) -> None:
        super().__init__()
        text.setParent(self)
        self.setModel(text)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setStretchLastSection(fills_width)
