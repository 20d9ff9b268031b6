"""What the user does to a class."""

from pathlib import Path

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QWidget

from fewshot_gui.engine import edits
from fewshot_gui.engine.records import Bin, for_several_labels
from fewshot_gui.ui.dialogs.class_picker import pick_class
from fewshot_gui.ui.dialogs.common import PROJECTS, ask_text, ask_to, choose_file, present
from fewshot_gui.ui.drops import Haul
from fewshot_gui.ui.labelling import add_to_new_class, announce, paths_at, unused_name
from fewshot_gui.ui.state.live import LiveProject


def new_class(live: LiveProject, parent: QWidget) -> None:
    """Start a class, with the selected images as its examples if there are any."""

    def add(name: str) -> None:
        live.send(edits.add_class(name), lambda _: live.say(f"Now drag examples to {name}"))

    if live.selection.count:
        add_to_new_class(live, parent, Haul(paths_at(live, live.selection.rows)))
    else:
        ask_text(parent, "New class", "Name", unused_name(live), add)


def rename(live: LiveProject, parent: QWidget, entry: Bin) -> None:
    def apply(name: str) -> None:
        if name != entry.name:
            live.send(edits.rename_class(entry.name, name))

    ask_text(parent, "Rename class", "Name", entry.name, apply)


def recolour(live: LiveProject, parent: QWidget, entry: Bin) -> None:
    dialog = QColorDialog(QColor(entry.colour), parent)
    dialog.colorSelected.connect(lambda colour: live.send(edits.recolour_class(entry.name, colour.name())))
    present(dialog)


def merge(live: LiveProject, parent: QWidget, entry: Bin) -> None:
    def apply(target: str) -> None:
        live.send(
            edits.merge_classes(entry.name, target), announce(live, f"Merged {entry.name} into {target}")
        )

    pick_class(live, parent, f"Merge {entry.name} into", apply, other_than=entry.name)


def delete(live: LiveProject, parent: QWidget, entry: Bin) -> None:
    def apply() -> None:
        live.send(edits.delete_class(entry.name), announce(live, f"Deleted {entry.name} (Undo restores it)"))

    if (answers := len(entry.examples) + entry.rejections) > 1:
        consequence = f"This deletes {entry.name} and your {answers:,} answers about it. Undo restores them."
        ask_to(parent, "Delete class", consequence, "Delete", apply)
    else:
        apply()


def start_from_project(live: LiveProject, parent: QWidget) -> None:
    """Take over another project's classes and examples."""

    def apply(file: Path) -> None:
        live.send(edits.add_examples_from(file), announce(live, f"Took the classes of {file.name}"))

    choose_file(parent, "Start from the classes of", PROJECTS, apply)


def allow_several_labels(live: LiveProject, parent: QWidget) -> None:
    snapshot = live.snapshot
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
        live.send(edits.allow_several_labels(), lambda _: live.say(advice))

    ask_to(parent, "Several labels", f"{consequence} Undo takes this back.", "Allow several labels", apply)
