"""Adapt to This Folder: a dialog that says how long it takes, then a strip that shows the progress."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from fewshot_gui.engine.remote import queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import counted
from fewshot_gui.items.trials import Adaptation, Forecast
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.formatting import describe_progress, duration
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ProgressBar, TextLabel, button, fill

_ABOUT = (
    "Tunes the model on your examples and on the folder. It helps most where the images are unlike "
    "everyday photos. You can go on labelling meanwhile, cancel at any time, and undo it afterwards."
)


class AdaptDialog(Dialog):
    """Estimates the time. It opens at once, so that it cannot take an Enter meant for the grid."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project.window, "Adapt to This Folder", width=480)
        self._project = project
        self.time = TextLabel("Working out how long it will take…", "strong")
        self._steps = TextLabel(wrap=True)
        self._steps.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        fill(self.column, self.time, self._steps, TextLabel(_ABOUT, "muted", wrap=True))
        if project.snapshot.adapted:
            self.column.addWidget(TextLabel("The model is adapted already. This starts afresh.", wrap=True))
        self.add_buttons("Adapt")
        self.ok.setEnabled(False)
        project.send(queries.adaptation_forecast(), self._show_forecast, failed=self._fail)

    def _show_forecast(self, forecast: Forecast) -> None:
        trial, final = forecast.trial_seconds, forecast.final_seconds
        self.time.setText(f"It will take about {duration(trial + final)}.")
        self._steps.setText(
            f"About {duration(trial)} to train, and to check the result on {forecast.held_out:,} of "
            f"{counted(forecast.examples, 'example')}, which are held out. Only if that clearly helps, about "
            f"{duration(final)} more to finish reading the "
            f"{counted(forecast.images, 'image')} again."
        )
        self.ok.setEnabled(True)

    def _fail(self, error: FewshotError) -> None:
        self.reject()
        self._project.show_failure(error)


class AdaptStrip(QFrame):
    """The progress of adapting, with Cancel, and then its outcome until that is dismissed."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.job: int | None = None  # its number, while it runs
        self._bar = ProgressBar(90)
        self.label = TextLabel(wrap=True)
        self.button = button("", self._cancel_or_dismiss, "quiet")
        fill(QHBoxLayout(self), self._bar, (self.label, 1), self.button, margins=(12, 4, 12, 4), spacing=8)
        self.hide()

    def offer(self) -> None:
        """Show the dialog, and start if the user agrees."""
        if self.job:
            self._project.say("The model is being adapted already")
        else:
            dialog = AdaptDialog(self._project)
            dialog.accepted.connect(self._start)
            dialog.open()

    def _start(self) -> None:
        job = self._project.send(queries.adapt(), self._finish, failed=self._fail, report=self._advance)
        self._show("", job)
        self._advance(Progress("Preparing", 0, 0))

    def _advance(self, progress: Progress) -> None:
        self.label.setText(f"Adapting to this folder. {describe_progress(progress)}")
        self._bar.show_progress(progress)

    def _finish(self, outcome: Adaptation) -> None:
        self._show(f"{outcome} Preferences can remove it again." if outcome.kept else str(outcome), None)

    def _fail(self, error: FewshotError) -> None:
        self.job = None
        self._dismiss()
        self._project.show_failure(error, "Adapting was cancelled, and nothing was changed")

    def _show(self, text: str, job: int | None) -> None:
        self.job = job
        self.label.setText(text)
        self.button.setText("Cancel" if job else "Dismiss")
        self._bar.setVisible(job is not None)
        self.show()

    def _cancel_or_dismiss(self) -> None:
        if self.job:
            self._project.cancel(self.job)
        else:
            self._dismiss()

    def _dismiss(self) -> None:
        if self.button.hasFocus():
            self._project.images_wanted.emit()
        self.hide()
