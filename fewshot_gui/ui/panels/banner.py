"""The banner that shows a problem across the top of the window."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from fewshot_gui.ui.widgets import Label, button, fill


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons: list[QPushButton] = []
        self._row = fill(QHBoxLayout(self), (self.label, 1), margins=(16, 6, 10, 6))
        self.hide()

    def warn(self, text: str) -> None:
        """Show a problem that is over, until it is dismissed."""
        self.offer(text, {"Dismiss": self.hide})

    def offer(self, text: str, remedies: Mapping[str, Callable[[], object]]) -> None:
        """Show a problem with a button for each thing to do about it."""
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        self.buttons = [button(title, remedy, "quiet") for title, remedy in remedies.items()]
        fill(self._row, *self.buttons)
        self.label.setText(text)
        self.show()
