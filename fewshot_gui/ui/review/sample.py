"""A random sample: choosing its size, and labelling it without seeing the predictions."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QFormLayout, QSpinBox

from fewshot_gui.engine import edits
from fewshot_gui.engine.calls import Call
from fewshot_gui.items import Mark
from fewshot_gui.items.replies import Answered
from fewshot_gui.project.sampling import MOST_DRAWN
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.review.questions import Questions
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label

_INTRODUCTION = (
    "You label images that are drawn at random, without seeing the predictions. They show how far the "
    "model's counts are off. You can stop and go on at any time."
)


class SampleSetup(Dialog):
    """Asks how many images to draw, and calls `then` with their paths, or with those still `waiting`."""

    def __init__(self, project: ProjectState, then: Callable[[list[str]], None], waiting: list[str]) -> None:
        super().__init__(project.window, "Random Sample", width=440)
        self.images = QSpinBox(minimum=10, maximum=MOST_DRAWN, value=200, singleStep=50, suffix=" images")
        self.summary = plain_label(role="strong", wrap=True)
        fill(self.column, plain_label(_INTRODUCTION, "muted", wrap=True), form := QFormLayout(), self.summary)
        form.addRow("&Draw", self.images)
        buttons = self.add_buttons("Draw")
        if waiting:
            resume = buttons.addButton(f"Go on with {len(waiting):,}", buttons.ButtonRole.ActionRole)
            resume.setDefault(True)
            resume.clicked.connect(self.reject)
            resume.clicked.connect(lambda: then(waiting))
        self.images.valueChanged.connect(self._describe)
        self.accepted.connect(lambda: JobDialog(project, "Drawing", edits.sample(self.images.value()), then))
        self._describe()

    def _describe(self) -> None:
        unseen = min(250 / self.images.value(), 100)
        self.summary.setText(
            f"A rare class that none of them shows may still be {unseen:.2g}% of the unlabelled images. "
            "For a common class, four times as many images halve the interval."
        )


class SampleQuestions(Questions):
    """Asks for the sampled images in order. With several labels, one answer says yes or no to every class."""

    def __init__(self, project: ProjectState, paths: list[str]) -> None:
        super().__init__(project, "Random Sample", yes_or_no=False)
        self._paths, self._place = paths, 0
        self._ticked: set[str] = set()
        if project.snapshot.multi_label:
            self.answers.insertWidget(
                self.answers.count() - 1, button("Next (Enter)", self._finish, "primary")
            )
        self.add_footer(button("Back", lambda: self._move(-1), "quiet"), button("Skip", self._skip, "quiet"))
        self.progress.setRange(0, len(paths))
        self._move(0)

    @property
    def path(self) -> str:
        return self._paths[self._place]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Undo) or event.key() == Qt.Key.Key_Left:
            self._move(-1)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            if self.project.snapshot.multi_label and not event.isAutoRepeat():
                self._finish()
        else:
            super().keyPressEvent(event)

    def take(self, said: str | bool) -> None:
        assert isinstance(said, str)
        if self.project.snapshot.multi_label:
            self._ticked ^= {said}
            self._show_ticked()
        else:
            self._store(edits.answer({said: [self.path]}, on_conflict="replace"))

    def _finish(self) -> None:
        if self.sees_image:
            others = {each.name for each in self.project.snapshot.classes} - self._ticked
            yes, no = ({name: [self.path] for name in sorted(names)} for names in (self._ticked, others))
            self._store(edits.answer(yes, no, on_conflict="replace", title="Answer a sampled image"))

    def _store(self, request: Call[Answered]) -> None:
        self.send(request, lambda _: self._advance())

    def _skip(self) -> None:
        if self.ready:
            self._advance()

    def _advance(self) -> None:
        if self._place + 1 == len(self._paths):
            self.accept()
        else:
            self._go_to(self._place + 1)

    def _move(self, steps: int) -> None:
        if self.ready or not steps:
            self._go_to(max(self._place + steps, 0))

    def _go_to(self, place: int) -> None:
        self._place, snapshot = place, self.project.snapshot
        self.progress.setValue(place)
        self.status.setText(
            f"{count(len(self._paths) - place, 'image')} to go. Each one that you skip widens the intervals."
        )
        if snapshot.multi_label:
            row = snapshot.listing.row(self.path)
            marks = () if row is None else snapshot.predictions.marks(row).tolist()
            self._ticked = {
                snapshot.classes[at].name for at, mark in enumerate(marks) if mark == Mark.CONFIRMED
            }
            self._show_ticked()
        self.show_image(self.path)

    def _show_ticked(self) -> None:
        self.heading.setText(
            readable(f"Which classes does this show?  {', '.join(sorted(self._ticked)) or 'None'}")
        )
