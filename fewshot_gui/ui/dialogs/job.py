"""A dialog with progress and Cancel for a job that the user waits for, such as an export."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from fewshot_gui.engine.requests import Cancelled, Reply, Request
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.formatting import describe_progress
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import plain_label, show_progress

_PATIENCE_MS = 300  # a job that ends sooner shows no dialog


def run_job(
    project: ProjectState,
    parent: QWidget,
    title: str,
    request: Request[Reply],
    done: Callable[[Reply], object],
) -> None:
    """Send a request, and show its progress and a Cancel button if it takes long."""
    _JobDialog(project, parent, title, done).start(request)


class _JobDialog(Dialog):
    def __init__(
        self, project: ProjectState, parent: QWidget, title: str, done: Callable[[Any], object]
    ) -> None:
        super().__init__(parent, title)
        self._project, self._done = project, done
        self._label = plain_label(f"{title}…")
        self._bar = QProgressBar(maximum=0)
        self.column.addWidget(self._label)
        self.column.addWidget(self._bar)
        self.add_buttons(None)
        self._delay = QTimer(self, singleShot=True, interval=_PATIENCE_MS)
        self._delay.timeout.connect(self.open)
        project.destroyed.connect(self.deleteLater)

    def start(self, request: Request[Any]) -> None:
        self._number = self._project.send(request, self._succeed, failed=self._fail, report=self._advance)
        self._delay.start()

    def reject(self) -> None:
        """Cancel the job. The dialog stays open until it has stopped."""
        self._label.setText("Stopping…")
        self._project.cancel(self._number)

    def _advance(self, progress: Progress) -> None:
        self._label.setText(describe_progress(progress))
        show_progress(self._bar, progress)

    def _succeed(self, result: object) -> None:
        self._dismiss()
        self._done(result)

    def _fail(self, error: FewshotError) -> None:
        self._dismiss()
        if isinstance(error, Cancelled):
            self._project.say("Cancelled")
        else:
            self._project.warn(str(error))

    def _dismiss(self) -> None:
        self._delay.stop()
        self.hide()
        self.deleteLater()
