"""The line that says what is worth doing next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout

from fewshot_gui.items import ImageStatus, Status, counted
from fewshot_gui.items.questions import IMAGE_ROUND
from fewshot_gui.ui.formatting import for_menu
from fewshot_gui.ui.requirements import NOTHING, SEQUENCES, Requirement
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import STRETCH, ElidedLabel, TextLabel, button, fill

_ENOUGH_PER_CLASS = 5  # examples
_ENOUGH_DONE = 5  # images with all their objects boxed
_MANY_UNKNOWN, _UNKNOWN_SHARE = 10, 0.1  # of the open items; with both, a class is probably missing


@dataclass(frozen=True)
class Step:
    """One piece of advice. It is asked after every change of the snapshot, so it must be quick."""

    advice: Callable[[ProjectState], str | None]  # a sentence, or None while it does not apply
    action: str = ""  # the title of the menu action that its button runs, without "&"
    requires: Requirement = NOTHING


def _box_objects(project: ProjectState) -> str | None:
    status = project.snapshot.image_status
    left = min(_ENOUGH_DONE, len(status)) - np.count_nonzero(status == ImageStatus.DONE)
    if left <= 0:
        return None
    if not project.snapshot.is_taught:
        return "In Images, drag a box around a few objects of each kind."
    return f"In Images, get every box right in {counted(int(left), 'more image')}, and press Done for each."


def _sample_images(project: ProjectState) -> str | None:
    status = project.snapshot.image_status
    if project.counts.unfinished_images <= IMAGE_ROUND:
        return None
    if np.count_nonzero(status == ImageStatus.DONE) >= _ENOUGH_DONE + IMAGE_ROUND:
        return None
    return "Correct a random sample of images, to get counts with intervals."


def _add_examples(project: ProjectState) -> str | None:
    if project.snapshot.is_taught or not len(project.snapshot.listing.paths):
        return None
    return "Drag a few images of one kind to the left, to start a class."


def _add_second_class(project: ProjectState) -> str | None:
    classes = project.snapshot.classes
    if len(classes) != 1 or len(classes[0].examples) >= _ENOUGH_PER_CLASS or not project.counts.open:
        return None
    return "Start a class for each other kind, or add more examples of this one."


def _add_more_classes(project: ProjectState) -> str | None:
    unknown = project.counts.by_status[Status.UNKNOWN]
    if project.snapshot.multi_label or unknown < max(_MANY_UNKNOWN, _UNKNOWN_SHARE * project.counts.open):
        return None
    return f"{project.snapshot.kind.count(unknown)} are like none of your classes. Some may need a new one."


def _find_kinds(project: ProjectState) -> str | None:
    """Advise questions until a round of them turns up no new class, or most of the folder is answered."""
    counts = project.counts
    if not project.snapshot.is_taught or project.has_met_all_kinds or counts.answered >= counts.open:
        return None
    return "Answer a few questions. They teach the model most, and find kinds that have no class yet."


def _check(project: ProjectState) -> str | None:
    if not (project.snapshot.is_taught and project.counts.open):
        return None
    return f"Check the model's guesses for the other {project.snapshot.kind.count(project.counts.open)}."


def _finish_images(project: ProjectState) -> str | None:
    if not (project.snapshot.is_taught and project.counts.unfinished_images):
        return None
    images = counted(project.counts.unfinished_images, "more image")
    return f"In Images, box any missed objects in {images}, and press Done for each."


def _export(project: ProjectState) -> str | None:
    counts = project.counts
    if counts.open or counts.unfinished_images or not counts.answered or project.snapshot.reading.progress:
        return None
    return "Everything is answered, and ready to export."


def _label_sequences(project: ProjectState) -> str | None:
    snapshot = project.snapshot
    if not project.counts.open:
        return None
    empty = None if snapshot.empty_class is None else snapshot.classes[snapshot.empty_class]
    if empty and not empty.examples:
        return f"Label a few sequences that show nothing as {empty.name}, by day and by night."
    if sum(bool(class_.examples) for class_ in snapshot.classes) < 2:
        return "Select a sequence with an animal, and type its name."
    return "Enter confirms a sequence, and a class's key or name corrects it."


def _export_records(project: ProjectState) -> str | None:
    return "Every sequence is answered." if _export(project) else None


def _add_good_parts(project: ProjectState) -> str | None:
    summary = project.snapshot.inspection
    if summary is None or not project.counts.open:
        return None
    normal = project.snapshot.classes[summary.normal]
    wanted = summary.good_needed - len(normal.examples)
    return f"Label {counted(wanted, 'more good part')} as {normal.name}." if wanted > 0 else None


def _judge_odd(project: ProjectState) -> str | None:
    if project.snapshot.inspection is None or not project.counts.by_status[Status.UNKNOWN]:
        return None
    return "Give each odd image a class: the normal one, or a kind of defect."


def _sort_unattended(project: ProjectState) -> str | None:
    if project.snapshot.inspection is None or project.snapshot.reading.progress:
        return None
    return "No odd image is unknown. New images can now sort themselves."


STEPS = (
    Step(_add_good_parts),
    Step(_judge_odd),
    Step(_sort_unattended, "Sort Unattended…"),
    Step(_label_sequences, "Review Sequences", SEQUENCES),
    Step(_export_records, "Show Results", SEQUENCES),
    Step(_box_objects),
    Step(_add_examples),
    Step(_add_second_class),
    Step(_add_more_classes, "Show Groups"),
    Step(_sample_images, "Go to Check"),
    Step(_find_kinds, "Improve the Model"),
    Step(_check, "Go to Check"),
    Step(_finish_images),
    Step(_export, "Show Results"),
)
"""The first step that has advice is shown."""


def _first_advice(project: ProjectState) -> tuple[str, str]:
    """Return the first advice that applies, and the title of its action."""
    for step in STEPS:
        advice = step.requires.is_met_by(project.snapshot.kind) and step.advice(project)
        if advice:
            return advice, step.action
    return "", ""


class NextStep(QFrame):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project, self._action = project, ""
        self._opening = TextLabel("Next", "heading")
        self.advice = ElidedLabel()
        self.button = button("", self._run, "quiet")
        self.setFixedHeight(self.fontMetrics().height() + 14)
        parts = self._opening, self.advice, self.button, STRETCH
        fill(QHBoxLayout(self), *parts, margins=(12, 0, 12, 0), spacing=8)
        project.changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        advice, self._action = _first_advice(self._project)
        self.advice.setText(advice)
        self.button.setText(for_menu(self._action))
        self.button.setVisible(bool(self._action))
        self._opening.setVisible(bool(advice))  # the line itself stays, so that the images hold still

    def _run(self) -> None:
        action = self._project.window.findChild(QAction, self._action)
        assert action, self._action
        action.trigger()
