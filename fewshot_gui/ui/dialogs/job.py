"""A dialog with progress and Cancel for a job that the user waits for, such as an export."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QTimer

from fewshot_gui.engine.calls import Call, Reply
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog
from fewshot_gui.ui.formatting import describe_progress
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ProgressBar, TextLabel

_DELAY_MS = 300  # a job that ends sooner shows no dialog


class JobDialog(Dialog):
    """Sends a request at once, and opens by itself if the reply takes long."""

    def __init__(
        self, project: ProjectState, title: str, request: Call[Reply], done: Callable[[Reply], object]
    ) -> None:
        self._label, self._bar = TextLabel(), ProgressBar()
        super().__init__(project.window, title, self._label, self._bar)
        self._project = project
        self._done: Callable[[Any], object] = done
        self.add_buttons()
        self._advance(Progress(title, 0, 0))
        self._number = project.send(request, self._succeed, failed=self._fail, report=self._advance)
        self._delay = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._delay.timeout.connect(self.open)
        self._delay.start()
        project.destroyed.connect(self.deleteLater)

    def reject(self) -> None:
        """Cancel the job. The dialog stays open until it has stopped."""
        self._label.setText("Stopping…")
        self._project.cancel(self._number)

    def _advance(self, progress: Progress) -> None:
        self._label.setText(describe_progress(progress))
        self._bar.show_progress(progress)

    def _succeed(self, result: object) -> None:
        self._dismiss()
        self._done(result)

    def _fail(self, error: FewshotError) -> None:
        self._dismiss()
        self._project.show_failure(error, "Cancelled")

    def _dismiss(self) -> None:
        self._delay.stop()
        self.hide()
        self.deleteLater()
