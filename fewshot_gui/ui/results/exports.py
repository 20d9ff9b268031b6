"""The panel beside a result: how far it has been checked, and the ways to export it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QVBoxLayout, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import ImageStatus, Status, counted, is_guess
from fewshot_gui.items.exported import FormatOffer
from fewshot_gui.ui.dialogs.export import ask_to_export
from fewshot_gui.ui.requirements import FINDER, NOTHING, SEQUENCES
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, ProgressBar, TextLabel, button, fill, in_column, widget_of


class Checked(NamedTuple):
    """How much of a project is checked, and what that means for its results."""

    done: int
    total: int
    statement: str
    about_rest: str  # said unless all is done


def _images_checked(project: ProjectState) -> Checked:
    """A missed object is in no crop, so whole images are what counts."""
    status = project.snapshot.image_status
    done = int(np.count_nonzero(status == ImageStatus.DONE))
    statement = f"You have marked {done:,} of {counted(len(status), 'image')} as done."
    return Checked(done, len(status), statement, "In the others, objects may be missed or wrong.")


def _sequences_checked(project: ProjectState) -> Checked:
    sequences, predictions = project.snapshot.sequences, project.snapshot.predictions
    unchecked = len(np.unique(sequences.number[is_guess(predictions.status) & ~predictions.in_named_visit]))
    done, unknown = sequences.count - unchecked, project.sequences.count_unknown()
    statement = f"You have checked {done:,} of {counted(sequences.count, 'sequence')}."
    if unknown:
        statement += f" The tables leave out {counted(unknown, 'sequence')} with a question mark."
    rest = "The rest" if unknown else f"The other {unchecked:,}"
    return Checked(done, sequences.count, statement, f"{rest} are the model's guesses.")


def _items_checked(project: ProjectState) -> Checked:
    counts = project.counts
    accepted, total = counts.by_status[Status.ACCEPTED], counts.answered + counts.open
    statement = f"You have labelled {counts.answered - accepted:,} of {project.snapshot.kind.count(total)}."
    if accepted:
        statement += f" {accepted:,} more were accepted after an audit."
    return Checked(counts.answered, total, statement, f"The other {counts.open:,} are the model's guesses.")


_MEASURES = (FINDER, _images_checked), (SEQUENCES, _sequences_checked), (NOTHING, _items_checked)
"""The first whose requirement is met says how far a project is checked."""


class ExportPanel(QScrollArea):
    def __init__(self, project: ProjectState, check: Callable[[], None]) -> None:
        super().__init__(widgetResizable=True)
        self._project = project
        self.buttons: dict[str, QPushButton] = {}  # by format
        self._formats: Sequence[str] = ()  # of the page in front
        self._export: Callable[[str], None] = partial(ask_to_export, project)
        self._suitable: dict[str, FormatOffer] = {}
        self._asking = LatestCall(project, self, self._on_formats)
        self.statement = TextLabel(wrap=True)
        self._bar = ProgressBar()
        self._check = button("Check the guesses", check)
        self._offers = QWidget()
        content = QWidget()
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._column = fill(QVBoxLayout(content), margins=(16, 14, 16, 10), spacing=8)
        fill(self._column, TextLabel("How far this is checked", "heading"), self._bar, self.statement)
        fill(self._column, self._check, 14, TextLabel("Export", "heading"), self._offers)
        fill(self._column, button("Other formats…", lambda: ask_to_export(project), "quiet"), STRETCH)
        project.watch({"predictions", "image_status", "sequences"}, self._describe)
        project.watch({"listing", "multi_label", "outline_version"}, self._ask_for_formats)

    def offer(self, formats: Sequence[str], export: Callable[[str], None]) -> None:
        """List those of the formats that suit the project, each with a button that calls `export`."""
        self._formats, self._export = formats, export
        self._list_formats()
        self._asking.send(queries.export_formats())
        self._describe()

    def _ask_for_formats(self) -> None:
        if self.isVisible():
            self._asking.send(queries.export_formats())

    def _on_formats(self, suitable: dict[str, FormatOffer]) -> None:
        if suitable != self._suitable:
            self._suitable = suitable
            self._list_formats()

    def _list_formats(self) -> None:
        column, self.buttons = in_column(margins=(0, 0, 0, 0), spacing=3), {}
        for name in self._formats:
            offer = self._suitable.get(name)
            if offer:
                role = "" if self.buttons else "primary"
                self.buttons[name] = button(f"{offer.title}…", partial(self._export, name), role)
                fill(column, self.buttons[name], TextLabel(f"{offer.summary}.", "note", wrap=True), 7)
        old, self._offers = self._offers, widget_of(column)
        self._column.replaceWidget(old, self._offers)
        old.hide()
        old.deleteLater()

    def showEvent(self, event: QShowEvent) -> None:
        self._describe()

    def _describe(self) -> None:
        if self.isVisible():
            kind = self._project.snapshot.kind
            measure = next(measure for requires, measure in _MEASURES if requires.is_met_by(kind))
            done, total, statement, about_rest = measure(self._project)
            self._bar.show_share(done, total)
            self.statement.setText(statement if done == total else f"{statement} {about_rest}")
            self._check.setVisible(done < total)
