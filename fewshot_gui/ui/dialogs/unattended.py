"""The dialog that sorts the open folder into a folder for each class, and goes on as files arrive."""

from pathlib import Path

from fewshot_gui.engine import queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import counted
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog, choose_folder, inform
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import plain_label


def sort_unattended(project: ProjectState) -> None:
    choose_folder(
        project.window, "Sort Into an Empty Folder", lambda target: SortDialog(project, target).show()
    )


class SortDialog(Dialog):
    """Stays beside the window until the user stops the sort, and then gives the summary."""

    def __init__(self, project: ProjectState, target: Path) -> None:
        about = (
            f"Every file, and each that arrives, is copied into its class's folder in {target}. "
            "Labels that you give meanwhile count from the next start."
        )
        self.state = plain_label("Starting…", "strong")
        super().__init__(project.window, "Sorting", self.state, plain_label(readable(about), wrap=True))
        self._project = project
        self.add_buttons(None, "Stop")
        request = queries.sort_unattended(target)
        project.send(request, self._summarise, failed=self._fail, report=self._advance)
        project.destroyed.connect(self.deleteLater)

    def reject(self) -> None:
        self.state.setText("Stopping…")
        self._project.send(queries.stop_sorting())

    def _advance(self, progress: Progress) -> None:
        self.state.setText(f"Sorted {counted(progress.done, 'file')}, and watching for more.")

    def _summarise(self, summary: str) -> None:
        self.accept()
        inform(self._project.window, "Sorted", plain_label(readable(summary), wrap=True))

    def _fail(self, error: FewshotError) -> None:
        self.accept()
        self._project.show_failure(error, "Stopped")
