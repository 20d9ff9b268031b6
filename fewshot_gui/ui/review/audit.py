"""The audit: choosing what to claim, answering without seeing the predictions, and the outcome."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QProgressBar,
    QSpinBox,
    QWidget,
)

from fewshot_gui.engine import edits, queries
from fewshot_gui.engine.records import OPEN, PASSED, Audit, Plan
from fewshot_gui.ui.dialogs.class_key import key_of
from fewshot_gui.ui.dialogs.class_picker import ClassPicker, class_icon
from fewshot_gui.ui.dialogs.common import Dialog, inform
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.large_image import ImageView, LargeImage, load_large
from fewshot_gui.ui.names import fit_name
from fewshot_gui.ui.panels.grid import starts_a_name
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, button, fill, plain_label

_BUTTONS = 9  # of classes, at most


def audit(project: ProjectState) -> None:
    """Set up an audit, with the offer to go on with one that is open."""
    project.send(
        queries.audits(last=1), lambda audits: AuditSetup(project, audits[-1] if audits else None).open()
    )


def _describe_plan(plan: Plan) -> str:
    again = f" This is attempt {plan.attempt} on these images, which takes more." if plan.attempt > 1 else ""
    doubt = "" if plan.likely else " It is unlikely to pass: label more suggestions first."
    return (
        f"This covers {count(len(plan.rows), 'prediction')} from {plan.min_confidence:.0%} confidence up. "
        f"It takes {count(plan.fewest_answers, 'answer')} if all of them agree.{again}{doubt}"
    )


class AuditSetup(Dialog):
    def __init__(self, project: ProjectState, last: Audit | None) -> None:
        super().__init__(project.window, "Audit", width=460)
        self._project = project
        self.target = QDoubleSpinBox(decimals=1, minimum=50, maximum=99.9, value=95, suffix=" % right")
        self.label = QComboBox()
        self._labels = [None, *(each.name for each in project.snapshot.classes)]
        self.label.addItems([readable(name or "All classes together") for name in self._labels])
        self.confidence = QSpinBox(minimum=-1, maximum=99, value=-1, suffix=" %")
        self.confidence.setSpecialValueText("Automatic")
        self.summary = plain_label(role="strong", wrap=True)
        self.summary.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        introduction = (
            "You label a random sample without seeing the predictions. If enough of them agree, the rest are "
            "accepted, with a statement of how good they are. You can stop and go on at any time."
        )
        fill(self.column, plain_label(introduction, "muted", wrap=True), form := QFormLayout(), self.summary)
        form.addRow("&Show that at least", self.target)
        form.addRow("&Of", self.label)
        form.addRow("&Minimum confidence", self.confidence)
        if last:
            self.column.addWidget(plain_label(f"Last audit: {last.statement}", "muted", wrap=True))
        buttons = self.add_buttons("Start")
        self._start = buttons.buttons()[0]
        if last and last.outcome == OPEN:
            self.resume = buttons.addButton("Go on with it", buttons.ButtonRole.ActionRole)
            self.resume.setDefault(True)
            self.resume.clicked.connect(self.reject)
            self.resume.clicked.connect(lambda: AuditQuestions(project, last).open())
        self._planning: LatestCall[Plan] = LatestCall(project, self, self._show_plan, self._show_plan)
        for changed in (
            self.target.valueChanged,
            self.confidence.valueChanged,
            self.label.currentIndexChanged,
        ):
            changed.connect(self._plan)
        self.accepted.connect(self._start_audit)
        self._plan()

    def _settings(self) -> tuple[float, float | None, str | None]:
        """Return the target, the minimum confidence and the class."""
        confidence, label = self.confidence.value(), self._labels[self.label.currentIndex()]
        return round(self.target.value() / 100, 3), None if confidence < 0 else confidence / 100, label

    def _plan(self) -> None:
        self._planning.send(queries.plan_audit(*self._settings()))

    def _show_plan(self, plan: Plan | str) -> None:
        """Show what the audit would cover, or why there can be none."""
        self.summary.setText(plan if isinstance(plan, str) else _describe_plan(plan))
        self._start.setEnabled(not isinstance(plan, str))

    def _start_audit(self) -> None:
        project, (target, confidence, label) = self._project, self._settings()
        request = edits.start_audit(target, min_confidence=confidence, label=label)
        project.send(request, lambda started: AuditQuestions(project, started).open())


class AuditQuestions(Dialog):
    """Asks for one image's class at a time. It hides the tiles and the name, which could tell."""

    def __init__(self, project: ProjectState, started: Audit) -> None:
        super().__init__(project.window, "Audit")
        self._project = project
        self._shown = False
        self.setGeometry(project.window.geometry())
        self.image_view, self.progress = ImageView(), QProgressBar(textVisible=False)
        self.status = plain_label(role="muted")
        self.heading = plain_label("Which class is this?", "heading")
        answers = fill(QHBoxLayout(), STRETCH, *self._buttons(), STRETCH)
        skip = button("Skip, which counts as wrong", partial(self._answer, None), "quiet")
        footer = fill(QHBoxLayout(), (self.status, 1), skip, button("Go on later", self.reject, "quiet"))
        fill(self.column, self.heading, (self.image_view, 1), answers, self.progress, footer)
        self.setFocus()
        self._loading: LatestCall[LargeImage] = LatestCall(project, self, self._show_image, self._show_image)
        project.engine.failed.connect(self.reject)  # an answer was not saved, and why is behind this dialog
        project.engine.died.connect(self.reject)
        self._on_reply(started)

    @property
    def ready(self) -> bool:
        """Whether an answer counts. It cannot be taken back, so its image must have been seen."""
        return self._shown and self._project.screen.is_steady

    def keyPressEvent(self, event: QKeyEvent) -> None:
        snapshot = self._project.snapshot
        if snapshot.multi_label:
            if (key := event.text().lower()) in ("y", "n") and not event.isAutoRepeat():
                self._answer(key == "y")
            else:
                super().keyPressEvent(event)
        elif (name := snapshot.keyed.get(key_of(event))) and not snapshot.tag_named(name):
            if not event.isAutoRepeat():
                self._answer(name)
        elif starts_a_name(event):
            self._answer_by_name(event.text())
        else:
            super().keyPressEvent(event)

    def _buttons(self) -> Iterator[QWidget]:
        snapshot = self._project.snapshot
        if snapshot.multi_label:
            yield button("Yes (Y)", partial(self._answer, True))
            yield button("No (N)", partial(self._answer, False))
            return
        keyed = [(at, each) for at, each in enumerate(snapshot.classes) if each.name in snapshot.keys][
            :_BUTTONS
        ]
        room = (self.width() - 130) // max(len(keyed), 1) - 56
        for index, each in keyed:
            name = fit_name(self.fontMetrics(), each.name, room)
            choice = button(name, partial(self._answer, each.name))
            choice.setIcon(class_icon(self, snapshot, index))
            yield choice
        yield button("Other…", self._answer_by_name)

    def _answer_by_name(self, typed: str = "") -> None:
        ClassPicker(self._project, "This is", self._answer, typed=typed).open()

    def _answer(self, said: str | bool | None) -> None:
        if self.ready and (said is None or isinstance(self.image_view.content, QImage)):
            self._shown = False
            self._project.send(edits.answer_audit(self.now, said), self._on_reply)

    def _on_reply(self, now: Audit) -> None:
        self.now = now
        if now.outcome != OPEN:
            self.accept()
            heading = plain_label("Passed" if now.outcome == PASSED else "Not shown", "heading")
            inform(self._project.window, "Audit", heading, plain_label(now.statement, wrap=True))
            return
        if now.asks_about:
            self.heading.setText(f"Does this show {readable(now.asks_about)}?")
        answered, more = now.right + now.wrong, now.fewest_more
        self.progress.setRange(0, answered + more)
        self.progress.setValue(answered)
        self.status.setText(f"{answered:,} answered, at least {more:,} to go")
        if now.question is None:
            self._show_image("This file has gone or changed, so it can only be skipped.")
        else:
            snapshot, enhance = self._project.snapshot, self._project.settings.now.enhanced
            (path, box), display = snapshot.listing.locate(now.question), snapshot.framing.display
            self._loading.compute(load_large, snapshot.folder / path, 2048, display, enhance, box)

    def _show_image(self, loaded: LargeImage | str) -> None:
        self.image_view.show_content(loaded.image if isinstance(loaded, LargeImage) else loaded)
        self._shown = True
        self._project.screen.images_changed()
