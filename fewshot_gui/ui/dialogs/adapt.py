"""Adapt to This Folder: a dialog that says how long it takes, then a strip that follows the work."""

from concurrent.futures import CancelledError, Future
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QFrame, QHBoxLayout, QProgressBar

from fewshot_gui.progress import Progress
from fewshot_gui.project import Project, Workspace, workspace_of
from fewshot_gui.project.adapting import Adaptation, Adapting, Forecast
from fewshot_gui.ui.dialogs.common import Dialog, present
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.state.question import Question
from fewshot_gui.ui.widgets import button, plain_label
from fewshot_gui.ui.words import count, describe_progress, duration
from fewshot_gui.ui.workbench import Workbench

_POLL_MS = 300
_ABOUT = (
    "Tunes the model on your examples and on the folder. It helps most where the images are unlike "
    "everyday photos. You can go on labelling meanwhile, cancel at any time, and undo it afterwards."
)


def adapt_to_folder(live: LiveProject, bench: Workbench) -> None:
    strip = bench.findChild(AdaptStrip)
    if strip and strip.running:
        live.say("The model is being adapted already")
    else:
        live.say("Working out how long adapting would take…")
        live.ask(_forecast, done=partial(_propose, live, bench))


def _propose(live: LiveProject, bench: Workbench, forecast: Forecast) -> None:
    live.say("")
    dialog = AdaptDialog(live, bench, forecast)
    dialog.accepted.connect((bench.findChild(AdaptStrip) or AdaptStrip(live, bench)).start)
    present(dialog)


class AdaptDialog(Dialog):
    def __init__(self, live: LiveProject, bench: Workbench, forecast: Forecast) -> None:
        super().__init__(bench, "Adapt to This Folder")
        self._live = live
        trial, final = forecast.trial_seconds, forecast.final_seconds
        self.time = plain_label(f"It will take about {duration(trial + final)}.", "strong")
        steps = (
            f"About {duration(trial)} to train, and to check the result on {forecast.held_out:,} of "
            f"{count(forecast.examples, 'example')}, which are held out. Only if that helps, about "
            f"{duration(final)} more to train on them all, and to read "
            f"{count(forecast.images, 'image')} again."
        )
        self.column.addWidget(self.time)
        self.column.addWidget(plain_label(steps, wrap=True))
        self.column.addWidget(plain_label(_ABOUT, "muted", wrap=True))
        if forecast.replaces:
            self.column.addWidget(plain_label("The model is adapted already. This starts afresh.", wrap=True))
        buttons = self.add_buttons("Adapt")
        if forecast.replaces:
            self.remove = buttons.addButton("&Remove Adaptation", QDialogButtonBox.ButtonRole.ResetRole)
            self.remove.clicked.connect(self._remove)
        self.setMinimumWidth(480)
        live.destroyed.connect(self.reject)

    def _remove(self) -> None:
        self._live.edit(_remove)
        self.reject()


class AdaptStrip(QFrame):
    """Lies above the status line: progress and Cancel, then what was found until it is dismissed."""

    def __init__(self, live: LiveProject, bench: Workbench) -> None:
        super().__init__()
        self.running = False
        self._live = live
        self._question = Question(live, self, self._advance)
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._ask)
        self._bar = QProgressBar()
        self._bar.setFixedWidth(90)
        self.label = plain_label(wrap=True)
        self.button = button("", self._cancel_or_dismiss, "quiet")
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 4, 12, 4)
        row.setSpacing(8)
        row.addWidget(self._bar)
        row.addWidget(self.label, 1)
        row.addWidget(self.button)
        self.hide()
        bench.column.insertWidget(bench.column.indexOf(bench.status), self)

    def start(self) -> None:
        self._live.edit(_start, done=self._started)

    def _started(self, progress: Progress) -> None:
        self._show("", running=True)
        self._advance(progress)
        self._timer.start()

    def _ask(self) -> None:
        self._question.ask(_progress)

    def _advance(self, progress: Progress | None) -> None:
        if not self.running:
            return
        if progress:
            self.label.setText(f"Adapting to this folder. {describe_progress(progress)}")
            self._bar.setRange(0, 1000 if progress.total else 0)
            self._bar.setValue(1000 * progress.done // max(progress.total, 1))
        else:
            self.running = False
            self._timer.stop()
            self.hide()
            self._live.edit(_conclude, done=self._concluded)

    def _concluded(self, found: Adaptation | None) -> None:
        if found:
            self._show(str(found), running=False)
        else:
            self._live.say("Adapting was cancelled, and nothing was changed")

    def _show(self, text: str, *, running: bool) -> None:
        self.running = running
        self.label.setText(text)
        self.button.setText("Cancel" if running else "Dismiss")
        self._bar.setVisible(running)
        self.show()

    def _cancel_or_dismiss(self) -> None:
        if self.running:
            self._live.ask(_cancel)
        else:
            self.hide()


# These run in the engine.


def _forecast(workspace: Workspace) -> Future[Forecast]:
    return workspace.later(Adapting(workspace).forecast)


def _start(project: Project) -> Progress:
    workspace = workspace_of(project)
    workspace.stop_adapting()
    workspace.adapting = Adapting(workspace)
    workspace.adapting.start()
    return workspace.adapting.progress


def _progress(workspace: Workspace) -> Progress | None:
    """None once there is nothing left to wait for."""
    adapting = workspace.adapting
    return adapting.progress if adapting and not adapting.outcome.done() else None


def _cancel(workspace: Workspace) -> None:
    if workspace.adapting:
        workspace.adapting.cancel()


def _conclude(project: Project) -> Adaptation | None:
    """None if it was cancelled, by the user or by a change of model or folder."""
    adapting = workspace_of(project).adapting
    try:
        return adapting.conclude(*adapting.outcome.result()) if adapting else None
    except CancelledError:
        return None
    finally:
        workspace_of(project).stop_adapting()


def _remove(project: Project) -> None:
    with workspace_of(project).edit("Remove adaptation") as draft:
        draft.set_adapters(None)
