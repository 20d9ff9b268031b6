"""The main window: the menus, a banner for problems, and the welcome page or a project's panels."""

from PySide6.QtCore import QByteArray, QMimeData, QPoint, QSize
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QDialog, QMainWindow, QWidget

from fewshot_gui.errors import FewshotError
from fewshot_gui.locations import folder_name
from fewshot_gui.ui.actions import MENUS
from fewshot_gui.ui.drops import DropTarget, read_drop
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.labelling import add_examples
from fewshot_gui.ui.menus import Menus
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.panels.welcome import Welcome, application_icon
from fewshot_gui.ui.project_panels import ProjectPanels
from fewshot_gui.ui.state.app import AppState
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.theme import apply_theme
from fewshot_gui.ui.widgets import stack


class Window(QMainWindow):
    def __init__(self, engine: EngineClient) -> None:
        super().__init__()
        self.app = AppState(self, engine)
        self._apply_theme()
        self.banner = Banner()
        self.panels: ProjectPanels | None = None
        self._page = QWidget()
        self._menus = Menus(self.app, self, MENUS)
        centre = QWidget()
        self.setCentralWidget(centre)
        self._column = stack(centre, self.banner, (self._page, 1))
        self.setWindowIcon(application_icon())
        DropTarget(self, self._drop, outside_only=True)
        if not self.restoreGeometry(
            QByteArray.fromBase64(self.app.settings.now.geometry.encode(errors="ignore"))
        ):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)) - QSize(0, 30))
        self.app.changed.connect(self._show_page)
        self.app.warned.connect(self.banner.warn)
        self.app.settings.changed.connect(self._apply_theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._show_page()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.app.settings.update(geometry=bytes(self.saveGeometry().toBase64().data()).decode())
        self.app.close()

    def _apply_theme(self) -> None:
        apply_theme(self.app.settings.now.theme)

    def _show_page(self) -> None:
        project, old = self.app.project, self._page
        if self.panels:
            for dialog in self.findChildren(QDialog):  # they were about the project that has closed
                dialog.close()
        if self.app.opening:
            self.banner.hide()
        self.panels = ProjectPanels(project) if project else None
        self._page = self.panels or Welcome(self.app)
        self._column.replaceWidget(old, self._page)
        old.hide()
        old.deleteLater()
        self._page.setFocus()
        self._menus.attach(self.panels)
        self.setWindowTitle(
            f"{readable(folder_name(project.snapshot.folder))} - Fewshot" if project else "Fewshot"
        )

    def _drop(self, data: QMimeData, point: QPoint) -> None:
        """Take a drop away from the bins: open a folder or a project, or add images as examples."""
        project = self.app.project
        try:
            dropped = read_drop(data, project.snapshot.folder if project else None)
        except FewshotError as error:
            self.banner.warn(str(error))
            return
        target = dropped.project or next(iter(dropped.folders), None)
        if target:
            self.app.open(target)
        elif project:
            add_examples(project, dropped)
        else:
            self.banner.warn("Those are single files. Drop the folder that holds your images.")
