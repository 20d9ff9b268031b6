"""The four places of the window, the sections of each, and the bar that chooses among them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QPushButton, QStackedWidget, QTabBar

from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.panels.browser import Browser
from fewshot_gui.ui.panels.groups import GroupsPage, RepeatsPage
from fewshot_gui.ui.panels.odd import OddPage
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.panels.unknown import UnknownPage
from fewshot_gui.ui.plots.confusion import ConfusionPage
from fewshot_gui.ui.plots.histograms import HistogramsPage
from fewshot_gui.ui.plots.map import MapPage
from fewshot_gui.ui.requirements import FINDER, NORMAL_CLASS, NOTHING, SEQUENCES, Requirement, without
from fewshot_gui.ui.results.activity import ActivityPage, RecordsPage, StationsPage
from fewshot_gui.ui.results.classes import ClassesPage
from fewshot_gui.ui.results.counts import CountsPage
from fewshot_gui.ui.results.shares import SharesPage
from fewshot_gui.ui.review.check import Check
from fewshot_gui.ui.sequences.page import SequencesPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, button, fill


@dataclass(frozen=True)
class Section:
    """One page of a place. Its `windowTitle` names it."""

    page: Callable[[ProjectState], Page]
    requires: Requirement = NOTHING  # of the job; never a stage of the work
    exports: tuple[str, ...] = ()  # the formats that are offered beside it, the main one first
    checks_results: bool = False  # "Check the guesses" leads to the first such section


PLACES = {
    "Sort": (
        Section(ImagesPage, FINDER, checks_results=True),
        Section(SequencesPage, SEQUENCES, checks_results=True),
        Section(OddPage, NORMAL_CLASS),
        Section(Browser),
        Section(GroupsPage),
        Section(UnknownPage, without(NORMAL_CLASS)),
        Section(RepeatsPage, without(SEQUENCES)),
    ),
    "Check": (Section(Check, checks_results=True),),
    "Distances": (
        Section(HistogramsPage),
        Section(MapPage),
        Section(ConfusionPage),
    ),
    "Results": (
        Section(
            CountsPage,
            FINDER,
            exports=("count-intervals", "count-table", "image-counts", "csv", "coco", "yolo", "geojson"),
        ),
        Section(RecordsPage, SEQUENCES, exports=("records", "detections", "camtrap-dp")),
        Section(StationsPage, SEQUENCES, exports=("records", "detections")),
        Section(ActivityPage, SEQUENCES, exports=("records", "html")),
        Section(ClassesPage, exports=("csv", "sorted", "counts", "folders", "html")),
        Section(SharesPage, exports=("shares",)),
    ),
}


class PlaceBar(QFrame):
    """A tab for each place, then a button for each section of the one in front. `pages` holds them all."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project, self._kind = project, project.snapshot.kind
        self.pages = QStackedWidget()
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.buttons: dict[Page, QPushButton] = {}
        self.sections: dict[Page, Section] = {}
        self._places: dict[Page, int] = {}
        self._last_shown: dict[int, Page] = {}  # by place
        for title, sections in PLACES.items():
            place = self.tabs.addTab(title)
            for section in sections:
                self._add_page(section, place)
        fill(
            QHBoxLayout(self), self.tabs, 28, *self.buttons.values(), STRETCH, margins=(8, 0, 8, 0), spacing=4
        )
        self.tabs.currentChanged.connect(self.show_place)
        self.pages.currentChanged.connect(self._show_buttons)
        project.watch({"kind"}, self._follow_job)
        self._show_first_page()
        self._show_buttons()

    @property
    def current(self) -> Page:
        page = self.pages.currentWidget()
        assert isinstance(page, Page)
        return page

    def pages_of(self, place: int) -> list[Page]:
        """Return the pages of a place that apply to the project's job."""
        kind = self._project.snapshot.kind
        return [
            page
            for page, own in self._places.items()
            if own == place and self.sections[page].requires.is_met_by(kind)
        ]

    def show_place(self, place: int) -> None:
        """Show the page of a place that was last in front."""
        self.pages.setCurrentWidget(self._last_shown.get(place) or self.pages_of(place)[0])

    def go_checking(self) -> None:
        """Show the page on which the job's results are checked: whole images, whole visits, or Check."""
        pages = (page for place in range(len(PLACES)) for page in self.pages_of(place))
        self.pages.setCurrentWidget(next(page for page in pages if self.sections[page].checks_results))

    def next_place(self) -> None:
        self.show_place((self.tabs.currentIndex() + 1) % len(PLACES))

    def next_section(self) -> None:
        pages = self.pages_of(self.tabs.currentIndex())
        following = pages.index(self.current) + 1 if self.current in pages else 0
        self.pages.setCurrentWidget(pages[following % len(pages)])

    def _add_page(self, section: Section, place: int) -> None:
        page = section.page(self._project)
        self.sections[page], self._places[page] = section, place
        self.buttons[page] = button(page.windowTitle(), partial(self._show_page, page), "section")
        self.buttons[page].setCheckable(True)
        self.pages.addWidget(page)
        page.windowTitleChanged.connect(self.buttons[page].setText)
        page.wanted.connect(partial(self._show_page, page))

    def _show_page(self, page: Page) -> None:
        self.pages.setCurrentWidget(page)
        self._show_buttons()

    def _show_first_page(self) -> None:
        """Show the page on which the job begins. Without examples, groups are the quickest start."""
        page = self.pages_of(0)[0]
        if isinstance(page, Browser) and not self._project.snapshot.is_taught:
            page = next(other for other in self.sections if isinstance(other, GroupsPage))
        self._show_page(page)

    def _follow_job(self) -> None:
        if self._kind != self._project.snapshot.kind:
            self._kind, self._last_shown = self._project.snapshot.kind, {}
            self._show_first_page()

    def _show_buttons(self) -> None:
        place = self._places[self.current]
        self._last_shown[place] = self.current
        self.tabs.setCurrentIndex(place)
        pages = self.pages_of(place)
        for page, section_button in self.buttons.items():
            section_button.setVisible(page in pages and len(pages) > 1)
            section_button.setChecked(page is self.current)
