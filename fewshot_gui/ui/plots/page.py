"""The base classes of the plots."""

from collections.abc import Collection
from typing import Any, Generic

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.calls import Call, Reply
from fewshot_gui.items import Rows
from fewshot_gui.ui.dialogs.common import save_picture
from fewshot_gui.ui.painting import CENTRE, draw_text
from fewshot_gui.ui.panels.page import QueryPage
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import button, scrolling_area

NO_EXAMPLES = "Start a class in Sort, and this fills in."


class Plot(QWidget, Generic[Reply]):
    """Draws the reply to one query, and opens the images behind a part of it."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self.project = project
        self._opening = LatestCall(project, self, self._show_rows)
        self._opened = "", Sort.NAME

    def set_reply(self, reply: Reply) -> None:
        raise NotImplementedError

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        """Paint the part of the plot in `area`, or return the text to show in its place."""
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), colours().canvas)
            placeholder = self.draw(painter, event.rect())
            if placeholder:
                draw_text(painter, self.rect(), placeholder, colours().muted, CENTRE)

    def open_images(self, title: str, sort: Sort, query: Call[Rows]) -> None:
        self._opened = title, sort
        self._opening.send(query)

    def _show_rows(self, rows: Rows) -> None:
        title, sort = self._opened
        if self._opening.overtaken:
            return
        if len(rows):
            self.project.order.show_only(title, rows, sort)
        else:
            self.project.say(f"{title}: no images")


class PlotPage(QueryPage[Any]):
    follows: Collection[str] = ("predictions", "classes", "listing")

    def __init__(self, project: ProjectState, plot: Plot[Reply], query: Call[Reply]) -> None:
        super().__init__(project, scrolling_area(plot), query)
        self._plot: Plot[Any] = plot
        self.save = button("Save picture…", lambda: save_picture(project, plot, self.title), "quiet")
        self.header.addWidget(self.save)

    def show_reply(self, reply: Any) -> None:
        self._plot.set_reply(reply)
