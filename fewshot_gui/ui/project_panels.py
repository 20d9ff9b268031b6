"""The panels of an open project: the bins, the page in front, and beside it the inspector or the exports."""

from typing import TypeVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QSplitter, QStackedWidget, QWidget

from fewshot_gui.ui.dialogs.adapt import AdaptStrip
from fewshot_gui.ui.next_step import NextStep
from fewshot_gui.ui.painting import has_long_names
from fewshot_gui.ui.panels.banner import ProblemBanner
from fewshot_gui.ui.panels.bins import Bins
from fewshot_gui.ui.panels.browser import Browser
from fewshot_gui.ui.panels.inspector import Inspector
from fewshot_gui.ui.panels.status import StatusLine
from fewshot_gui.ui.panels.viewer import Viewer
from fewshot_gui.ui.places import PLACES, PlaceBar
from fewshot_gui.ui.results.exports import ExportPanel
from fewshot_gui.ui.sequences.settings import CameraTrapOffer
from fewshot_gui.ui.state import screen
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import stack

View = TypeVar("View", bound=QWidget)
_SIDE_WIDTH = 320


def _bins_width(project: ProjectState) -> int:
    """Return one of two widths, so that the images shift only once."""
    return 300 if has_long_names(project.snapshot) else 240


class ProjectPanels(QWidget):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project, self._bins_width = project, _bins_width(project)
        self.problem_banner = ProblemBanner(project)
        self.trap_offer = CameraTrapOffer(project)
        self.bins = Bins(project)
        self.places = PlaceBar(project)
        self.pages = self.places.pages
        self.browser = self.view(Browser)
        self.inspector = Inspector(project)
        self.exports = ExportPanel(project, self.places.go_checking)
        self.status = StatusLine(project)
        self.next_step = NextStep(project)
        self.adapting = AdaptStrip(project)
        self._side = QStackedWidget()
        self._side.addWidget(self.inspector)
        self._side.addWidget(self.exports)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for panel in (self.bins, self.pages, self._side):
            self._splitter.addWidget(panel)
        self._splitter.setStretchFactor(1, 1)
        self._splitter.setSizes([self._bins_width, 500, _SIDE_WIDTH])
        banners = self.problem_banner, self.trap_offer
        stack(self, self.places, *banners, (self._splitter, 1), self.adapting, self.next_step, self.status)
        self.viewer = Viewer(project, self)
        self.setFocusProxy(self.places.current)

        self._side_timer = QTimer(self, singleShot=True, interval=round(1000 * screen.REACTION_SECONDS))
        self._side_timer.timeout.connect(self._show_side_between_clicks)
        project.selection.changed.connect(self._show_side_soon)
        project.watch({"classes", "listing"}, self._show_side_soon)
        project.watch({"classes"}, self._widen_bins)
        project.place_wanted.connect(self.show_place)
        project.images_wanted.connect(self.focus_images)
        self.pages.currentChanged.connect(self.focus_images)
        for page in self.places.sections:
            page.appearing.connect(self._show_side)

    def view(self, kind: type[View]) -> View:
        """Return the page of a class in `PLACES`."""
        return next(page for page in self.places.sections if isinstance(page, kind))

    def show_view(self, kind: type[QWidget]) -> None:
        self.pages.setCurrentWidget(self.view(kind))

    def show_place(self, title: str) -> None:
        self.places.show_place(list(PLACES).index(title))

    def focus_images(self) -> None:
        self.places.current.setFocus()

    def focus_filter(self, *, search: bool = False) -> None:
        self.show_view(Browser)
        field = self.browser.filters.search if search else self.browser.filters.name
        field.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def choose_column(self) -> None:
        self.show_view(Browser)
        self.browser.filters.choose_column()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewer.setGeometry(self.rect().adjusted(0, 0, 0, -self.status.height()))

    def _show_side_soon(self) -> None:
        if not self._side_timer.isActive():
            self._side_timer.start()

    def _show_side_between_clicks(self) -> None:
        """Open or close the inspector, which moves the tiles, but never during a click or a drag."""
        if QApplication.mouseButtons() or QApplication.activeModalWidget():
            self._side_timer.start()
        elif self._side.currentWidget() is self.inspector:
            self._side.setVisible(self.places.current.wants_inspector())

    def _show_side(self) -> None:
        page = self.places.current
        formats = self.places.sections[page].exports
        if formats:
            self._project.selection.clear()  # or a key would label an image that is out of sight
            self.exports.offer(formats, page.export)
        self._side.setCurrentWidget(self.exports if formats else self.inspector)
        self._side.setVisible(bool(formats) or page.wants_inspector())
        self.bins.setVisible(page.wants_bins())
        self._splitter.refresh()  # now, since the page may go by its size

    def _widen_bins(self) -> None:
        """Make room for a longer name, unless the user has chosen another width."""
        (bins, pages, side), wanted = self._splitter.sizes(), _bins_width(self._project)
        if bins == self._bins_width < wanted:
            self._bins_width = wanted
            self._splitter.setSizes([wanted, pages + bins - wanted, side or _SIDE_WIDTH])
