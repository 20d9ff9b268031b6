"""The actions that label images, from keys, menus and drops."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.engine.remote import edits
from fewshot_gui.items import WHOLE, Box, Mask, Picture, Rows, Status, counted, is_by_person, is_known
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.replies import Answered
from fewshot_gui.items.shown import Shown
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.dialogs.common import ask_text, ask_to, ask_to_replace, choose_images
from fewshot_gui.ui.dialogs.import_ import find_class_folders
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.requirements import SINGLE_IMAGES
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.sequences import SequencePaths

_NOTHING_TO_CONFIRM = "There is no prediction to confirm. Press a class's key, or type its name."


def label_selection_by_key(project: ProjectState, name: str) -> None:
    if project.check_steady():
        _label_and_step(project, project.paths_at(project.selection.rows), name)


def label_selection_by_name(project: ProjectState, typed: str = "") -> ClassPicker | None:
    """Ask for a class for the images that are selected now, whatever happens behind the dialog."""
    if not (project.selection.count and project.check_steady()):
        return None
    label = partial(_label_and_step, project, project.paths_at(project.selection.rows))
    title = f"Label {project.snapshot.kind.count(project.selection.count)} as"
    picker = ClassPicker(project, title, label, typed=typed, likely_first=True)
    picker.open()
    return picker


def move(project: ProjectState, paths: Collection[str], source: str, target: str) -> None:
    """Give images one class in place of another, and select the next image."""
    if project.check_steady():
        said = f"Moved {project.snapshot.kind.count(len(paths))} to {target}"
        _send(project, edits.move_label(paths, source, target), lambda _: said)
        if len(paths) == 1:  # several stay in sight, behind any question about them
            project.step_wanted.emit(1)


def answer_selection(project: ProjectState, name: str, *, yes: bool) -> None:
    """Say yes or no to one class for the selected images."""
    if not project.check_steady():
        return
    paths = project.paths_at(project.selection.rows)
    if yes and isinstance(paths, SequencePaths):
        _label_sequences(project, paths.shown, name)
    else:
        call = edits.answer(yes={name: paths}) if yes else edits.answer(no={name: paths})
        _send(project, call, partial(_describe_yes_or_no, project, name))


def reject_selection(project: ProjectState) -> None:
    """Say no to the classes that the model gives the selected images."""
    if not project.check_steady():
        return
    rows = project.selection.rows
    rows = rows[~project.screen.just_changed(rows, project.snapshot.predictions)]

    def report(rejected: Mapping[str, list[str]]) -> None:
        if rejected:
            images = len(set().union(*rejected.values()))
            _say_stored(project, f"No to {', '.join(rejected)} for {project.snapshot.kind.count(images)}")
        else:
            project.say("There is no prediction to say no to.")

    project.send(edits.reject_predictions(project.shown(rows)), report)


def label_box(project: ProjectState, box: Box) -> ClassPicker | None:
    """Ask what a box on the current image shows, and return the dialog."""
    row, snapshot = project.selection.current, project.snapshot
    if row is None:
        return None
    path = snapshot.listing.file(row)
    boxed = list(project.details.drawn) if project.details else []

    def apply(name: str) -> None:
        if find.isChecked():
            call = edits.start_finding_objects((path, name, box))
            project.send(call, lambda _: project.image_wanted.emit(path))
        else:
            _add_box(project, path, name, box, boxed)

    picker = ClassPicker(project, "This box shows", apply)
    find = QCheckBox("&Find and count objects like it")
    find.setToolTip("Label boxes in place of whole images. Undo goes back.")
    find.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    picker.column.addWidget(find)
    find.setVisible(SINGLE_IMAGES.is_met_by(snapshot.kind))
    picker.open()
    return picker


def _add_box(project: ProjectState, path: str, name: str, box: Box, boxed: list[str]) -> None:
    """Store a box, after asking if that removes the image's boxes of another class."""
    said, snapshot = f"Boxed {name}", project.snapshot
    if not snapshot.kind.has_boxes and not snapshot.framing.tiled:
        said += ". A box counts only with tiles, or in the job Count objects: see Preferences"
    elif snapshot.framing.tiled and not snapshot.multi_label:
        said += ". Classes with no box count as background"
    send = partial(project.edit, edits.label(path, name, box=box), said)
    others = [other for other in boxed if other != name]
    if others and not snapshot.multi_label:
        consequence = f"An image has one label here, so this removes your boxes of {others[0]}."
        ask_to(project.window, "Replace your boxes?", consequence, "Replace", send)
    else:
        send()


def confirm_selection(project: ProjectState) -> None:
    """Confirm the predictions that the user has seen, and go on unless some were left as unseen."""
    rows = project.selection.rows
    confirm = _confirm_sequences if project.sequences.are_whole(rows) else _confirm_items
    if project.check_steady() and confirm(project, rows):
        project.step_wanted.emit(1)


def _confirm_items(project: ProjectState, rows: Rows) -> bool:
    """Confirm the predictions that the user has seen. Return False if some were left as unseen."""
    too_new, unseen = _not_seen(project, rows)
    notes = []
    if too_new.any():
        notes.append(f"Left {counted(int(too_new.sum()), 'prediction')} that had just changed")
    if unseen.any():
        notes.append(f"Left {project.snapshot.kind.count(int(unseen.sum()))} that had not been on screen")
    names_a_class = len(rows) == 1 and project.snapshot.inspection is None  # an odd tile names none
    shown = replace(project.shown(rows[~too_new & ~unseen]), confirms_unknown=names_a_class)

    def report(confirmed: int) -> None:
        if confirmed:
            _say_stored(project, ". ".join([f"Confirmed {project.snapshot.kind.count(confirmed)}", *notes]))
        elif notes:
            project.say(". ".join(notes))
        elif shown.predictions.status.tolist() != [Status.CONFIRMED]:
            project.say(_NOTHING_TO_CONFIRM)

    project.send(edits.confirm(shown), report)
    return not notes


def unlabel_selection(project: ProjectState) -> None:
    if not project.check_steady():
        return
    predictions = project.snapshot.predictions
    labels, noes, visits = predictions.labels(), predictions.rejections(), predictions.visit_answers
    answered = np.unique(np.concatenate([labels.rows[is_known(labels.marks)], noes.rows, visits.rows]))
    paths = project.paths_at(answered[project.selection.mask[answered]])
    if len(paths) > 1:
        consequence = (
            f"This removes the labels of {project.snapshot.kind.count(len(paths))}. Undo restores them."
        )
        ask_to(project.window, "Remove labels", consequence, "Remove", partial(unlabel, project, paths))
    elif paths:
        unlabel(project, paths)


def unlabel(project: ProjectState, paths: Collection[str], name: str | None = None) -> None:
    project.edit(edits.unlabel(paths, name), f"Removed {counted(len(paths), 'label')}")


def undo(project: ProjectState, *, redo: bool = False) -> None:
    def report(done: bool) -> None:
        snapshot = project.snapshot
        if done:
            project.say_with_effect(f"Redone: {snapshot.undo}" if redo else f"Undone: {snapshot.redo}")
        else:
            project.say(f"Nothing to {'redo' if redo else 'undo'}")

    project.send(edits.redo() if redo else edits.undo(), report)


def add_examples(project: ProjectState, dropped: DropContents, name: str | None = None) -> None:
    """Add images and folders to a class, asking which if none is named."""
    if not (dropped.images or dropped.folders):
        return
    if name is None:
        ClassPicker(project, "Add as examples of", partial(add_examples, project, dropped)).open()
        return
    if isinstance(dropped.images, SequencePaths):
        _label_sequences(project, dropped.images.shown, name)
    else:
        _label(project, {name: dropped.images}, [(name, folder) for folder in dropped.folders])
    if isinstance(dropped.images, PathsAt):
        project.selection.clear()  # lets the grid sort itself again


def add_to_new_class(project: ProjectState, dropped: DropContents) -> None:
    """Make a class of each class folder, and ask for a name for any loose images."""
    if dropped.folders:
        find_class_folders(project, dropped.folders, lambda found: _label(project, {}, found))
    if dropped.images:
        then = partial(add_examples, project, DropContents(dropped.images))
        ask_text(project.window, "New class", "What are these?", unused_name(project), then)


def add_from_files(project: ProjectState, name: str | None) -> None:
    """Pick examples in a file dialog, for a class or for one to be chosen next."""

    def add(files: list[Path]) -> None:
        add_examples(project, DropContents([str(file) for file in files]), name)

    choose_images(project.window, "Add examples" if name is None else f"Add examples of {name}", add)


def unused_name(project: ProjectState) -> str:
    taken = {class_.name for class_ in project.snapshot.classes}
    proposals = (f"class {number}" for number in itertools.count(len(taken) + 1))
    return next(name for name in proposals if name not in taken)


def _not_seen(project: ProjectState, rows: Rows) -> tuple[Mask, Mask]:
    """Return which rows have only just changed, and which others are unconfirmed and were never on screen."""
    snapshot = project.snapshot
    too_new = project.screen.just_changed(rows, snapshot.predictions)
    seen = project.screen.was_seen(rows) | (rows == project.selection.current)
    unconfirmed = snapshot.predictions.unanswered(rows) | np.isin(rows, list(snapshot.edited))
    unconfirmed |= snapshot.predictions.status[rows] == Status.ACCEPTED
    return too_new, unconfirmed & ~seen & ~too_new


def _label_and_step(project: ProjectState, paths: PathsAt, name: str) -> None:
    """Give images a class and select the next image. With several labels, toggle the class and stay."""
    if isinstance(paths, SequencePaths):
        _label_sequences(project, paths.shown, name)
        if not project.snapshot.multi_label:
            project.step_wanted.emit(1)
    elif project.snapshot.multi_label:
        _send(project, edits.toggle_label(paths, name), partial(_describe_yes_or_no, project, name))
    else:
        _label(project, {name: paths})
        predictions, rows = project.snapshot.predictions, project.selection.rows
        differ = predictions.label[rows] != project.snapshot.class_index(name)
        will_ask = len(rows) > 1 and (differ & is_by_person(predictions.status[rows])).any()
        if not will_ask:  # the selection stays in sight behind the question
            project.step_wanted.emit(1)


def _label_sequences(project: ProjectState, shown: Shown, name: str) -> None:
    def describe(reply: Answered) -> str:
        project.sequences.counts_are_stored(shown)
        return f"Labelled {counted(reply.images, 'sequence')} as {name}"

    _send(project, edits.label_sequences(shown, name), describe)


def _confirm_sequences(project: ProjectState, rows: Rows) -> bool:
    """Give the sequences that the user has seen the class on their tiles. Return False if any were left."""
    predictions, sequences = project.snapshot.predictions, project.snapshot.sequences
    tiles = project.sequences.tile_frames(rows)
    too_new, unseen = _not_seen(project, tiles)
    left, tiles = tiles[too_new | unseen], tiles[~too_new & ~unseen]
    notes = []
    if len(left):
        notes.append(
            f"Left {counted(len(left), 'sequence')} that had just changed, or had not been on screen"
        )
    rows = rows[~np.isin(sequences.number[rows], sequences.number[left])]
    has_class = predictions.label[tiles] != NO_CLASS
    if predictions.exclusive:
        has_class |= predictions.nearest[tiles] != NO_CLASS
    if not has_class.any() and (notes or predictions.unanswered(rows).any()):
        project.say(notes[0] if notes else _NOTHING_TO_CONFIRM)
        return False
    shown = project.sequences.shown(rows)

    def report(confirmed: int) -> None:
        project.sequences.counts_are_stored(shown)
        if confirmed:
            _say_stored(project, ". ".join([f"Confirmed {counted(confirmed, 'sequence')}", *notes]))
        elif notes:
            project.say(notes[0])

    project.send(edits.confirm_sequences(shown), report)
    return not notes


def _describe_yes_or_no(project: ProjectState, name: str, reply: Answered) -> str:
    return f"{'Yes' if reply.by_class else 'No'} to {name} for {project.snapshot.kind.count(reply.images)}"


def _label(
    project: ProjectState,
    yes: Mapping[str, Collection[str | Picture]],
    folders: Sequence[tuple[str, Path]] = (),
) -> None:
    names = {*yes, *(name for name, _ in folders)}
    where = f"as {next(iter(names))}" if len(names) == 1 else f"in {len(names)} classes"
    from_files = folders or not all(isinstance(images, PathsAt) for images in yes.values())
    if from_files and project.snapshot.framing.region != WHOLE:
        project.warn("The model sees only the region of an example, also of one from outside the folder.")
    call = edits.answer(yes, folders=folders)
    _send(project, call, lambda reply: f"Labelled {project.snapshot.kind.count(reply.images)} {where}")


def _send(project: ProjectState, call: Call[Answered], describe: Callable[[Answered], str]) -> None:
    """Store answers and say so. If they contradict earlier ones, let the user choose first."""

    def send_again(on_conflict: str) -> None:
        _send(project, call.with_keywords(on_conflict=on_conflict), describe)

    def report(reply: Answered) -> None:
        if not reply.stored:
            ask_to_replace(project.window, "This", reply.conflicts, send_again)
            return
        if reply.conflicts and call.kwargs.get("on_conflict") == "keep":
            _say_stored(project, f"{describe(reply)}, and kept {counted(reply.conflicts, 'earlier answer')}")
        elif reply.images:
            _say_stored(project, describe(reply))
        if len(reply.unreadable) == 1:
            project.warn(reply.unreadable[0])
        elif reply.unreadable:
            project.warn(f"{len(reply.unreadable)} files were left out. {reply.unreadable[0]}")

    project.send(call, report)


def _say_stored(project: ProjectState, what: str) -> None:
    # An example that has yet to be embedded has its effect later, so "no other prediction" would be untrue.
    if project.changed_predictions or not project.snapshot.reading.progress:
        project.say_with_effect(what)
    else:
        project.say(what)
