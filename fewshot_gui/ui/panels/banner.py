"""The banners across the top of the window: for a problem that is over, and for one that lasts."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton

from fewshot_gui.engine.remote import edits
from fewshot_gui.ui.dialogs.common import choose_folder
from fewshot_gui.ui.dialogs.model import choose_model
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, button, fill


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.label = TextLabel(wrap=True)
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


def relink(project: ProjectState) -> None:
    def apply(folder: Path) -> None:
        project.send_and_say(edits.relink(folder), f"The images are now read from {folder}")

    choose_folder(project.window, "Where are the images now?", apply)


class ProblemBanner(Banner):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._text: str | None = None
        project.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        text, remedies = self._problem()
        if text is None:
            self.hide()
        elif text != self._text:
            self.offer(text, remedies)
        self._text = text

    def _problem(self) -> tuple[str | None, dict[str, Callable[[], object]]]:
        """Return what keeps the folder from being read, if anything, and the buttons that go with it."""
        project, reading = self._project, self._project.snapshot.reading

        def resume() -> None:
            project.send(edits.pause(False))

        def use_model() -> None:
            project.send(edits.use(project.snapshot.model))

        if reading.problem and not project.snapshot.folder.is_dir():
            return reading.problem, {"Try again": resume, "Find the folder…": lambda: relink(project)}
        if reading.problem:
            return reading.problem, {
                "Try again": resume,
                "Choose a model…": lambda: choose_model(project),
            }
        if reading.second_trunk_problem:
            text = f"The folder stays sorted by the first trunk. {reading.second_trunk_problem}"
            return text, {"Try again": use_model, "Dismiss": self.hide}
        if reading.megabytes_to_ask_for:
            text = (
                f"The model {project.snapshot.model} is more accurate with its second trunk, "
                f"a download of {reading.megabytes_to_ask_for:,} MB from huggingface.co."
            )
            return text, {"Download": use_model, "Not now": self.hide}
        return None, {}
