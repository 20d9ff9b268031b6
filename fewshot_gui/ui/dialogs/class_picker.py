"""Type-ahead: choosing a class, or naming a new one, with a few letters and Enter."""

from collections.abc import Callable

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QListWidgetItem, QWidget

from fewshot_gui.engine.records import Snapshot
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.painting import blank_pixmap, draw_badge
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import fill, plain_label

_NAME = Qt.ItemDataRole.UserRole


def class_icon(widget: QWidget, snapshot: Snapshot, index: int) -> QIcon:
    """Return a class's badge as an icon, for lists and menus."""
    pixmap = blank_pixmap(widget, 16, Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        draw_badge(painter, QRect(0, 0, 16, 16), snapshot, index)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt tints it, and the class changes colour
    return icon


class ClassPicker(Dialog):
    """Asks for any class, old or new, or for an existing one `other_than` this.

    It lists the classes that contain what was typed, those that start with it first.
    """

    def __init__(
        self,
        project: ProjectState,
        title: str,
        then: Callable[[str], None],
        *,
        typed: str = "",
        other_than: str | None = None,
    ) -> None:
        front = QApplication.activeModalWidget()  # a file dialog there is about to close
        super().__init__(front if isinstance(front, Dialog) else project.window, "Choose a class")
        self._snapshot, self._then, self._other_than = project.snapshot, then, other_than
        self.field = QLineEdit(typed, placeholderText="Type a name")
        self.matches = QListWidget()
        self.matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        fill(self.column, plain_label(title, "strong", wrap=True), self.field, self.matches)
        self.field.textChanged.connect(self._list_matches)
        self.field.returnPressed.connect(self._choose)
        self.matches.itemClicked.connect(self._choose)
        self._list_matches()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.matches.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _list_matches(self) -> None:
        typed = self.field.text().strip()
        wanted = typed.casefold()
        names = [each.name for each in self._snapshot.classes]
        ranked = sorted(
            (name != typed, name.casefold() != wanted, not name.casefold().startswith(wanted), index)
            for index, name in enumerate(names)
            if wanted in name.casefold() and name != self._other_than
        )
        self.matches.clear()
        for *_, index in ranked:
            self._offer(names[index], names[index]).setIcon(class_icon(self, self._snapshot, index))
        if typed and typed not in names and self._other_than is None:
            self._offer(f"New class “{typed}”", typed)
        self.matches.setCurrentRow(0)

    def _offer(self, text: str, name: str) -> QListWidgetItem:
        item = QListWidgetItem(text, self.matches)
        item.setData(_NAME, name)
        return item

    def _choose(self) -> None:
        if self.matches.count():
            name = self.matches.currentItem().data(_NAME)
            self.accept()
            self._then(name)
