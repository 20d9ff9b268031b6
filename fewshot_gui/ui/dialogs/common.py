"""The stock questions: a line of text, a file, a folder."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QLineEdit, QVBoxLayout, QWidget

from fewshot_gui.engine.records import SUFFIX
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.widgets import plain_label

PROJECTS = f"Projects (*{SUFFIX})"


def present(dialog: QDialog) -> None:
    """Show a dialog over its window without blocking, and delete it when it closes."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


class Dialog(QDialog):
    """A titled column of widgets, above a row of buttons."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent.window())
        self.setWindowTitle(readable(title))
        self.setMinimumWidth(380)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(18, 16, 18, 16)
        self.column.setSpacing(10)

    def add_buttons(self, accept: str | None, reject: str = "Cancel") -> QDialogButtonBox:
        buttons = QDialogButtonBox()
        if accept:
            buttons.addButton(accept, QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.addButton(reject, QDialogButtonBox.ButtonRole.RejectRole).setAutoDefault(False)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.column.addSpacing(4)
        self.column.addWidget(buttons)
        return buttons


def ask_text(parent: QWidget, title: str, prompt: str, proposal: str, then: Callable[[str], None]) -> None:
    dialog = Dialog(parent, title)
    field = QLineEdit(proposal)
    field.selectAll()
    dialog.column.addWidget(plain_label(prompt))
    dialog.column.addWidget(field)
    dialog.add_buttons("OK")
    dialog.accepted.connect(lambda: then(field.text().strip() or proposal))
    present(dialog)


def ask_to(parent: QWidget, title: str, consequence: str, verb: str, then: Callable[[], object]) -> None:
    dialog = Dialog(parent, title)
    dialog.column.addWidget(plain_label(consequence, wrap=True))
    dialog.add_buttons(verb)
    dialog.accepted.connect(then)
    present(dialog)


def ask_to_replace(parent: QWidget, answers: int, then: Callable[[bool], None]) -> None:
    """Ask whether to replace earlier answers. Enter keeps them, since it may have been meant for the grid."""
    dialog = Dialog(parent, "Replace your answers?")
    question = f"This would replace {count(answers, 'answer')} that you gave before."
    dialog.column.addWidget(plain_label(question, "strong", wrap=True))
    dialog.column.addWidget(plain_label("If you keep them, only the other images are labelled.", wrap=True))
    replace = dialog.add_buttons("Keep mine").addButton(
        "&Replace", QDialogButtonBox.ButtonRole.DestructiveRole
    )
    replace.setAutoDefault(False)
    replace.clicked.connect(dialog.reject)
    replace.clicked.connect(lambda: then(True))
    dialog.accepted.connect(lambda: then(False))
    present(dialog)


def choose_folder(parent: QWidget, title: str, then: Callable[[Path], None]) -> None:
    dialog = QFileDialog(parent.window(), title, fileMode=QFileDialog.FileMode.Directory)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    present(dialog)


def choose_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], None]) -> None:
    dialog = QFileDialog(parent.window(), title, filter=kinds, fileMode=QFileDialog.FileMode.ExistingFile)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    present(dialog)


def choose_images(parent: QWidget, title: str, then: Callable[[list[Path]], None]) -> None:
    dialog = QFileDialog(parent.window(), readable(title), fileMode=QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    present(dialog)


def choose_destination(parent: QWidget, title: str, proposal: Path, then: Callable[[Path], None]) -> None:
    """Ask where to save a file. If it exists, the user has agreed to replace it."""
    dialog = QFileDialog(parent.window(), title, str(proposal.parent), f"*{proposal.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(proposal.suffix)
    dialog.selectFile(proposal.name)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    present(dialog)
