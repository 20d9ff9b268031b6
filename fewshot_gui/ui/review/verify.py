"""The tab that finishes a folder: still pages of one class, each answered with Enter."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QWidget

from fewshot_gui.engine import edits, queries
from fewshot_gui.engine.calls import Call
from fewshot_gui.items import Rows
from fewshot_gui.items.replies import Answered, Question
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.labelling import confirm_page, paths_at, screen_is_steady
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.review.example_strip import ExampleStrip
from fewshot_gui.ui.review.marking_grid import MarkingGrid
from fewshot_gui.ui.review.summary import Summary
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, ProgressBar, button, fill, stack

_MOST_NAMED = 12  # images at a time, so that a new class soon gets pages of its own
_WHY_NAMES = "Naming these is quicker than paging. A new name starts a class, which gets pages of its own."
_NO_ROWS: Rows = np.empty(0, np.int64)


@dataclass(frozen=True)
class _AnsweredPage:
    """What it takes to show a page again after Undo."""

    question: Question
    marked: Rows


class Verify(Page):
    """The next page and its thumbnails are fetched ahead, so that Enter shows it at once."""

    shows_selection = True

    def __init__(self, project: ProjectState) -> None:
        self.grid, self.examples, self.summary = MarkingGrid(project), ExampleStrip(project), Summary(project)
        self._work, self._body = QWidget(), QStackedWidget()
        super().__init__(project, self._body)
        self.setWindowTitle("Verify")
        self._next: Question | None = None
        self._is_waiting = False
        self._answered: list[_AnsweredPage] = []
        self._skipped = _NO_ROWS
        self._asking = LatestCall(project, self, self._on_question, self._on_failure)
        self._asking_ahead = LatestCall(project, self, self._on_next)

        self.title = ElidedLabel("strong")
        self.flip_button = button("", self.flip, "quiet")
        self.flip_button.setToolTip("Flip what a click means (Ctrl+I)")
        self.skip_button = button("Skip", self.skip, "quiet")
        self.skip_button.setToolTip("Leave these until the end")
        self.answer_button = button("", self.confirm_page, "primary")
        self.answer_button.setToolTip("Answer this page and show the next (Enter)")
        self.header.insertWidget(0, self.title, 3)
        self.header.removeWidget(self.advice)
        fill(self.header, self.flip_button, self.skip_button, self.answer_button)
        self.progress, self._bar = ElidedLabel("muted"), ProgressBar()
        self._bar.setFixedWidth(90)
        footer = fill(QHBoxLayout(), (self.advice, 1), self.progress, self._bar, margins=(16, 2, 14, 6))
        footer.setSpacing(8)
        stack(self._work, self.examples, (self.grid, 1), footer)
        self._body.addWidget(self._work)
        self._body.addWidget(self.summary)
        self.setFocusProxy(self.grid)
        self.grid.entered.connect(self.confirm_page)
        self.grid.marked_changed.connect(self._describe)
        self._describe()

    def wants_inspector(self) -> bool:
        return self.grid.question.name is None and len(self.grid.rows) > 0

    def confirm_page(self) -> None:
        """Store a yes or a no for every image on the page as one undo step, and show the next page."""
        grid, project = self.grid, self.project
        if grid.question.name is None:
            confirm_page(project, grid.rows)
            return
        if not screen_is_steady(project):
            return
        if not grid.load(grid.rows):
            project.say(
                "Nothing was labelled, because some images were still loading. Look, then press again."
            )
            return
        name, (yes, no) = grid.question.name, self._verdicts()
        shown = _AnsweredPage(
            Question(name, grid.open_rows(), not grid.question.marks_mean_yes), grid.question.marked
        )

        def report(reply: Answered) -> None:
            self._answered.append(shown)
            project.say(f"{name}: {len(yes):,} yes, {len(no):,} no")

        given = {name: paths_at(project, yes)}, {name: paths_at(project, no)}
        project.send(edits.answer(*given, on_conflict="keep", title=f"Verify a page of {name}"), report)
        self._advance()

    def flip(self) -> None:
        """Switch between marking the images that do not belong and marking those that do."""
        self.grid.set_marks(_NO_ROWS, mean_yes=not self.grid.question.marks_mean_yes)

    def skip(self) -> None:
        self._skipped = np.union1d(self._skipped, self.grid.open_rows())
        self._advance()

    def ask(self) -> None:
        self._next = None
        self._set_waiting(True)
        self._asking.send(self._request())

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        grid, project = self.grid, self.project
        if (
            "classes" in fields
            and grid.question.name
            and project.follow_class(grid.question.name) != grid.question.name
        ):
            self._next, self._answered = None, []
            if (name := project.follow_class(grid.question.name)) is None:
                self._show(None)
            grid.question.name = name
        if "listing" in fields:
            self._next, self._answered = None, []
            self._skipped, grid.question.marked = map(project.follow, (self._skipped, grid.question.marked))
        if not fields & {"listing", "predictions", "classes", "reading", "image_status"}:
            return False
        if (
            self._answered
            and grid.is_open((last := self._answered[-1]).question.rows, last.question.name).all()
        ):
            self._show(self._answered.pop().question, last.marked)  # it was undone
        self._describe()
        # A call is dropped when the listing changes.
        return "listing" in fields if self._is_waiting else not len(grid.open_rows())

    def showEvent(self, event: QShowEvent) -> None:
        self._stale |= self._is_waiting or not len(self.grid.open_rows())
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.project.screen.set_loading(self, False)
        self._next = None  # answers given elsewhere may outdate it

    def _request(self, after: Question | None = None) -> Call[Question | None]:
        names = min(self.grid.capacity(captions=True), _MOST_NAMED)
        return queries.next_question(self.grid.capacity(captions=False), names, self._skipped, after)

    def _advance(self) -> None:
        known = [each.name for each in self.project.snapshot.classes]
        ahead = self._next
        if ahead and ahead.name in known and self.grid.is_open(ahead.rows, ahead.name).all():
            self._show(ahead)
        else:
            self.ask()

    def _on_question(self, question: Question | None) -> None:
        if self._asking.overtaken or not self._is_waiting:
            return
        if question is None and len(self._skipped):  # only the skipped ones are left
            self._skipped = _NO_ROWS
            self.ask()
        else:
            self._show(question)

    def _on_failure(self, message: str) -> None:
        self._show(None)
        self.project.warn(message)

    def _on_next(self, question: Question | None) -> None:
        if not self._asking_ahead.overtaken and not self._is_waiting:
            self._next = question
            if question:
                self.grid.load(question.rows)
                self.examples.load(question.name)

    def _show(self, question: Question | None, marked: Rows = _NO_ROWS) -> None:
        grid, snapshot = self.grid, self.project.snapshot
        self._next, grid.question.name = None, question.name if question else None
        self._set_waiting(False)
        if snapshot.reading.progress:
            placeholder = "Pages appear as the folder is read."
        else:
            placeholder = "No image is left that the model has read."
        grid.set_rows(question.rows if question else _NO_ROWS, placeholder)
        grid.set_marks(marked, mean_yes=bool(question and not question.mostly_right))
        if question and self.isVisible():
            self.project.screen.images_changed()  # also if only the class differs
            self.project.selection.clear()
            if question.name:
                self._asking_ahead.send(self._request(after=question))
            else:
                grid.go_to(0)

    def _set_waiting(self, waiting: bool) -> None:
        self._is_waiting = waiting
        self.project.screen.set_loading(self, waiting)

    def _verdicts(self) -> tuple[Rows, Rows]:
        """Return the rows that would get a yes, and those that would get a no."""
        rows = self.grid.open_rows()
        is_yes = np.isin(rows, self.grid.question.marked) == self.grid.question.marks_mean_yes
        return rows[is_yes], rows[~is_yes]

    def _describe(self) -> None:
        grid, counts = self.grid, self.project.counts
        is_done = counts.answered > 0 and not counts.open and not self.project.snapshot.reading.progress
        had_focus = self.isAncestorOf(self.window().focusWidget() or self.window())
        self._body.setCurrentWidget(self.summary if is_done else self._work)
        if had_focus and not is_done:
            grid.setFocus()
        self.examples.show_class(grid.question.name, _WHY_NAMES if len(grid.rows) else "")
        for each in (self.flip_button, self.answer_button):
            each.setVisible(grid.question.name is not None and not is_done)
        self.skip_button.setVisible(len(grid.rows) > 0 and not is_done)
        if is_done or not len(grid.rows):
            title, advice = "", ""
        elif grid.question.name is None:
            title = "What are these?"
            advice = "Press a class's key or type its name. Enter confirms the prediction."
        else:
            some, which = ("any", "are") if grid.question.marks_mean_yes else ("all", "are not")
            title = f"Are {some} of these {grid.question.name}? Click those that {which}."
            advice = "Arrows and Space mark too. A class's key or name labels one image."
            self.flip_button.setText(
                "Flip: most are" if grid.question.marks_mean_yes else "Flip: most are not"
            )
            yes, no = map(len, self._verdicts())
            self.answer_button.setText(f"{yes} yes, {no} no")
        self.title.setText(readable(title))
        self.advice.setText(advice)
        progress = f"{counts.answered:,} done, {counts.open:,} to go"
        if counts.unfinished_images:
            progress += f", and {count(counts.unfinished_images, 'image')} to check for missed objects"
        self.progress.setText(progress)
        self._bar.show_share(counts.answered, counts.answered + counts.open)
