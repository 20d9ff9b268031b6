"""Choosing labels to import, and seeing what did not match."""

from pathlib import Path

from PySide6.QtWidgets import QDialogButtonBox, QWidget

from fewshot_gui.exchange import Imported, import_labels
from fewshot_gui.ui.dialogs.common import Dialog, choose_file, choose_folder, present
from fewshot_gui.ui.dialogs.file_list import list_files
from fewshot_gui.ui.dialogs.job import run_job
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.widgets import plain_label

_KINDS = "Labels (*.csv *.tsv *.txt *.json *.jsonl *.ndjson);;All files (*)"
_SOURCES = {
    "From a file": "A CSV or JSON Lines file with an image and a class on each row, or Label Studio tasks.",
    "From a folder": "A subfolder of images per class, or a FiftyOne or Hugging Face dataset. "
    "Copies are matched to this project's images by their content.",
}


def choose_import(live: LiveProject, parent: QWidget) -> None:
    present(ImportDialog(live, parent))


class ImportDialog(Dialog):
    def __init__(self, live: LiveProject, parent: QWidget) -> None:
        super().__init__(parent, "Import Labels")
        self._live, self._window = live, parent.window()
        self.setMinimumWidth(480)
        for heading, words in _SOURCES.items():
            self.column.addWidget(plain_label(heading, "strong"))
            self.column.addWidget(plain_label(words, "muted", wrap=True))
        self.column.addSpacing(6)
        self.column.addWidget(
            plain_label(
                "An imported label replaces the one an image has. One Undo takes it all back.", wrap=True
            )
        )
        buttons = self.add_buttons(None)
        self.file = buttons.addButton("Choose &File…", QDialogButtonBox.ButtonRole.ActionRole)
        self.folder = buttons.addButton("Choose F&older…", QDialogButtonBox.ButtonRole.ActionRole)
        self.file.clicked.connect(lambda: choose_file(self, "Import Labels", _KINDS, self.take))
        self.folder.clicked.connect(lambda: choose_folder(self, "Import Labels", self.take))

    def take(self, source: Path) -> None:
        live, window = self._live, self._window

        def tell(imported: Imported) -> None:
            live.say(summary := f"Imported {source.name}: {imported}")
            if imported.unmatched:
                list_files(window, "Labels that did not match", f"{summary}.", imported.unmatched)

        self.accept()
        run_job(live, window, "Importing", import_labels, source, done=tell)
