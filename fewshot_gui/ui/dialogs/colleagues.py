"""Taking in a colleague's project: settling the disagreements, and seeing how well the two agree."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QHeaderView, QTabWidget, QWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import ItemTable, counted
from fewshot_gui.items.agreement import Agreement
from fewshot_gui.items.imported import Conflicts, Disagreement, Imported, Said
from fewshot_gui.ui.dialogs.common import Dialog, ask_text, inform, list_files
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import for_menu
from fewshot_gui.ui.large_image import PathView
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import STRETCH, TextLabel, button, fill, in_column, in_row, widget_of

_TICK = "✓ "


def ask_for_name(project: ProjectState) -> None:
    """Ask for the name that the user's later answers carry."""

    def save(name: str) -> None:
        project.send(
            queries.author_name(name), lambda now: project.say(f"Your answers now carry the name {now}")
        )

    prompt = "The name that your answers carry from now on, in every project:"
    project.send(
        queries.author_name(), lambda now: ask_text(project.window, "Your Name", prompt, now or "", save)
    )


def merge_project(project: ProjectState, file: Path, taken: frozenset[Disagreement] | None = None) -> None:
    """Import a project file. If the two disagree, the user settles that first."""

    def follow(result: Imported | Conflicts) -> None:
        if isinstance(result, Conflicts):
            SettleDialog(project, file.name, result.if_kept, partial(merge_project, project, file)).open()
            return
        summary = f"Imported {file.name}: {result}"
        project.say(summary)
        if result.unmatched:
            list_files(project.window, "Labels that did not match", f"{summary}.", result.unmatched)
        elif result.agreement and result.agreement.compared and taken is None:
            inform(project.window, f"Import {file.name}", _agreement(result.agreement), size=(620, 440))
        rows = _rows(project.snapshot.listing, result.disagreements)
        if rows:
            project.order.show_only("Disagreements", np.array(rows))  # in case neither was right

    JobDialog(project, "Importing", edits.merge_project(file, taken), follow)


class SettleDialog(Dialog):
    """Lists the disagreements beside their image, and calls `then` with those that go their way."""

    def __init__(
        self,
        project: ProjectState,
        name: str,
        merged: Imported,
        then: Callable[[frozenset[Disagreement]], None],
    ) -> None:
        super().__init__(project.window, f"Import {name}")
        self._disagreements = merged.disagreements
        self._taken: set[Disagreement] = set()
        self.list = ShortTable("Image", "Mine", "Theirs")
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for disagreement in merged.disagreements:
            self.list.add(disagreement.path)
        self.image = PathView(project)
        self._sides = [button("", partial(self.settle, theirs=theirs)) for theirs in (False, True)]
        self._authors = [TextLabel(role="muted", wrap=True) for _ in self._sides]
        self.tally = TextLabel(role="muted")
        tabs = QTabWidget()
        tabs.addTab(self._page(), counted(len(merged.disagreements), "disagreement"))
        assert merged.agreement
        tabs.addTab(_agreement(merged.agreement), "Agreement")
        fill(self.column, (tabs, 1))
        self.add_buttons("Import", lambda: then(frozenset(self._taken)))
        for key, theirs in ((Qt.Key.Key_Left, False), (Qt.Key.Key_Right, True)):
            QShortcut(
                QKeySequence(key),
                self.list,
                partial(self.settle, theirs=theirs),
                context=Qt.ShortcutContext.WidgetShortcut,
            )
        self.list.currentItemChanged.connect(self._show_current)
        self.resize(project.window.size() * 0.85)  # first, since names are shortened to fit
        self._settle_all(theirs=False)
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self.list.setFocus()

    def settle(self, *, theirs: bool) -> None:
        """Choose a side for the current disagreement, and go to the next."""
        place = self.list.currentIndex().row()
        self._mark(place, theirs)
        self.list.setCurrentIndex(self.list.model().index(min(place + 1, len(self._disagreements) - 1), 0))

    def _page(self) -> QWidget:
        advice = TextLabel(
            "Left keeps yours, and Right takes theirs. Nothing changes until you import.", "muted", wrap=True
        )
        every = (
            button(text, partial(self._settle_all, theirs=theirs), "quiet")
            for text, theirs in (("Keep all mine", False), ("Take all theirs", True))
        )
        left = in_column(advice, (self.list, 1), in_row(self.tally, STRETCH, *every))
        sides = ((in_column(*side), 1) for side in zip(self._sides, self._authors, strict=True))
        right = in_column((self.image, 1), in_row(*sides))
        return widget_of(in_row((left, 1), (right, 1), spacing=16))

    def _settle_all(self, *, theirs: bool) -> None:
        for place in range(len(self._disagreements)):
            self._mark(place, theirs)

    def _mark(self, place: int, theirs: bool) -> None:
        disagreement, item = self._disagreements[place], self.list.lines[place]
        (self._taken.add if theirs else self._taken.discard)(disagreement)
        item.setText(1, str(disagreement.mine) if theirs else f"{_TICK}{disagreement.mine}")
        item.setText(2, f"{_TICK}{disagreement.theirs}" if theirs else str(disagreement.theirs))
        self.tally.setText(
            f"{len(self._disagreements) - len(self._taken):,} mine, {len(self._taken):,} theirs"
        )

    def _show_current(self) -> None:
        disagreement = self._disagreements[self.list.currentIndex().row()]
        self.image.show_path(disagreement.path, disagreement.box)
        sides = zip(
            self._sides,
            self._authors,
            (disagreement.mine, disagreement.theirs),
            ("← Mine: {}", "Theirs: {} →"),
            strict=True,
        )
        for side, author, said, pattern in sides:
            name = self.fontMetrics().elidedText(str(said), Qt.TextElideMode.ElideMiddle, self.width() // 7)
            side.setText(for_menu(pattern.format(name)))
            author.setText(_who_and_when(said))


def _rows(listing: ItemTable, disagreements: Iterable[Disagreement]) -> list[int]:
    found = (listing.row(disagreement.path, disagreement.box) for disagreement in disagreements)
    return sorted({row for row in found if row is not None})


def _who_and_when(said: Said) -> str:
    when = said.time and f"{datetime.fromtimestamp(said.time):%Y-%m-%d %H:%M}"
    return ", ".join(filter(None, [said.author, when or None]))


def _agreement(agreement: Agreement) -> QWidget:
    """Return a page with kappa, and a row for each class, the least agreed first."""
    rows = ShortTable("Class", "Kappa", "Both", "Only me", "Only them")
    for entry in sorted(agreement.classes, key=lambda entry: 2 if entry.kappa is None else entry.kappa):
        counts = (f"{number:,}" for number in (entry.both, entry.only_mine, entry.only_theirs))
        rows.add(entry.label, "" if entry.kappa is None else f"{entry.kappa:.2f}", *counts)
    rows.header().setStretchLastSection(False)
    rows.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    notes = "Kappa is 1 for full agreement, and 0 for as much as chance gives."
    if agreement.inherited:
        notes += (
            f" It leaves out the answers to {counted(agreement.inherited, 'image')} that one project had "
            "from the other, by a copy or an import: those are not independent."
        )
    summary = f"You {agreement}." if agreement.compared else f"{str(agreement).capitalize()}."
    return widget_of(
        in_column(TextLabel(summary, "strong", wrap=True), TextLabel(notes, "muted", wrap=True), rows)
    )
