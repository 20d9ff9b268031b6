"""The panel beside a result: how far it has been checked, and the ways to export it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QVBoxLayout, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import ImageStatus, Status, counted, is_guess
from fewshot_gui.items.exported import FormatOffer
from fewshot_gui.ui.dialogs.export import ask_to_export
from fewshot_gui.ui.formatting import count_items
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, Label, ProgressBar, button, fill, in_column, widget_of


def describe_checking(project: ProjectState) -> tuple[int, int, str]:
    """Return how much of a project is checked, how much there is, and what that means for its results."""
    snapshot, counts = project.snapshot, project.counts
    if snapshot.image_status is not None:  # a missed object is in no crop, so whole images are what counts
        done, total = (
            int(np.count_nonzero(snapshot.image_status == ImageStatus.DONE)),
            len(snapshot.image_status),
        )
        text = f"You have marked {done:,} of {counted(total, 'image')} as done."
        return (
            done,
            total,
            text if done == total else f"{text} In the others, objects may be missed or wrong.",
        )
    if snapshot.kind.has_sequences:
        frames = is_guess(snapshot.predictions.status) & ~snapshot.predictions.in_named_visit
        unchecked = np.unique(snapshot.sequences.number[frames])
        done, total = snapshot.sequences.count - len(unchecked), snapshot.sequences.count
        text = f"You have checked {done:,} of {counted(total, 'sequence')}."
        unknown = project.sequences.count_unknown()
        if unknown:
            missing = f"The tables leave out {counted(unknown, 'sequence')} with a question mark."
            return done, total, f"{text} {missing} The rest are the model's guesses."
    else:
        accepted, done, total = (
            counts.by_status[Status.ACCEPTED],
            counts.answered,
            counts.answered + counts.open,
        )
        text = f"You have labelled {done - accepted:,} of {count_items(snapshot, total)}."
        if accepted:
            text += f" {accepted:,} more were accepted after an audit."
    return (
        done,
        total,
        text if done == total else f"{text} The other {total - done:,} are the model's guesses.",
    )


class ExportPanel(QScrollArea):
    def __init__(self, project: ProjectState, check: Callable[[], None]) -> None:
        super().__init__(widgetResizable=True)
        self._project = project
        self.buttons: dict[str, QPushButton] = {}  # by format
        self._formats: Sequence[str] = ()  # of the page in front
        self._export: Callable[[str], None] = partial(ask_to_export, project)
        self._suitable: dict[str, FormatOffer] = {}
        self._asking = LatestCall(project, self, self._on_formats)
        self.statement = Label(wrap=True)
        self._bar = ProgressBar()
        self._check = button("Check the guesses", check)
        self._offers = QWidget()
        content = QWidget()
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._column = fill(QVBoxLayout(content), margins=(16, 14, 16, 10), spacing=8)
        fill(self._column, Label("How far this is checked", "heading"), self._bar, self.statement)
        fill(self._column, self._check, 14, Label("Export", "heading"), self._offers)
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
                fill(column, self.buttons[name], Label(f"{offer.summary}.", "note", wrap=True), 7)
        old, self._offers = self._offers, widget_of(column)
        self._column.replaceWidget(old, self._offers)
        old.hide()
        old.deleteLater()

    def showEvent(self, event: QShowEvent) -> None:
        self._describe()

    def _describe(self) -> None:
        if self.isVisible():
            done, total, text = describe_checking(self._project)
            self._bar.show_share(done, total)
            self.statement.setText(text)
            self._check.setVisible(done < total)
