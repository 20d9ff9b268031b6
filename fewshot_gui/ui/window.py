"""The main window: the menus, a banner for problems, and the welcome page or a project's panels."""

from PySide6.QtCore import QByteArray, QMimeData, QPoint, QSize
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QDialog, QMainWindow, QVBoxLayout, QWidget

from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.actions import MENUS
from fewshot_gui.ui.drops import DropTarget, unpack
from fewshot_gui.ui.labelling import add_to_some_class
from fewshot_gui.ui.menus import Menus
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.panels.welcome import Welcome, application_icon
from fewshot_gui.ui.state.client import EngineClient
from fewshot_gui.ui.state.desk import Desk
from fewshot_gui.ui.theme import apply_theme
from fewshot_gui.ui.words import readable
from fewshot_gui.ui.workbench import Workbench


class Window(QMainWindow):
    def __init__(self, engine: EngineClient) -> None:
        super().__init__()
        self.desk = Desk(self, engine)
        self._apply_theme()
        self.banner = Banner()
        self.bench: Workbench | None = None
        self._page = QWidget()
        self._menus = Menus(self.desk, self, MENUS)
        centre = QWidget()
        self._column = QVBoxLayout(centre)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(self.banner)
        self._column.addWidget(self._page, 1)
        self.setCentralWidget(centre)
        self.setWindowIcon(application_icon())
        DropTarget(self, self._drop, outside_only=True)
        if not self.restoreGeometry(
            QByteArray.fromBase64(self.desk.settings.now.geometry.encode(errors="ignore"))
        ):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 900)) - QSize(0, 30))
        self.desk.changed.connect(self._show_page)
        self.desk.warned.connect(self.banner.warn)
        self.desk.settings.changed.connect(self._apply_theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._show_page()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.desk.settings.update(geometry=bytes(self.saveGeometry().toBase64().data()).decode())
        self.desk.close()

    def _apply_theme(self) -> None:
        apply_theme(self.desk.settings.now.theme)

    def _show_page(self) -> None:
        live, old = self.desk.live, self._page
        if self.bench:
            for dialog in self.findChildren(QDialog):  # they were about the project that has closed
                dialog.close()
        if self.desk.opening:
            self.banner.hide()
        self.bench = Workbench(live) if live else None
        self._page = self.bench or Welcome(self.desk)
        self._column.replaceWidget(old, self._page)
        old.hide()
        old.deleteLater()
        self._page.setFocus()
        self._menus.attach(self.bench)
        self.setWindowTitle(f"{readable(live.snapshot.folder.name)} - Fewshot" if live else "Fewshot")

    def _drop(self, data: QMimeData, point: QPoint) -> None:
        """Take a drop away from the bins: open a folder or a project, or add images as examples."""
        live = self.desk.live
        try:
            haul = unpack(data, live.snapshot.folder if live else None)
        except FewshotError as error:
            self.banner.warn(str(error))
            return
        if target := haul.project or next(iter(haul.folders), None):
            self.desk.open(target)
        elif live:
            add_to_some_class(live, self, haul)
        else:
            self.banner.warn("Those are single files. Drop the folder that holds your images.")
