"""The actions on classes and tags: add, rename, recolour, merge, delete, make private, and tag images."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from fewshot_gui.engine.remote import edits
from fewshot_gui.items.framing import for_several_labels
from fewshot_gui.items.summaries import ClassSummary, TagSummary
from fewshot_gui.ui.dialogs.class_picker import ClassPicker, TagPicker
from fewshot_gui.ui.dialogs.common import PROJECTS, ask_text, ask_to, choose_file, present
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.labelling import add_to_new_class, unused_name
from fewshot_gui.ui.state.bins import Bin, Kind
from fewshot_gui.ui.state.project import ProjectState


def new_class(project: ProjectState) -> None:
    """Start a class, with the selected images as its examples if there are any."""

    def add(name: str) -> None:
        project.send_and_say(edits.add_class(name), f"Now drag examples to {name}")

    if project.selection.count:
        add_to_new_class(project, DropContents(project.paths_at(project.selection.rows)))
    else:
        ask_text(project.window, "New class", "Name", unused_name(project), add)


def rename(project: ProjectState, entry: Bin) -> None:
    """Rename a class, a tag or a group. A group that takes another's name joins it."""
    members = [project.snapshot.classes[index].name for index in entry.classes]

    def apply(name: str) -> None:
        if name != entry.name and entry.kind is Kind.GROUP:
            project.send(edits.arrange_classes(f"Rename {entry.name}", parents=dict.fromkeys(members, name)))
        elif name != entry.name:
            project.send(edits.rename_class(entry.name, name))

    ask_text(project.window, f"Rename {entry.kind.value.lower()}", "Name", entry.name, apply)


def recolour(project: ProjectState, entry: ClassSummary | TagSummary) -> None:
    dialog = QColorDialog(QColor(entry.colour), project.window)
    dialog.colorSelected.connect(lambda colour: project.send(edits.recolour_class(entry.name, colour.name())))
    present(dialog)


def merge(project: ProjectState, entry: ClassSummary | TagSummary) -> None:
    def apply(target: str) -> None:
        project.edit(edits.merge_classes(entry.name, target), f"Merged {entry.name} into {target}")

    snapshot, title = project.snapshot, f"Merge {entry.name} into"
    if isinstance(entry, TagSummary):
        TagPicker(project, title, apply, among={tag.name for tag in snapshot.tags} - {entry.name}).open()
    else:
        others = {class_.name for class_ in snapshot.classes} - {entry.name}
        ClassPicker(project, title, apply, among=others).open()


def delete(project: ProjectState, entry: ClassSummary | TagSummary) -> None:
    apply = partial(project.edit, edits.delete_class(entry.name), f"Deleted {entry.name} (Undo restores it)")
    answers = len(entry.rows) if isinstance(entry, TagSummary) else len(entry.examples) + entry.rejections
    if answers > 1:
        consequence = f"This deletes {entry.name} and your {answers:,} answers about it. Undo restores them."
        title = "Delete tag" if isinstance(entry, TagSummary) else "Delete class"
        ask_to(project.window, title, consequence, "Delete", apply)
    else:
        apply()


def toggle_private(project: ProjectState, entry: ClassSummary | TagSummary) -> None:
    said = (
        "no longer private"
        if entry.is_private
        else "private: reports and exported copies leave its images out"
    )
    request = edits.set_private(entry.name, not entry.is_private)
    project.send_and_say(request, f"{entry.name} is {said}")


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
    framing = for_several_labels(snapshot.framing, len(snapshot.listing.paths))
    if framing != snapshot.framing:
        consequence += (
            " One of several subjects fills only part of an image, so the folder is read again with "
            f"{framing.views - 1} tiles, which takes {framing.views} times as long as it did."
        )

    def apply() -> None:
        advice = "A class's key says yes, and pressed again no. Enter confirms an image as it is shown."
        project.send_and_say(edits.allow_several_labels(), advice)

    ask_to(
        project.window,
        "Several labels",
        f"{consequence} Undo takes this back.",
        "Allow several labels",
        apply,
    )


def tag_selection(project: ProjectState, name: str | None = None) -> None:
    """Tag the selected images, or take the tag off if all have it. Without a name, ask for one."""
    if project.check_steady():
        toggle = partial(_toggle, project, project.paths_at(project.selection.rows))
        if name is None:
            TagPicker(
                project, f"Tag {project.snapshot.kind.count(project.selection.count)} as", toggle
            ).open()
        else:
            toggle(name)


def tag_dropped(project: ProjectState, dropped: DropContents, name: str) -> None:
    if dropped.folders:
        project.warn("A folder cannot be tagged. Filter by it, select its images, and drag those.")
    elif dropped.images:
        said = f"Tagged {project.snapshot.kind.count(len(dropped.images))} as {name}"
        project.send_and_say(edits.tag(dropped.images, name), said)


def _toggle(project: ProjectState, paths: Collection[str], name: str) -> None:
    images = project.snapshot.kind.count(len(paths))
    project.send(
        edits.toggle_tag(paths, name),
        lambda has: project.say(f"Tagged {images} as {name}" if has else f"Took {name} off {images}"),
    )
