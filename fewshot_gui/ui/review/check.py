"""The place Check: it asks what the person needs, and then asks that need's questions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Rows
from fewshot_gui.items.predictions import fully_answered, is_open
from fewshot_gui.items.questions import Question, is_running_low
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.review.class_page import ClassPage
from fewshot_gui.ui.review.need_list import NeedList
from fewshot_gui.ui.review.needs import Need
from fewshot_gui.ui.review.one_image import OneImage
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, ProgressBar, TextLabel, button, fill

_NO_ROWS: Rows = np.empty(0, np.int64)


class Check(Page):
    """Questions are fetched ahead and their images loaded, so that an answer shows the next one at once."""

    title = "Check"

    def __init__(self, project: ProjectState) -> None:
        self.needs, self.class_page, self.one_image = NeedList(project), ClassPage(project), OneImage(project)
        self._waiting = TextLabel(role="muted")
        self._waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._body = QStackedWidget()
        for view in (self.needs, self.class_page, self.one_image, self._waiting):
            self._body.addWidget(view)
        super().__init__(project, self._body)
        # Its width must not hold for the other pages, which have a panel on their right.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.need: Need | None = None
        self.question: Question | None = None  # on screen
        self._queue: list[Question] = []
        self._answered: list[tuple[Question, Rows]] = []  # each with its noes, to show it again after Undo
        self._skipped = _NO_ROWS
        self._passed = self._fixed = 0  # questions that are over, and that the need fixed at its start
        self._unstored = 0  # answers that the engine has yet to confirm
        self._is_fetching = self._fetched_ahead = False
        self._fetching = LatestCall(project, self, self._on_questions, self._on_fetch_failure)

        self.heading, self._bar = ElidedLabel("strong"), ProgressBar(90)
        self.skip_button = button("Skip", self.skip, "quiet")
        self.stop_button = button("Stop for now", self.stop, "quiet")
        self.stop_button.setToolTip("Your answers are kept, and you can go on later")
        self.header.insertWidget(0, self.heading, 100)
        self.header.setStretchFactor(self.advice, 0)
        fill(self.header, self._bar, self.skip_button, self.stop_button, spacing=8)
        self.needs.chosen.connect(self._start)
        self.class_page.answered.connect(self._answer_page)
        self.one_image.answered.connect(self._answer_image)
        self.one_image.deleted.connect(self._delete_box)
        self.one_image.described.connect(self._describe)
        project.check_wanted.connect(self.begin)
        self._show_view(self.needs)

    def wants_inspector(self) -> bool:
        return False

    def wants_bins(self) -> bool:
        return self.need is None  # the questions show their own classes and keys

    def begin(self, kind: type[Need]) -> None:
        """Come to the front, and ask the questions of one need."""
        self._stale = False  # or the first question would wait for the costs of every need
        self.wanted.emit()
        need = self.needs.rows[kind].need
        if need is self.need:
            self.refresh()
            return
        self._start(need)
        if self.need is not need:  # its questions are still being drawn, which may be cancelled
            self.refresh()

    def stop(self) -> None:
        """Go back to the list of needs."""
        self.need, self.question, self._queue, self._answered = None, None, [], []
        self._show_view(self.needs)
        self.appearing.emit()
        self.refresh()

    def skip(self) -> None:
        if self.question and self.project.check_steady():
            self._skipped = np.union1d(self._skipped, self.question.rows)
            self._answer_image({})

    def ask(self) -> None:
        if self.need is None:
            self.needs.forecast()
        elif self.question is None:
            self._show_next()

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        if not fields & {"listing", "predictions", "classes", "reading", "image_status"}:
            return False
        if self.need is None:
            return True
        if "listing" in fields:
            self._follow_rows()
        if "classes" in fields:
            self._follow_classes()
        if self._answered and self.project.snapshot.redo and self._is_unanswered(self._answered[-1][0]):
            self._go_back()
        elif self.question and not self._is_worth_asking(self.question):
            self.question = None
        self._describe()
        return self.question is None

    def showEvent(self, event: QShowEvent) -> None:
        self.project.selection.clear()  # or a key would label an image that is out of sight
        super().showEvent(event)

    def _start(self, need: Need) -> None:
        def ask(questions: list[Question]) -> None:
            self.need, self.question, self._queue, self._answered = need, None, questions, []
            self._skipped, self._passed, self._fixed, self._is_fetching = _NO_ROWS, 0, len(questions), False
            self.needs.show_outcome("")
            self.appearing.emit()
            self._show_next()

        need.start(ask)

    def _conclude(self) -> None:
        need = self.need
        assert need
        self.stop()
        need.conclude(self.needs.show_outcome)

    def _show_next(self) -> None:
        assert self.need
        self.question = None
        self._queue = [question for question in self._queue if self._is_worth_asking(question)]
        is_reading = self.project.snapshot.reading.progress is not None
        _, left = self.need.progress(self._passed, self._fixed)
        if left > 0 and self._queue:
            self._show(self._queue.pop(0))
            return
        self._waiting.setText("Questions appear as the folder is read." if is_reading else "")
        self._show_view(self._waiting)
        if left > 0:
            self._fetch()
        elif not self._unstored:
            self._conclude()

    def _show(self, question: Question, noes: Rows | None = None) -> None:
        assert self.need
        self.question = question
        if question.name:
            self._show_view(self.class_page)
            self.class_page.show_question(question, noes)
        else:
            self._show_view(self.one_image)
            self.one_image.show_question(question, is_random=self.need.is_random)
        if self.isVisible():
            self.project.screen.images_changed()
        self._describe()
        self._look_ahead()

    def _look_ahead(self) -> None:
        if self._queue:
            following = self._queue[0]
            (self.class_page if following.name else self.one_image).load(following)
        if is_running_low(self._queue):
            self._fetch()

    def _fetch(self) -> None:
        assert self.need
        if self._is_fetching:
            return
        unanswered = [self.question, *self._queue] if self.question else []
        call = self.need.more(self.class_page.capacity(self._body.size()), self._skipped, unanswered)
        if call:
            self._is_fetching, self._fetched_ahead = True, bool(unanswered)
            self._fetching.send(call)

    def _on_questions(self, questions: list[Question]) -> None:
        if not self._is_fetching or self._fetching.overtaken or self.need is None:
            return
        self._is_fetching = False
        self._queue += questions
        if self.question:
            if questions:
                self._look_ahead()
        elif questions or self._fetched_ahead:  # the answers since then may have left more to ask
            self._show_next()
        elif not self.project.snapshot.reading.progress:
            self._conclude()

    def _on_fetch_failure(self, message: str) -> None:
        self.stop()
        self.project.warn(message)

    def _answer_page(self, yes: Rows, no: Rows) -> None:
        assert self.question
        assert self.question.name
        project, name = self.project, self.question.name
        given = {name: project.paths_at(yes)}, {name: project.paths_at(no)}
        call = edits.answer(*given, on_conflict="keep", title=f"Answer a page of {name}")
        self._store(call, f"{name}: {len(yes):,} yes, {len(no):,} no", no)

    def _answer_image(self, answers: Mapping[str, bool]) -> None:
        assert self.need
        assert self.question
        names = ", ".join(name for name, is_yes in answers.items() if is_yes)
        said = f"Last answer: {names or 'no'}" if answers else "Skipped"
        self._store(self.need.store(self.question, answers), said)

    def _delete_box(self) -> None:
        assert self.question
        self._store(edits.delete_objects(self.project.paths_at(self.question.rows)), "Deleted the box")

    def _store(self, call: Call[Any] | None, said: str, noes: Rows = _NO_ROWS) -> None:
        """Send an answer, and show the next question without waiting for the reply."""
        need, question, listing = self.need, self.question, self.project.listing_serial
        assert need
        assert question

        def on_stored(reply: object) -> None:
            self._unstored -= 1
            self.project.say(said)
            if need is not self.need:
                return
            if need.can_go_back and listing == self.project.listing_serial:
                self._answered.append((question, noes))
            if need.is_met_by(reply):
                self._conclude()
            elif self.question is None:
                self._show_next()

        if call:
            self._unstored += 1
            self.project.send(call, on_stored, failed=self._on_store_failure)
        self._passed += 1
        self._show_next()

    def _on_store_failure(self, error: FewshotError) -> None:
        self._unstored -= 1
        self.stop()
        self.project.show_failure(error)

    def _go_back(self) -> None:
        if self.question:
            self._queue.insert(0, self.question)
        self._passed -= 1
        self._show(*self._answered.pop())

    def _open_rows(self, question: Question) -> Rows:
        snapshot = self.project.snapshot
        index = snapshot.class_index(question.name)
        return question.rows[is_open(snapshot.predictions, question.rows, index)]

    def _is_worth_asking(self, question: Question) -> bool:
        assert self.need
        if question.name and self.project.snapshot.class_index(question.name) is None:
            return False
        return self.need.is_random or len(self._open_rows(question)) > 0

    def _is_unanswered(self, question: Question) -> bool:
        if question.name:
            return len(self._open_rows(question)) == len(question.rows)
        if question.is_visit:
            return len(self._open_rows(question)) > 0
        return not fully_answered(self.project.snapshot.predictions.at(question.rows)).any()

    def _follow_rows(self) -> None:
        """Renumber the rows after files have come or gone. The engine drops a query that was under way."""
        follow = self.project.follow
        self._answered, self._skipped, self._is_fetching = [], follow(self._skipped), False
        self._queue = [question._replace(rows=follow(question.rows)) for question in self._queue]
        if self.question:
            self.question = self.question._replace(rows=follow(self.question.rows))
            if self.question.name:
                self.class_page.show_question(self.question, follow(self.class_page.grid.answers.noes))
            elif self.question.is_visit or not len(self.question.rows):
                self._show(self.question)

    def _follow_classes(self) -> None:
        """Show the question again if a class that it names was renamed or has gone."""
        question, follow = self.question, self.project.follow_class
        if question is None:
            return
        names = (
            [question.name] if question.name else [card.name for card in self.one_image.cards if card.name]
        )
        if any(follow(name) != name for name in names):
            self._answered = []
            likeliest = tuple(follow(name) or name for name in question.likeliest)
            question = question._replace(name=follow(question.name) or question.name, likeliest=likeliest)
            self._show(question, self.class_page.grid.answers.noes)

    def _show_view(self, view: QWidget) -> None:
        self._body.setCurrentWidget(view)
        self.setFocusProxy(view)
        if self.isVisible():
            self.project.selection.clear()
            view.setFocus()
        self._describe()

    def _describe(self) -> None:
        for widget in (self.heading, self.advice, self._bar, self.skip_button, self.stop_button):
            widget.setVisible(self.need is not None)
        if self.need:
            view = self.class_page if self.question and self.question.name else self.one_image
            self.heading.setText(view.title if self.question else "")
            done, left = self.need.progress(self._passed, self._fixed)
            self.advice.setText(self.need.describe_left(left))
            self._bar.show_share(done, done + left)
