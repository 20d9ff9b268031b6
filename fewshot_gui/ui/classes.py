"""The actions on classes: add, rename, recolour, merge and delete."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from fewshot_gui.engine import edits
from fewshot_gui.engine.records import ClassSummary, for_several_labels
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.dialogs.common import PROJECTS, ask_text, ask_to, choose_file, present
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.labelling import add_to_new_class, paths_at, unused_name
from fewshot_gui.ui.state.project import ProjectState


def new_class(project: ProjectState) -> None:
    """Start a class, with the selected images as its examples if there are any."""

    def add(name: str) -> None:
        project.send(edits.add_class(name), lambda _: project.say(f"Now drag examples to {name}"))

    if project.selection.count:
        add_to_new_class(project, DropContents(paths_at(project, project.selection.rows)))
    else:
        ask_text(project.window, "New class", "Name", unused_name(project), add)


def rename(project: ProjectState, entry: ClassSummary) -> None:
    def apply(name: str) -> None:
        if name != entry.name:
            project.send(edits.rename_class(entry.name, name))

    ask_text(project.window, "Rename class", "Name", entry.name, apply)


def recolour(project: ProjectState, entry: ClassSummary) -> None:
    dialog = QColorDialog(QColor(entry.colour), project.window)
    dialog.colorSelected.connect(lambda colour: project.send(edits.recolour_class(entry.name, colour.name())))
    present(dialog)


def merge(project: ProjectState, entry: ClassSummary) -> None:
    def apply(target: str) -> None:
        project.edit(edits.merge_classes(entry.name, target), f"Merged {entry.name} into {target}")

    ClassPicker(project, f"Merge {entry.name} into", apply, other_than=entry.name).open()


def delete(project: ProjectState, entry: ClassSummary) -> None:
    apply = partial(project.edit, edits.delete_class(entry.name), f"Deleted {entry.name} (Undo restores it)")
    if (answers := len(entry.examples) + entry.rejections) > 1:
        consequence = f"This deletes {entry.name} and your {answers:,} answers about it. Undo restores them."
        ask_to(project.window, "Delete class", consequence, "Delete", apply)
    else:
        apply()


def start_from_project(project: ProjectState) -> None:
    """Take over another project's classes and examples."""

    def apply(file: Path) -> None:
        project.edit(edits.add_examples_from(file), f"Took the classes of {file.name}")

    choose_file(project.window, "Start from the classes of", PROJECTS, apply)


def allow_several_labels(project: ProjectState) -> None:
    snapshot = project.snapshot
    consequence = (
        "Each class becomes a question of its own: yes, no, or not asked. Every label so far becomes a yes."
    )
    if (framing := for_several_labels(snapshot.framing, len(snapshot.listing.paths))) != snapshot.framing:
        consequence += (
            " One of several subjects fills only part of an image, so the folder is read again with "
            f"{framing.views - 1} tiles, which takes {framing.views} times as long as it did."
        )

    def apply() -> None:
        advice = "A class's key says yes, and pressed again no. Enter confirms an image as it is shown."
        project.send(edits.allow_several_labels(), lambda _: project.say(advice))

    ask_to(
        project.window,
        "Several labels",
        f"{consequence} Undo takes this back.",
        "Allow several labels",
        apply,
    )
