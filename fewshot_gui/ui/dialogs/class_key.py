"""Picking the key of a class or a tag, by pressing it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from fewshot_gui.engine.remote import edits
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.classes import KEYS
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, fill

_ADVICE = (
    "A digit from 1 to 9, or a letter. Backspace takes your choice back. "
    "To type a name that starts with such a letter, hold Shift."
)


def key_of(event: QKeyEvent) -> str:
    """Return the digit or letter of a key press, whatever the state of Caps Lock, or else nothing."""
    key = chr(event.key()).lower() if event.key() < 128 else ""
    held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    shifted_digit = key.isdigit() and held == Qt.KeyboardModifier.ShiftModifier  # as on a French keyboard
    return key if key in KEYS and (not held or shifted_digit) else ""


class KeyDialog(Dialog):
    """Stays open, with the reason, if the key is refused."""

    def __init__(self, project: ProjectState, name: str) -> None:
        super().__init__(project.window, "Set key")
        self._project, self._name = project, name
        self.refusal = TextLabel(wrap=True)
        self.refusal.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        heading = TextLabel(f"Press the key for {name}", "strong", wrap=True)
        fill(self.column, heading, TextLabel(_ADVICE, "muted", wrap=True), self.refusal)
        self.add_buttons()
        self.cancel.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete):
            self._set(None)
        elif event.key() != Qt.Key.Key_Escape and (key_of(event) or event.text().strip()):
            self._set(key_of(event) or event.text().strip())
        else:
            super().keyPressEvent(event)

    def _set(self, key: str | None) -> None:
        self._project.send(edits.set_key(self._name, key), self._on_reply, failed=self._refuse)

    def _on_reply(self, _: None) -> None:
        key = self._project.snapshot.keys.get(self._name)
        self._project.say(f"{key.upper()} is the key of {self._name}" if key else f"{self._name} has no key")
        self.accept()

    def _refuse(self, error: FewshotError) -> None:
        self.refusal.setText(str(error))
