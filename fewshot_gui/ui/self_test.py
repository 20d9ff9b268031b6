"""The main job, done through the real window and engine, with a check after each step."""

import csv
from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QPushButton

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Status
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.ui.dialogs.export import ExportDialog, ask_to_export
from fewshot_gui.ui.dialogs.manual import ManualDialog
from fewshot_gui.ui.drops import OwnImages
from fewshot_gui.ui.panels.welcome import TRY_THE_DEMO
from fewshot_gui.ui.project_panels import ProjectPanels
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.window import Window

_EXAMPLES = 4  # of each class
_LEAST_RIGHT = 0.6  # chance is a sixth
_POLL_MS = 20


class SelfTest:
    """Works the window as a new user would. `truth` has the class of each image of the demo."""

    def __init__(self, window: Window, truth: Mapping[str, str], scratch: Path) -> None:
        self._window, self._truth, self._scratch = window, truth, scratch
        self._warnings: list[str] = []
        window.app.warned.connect(self._warnings.append)

    def run(self, say: Callable[[str], None]) -> None:
        """Say what each step found. Raise at the first that fails, or at any warning in the window."""
        for step in (self._open, self._sort, self._correct, self._visit_pages, self._export, self._reopen):
            say(step())

    def _open(self) -> str:
        next(
            button for button in self._window.findChildren(QPushButton) if button.text() == TRY_THE_DEMO
        ).click()
        self._wait(lambda: self._window.app.project)
        _check(set(self._project.snapshot.listing.paths) == set(self._truth), "the demo's images are listed")
        return f"Opened {len(self._truth)} images"

    def _sort(self) -> str:
        for name in sorted(set(self._truth.values())):
            self._start_class(name, [path for path, kind in self._truth.items() if kind == name][:_EXAMPLES])
        self._settle()
        labels = self._labels(Status.PREDICTED)
        right = sum(self._truth[path] == name for path, name in labels.items())
        unlabelled = len(self._truth) - len(self._labels(Status.CONFIRMED))
        _check(
            right >= _LEAST_RIGHT * unlabelled > 0, f"most predictions are right ({right} of {unlabelled})"
        )
        return f"Sorted the demo: {right} of {unlabelled} predictions are right"

    def _correct(self) -> str:
        self._panels.pages.setCurrentWidget(self._panels.browser)
        snapshot = self._project.snapshot
        first = snapshot.classes[0].name
        path = next(path for path, name in self._labels(Status.PREDICTED).items() if name != first)
        self._project.selection.select([list(snapshot.listing.paths).index(path)])
        self._settle()
        self._press("1")
        _check(self._labels(Status.CONFIRMED).get(path) == first, "a key labels the selected image")
        self._press("Ctrl+Z")
        _check(path not in self._labels(Status.CONFIRMED), "undo takes the label back")
        return "Changed a label, and undid that"

    def _visit_pages(self) -> str:
        places = self._panels.places
        pages = [page for place in range(places.tabs.count()) for page in places.pages_of(place)]
        for page in pages:
            places.pages.setCurrentWidget(page)
            self._settle()
        manual = ManualDialog(self._window)  # it reads each task page, so a bundle without them fails here
        manual.show()
        manual.close()
        return f"Showed {len(pages)} pages and the manual"

    def _export(self) -> str:
        ask_to_export(self._project, "csv")
        self._settle()
        dialog, file = self._window.findChild(ExportDialog), self._scratch / "labels.csv"
        assert dialog
        dialog.destination.setText(str(file))
        self._settle()
        dialog.ok.click()
        self._settle()
        with file.open(encoding="utf-8-sig", newline="") as stream:
            exported = {row["path"]: row["label"] for row in csv.DictReader(stream) if row["label"]}
        shown = self._labels(Status.CONFIRMED) | self._labels(Status.PREDICTED)
        _check(exported == shown, "the CSV has the labels that the window shows")
        return f"Exported {len(exported)} labels"

    def _reopen(self) -> str:
        file, labels = self._project.snapshot.file, self._labels(Status.CONFIRMED)
        self._window.app.close()
        self._window.app.open(file)
        self._wait(lambda: self._window.app.project)
        self._settle()
        _check(self._labels(Status.CONFIRMED) == labels, "the labels are there after reopening")
        return "Reopened the project"

    @property
    def _project(self) -> ProjectState:
        assert self._window.app.project
        return self._window.app.project

    @property
    def _panels(self) -> ProjectPanels:
        assert self._window.panels
        return self._window.panels

    def _labels(self, status: Status) -> dict[str, str]:
        snapshot = self._project.snapshot
        rows = zip(
            snapshot.listing.paths, snapshot.predictions.status, snapshot.predictions.label, strict=True
        )
        return {
            path: snapshot.classes[label].name
            for path, has, label in rows
            if has == status and label != NO_CLASS
        }

    def _start_class(self, name: str, paths: list[str]) -> None:
        """Drop images on the empty bin, and name the class."""
        target, data = self._panels.bins.empty_bin, OwnImages(paths)
        offer = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(target, QDragEnterEvent(target.rect().center(), *offer))
        QApplication.sendEvent(target, QDropEvent(QPointF(target.rect().center()), *offer))
        dialog = QApplication.activeModalWidget()
        field = dialog.findChild(QLineEdit) if dialog else None
        if not isinstance(dialog, QDialog) or not field:
            raise FewshotError("The self-test failed: a drop on the empty bin did not ask for a name.")
        field.setText(name)
        dialog.accept()

    def _press(self, key: str) -> None:
        """Run the action of a key. The key itself would need the window to be the active one."""
        self._wait(lambda: self._project.screen.is_steady)
        next(action for action in self._window.findChildren(QAction) if action.shortcut() == key).trigger()
        self._settle()

    def _settle(self) -> None:
        """Wait until every request is answered, the folder is read, and the thumbnails are shown."""
        project = self._project

        def is_quiet() -> bool:
            problem = project.snapshot.reading.problem
            if problem:
                self._warnings.append(problem)
            busy = project.engine.busy or project.background.busy or project.thumbnails.busy
            return not (busy or project.snapshot.reading.progress)

        self._wait(is_quiet)

    def _wait(self, condition: Callable[[], object]) -> None:
        while True:
            loop = QEventLoop()
            QTimer.singleShot(_POLL_MS, loop.quit)
            loop.exec()
            is_met = condition()
            if self._warnings:
                raise FewshotError(f"The self-test failed. The window said: {self._warnings[0]}")
            if is_met:
                return


def _check(holds: bool, claim: str) -> None:
    if not holds:
        raise FewshotError(f"The self-test failed at this check: {claim}.")
