"""Compare Methods: each is tried in turn on the user's own examples, and one click switches to it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidgetItem

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.trials import Comparison, Trial
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import TextLabel, button, fill

_ABOUT = (
    "Each method is asked about every example after it was given the others, but for frames of the same "
    "sequence. Corrections are the hard images, so the folder as a whole usually does better."
)
_USE = 4  # the column


class CompareDialog(Dialog):
    def __init__(self, project: ProjectState) -> None:
        super().__init__(project.window, "Compare Methods")
        self._project = project
        self._in_use = project.snapshot.method
        self.trials: list[Trial] = []  # as the rows are: the best first
        self.buttons: dict[str, QPushButton] = {}
        self._rows = ShortTable("Method", "Right", "95% interval", "Time", "")
        self._rows.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._rows.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._rows.header().setSectionResizeMode(_USE, QHeaderView.ResizeMode.Fixed)
        self._rows.header().setStretchLastSection(False)
        self._rows.setColumnWidth(_USE, 2 * self.fontMetrics().horizontalAdvance("In use"))
        self.summary = TextLabel(role="strong", wrap=True)
        self.left_out = TextLabel(wrap=True)
        self.left_out.hide()
        fill(self.column, self.summary, (self._rows, 1), self.left_out, TextLabel(_ABOUT, "muted", wrap=True))
        self.add_buttons(reject="Close")
        self.resize(660, 600)
        job = project.send(queries.compare_methods(), self._finish, failed=self._fail, report=self._advance)
        self.finished.connect(lambda: project.cancel(job))

    def _advance(self, so_far: Progress) -> None:
        assert isinstance(so_far, Comparison)
        self.summary.setText(f"Trying method {so_far.done + 1} of {so_far.total}…")
        for trial in so_far.trials[len(self.trials) :]:
            self._add(trial, so_far.summaries[trial.method])
        if so_far.failures:
            methods, reasons = zip(*so_far.failures, strict=True)
            self.left_out.setText(f"Left out: {', '.join(methods)}.\n{reasons[-1]}")
            self.left_out.show()

    def _finish(self, comparison: Comparison) -> None:
        self._advance(comparison)
        self.summary.setText(self._conclusion())

    def _add(self, trial: Trial, summary: str) -> None:
        place = sum(other.right >= trial.right for other in self.trials)
        self.trials.insert(place, trial)
        figures = f"{trial.right:,} of {trial.asked:,}", f"{trial.low:.0%} to {trial.high:.0%}"
        row = QTreeWidgetItem([trial.method, *figures, f"{max(1000 * trial.seconds, 1):,.0f} ms"])
        row.setToolTip(0, summary)
        row.setTextAlignment(3, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._rows.insertTopLevelItem(place, row)
        in_use = trial.method == self._in_use
        use = button("In use" if in_use else "Use", partial(self._use, trial.method), "quiet")
        use.setEnabled(not in_use)
        self._rows.setItemWidget(row, _USE, use)
        self.buttons[trial.method] = use

    def _fail(self, error: FewshotError) -> None:
        self.summary.setText(str(error) or "The comparison was stopped.")

    def _conclusion(self) -> str:
        best, ours = self.trials[0], next(trial for trial in self.trials if trial.method == self._in_use)
        if best is ours:
            return f"No method did better than {ours.method}."
        if best.low <= ours.high:
            return f"{best.method} did best, but its lead over {ours.method} may be chance."
        return f"{best.method} did clearly better than {ours.method}."

    def _use(self, method: str) -> None:
        project = self._project
        project.send_and_say(edits.use(method=method), f"Using {method}")
        self.accept()
