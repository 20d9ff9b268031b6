"""The dialogs for a visit's own fields, and for adding a card to the survey."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout

from fewshot_gui.engine.remote import edits
from fewshot_gui.items import counted
from fewshot_gui.items.camera_traps import FieldChoices
from fewshot_gui.ui.dialogs.common import Dialog, QuestionDialog, ask_text, choose_folder
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, button


def _editable_list(options: list[str], text: str) -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(options)
    box.setCurrentText(text)
    return box


class FieldsDialog(QuestionDialog):
    """A line for each field that the project uses, which offers the values given before."""

    def __init__(self, project: ProjectState, path: str, choices: FieldChoices) -> None:
        super().__init__(project.window, "Fields of the Visit")
        self._project, self._path = project, path
        self._form = QFormLayout()
        self.boxes: dict[str, QComboBox] = {}
        for name, options in choices.options.items():
            self.add_field(name, options, choices.values.get(name, ""))
        self.column.addLayout(self._form)
        another = button(
            "Another field…", lambda: ask_text(self, "Field", "Its name", "", self.add_field), "quiet"
        )
        another.setAutoDefault(False)
        self.column.addWidget(another)
        self.add_buttons("Save", self._save)

    def add_field(self, name: str, options: list[str] | None = None, value: str = "") -> None:
        if name.strip() and name not in self.boxes:
            self.boxes[name] = _editable_list(options or [], value)
            self.boxes[name].setAccessibleName(name)
            self._form.addRow(TextLabel(name), self.boxes[name])

    def _save(self) -> None:
        fields = {name: box.currentText() for name, box in self.boxes.items()}
        self._project.send(edits.set_fields(self._path, fields))


class CardDialog(Dialog):
    def __init__(self, project: ProjectState, card: Path) -> None:
        self._names = {readable(name): name for name in project.snapshot.sequences.stations}
        self.station = _editable_list(list(self._names), "")
        self.station.setAccessibleName("Station")
        text = f"{card} is copied into the survey, and stays as it is. Pick its station, or name a new one."
        super().__init__(project.window, "Add a Card", TextLabel(text, wrap=True), self.station)
        self._project, self._card = project, card
        self.add_buttons("Copy", self._copy)

    def _copy(self) -> None:
        project, typed = self._project, self.station.currentText()
        call = edits.add_card(self._card, self._names.get(typed, typed))
        JobDialog(project, "Copying", call, lambda files: project.say(f"Added {counted(files, 'file')}"))


def add_card(project: ProjectState) -> None:
    choose_folder(project.window, "Choose the Card", lambda card: CardDialog(project, card).open())
