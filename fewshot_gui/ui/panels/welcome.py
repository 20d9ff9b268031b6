"""The page that is shown while no project is open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QLabel, QProgressBar, QVBoxLayout, QWidget

from fewshot_gui.locations import demo_folder, folder_name, shipped
from fewshot_gui.ui.dialogs.common import PROJECTS, choose_file, choose_folder
from fewshot_gui.ui.formatting import for_tooltip, readable
from fewshot_gui.ui.state.app import AppState
from fewshot_gui.ui.widgets import STRETCH, TextLabel, button, fill, in_row

TRY_THE_DEMO = "No images at hand? Try the demo"


def application_icon() -> QIcon:
    return QIcon(str(shipped("assets") / "icon.svg"))


def open_folder(app: AppState, parent: QWidget) -> None:
    choose_folder(parent, "Open a folder of images", app.open)


def open_project(app: AppState, parent: QWidget) -> None:
    choose_file(parent, "Open a project", PROJECTS, app.open)


class Welcome(QFrame):
    """Says how to begin, or which project is being opened."""

    def __init__(self, app: AppState) -> None:
        super().__init__()
        self._column = fill(QVBoxLayout(self), (0, 3), spacing=8)
        self._add(QLabel(pixmap=application_icon().pixmap(72)))
        if app.opening:
            self._add(TextLabel(f"Opening {folder_name(app.opening)}…", "title"))
            self._column.addSpacing(10)
            bar = QProgressBar(maximum=0)
            bar.setFixedWidth(240)
            self._add(bar)
        else:
            self._add_start_options(app)
        self._column.addStretch(4)

    def _add_start_options(self, app: AppState) -> None:
        self._add(TextLabel("Drop a folder of images here", "title"))
        self._add(TextLabel("Show a few examples of each class, and the folder sorts itself.", "muted"))
        self._add(TextLabel("Your images are never changed, and never leave this computer.", "muted"))
        first = button("Open a folder…", lambda: open_folder(app, self), "primary")
        second = button("Open a project…", lambda: open_project(app, self))
        fill(self._column, 14, in_row(STRETCH, first, second, STRETCH))
        self._add(button(TRY_THE_DEMO, partial(app.open, demo_folder()), "quiet"))
        self.setFocusProxy(first)
        recent = app.settings.now.recent
        if recent:
            self._column.addSpacing(22)
            self._add(TextLabel("Recent", "heading"))
            self._column.setSpacing(5)
        for project, folder in recent[:6]:
            title = self.fontMetrics().elidedText(readable(folder), Qt.TextElideMode.ElideLeft, 520)
            link = button(title, partial(app.open, Path(project)), "quiet")
            link.setToolTip(for_tooltip(project))
            self._add(link)

    def _add(self, widget: QWidget) -> None:
        self._column.addWidget(widget, alignment=Qt.AlignmentFlag.AlignHCenter)
