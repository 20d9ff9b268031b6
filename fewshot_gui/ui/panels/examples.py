"""Every example of one class, those from outside the folder too, to move or remove."""

from functools import partial

from PySide6.QtCore import QRect, QSize
from PySide6.QtGui import QKeySequence, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyleOptionViewItem

from fewshot_gui.items import Example, counted
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.labelling import add_examples, unlabel
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_text, draw_thumbnail
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import RowPainter, TextLabel, fill

_SIDE = 100


class ExamplesDialog(Dialog):
    def __init__(self, project: ProjectState, name: str) -> None:
        super().__init__(project.window, "Examples")
        self._project, self._name = project, name
        self._examples: tuple[Example, ...] = ()
        self._heading = TextLabel(role="strong", wrap=True)
        self.list = QListWidget()
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setUniformItemSizes(True)
        size = QSize(_SIDE + 10, _SIDE + 14 + self.fontMetrics().height())
        self.list.setItemDelegate(RowPainter(self, lambda: size, self._paint_example))
        fill(self.column, self._heading, self.list)
        self.add_buttons(reject="Close")
        self._verb = "Add to" if project.snapshot.multi_label else "Move to"
        self.move_button = self.add_button(f"&{self._verb}…", self._move)
        self.remove_button = self.add_button("Remove", lambda: unlabel(project, self._selected(), name))
        self.remove_button.setShortcut(QKeySequence.StandardKey.Delete)
        self.list.itemSelectionChanged.connect(self._enable)
        project.changed.connect(self._follow)
        project.thumbnails.arrived.connect(self.list.viewport().update)
        self.resize(720, 480)
        self._follow(frozenset({"classes"}))

    def _paint_example(self, painter: QPainter, option: QStyleOptionViewItem, place: int) -> None:
        example, area, theme = self._examples[place], option.rect, colours()
        if option.state & QStyle.StateFlag.State_Selected:
            draw_box(painter, area, 8, theme.tint, theme.accent, 2)
        draw_thumbnail(painter, QRect(area.left() + 5, area.top() + 5, _SIDE, _SIDE), self._project, example)
        name = example.path.rpartition("/")[2]
        draw_text(painter, area.adjusted(5, _SIDE + 5, -5, -2), name, theme.muted, CENTRE)

    def _follow(self, fields: frozenset[str]) -> None:
        if "classes" in fields:
            place = self.list.currentRow()
            classes = self._project.snapshot.classes
            self._examples = next((entry.examples[::-1] for entry in classes if entry.name == self._name), ())
            self._heading.setText(f"{counted(len(self._examples), 'example')} of {self._name}")
            self.list.clear()
            self.list.addItems([readable(example.path) for example in self._examples])
            self.list.setCurrentRow(min(max(place, 0), len(self._examples) - 1))
            self._enable()

    def _selected(self) -> list[str]:
        return [self._examples[index.row()].path for index in self.list.selectedIndexes()]

    def _enable(self) -> None:
        for command in (self.move_button, self.remove_button):
            command.setEnabled(self.list.selectionModel().hasSelection())

    def _move(self) -> None:
        add = partial(add_examples, self._project, DropContents(self._selected()))
        ClassPicker(self._project, self._verb, add).open()
