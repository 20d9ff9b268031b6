"""Switching the model or the method. Every label is kept."""

from pathlib import Path

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QRadioButton,
    QVBoxLayout,
)

from fewshot_gui.backbones import EVERYDAY_MODELS, WORDS_MODEL, load_model
from fewshot_gui.backbones.card import Card
from fewshot_gui.engine import edits
from fewshot_gui.methods import METHODS
from fewshot_gui.ui.dialogs.common import Dialog, ask_to, choose_folder
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label

_INDENT = 24
_DOWNLOAD = "The model {} needs a download of {:,} MB from huggingface.co, once. Your images are not sent."


class ModelDialog(Dialog):
    """Offers the shipped models, any other by name or folder, and the method."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project.window, "Model", width=560)
        self._project = project
        self._choices = QButtonGroup(self)
        self.models = {
            name: self._offer(name, load_model(name).summary) for name in (*EVERYDAY_MODELS, WORDS_MODEL)
        }
        self._other = self._offer(
            "Another", "Any timm model by its name, omniglot-proto for handwriting, or a model folder."
        )
        self.other = QLineEdit(placeholderText="convnext_tiny.fb_in22k")
        self.other.textChanged.connect(self._other.click)
        browse = button("Folder…", lambda: choose_folder(self, "A model folder", self._on_folder))
        fill(self.column, fill(QHBoxLayout(), self.other, browse, margins=(_INDENT, 0, 0, 0)), 6)
        self.method = QComboBox(maxVisibleItems=15)
        self.method.addItems(list(METHODS))
        self._method_summary = plain_label(role="muted", wrap=True)
        self.advanced = QCheckBox("&Advanced: choose the method")
        self.advanced.setChecked(project.snapshot.method != Card.default_method)
        fill(self.column, self.advanced, self.method, self._method_summary)
        for widget in (self.method, self._method_summary):
            widget.setVisible(self.advanced.isChecked())
            self.advanced.toggled.connect(widget.setVisible)
        self.column.addWidget(plain_label("Your labels stay. A new model reads the folder once.", wrap=True))
        self.add_buttons("Use")
        self.method.currentTextChanged.connect(self._explain_method)
        self.method.setCurrentText(project.snapshot.method)
        self._explain_method()
        current = self.models.get(project.snapshot.model)
        if current:
            current.setChecked(True)
        else:
            self.other.setText(project.snapshot.model)
        self.accepted.connect(self._apply)

    def _offer(self, title: str, summary: str) -> QRadioButton:
        choice, words = QRadioButton(title), plain_label(summary, "muted", wrap=True)
        words.setContentsMargins(_INDENT, 0, 0, 0)
        self._choices.addButton(choice)
        self.column.addLayout(fill(QVBoxLayout(), choice, words, spacing=0))
        return choice

    def _on_folder(self, folder: Path) -> None:
        self.other.setText(str(folder))

    def _explain_method(self) -> None:
        self._method_summary.setText(METHODS[self.method.currentText()].summary)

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

        megabytes = load_model(model).megabytes_to_ask_for if model in self.models else 0
        if megabytes:
            ask_to(project.window, "Download", _DOWNLOAD.format(model, megabytes), "Download", use)
        else:
            use()
