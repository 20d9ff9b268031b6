"""The panels of an open project, side by side."""

from pkgutil import resolve_name
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from fewshot_gui.ui.dialogs.adapt import AdaptStrip
from fewshot_gui.ui.next_step import NextStep
from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.panels.bins import Bins
from fewshot_gui.ui.panels.browser import Browser
from fewshot_gui.ui.panels.inspector import Inspector
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.panels.problem_banner import ProblemBanner
from fewshot_gui.ui.panels.status import StatusLine
from fewshot_gui.ui.panels.viewer import Viewer
from fewshot_gui.ui.review.unknown import Unknown
from fewshot_gui.ui.sequences.page import SequencesPage
from fewshot_gui.ui.sequences.settings import CameraTrapOffer
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import stack

VIEWS = (
    "objects.images:ImagesPage",
    "panels.browser:Browser",
    "sequences.page:SequencesPage",
    "review.to_review:ToReview",
    "review.verify:Verify",
    "review.unknown:Unknown",
    "review.repeats:Repeats",
    "sequences.activity:ActivityPage",
    "plots.shares:SharesPage",
    "objects.counts:CountsPage",
    "plots.map:MapPage",
    "plots.histograms:HistogramsPage",
    "plots.confusion:ConfusionPage",
)
"""The tabs in order, as `module:class` within this package.

Each is made from a `ProjectState` and titled by its `windowTitle`. Most subclass `GridPage` or `PlotPage`.
A `Page`'s tab is hidden while its `is_useful` is False, unless it is the one in front.
"""

View = TypeVar("View", bound=QWidget)


def _bins_width(project: ProjectState) -> int:
    """Return one of two widths, so that the images shift only once."""
    return 330 if any(len(each.name) > 16 for each in project.snapshot.classes) else 226


class ProjectPanels(QWidget):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self.problem_banner = ProblemBanner(project)
        self.trap_offer = CameraTrapOffer(project)
        self.bins = Bins(project)
        self._views: list[QWidget] = [resolve_name(f"{__package__}.{view}")(project) for view in VIEWS]
        self.browser = self.view(Browser)
        self.inspector = Inspector(project)
        self.status = StatusLine(project)
        self.next_step = NextStep(project)
        self.adapting = AdaptStrip(project)

        self.pages = QTabWidget()
        self.pages.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for page in self._views:
            self.pages.addTab(page, page.windowTitle())
            page.windowTitleChanged.connect(self._name_tabs)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for panel in (self.bins, self.pages, self.inspector):
            self._splitter.addWidget(panel)
        self._splitter.setStretchFactor(1, 1)
        self._project, self._bins_width = project, _bins_width(project)
        self._splitter.setSizes([self._bins_width, 500, 304])
        project.watch({"classes"}, self._widen_bins)
        stack(
            self,
            self.problem_banner,
            self.trap_offer,
            (self._splitter, 1),
            self.adapting,
            self.next_step,
            self.status,
        )
        self.viewer = Viewer(project, self)
        if not project.snapshot.kind.has_boxes:
            self.show_view(Browser if project.snapshot.is_taught else Unknown)
        self.view(ImagesPage).wanted.connect(lambda: self.show_view(ImagesPage))
        if project.snapshot.sequences:
            self.show_view(SequencesPage)
        self.view(SequencesPage).wanted.connect(lambda: self.show_view(SequencesPage))
        self.setFocusProxy(self.pages.currentWidget())
        self.browser.wanted.connect(lambda: self.show_view(Browser))
        self.pages.currentChanged.connect(self.focus_images)
        self.pages.currentChanged.connect(self._show_useful_tabs)
        project.changed.connect(self._show_useful_tabs)
        project.images_wanted.connect(self.focus_images)
        self._show_useful_tabs()

    def view(self, kind: type[View]) -> View:
        """Return the tab of a class in `VIEWS`."""
        return next(each for each in self._views if isinstance(each, kind))

    def show_view(self, kind: type[QWidget]) -> None:
        """Bring a tab to the front, even if it was hidden."""
        self.pages.setCurrentWidget(self.view(kind))

    def focus_images(self) -> None:
        self.pages.currentWidget().setFocus()

    def focus_filter(self, *, search: bool = False) -> None:
        self.show_view(Browser)
        (self.browser.filters.search if search else self.browser.filters.name).setFocus(
            Qt.FocusReason.ShortcutFocusReason
        )

    def choose_column(self) -> None:
        self.show_view(Browser)
        self.browser.filters.choose_column()

    def next_tab(self) -> None:
        shown = [index for index in range(self.pages.count()) if self.pages.isTabVisible(index)]
        self.pages.setCurrentIndex(shown[(shown.index(self.pages.currentIndex()) + 1) % len(shown)])

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.viewer.setGeometry(self.rect().adjusted(0, 0, 0, -self.status.height()))

    def _widen_bins(self) -> None:
        """Make room for a longer name, unless the user has chosen another width."""
        (bins, pages, inspector), wanted = self._splitter.sizes(), _bins_width(self._project)
        if bins == self._bins_width < wanted:
            self._bins_width = wanted
            self._splitter.setSizes([wanted, pages + bins - wanted, inspector])

    def _name_tabs(self) -> None:
        for index, page in enumerate(self._views):
            self.pages.setTabText(index, page.windowTitle())

    def _show_useful_tabs(self) -> None:
        for index, page in enumerate(self._views):
            useful = page is self.pages.currentWidget() or not isinstance(page, Page) or page.is_useful()
            if useful != self.pages.isTabVisible(index):
                self.pages.setTabVisible(index, useful)
