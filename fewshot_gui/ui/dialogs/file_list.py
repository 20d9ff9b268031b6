"""A list of files, each with the reason why it was not used."""

from collections.abc import Sequence

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from fewshot_gui.items import LeftOut, counted
from fewshot_gui.ui.dialogs.common import inform
from fewshot_gui.ui.formatting import for_tooltip, readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import Label, table

_MAX_LINES = 2000


def list_files(parent: QWidget, title: str, heading: str, files: Sequence[LeftOut]) -> None:
    lines = table("File", "Reason")
    lines.setColumnWidth(0, 260)
    for file in files[:_MAX_LINES]:
        line = QTreeWidgetItem(lines, [readable(file.path), readable(file.reason)])
        line.setToolTip(1, for_tooltip(file.path, file.reason))
    listed = f" The first {_MAX_LINES:,} are listed." if len(files) > _MAX_LINES else ""
    inform(parent, title, Label(heading + listed, wrap=True), lines, size=(820, 400))


def show_problems(project: ProjectState) -> None:
    """List the files of the folder that could not be read or were left out."""
    files = project.snapshot.unused_files()
    list_files(
        project.window, "Files that were not read", f"{counted(len(files), 'file')} could not be used.", files
    )
