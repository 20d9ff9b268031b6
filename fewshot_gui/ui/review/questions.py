"""The dialog in which a person answers one image after another, without seeing the predictions."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from fewshot_gui.engine.calls import Call, Reply
from fewshot_gui.ui.dialogs.class_key import key_of
from fewshot_gui.ui.dialogs.class_picker import ClassPicker, class_icon
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.large_image import PathView
from fewshot_gui.ui.painting import fit_name
from fewshot_gui.ui.panels.grid import starts_a_name
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, button, fill, plain_label

_BUTTONS = 9  # of classes, at most


class Questions(Dialog):
    """Asks for an image's class, or for a yes or a no. It hides the tiles and the name, which could tell."""

    def __init__(self, project: ProjectState, title: str, *, yes_or_no: bool) -> None:
        super().__init__(project.window, title)
        self.project, self._yes_or_no = project, yes_or_no
        self._shown = False
        self.setGeometry(project.window.geometry())
        self.image_view, self.progress = PathView(project), QProgressBar(textVisible=False)
        self.status = plain_label(role="muted")
        self.heading = plain_label("Which class is this?", "heading", wrap=True)
        self.answers = fill(QHBoxLayout(), STRETCH, *self._buttons(), STRETCH)
        fill(self.column, self.heading, (self.image_view, 1), self.answers, self.progress)
        self.setFocus()
        self.image_view.shown.connect(self._on_shown)
        project.engine.failed.connect(self.reject)  # an answer was not saved, and why is behind this dialog
        project.engine.died.connect(self.reject)

    @property
    def ready(self) -> bool:
        """Whether a key counts: what it is about must have been seen."""
        return self._shown and self.project.screen.is_steady

    @property
    def sees_image(self) -> bool:
        return self.ready and isinstance(self.image_view.content, QImage)

    def take(self, said: str | bool) -> None:
        """Act on an answer to the image that is shown."""
        raise NotImplementedError

    def add_footer(self, *buttons: QWidget) -> None:
        later = button("Go on later", self.reject, "quiet")
        fill(self.column, fill(QHBoxLayout(), (self.status, 1), *buttons, later))

    def show_image(self, path: str) -> None:
        self._shown = False
        self.image_view.show_path(path)

    def send(self, request: Call[Reply], done: Callable[[Reply], object]) -> None:
        """Send an answer, and take no other until the next image is shown."""
        self._shown = False
        self.project.send(request, done)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        snapshot = self.project.snapshot
        if self._yes_or_no:
            if (key := event.text().lower()) in ("y", "n") and not event.isAutoRepeat():
                self._answer(key == "y")
            else:
                super().keyPressEvent(event)
        elif (name := snapshot.keyed.get(key_of(event))) and not snapshot.tag_named(name):
            if not event.isAutoRepeat():
                self._answer(name)
        elif starts_a_name(event):
            self._answer_by_name(event.text())
        else:
            super().keyPressEvent(event)

    def _buttons(self) -> Iterator[QWidget]:
        snapshot = self.project.snapshot
        if self._yes_or_no:
            yield button("Yes (Y)", partial(self._answer, True))
            yield button("No (N)", partial(self._answer, False))
            return
        keyed = [(at, each) for at, each in enumerate(snapshot.classes) if each.name in snapshot.keys]
        room = (self.width() - 130 * (1 + snapshot.multi_label)) // max(len(keyed[:_BUTTONS]), 1) - 56
        for index, each in keyed[:_BUTTONS]:
            choice = button(fit_name(self.fontMetrics(), each.name, room), partial(self._answer, each.name))
            choice.setIcon(class_icon(self, snapshot, index))
            yield choice
        yield button("Other…", self._answer_by_name)

    def _answer_by_name(self, typed: str = "") -> None:
        ClassPicker(self.project, "This is", self._answer, typed=typed).open()

    def _answer(self, said: str | bool) -> None:
        if self.sees_image:
            self.take(said)

    def _on_shown(self) -> None:
        self._shown = True
        self.project.screen.images_changed()
