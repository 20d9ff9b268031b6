"""The audit: choosing what to claim, answering without seeing the predictions, and the outcome."""

from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QSpinBox,
)

from fewshot_gui.engine import edits, queries
from fewshot_gui.items.replies import Plan
from fewshot_gui.project.audit import Audit
from fewshot_gui.storage.audits import OPEN, PASSED
from fewshot_gui.ui.dialogs.common import Dialog, inform
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.review.questions import Questions
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill, plain_label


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
            so_far = f" {last.estimate}" if last.outcome == OPEN else ""
            self.column.addWidget(plain_label(f"Last audit: {last.statement}{so_far}", "muted", wrap=True))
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


class AuditQuestions(Questions):
    """Asks the open audit's questions until it ends. An answer cannot be taken back."""

    def __init__(self, project: ProjectState, started: Audit) -> None:
        super().__init__(project, "Audit", yes_or_no=project.snapshot.multi_label)
        self.add_footer(button("Skip, which counts as wrong", self._skip, "quiet"))
        self._on_reply(started)

    def take(self, said: str | bool | None) -> None:
        self.send(edits.answer_audit(said, shown=self.now), self._on_reply)

    def _skip(self) -> None:
        if self.ready:
            self.take(None)

    def _on_reply(self, now: Audit) -> None:
        self.now = now
        if now.outcome != OPEN:
            self.accept()
            heading = plain_label("Passed" if now.outcome == PASSED else "Not shown", "heading")
            inform(self.project.window, "Audit", heading, plain_label(now.statement, wrap=True))
            return
        if now.asks_about:
            self.heading.setText(f"Does this show {readable(now.asks_about)}?")
        answered, more = now.right + now.wrong, now.fewest_more
        self.progress.setRange(0, answered + more)
        self.progress.setValue(answered)
        self.status.setText(f"{answered:,} answered, at least {more:,} to go")
        if now.question is None:
            self.image_view.show_text("This file has gone or changed, so it can only be skipped.")
        else:
            self.show_image(now.question)
