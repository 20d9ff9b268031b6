"""The dialog that sorts the open folder into a folder for each class, and goes on as files arrive."""

from pathlib import Path

from fewshot_gui.engine.remote import queries
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import counted
from fewshot_gui.progress import Progress
from fewshot_gui.ui.dialogs.common import Dialog, ask_to, choose_folder, inform
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel


def sort_unattended(project: ProjectState) -> None:
    has_private = any(summary.is_private for summary in project.snapshot.classes)

    def choose_target() -> None:
        choose_folder(
            project.window,
            "Sort Into an Empty Folder",
            lambda target: SortDialog(project, target, copy_unchecked=has_private).show(),
        )

    if has_private:
        risk = "A sort copies images that nobody has checked, and the model can miss a private class in them."
        ask_to(project.window, "Sort Unattended", risk, "Copy Unchecked Images", choose_target)
    else:
        choose_target()


class SortDialog(Dialog):
    """Stays beside the window until the user stops the sort, and then gives the summary."""

    def __init__(self, project: ProjectState, target: Path, *, copy_unchecked: bool = False) -> None:
        about = (
            f"Every file, and each that arrives, is copied into its class's folder in {target}. "
            "Labels that you give meanwhile count from the next start."
        )
        self.state = TextLabel("Starting…", "strong")
        super().__init__(project.window, "Sorting", self.state, TextLabel(about, wrap=True))
        self._project = project
        self.add_buttons(reject="Stop")
        request = queries.sort_unattended(target, copy_unchecked)
        project.send(request, self._summarise, failed=self._fail, report=self._advance)
        project.destroyed.connect(self.deleteLater)

    def reject(self) -> None:
        self.state.setText("Stopping…")
        self._project.send(queries.stop_sorting())

    def _advance(self, progress: Progress) -> None:
        self.state.setText(f"Sorted {counted(progress.done, 'file')}, and watching for more.")

    def _summarise(self, summary: str) -> None:
        self.accept()
        inform(self._project.window, "Sorted", TextLabel(summary, wrap=True))

    def _fail(self, error: FewshotError) -> None:
        self.accept()
        self._project.show_failure(error, "Stopped")
