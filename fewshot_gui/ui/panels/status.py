"""The status line: what just happened, how far the reading has come, and the folder's counts."""

from PySide6.QtWidgets import QFrame, QHBoxLayout

from fewshot_gui.engine.remote import edits
from fewshot_gui.items import Status
from fewshot_gui.ui.dialogs.common import show_problems
from fewshot_gui.ui.formatting import describe_progress, duration
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ElidedLabel, ProgressBar, TextLabel, button, fill

_COUNTED = (Status.CONFIRMED, Status.ACCEPTED, Status.PREDICTED, Status.UNKNOWN, Status.MISSING)


def toggle_pause(project: ProjectState) -> None:
    project.send(edits.pause(not project.snapshot.reading.paused))


class StatusLine(QFrame):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.message = ElidedLabel()
        self.progress = TextLabel(role="muted")
        self._bar = ProgressBar(90)
        self.pause = button("Pause", lambda: toggle_pause(project), "quiet")
        self.counts = TextLabel(role="muted")
        self.problems = button("", lambda: show_problems(project), "quiet")
        self.setFixedHeight(self.fontMetrics().height() + 12)
        parts = self._bar, self.progress, self.pause, (self.message, 1), self.counts, self.problems
        fill(QHBoxLayout(self), *parts, margins=(12, 0, 12, 0), spacing=8)
        project.said.connect(self._say)
        project.changed.connect(self._follow)
        self._follow()

    def _say(self, text: str) -> None:
        self.message.setText(text)

    def _follow(self) -> None:
        snapshot, counts = self._project.snapshot, self._project.counts.by_status
        reading, progress = snapshot.reading, snapshot.reading.progress
        self._bar.setVisible(progress is not None)
        for widget in (self.progress, self.pause):
            widget.setVisible(bool(progress or reading.background))
        self.pause.setText("Resume" if reading.paused else "Pause")
        if progress:
            left = "" if reading.seconds_left is None else f", {duration(reading.seconds_left)} left"
            self.progress.setText(describe_progress(progress) + (", paused" if reading.paused else left))
            self._bar.show_share(progress.done, progress.total)
        elif reading.background:
            self.progress.setText(
                describe_progress(reading.background) + (" Paused" if reading.paused else "")
            )
        self.counts.setText(
            ", ".join(f"{counts[status]:,} {status.name.lower()}" for status in _COUNTED if counts[status])
        )
        problems = {"unreadable": len(snapshot.unreadable), "left out": len(snapshot.listing.left_out)}
        self.problems.setText(", ".join(f"{number:,} {kind}" for kind, number in problems.items() if number))
        self.problems.setVisible(any(problems.values()))
