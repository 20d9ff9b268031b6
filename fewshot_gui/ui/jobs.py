"""The jobs that a folder can be opened for, and the list that offers them."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QVBoxLayout, QWidget

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.common import Dialog, ask_to
from fewshot_gui.ui.requirements import FINDER, NORMAL_CLASS, NOTHING, SEQUENCES, Requirement
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import ChoiceButton, TextLabel, fill


@dataclass(frozen=True)
class Job:
    title: str
    summary: str
    first_step: str
    requires: Requirement = NOTHING
    start: Callable[[Snapshot], Call[None]] | None = None
    stop: Callable[[Snapshot], list[Call[None]]] = lambda snapshot: []


def _stop_camera_traps(snapshot: Snapshot) -> list[Call[None]]:
    calls = [edits.set_camera_traps(False)]
    if snapshot.empty_class is not None and not snapshot.classes[snapshot.empty_class].examples:
        calls.append(edits.delete_class(snapshot.classes[snapshot.empty_class].name))
    return calls


def _start_inspecting(snapshot: Snapshot) -> Call[None]:
    """Make the class `good` normal, or else the largest. The page of odd images can choose another."""
    ranks = {entry.name: (entry.name.casefold() == "good", len(entry.examples)) for entry in snapshot.classes}
    return edits.set_normal(max(ranks, key=ranks.__getitem__, default="good"))


JOBS = (
    Job(
        "Sort images",
        "Give each image a class.",
        "Drag a few images of one kind into the box above, then another kind, and the folder sorts itself.",
    ),
    Job(
        "Count objects",
        "Find and count cells, seeds or other things in each image.",
        "Drag a box around an object in the image, and name it. Each name becomes a class.",
        requires=FINDER,
        start=lambda snapshot: edits.start_finding_objects(),
        stop=lambda snapshot: [edits.stop_finding_objects()],
    ),
    Job(
        "Trail camera",
        "Name each visit, and get a record table.",
        "Click a sequence, and type the name of its animal. Give those that show nothing the class empty.",
        requires=SEQUENCES,
        start=lambda snapshot: edits.set_camera_traps(),
        stop=_stop_camera_traps,
    ),
    Job(
        "Inspect parts",
        "Find the odd ones, from good examples alone.",
        "Drag about 20 good parts to the class good, and the oddest images come first.",
        requires=NORMAL_CLASS,
        start=_start_inspecting,
        stop=lambda snapshot: [edits.set_normal(None)],
    ),
)
"""The last one whose requirement is met is the project's job."""


def job_of(snapshot: Snapshot) -> Job:
    return next(job for job in reversed(JOBS) if job.requires.is_met_by(snapshot.kind))


def switch_job(project: ProjectState, job: Job) -> None:
    """Stop the present job and start another. Ask first if the user has given labels."""
    present = job_of(project.snapshot)

    def switch() -> None:
        starting = [job.start(project.snapshot)] if job.start else []
        _send_in_turn(project, present.stop(project.snapshot) + starting)

    if job is present:
        return
    if any(entry.examples for entry in project.snapshot.classes):
        consequence = f"{job.summary} Labels that this job cannot use are set aside. Undo takes you back."
        ask_to(project.window, f"{job.title}?", consequence, job.title, switch)
    else:
        switch()


def _send_in_turn(project: ProjectState, calls: list[Call[None]]) -> None:
    """Send each edit once the one before it has succeeded."""
    if calls:
        project.send(calls[0], lambda _: _send_in_turn(project, calls[1:]))


class JobList(QWidget):
    """A card for each job, with the project's own chosen."""

    clicked = Signal()

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.cards = {job: self._make_card(job) for job in JOBS}
        fill(QVBoxLayout(self), *self.cards.values(), margins=(0, 0, 0, 0), spacing=6)
        project.changed.connect(self._show_job)
        self._show_job()

    def _make_card(self, job: Job) -> QPushButton:
        card = ChoiceButton(job.title, job.summary)
        card.clicked.connect(lambda: self._choose(job))
        return card

    def _choose(self, job: Job) -> None:
        self._show_job()  # the card is chosen once the job has started
        self.clicked.emit()
        switch_job(self._project, job)

    def _show_job(self) -> None:
        running = job_of(self._project.snapshot)
        for job, card in self.cards.items():
            card.setChecked(job is running)


def choose_job(project: ProjectState) -> None:
    jobs = JobList(project)
    dialog = Dialog(project.window, "Job", TextLabel("What is this folder for?", "strong"), jobs)
    dialog.add_buttons()
    jobs.clicked.connect(dialog.accept)
    dialog.open()
