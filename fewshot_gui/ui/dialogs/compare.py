"""Compare Methods: each is tried in turn on the user's own examples, and one click switches to it."""

from concurrent.futures import Future
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QPushButton, QTreeWidgetItem, QWidget

from fewshot_gui.methods import METHODS
from fewshot_gui.project import Project, Workspace
from fewshot_gui.project.comparing import contest_on
from fewshot_gui.training.trial import Trial
from fewshot_gui.ui.dialogs.common import Dialog, present
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.widgets import button, plain_label, table
from fewshot_gui.ui.words import readable

_ABOUT = (
    "Each method is asked about every example after it was given the others. Corrections are the hard "
    "images, so the folder as a whole usually does better."
)
_USE = 4  # the column


def compare_methods(live: LiveProject, parent: QWidget) -> None:
    live.ask(_begin, done=lambda _: present(CompareDialog(live, parent)))


class CompareDialog(Dialog):
    def __init__(self, live: LiveProject, parent: QWidget) -> None:
        super().__init__(parent, "Compare Methods")
        self._live = live
        self._in_use = live.snapshot.method
        self._waiting = sorted(METHODS, key=lambda name: name != self._in_use)
        self.trials: list[Trial] = []  # as the rows are: the best first
        self.buttons: dict[str, QPushButton] = {}
        self._failed: list[str] = []
        self._rows = table("Method", "Right", "95% interval", "Time", "")
        self._rows.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._rows.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._rows.header().setSectionResizeMode(_USE, QHeaderView.ResizeMode.Fixed)
        self._rows.header().setStretchLastSection(False)
        self._rows.setColumnWidth(_USE, 2 * self.fontMetrics().horizontalAdvance("In use"))
        self.verdict = plain_label(role="strong", wrap=True)
        self.column.addWidget(self.verdict)
        self.column.addWidget(self._rows, 1)
        self.left_out = plain_label(wrap=True)
        self.left_out.hide()
        self.column.addWidget(self.left_out)
        self.column.addWidget(plain_label(_ABOUT, "muted", wrap=True))
        self.add_buttons(None, "Close")
        self.resize(660, 600)
        live.destroyed.connect(self.reject)
        self._try_next()

    def _try_next(self) -> None:
        if self._waiting:
            method = self._waiting.pop(0)
            self.verdict.setText(f"Trying method {len(METHODS) - len(self._waiting)} of {len(METHODS)}…")
            self._live.ask(_trial, method, done=self._add, failed=partial(self._fail, method))
        else:
            self.verdict.setText(self._conclusion())

    def _add(self, trial: Trial) -> None:
        place = sum(each.right >= trial.right for each in self.trials)
        self.trials.insert(place, trial)
        figures = f"{trial.right:,} of {trial.asked:,}", f"{trial.low:.0%} to {trial.high:.0%}"
        row = QTreeWidgetItem([trial.method, *figures, f"{max(1000 * trial.seconds, 1):,.0f} ms"])
        row.setToolTip(0, METHODS[trial.method].summary)
        row.setTextAlignment(3, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._rows.insertTopLevelItem(place, row)
        in_use = trial.method == self._in_use
        use = button("In use" if in_use else "Use", partial(self._use, trial.method), "quiet")
        use.setEnabled(not in_use)
        self._rows.setItemWidget(row, _USE, use)
        self.buttons[trial.method] = use
        self._try_next()

    def _fail(self, method: str, error: Exception) -> None:
        if method == self._in_use:  # there is nothing to compare the others with
            self.verdict.setText(readable(str(error)))
            return
        self._failed.append(method)
        self.left_out.setText(f"Left out: {', '.join(self._failed)}.\n{readable(str(error))}")
        self.left_out.show()
        self._try_next()

    def _conclusion(self) -> str:
        best, ours = self.trials[0], next(each for each in self.trials if each.method == self._in_use)
        if best is ours:
            return f"No method did better than {ours.method}."
        if best.low <= ours.high:
            return f"{best.method} did best, but its lead over {ours.method} may be chance."
        return f"{best.method} did clearly better than {ours.method}."

    def _use(self, method: str) -> None:
        live = self._live
        live.edit(Project.use, None, method, done=lambda _: live.say(f"Using {method}"))
        self.accept()


# These run in the engine.


def _begin(workspace: Workspace) -> None:
    workspace.contest = contest_on(workspace)


def _trial(workspace: Workspace, method: str) -> Future[Trial]:
    assert workspace.contest is not None
    return workspace.later(workspace.contest.trial, method)
