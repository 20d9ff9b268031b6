"""The files that could not be read or were left out, each with its reason."""

from PySide6.QtWidgets import QWidget

from fewshot_gui.ui.dialogs.file_list import list_files
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.words import count


def show_problems(live: LiveProject, parent: QWidget) -> None:
    files = live.snapshot.unused_files()
    list_files(parent, "Files that were not read", f"{count(len(files), 'file')} could not be used.", files)
