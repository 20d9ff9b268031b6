"""Switching the model or the method. Every label is kept."""

from pathlib import Path

from PySide6.QtWidgets import QButtonGroup, QCheckBox, QComboBox, QLineEdit, QRadioButton

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.trials import ModelChoices
from fewshot_gui.ui.dialogs.common import Dialog, ask_to, choose_folder
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, button, fill, in_column, in_row

_INDENT = 24
_DOWNLOAD = "The model {} needs a download of {:,} MB from huggingface.co, once. Your images are not sent."


def choose_model(project: ProjectState) -> None:
    project.send(queries.model_choices(), lambda choices: ModelDialog(project, choices).open())


class ModelDialog(Dialog):
    """Offers the shipped models, any other by name or folder, and the method."""

    def __init__(self, project: ProjectState, choices: ModelChoices) -> None:
        super().__init__(project.window, "Model", width=560)
        self._project, self._choices = project, choices
        self._group = QButtonGroup(self)
        self.models = {name: self._offer(name, summary) for name, summary in choices.models.items()}
        self._other = self._offer(
            "Another", "Any timm model by its name, omniglot-proto for handwriting, or a model folder."
        )
        self.other = QLineEdit(placeholderText="convnext_tiny.fb_in22k")
        self.other.textChanged.connect(self._other.click)
        browse = button("Folder…", lambda: choose_folder(self, "A model folder", self._on_folder))
        fill(self.column, in_row(self.other, browse, margins=(_INDENT, 0, 0, 0)), 6)
        self.method = QComboBox(maxVisibleItems=15)
        self.method.addItems(list(choices.methods))
        self._method_summary = TextLabel(role="muted", wrap=True)
        self.advanced = QCheckBox("&Advanced: choose the method")
        self.advanced.setChecked(project.snapshot.method != choices.default_method)
        fill(self.column, self.advanced, self.method, self._method_summary)
        for widget in (self.method, self._method_summary):
            widget.setVisible(self.advanced.isChecked())
            self.advanced.toggled.connect(widget.setVisible)
        self.column.addWidget(TextLabel("Your labels stay. A new model reads the folder once.", wrap=True))
        self.add_buttons("Use", self._apply)
        self.method.currentTextChanged.connect(self._explain_method)
        self.method.setCurrentText(project.snapshot.method)
        self._explain_method()
        current = self.models.get(project.snapshot.model)
        if current:
            current.setChecked(True)
        else:
            self.other.setText(project.snapshot.model)

    def _offer(self, title: str, summary: str) -> QRadioButton:
        choice, words = QRadioButton(title), TextLabel(summary, "muted", wrap=True)
        words.setContentsMargins(_INDENT, 0, 0, 0)
        self._group.addButton(choice)
        self.column.addLayout(in_column(choice, words, spacing=0))
        return choice

    def _on_folder(self, folder: Path) -> None:
        self.other.setText(str(folder))

    def _explain_method(self) -> None:
        self._method_summary.setText(self._choices.methods[self.method.currentText()])

    def _apply(self) -> None:
        project, method = self._project, self.method.currentText()
        shipped = (name for name, choice in self.models.items() if choice.isChecked())
        model = next(shipped, self.other.text().strip() or project.snapshot.model)
        chosen = None if method == project.snapshot.method else method  # or else the model may bring its own

        def use() -> None:
            project.send(
                edits.use(model, chosen),
                lambda _: project.say(f"Using {model} with {project.snapshot.method}"),
            )

        megabytes = self._choices.megabytes.get(model)
        if megabytes:
            ask_to(project.window, "Download", _DOWNLOAD.format(model, megabytes), "Download", use)
        else:
            use()
