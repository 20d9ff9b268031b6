"""The panel beside a result: how far it has been checked, and the ways to export it."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QScrollArea, QVBoxLayout, QWidget

from fewshot_gui.exchange import FORMATS
from fewshot_gui.items import ImageStatus, Status, counted, is_guess
from fewshot_gui.ui.dialogs.export import ExportDialog
from fewshot_gui.ui.formatting import count_items
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, ProgressBar, button, fill, plain_label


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
    if snapshot.sequences:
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
        self.statement = plain_label(wrap=True)
        self._bar = ProgressBar()
        self._check = button("Check the guesses", check)
        self._offers = QWidget()
        content = QWidget()
        self.setWidget(content)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._column = fill(QVBoxLayout(content), margins=(16, 14, 16, 10), spacing=8)
        fill(self._column, plain_label("How far this is checked", "heading"), self._bar, self.statement)
        fill(self._column, self._check, 14, plain_label("Export", "heading"), self._offers)
        fill(self._column, button("Other formats…", lambda: ExportDialog(project).open(), "quiet"), STRETCH)
        project.watch({"predictions", "image_status", "sequences"}, self._describe)

    def offer(self, formats: Sequence[str], export: Callable[[str], None]) -> None:
        """List those of the formats that suit the project, each with a button that calls `export`."""
        old, self._offers, self.buttons = self._offers, QWidget(), {}
        column = fill(QVBoxLayout(self._offers), margins=(0, 0, 0, 0), spacing=3)
        for name in formats:
            spec = FORMATS[name]
            if spec.suits(self._project.snapshot):
                role = "" if self.buttons else "primary"
                self.buttons[name] = button(f"{spec.title}…", partial(export, name), role)
                fill(column, self.buttons[name], plain_label(f"{spec.summary}.", "note", wrap=True), 7)
        self._column.replaceWidget(old, self._offers)
        old.hide()
        old.deleteLater()
        self._describe()

    def showEvent(self, event: QShowEvent) -> None:
        self._describe()

    def _describe(self) -> None:
        if self.isVisible():
            done, total, text = describe_checking(self._project)
            self._bar.show_share(done, total)
            self.statement.setText(text)
            self._check.setVisible(done < total)
