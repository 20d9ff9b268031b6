"""The banner that stays for as long as the folder cannot be read, or only by one of the model's trunks."""

from collections.abc import Callable
from pathlib import Path

from fewshot_gui.engine.remote import edits
from fewshot_gui.ui.dialogs.common import choose_folder
from fewshot_gui.ui.dialogs.model import choose_model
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
        self._text: str | None = None
        project.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        text, remedies = self._problem()
        if text is None:
            self.hide()
        elif text != self._text:
            self.offer(text, remedies)
        self._text = text

    def _problem(self) -> tuple[str | None, dict[str, Callable[[], object]]]:
        """Return what keeps the folder from being read, if anything, and the buttons that go with it."""
        project, reading = self._project, self._project.snapshot.reading

        def resume() -> None:
            project.send(edits.pause(False))

        def use_model() -> None:
            project.send(edits.use(project.snapshot.model))

        if reading.problem and not project.snapshot.folder.is_dir():
            return reading.problem, {"Try again": resume, "Find the folder…": lambda: relink(project)}
        if reading.problem:
            return reading.problem, {
                "Try again": resume,
                "Choose a model…": lambda: choose_model(project),
            }
        if reading.second_trunk_problem:
            text = f"The folder stays sorted by the first trunk. {reading.second_trunk_problem}"
            return text, {"Try again": use_model, "Dismiss": self.hide}
        if reading.megabytes_to_ask_for:
            text = (
                f"The model {project.snapshot.model} is more accurate with its second trunk, "
                f"a download of {reading.megabytes_to_ask_for:,} MB from huggingface.co."
            )
            return text, {"Download": use_model, "Not now": self.hide}
        return None, {}
