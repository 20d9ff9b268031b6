"""The selected image's metadata, in the inspector."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items.column import HEIGHT, SIZE, WIDTH
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import button, stack

_WIDEST_NAME = 150
_LINES = 3  # in sight at once
_IN_THE_HEADING = "time", WIDTH, HEIGHT, SIZE


class ValueList(QWidget):
    """Is hidden for an image without values. It starts folded unless some are imported or measured."""

    height_changed = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._query = LatestCall(project, self, self._show)
        self._is_open: bool | None = None  # until the user chooses
        self.values: dict[str, str] = {}
        self._heading = button("", self._fold, "quiet")
        self._heading.setStyleSheet("text-align: left; padding: 4px 0")
        self.list = ShortTable("", "")
        self.list.setHeaderHidden(True)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setSelectionMode(self.list.SelectionMode.NoSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.itemDoubleClicked.connect(self._filter_by)
        stack(self, self._heading, self.list)
        self.hide()
        project.selection.changed.connect(self._ask)
        project.watch({"listing", "metadata", "outline_version", "pixel_size"}, self._ask)

    def _ask(self) -> None:
        row = self._project.selection.current
        if row is not None:
            self._query.send(queries.image_values(row))

    def _fold(self) -> None:
        self._is_open = self.list.isHidden()
        self._show(self.values)

    def _show(self, values: dict[str, str]) -> None:
        imported, place = self._project.snapshot.metadata, self.list.verticalScrollBar().value()
        self.values = {
            name: text for name, text in values.items() if name in imported or name not in _IN_THE_HEADING
        }
        self.list.clear()
        for name, text in self.values.items():
            self.list.add(name, text, tooltip=(f"{name}: {text}", "Double-click for all with this value."))
        is_open = (
            bool(imported or self._project.snapshot.outline_version)
            if self._is_open is None
            else self._is_open
        )
        self._heading.setText("▾ Metadata" if is_open else "▸ Metadata")
        self.list.setVisible(is_open)
        self.list.setColumnWidth(0, min(self.list.sizeHintForColumn(0) + 10, _WIDEST_NAME))
        self.list.setFixedHeight(min(len(self.values), _LINES) * max(self.list.sizeHintForRow(0), 0) + 6)
        self.list.doItemsLayout()
        self.list.verticalScrollBar().setValue(place)
        self.setVisible(bool(self.values))
        self.height_changed.emit()

    def _filter_by(self, item: QTreeWidgetItem) -> None:
        self._project.order.add_column(*list(self.values.items())[self.list.indexOfTopLevelItem(item)])
