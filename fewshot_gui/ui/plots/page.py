"""What the pictures share: a page that asks the engine after each edit, and saving to a file."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QScrollArea, QWidget

from fewshot_gui.project import Workspace
from fewshot_gui.project.pictures import Pictures
from fewshot_gui.ui.dialogs.common import choose_destination
from fewshot_gui.ui.engine.messages import Rows
from fewshot_gui.ui.loop.page import Page
from fewshot_gui.ui.painting import CENTRE
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.state.question import Question
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import button

NO_EXAMPLES = "Drag a few images to a bin, and this fills in."


def picture(workspace: Workspace, question: Callable[..., Any], *arguments: object) -> Future[Any]:
    """In the engine: ask about the project as it is now, without holding up edits."""
    return workspace.later(question, Pictures(workspace), *arguments)


def save_picture(live: LiveProject, widget: QWidget, name: str) -> None:
    """Save all of a widget as a PNG, the part that is scrolled out of sight too."""
    shown, folder = widget.grab(), live.snapshot.folder

    def save(file: Path) -> None:
        if file.resolve().is_relative_to(folder):
            live.warn(f"{file}: this would be among the images. Save it outside their folder.")
        elif shown.save(str(file), "PNG"):
            live.say(f"Saved {file}")
        else:
            live.warn(f"{file}: could not be written. Save it somewhere else.")

    choose_destination(widget, "Save Picture", folder.parent / f"{folder.name} {name.lower()}.png", save)


class Plot(QWidget):
    """Draws one answer of `Pictures`, and opens the images behind a part of it."""

    def __init__(self, live: LiveProject) -> None:
        super().__init__()
        self.live = live
        self._opening = Question(live, self, self._show_rows)
        self._opened = "", Sort.NAME

    def take(self, answer: Any) -> None:
        raise NotImplementedError

    def open_images(self, title: str, sort: Sort, question: Callable[..., Rows], *arguments: object) -> None:
        self._opened = title, sort
        self._opening.ask(picture, question, *arguments)

    def draw_placeholder(self, painter: QPainter, text: str) -> None:
        painter.setPen(colours().muted)
        painter.drawText(self.rect(), CENTRE, text)

    def _show_rows(self, rows: Rows) -> None:
        title, sort = self._opened
        if len(rows):
            self.live.order.show_only(title, rows, sort)
        else:
            self.live.say(f"{title}: no images")


class PlotPage(Page):
    def __init__(
        self, live: LiveProject, title: str, plot: Plot, question: Callable[[Pictures], object]
    ) -> None:
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(plot)
        scroller.setFocusProxy(plot)
        super().__init__(live, scroller)
        self.setWindowTitle(title)
        self._question = question
        self._asking = Question(live, self, plot.take)
        self.save = button("Save…", lambda: save_picture(live, plot, title), "quiet")
        self.header.addWidget(self.save)

    def ask(self) -> None:
        self._asking.ask(picture, self._question)

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(fields & {"verdicts", "bins", "listing"})
