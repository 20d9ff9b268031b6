"""The files that could not be read or were left out, each with its reason."""

from PySide6.QtWidgets import QWidget

from fewshot_gui.ui.dialogs.file_list import list_files
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.state.project import ProjectState


def show_problems(project: ProjectState, parent: QWidget) -> None:
    files = project.snapshot.unused_files()
    list_files(parent, "Files that were not read", f"{count(len(files), 'file')} could not be used.", files)
