"""The banner that stays for as long as the folder cannot be read."""

from pathlib import Path

from fewshot_gui.engine import edits
from fewshot_gui.ui.dialogs.common import choose_folder
from fewshot_gui.ui.dialogs.model import ModelDialog
from fewshot_gui.ui.panels.banner import Banner
from fewshot_gui.ui.state.project import ProjectState


def relink(project: ProjectState) -> None:
    def apply(folder: Path) -> None:
        project.send(edits.relink(folder), lambda _: project.say(f"The images are now read from {folder}"))

    choose_folder(project.window, "Where are the images now?", apply)


class ProblemBanner(Banner):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._problem: str | None = None
        project.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        project, problem = self._project, self._project.snapshot.reading.problem
        if problem is None:
            self.hide()
        elif problem != self._problem:
            if project.snapshot.folder.is_dir():
                remedy = {"Choose a model…": lambda: ModelDialog(project).open()}
            else:
                remedy = {"Find the folder…": lambda: relink(project)}
            self.offer(problem, {"Try again": lambda: project.send(edits.pause(False)), **remedy})
        self._problem = problem
