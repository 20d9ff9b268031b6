"""The base of the dialogs, and the stock ones: a line of text, a file, a folder, a list of files."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from fewshot_gui.items import LeftOut, counted
from fewshot_gui.items.imported import OnConflict
from fewshot_gui.locations import SUFFIX, beside, folder_name
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import Part, TextLabel, fill

PROJECTS = f"Projects (*{SUFFIX})"
_FRAME = QSize(8, 36)  # about what a window manager adds
_PLACES = 25  # that are tried along each side
_MAX_LINES = 2000


def present(dialog: QDialog) -> None:
    """Show one of Qt's dialogs over its window without blocking, and delete it when it closes."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()


class Dialog(QDialog):
    """A titled column of widgets, above a row of buttons. `open` shows it, and closing deletes it."""

    def __init__(self, parent: QWidget, title: str, *parts: Part, width: int = 380) -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(readable(title))
        self.setMinimumWidth(width)
        self.column = fill(QVBoxLayout(self), *parts, margins=(18, 16, 18, 16), spacing=10)
        self._buttons = QDialogButtonBox()

    def add_buttons(
        self, verb: str | None = None, then: Callable[[], object] | None = None, *, reject: str = "Cancel"
    ) -> None:
        """End the column with a button that rejects, and with `ok`, which has the verb and calls `then`."""
        if verb:
            self.ok = self._buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
            self.ok.setDefault(True)
        if then:
            self.accepted.connect(then)
        self.cancel = self._buttons.addButton(reject, QDialogButtonBox.ButtonRole.RejectRole)
        self.cancel.setAutoDefault(False)
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)
        fill(self.column, 4, self._buttons)

    def ask(self, verb: str, then: Callable[[], object]) -> None:
        """Add the buttons, and open."""
        self.add_buttons(verb, then)
        self.open()

    def add_button(self, text: str, clicked: Callable[[], object]) -> QPushButton:
        """Add a button that leaves the dialog open."""
        added = self._buttons.addButton(text, QDialogButtonBox.ButtonRole.ActionRole)
        added.clicked.connect(lambda: clicked())
        return added


class QuestionDialog(Dialog):
    """A small dialog that opens beside the images that it may be about."""

    def open(self) -> None:
        window = self.parentWidget()
        if window:
            place_aside(self, window)
        self.setModal(True)  # Qt's own `open` would make it a sheet on macOS, which cannot be placed
        self.show()


def ask_text(parent: QWidget, title: str, prompt: str, proposal: str, then: Callable[[str], None]) -> None:
    field = QLineEdit(proposal)
    field.selectAll()
    dialog = QuestionDialog(parent, title, TextLabel(prompt), field)
    dialog.ask("OK", lambda: then(field.text().strip() or proposal))


def ask_to(parent: QWidget, title: str, consequence: str, verb: str, then: Callable[[], object]) -> None:
    dialog = QuestionDialog(parent, title, TextLabel(consequence, wrap=True))
    dialog.ask(verb, then)


def ask_to_replace(parent: QWidget, cause: str, answers: int, then: Callable[[OnConflict], None]) -> None:
    """Ask whether to replace earlier answers. Enter keeps them, since it may have been meant for the grid."""
    question = f"{cause} would replace {counted(answers, 'answer')} that you gave before."
    advice = TextLabel("If you keep them, only the other images are labelled.", wrap=True)
    dialog = QuestionDialog(parent, "Replace your answers?", TextLabel(question, "strong", wrap=True), advice)
    dialog.add_buttons("Keep mine", lambda: then("keep"))
    replace = dialog.add_button("&Replace", dialog.reject)
    replace.setAutoDefault(False)
    replace.clicked.connect(lambda: then("replace"))
    dialog.open()


def inform(parent: QWidget, title: str, *parts: Part, size: tuple[int, int] = (380, 0)) -> None:
    """Show something to read, with a Close button."""
    dialog = Dialog(parent, title, *parts)
    dialog.add_buttons(reject="Close")
    dialog.resize(dialog.sizeHint().expandedTo(QSize(*size)))
    dialog.open()


def choose_folder(parent: QWidget, title: str, then: Callable[[Path], None]) -> None:
    _choose(QFileDialog(parent.window(), title, fileMode=QFileDialog.FileMode.Directory), then)


def choose_file(parent: QWidget, title: str, kinds: str, then: Callable[[Path], None]) -> None:
    _choose(
        QFileDialog(parent.window(), title, filter=kinds, fileMode=QFileDialog.FileMode.ExistingFile), then
    )


def choose_images(parent: QWidget, title: str, then: Callable[[list[Path]], None]) -> None:
    dialog = QFileDialog(parent.window(), readable(title), fileMode=QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: then([Path(name) for name in names]))
    present(dialog)


def choose_destination(
    parent: QWidget, title: str, proposal: Path, then: Callable[[Path], None], *, confirm: bool = True
) -> None:
    """Ask where to save a file. With `confirm`, the user has agreed to replace it if it exists."""
    dialog = QFileDialog(parent.window(), title, str(proposal.parent), f"*{proposal.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm)
    dialog.setDefaultSuffix(proposal.suffix)
    dialog.selectFile(proposal.name)
    _choose(dialog, then)


def save_picture(project: ProjectState, widget: QWidget, name: str) -> None:
    """Save all of a widget as a PNG, the part that is scrolled out of sight too."""
    shown, folder = widget.grab(), project.snapshot.folder

    def save(file: Path) -> None:
        if file.resolve().is_relative_to(folder):
            project.warn(f"{file}: this would be among the images. Save it outside their folder.")
        elif shown.save(str(file), "PNG"):
            project.say(f"Saved {file}")
        else:
            project.warn(f"{file}: could not be written. Save it somewhere else.")

    proposal = beside(folder) / f"{folder_name(folder)} {name.lower()}.png"
    choose_destination(widget, "Save Picture", proposal, save)


def _choose(dialog: QFileDialog, then: Callable[[Path], None]) -> None:
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    present(dialog)


@runtime_checkable
class ShowsImages(Protocol):
    def images_in_question(self) -> list[QRect]:
        """Return where this widget shows the images that an answer would be about."""


def place_aside(dialog: QWidget, window: QWidget) -> None:
    """Move a dialog to where it hides least of those images, and otherwise nearest to the window's middle."""
    areas = [area.getCoords() for area in _areas(window)]
    if not areas:
        return
    dialog.adjustSize()
    size, room = np.array((dialog.size() + _FRAME).toTuple()), window.geometry()
    first, spare = np.array(room.topLeft().toTuple()), np.maximum(room.size().toTuple() - size, 0)
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, _PLACES)] * 2), -1).reshape(-1, 2)
    corners, (starts, ends) = (first + shares * spare)[:, None], np.split(np.array(areas), 2, 1)
    hidden = np.zeros(len(shares))
    for inset in (0, 0.125, 0.25, 0.375):  # where some must be hidden, the middle of an image counts most
        low, high = starts + inset * (ends - starts), ends - inset * (ends - starts)
        overlap = (np.minimum(corners + size, high) - np.maximum(corners, low)).clip(0)
        hidden += (overlap.prod(2) / (high - low).clip(1).prod(1)).sum(1)
    best = np.lexsort((np.hypot(*(shares - 0.5).T), hidden.round(3)))[0]
    dialog.move(QPoint(*corners[best, 0].astype(int).tolist()))


def _areas(window: QWidget) -> Iterator[QRect]:
    """Yield the images' rectangles on the screen, but for those under another panel."""
    for widget in window.findChildren(QWidget):
        if widget.isVisible() and widget.window() is window and isinstance(widget, ShowsImages):
            for area in filter(
                QRect.isValid, (shown & widget.rect() for shown in widget.images_in_question())
            ):
                front = window.childAt(widget.mapTo(window, area.center()))
                if front and (front is widget or widget.isAncestorOf(front)):
                    yield QRect(widget.mapToGlobal(area.topLeft()), area.size())


def list_files(parent: QWidget, title: str, heading: str, files: Sequence[LeftOut]) -> None:
    lines = ShortTable("File", "Reason")
    lines.setColumnWidth(0, 260)
    for file in files[:_MAX_LINES]:
        lines.add(file.path, file.reason, tooltip=(file.path, file.reason))
    listed = f" The first {_MAX_LINES:,} are listed." if len(files) > _MAX_LINES else ""
    inform(parent, title, TextLabel(heading + listed, wrap=True), lines, size=(820, 400))


def show_problems(project: ProjectState) -> None:
    """List the files of the folder that could not be read or were left out."""
    files = project.snapshot.unused_files()
    list_files(
        project.window, "Files that were not read", f"{counted(len(files), 'file')} could not be used.", files
    )
