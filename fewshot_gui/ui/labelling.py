"""The actions that label images, from keys, menus and drops."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox

from fewshot_gui.engine import edits
from fewshot_gui.engine.answers import StoreAnswers, ToggleAnswer
from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.engine.objects import StartFinding
from fewshot_gui.exchange.imported import OnConflict
from fewshot_gui.items import WHOLE, Box
from fewshot_gui.prediction.predictions import Mark, Rows, Status
from fewshot_gui.project.edits.answers import Answered
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui import sequence_labelling
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.dialogs.common import ask_text, ask_to, ask_to_replace, choose_images
from fewshot_gui.ui.dialogs.import_ import find_class_folders
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.sequences import SequencePaths, Split
from fewshot_gui.ui.state.view import class_index

Pairs = tuple[Rows, Rows]
"""Images' rows, and a class index for each."""


def paths_at(project: ProjectState, rows: Rows) -> PathsAt:
    if project.sequences.are_whole(rows):
        return project.sequences.paths(rows)
    return PathsAt(project.snapshot.listing.paths, rows)


def label_selection_by_key(project: ProjectState, name: str) -> None:
    if screen_is_steady(project):
        _label_and_step(project, paths_at(project, project.selection.rows), name)


def label_selection_by_name(project: ProjectState, typed: str = "") -> None:
    """Ask for a class for the images that are selected now, whatever happens behind the dialog."""
    if project.selection.count and screen_is_steady(project):
        label = partial(_label_and_step, project, paths_at(project, project.selection.rows))
        title = f"Label {count_rows(project, project.selection.count)} as"
        ClassPicker(project, title, label, typed=typed, likely_first=True).open()


def move(project: ProjectState, paths: Collection[str], source: str, target: str) -> None:
    """Give images one class in place of another, and select the next image."""
    if screen_is_steady(project):
        no = {source: paths} if project.snapshot.multi_label else {}
        request = StoreAnswers(
            {target: paths}, no, title=f"Move {count_rows(project, len(paths))} to {target}"
        )
        _send(project, request, lambda _: f"Moved {count_rows(project, len(paths))} to {target}")
        if len(paths) == 1:  # several stay in sight, behind any question about them
            project.step_wanted.emit(1)


def answer_selection(project: ProjectState, name: str, *, yes: bool) -> None:
    """Say yes or no to one class for the selected images."""
    if screen_is_steady(project):
        given = {name: (paths := paths_at(project, project.selection.rows))}
        if yes and isinstance(paths, SequencePaths):
            _label_sequences(project, paths.split, name)
            return
        _send(
            project,
            StoreAnswers(yes=given) if yes else StoreAnswers(no=given),
            partial(_describe_yes_or_no, name),
        )


def reject_selection(project: ProjectState) -> None:
    """Say no to the classes that the model gives the selected images."""
    if not screen_is_steady(project):
        return
    predictions, rows = project.snapshot.predictions, project.selection.rows
    labels = predictions.labels(rows := rows[~project.screen.just_changed(rows, predictions)])
    wrong = labels.marks != Mark.CONFIRMED
    if no := _by_class(project, (rows[labels.rows[wrong]], labels.classes[wrong])):
        _send(project, StoreAnswers(no=no, on_conflict="keep"), partial(_describe_yes_or_no, ", ".join(no)))
    else:
        project.say("There is no prediction to say no to.")


def label_box(project: ProjectState, box: Box) -> ClassPicker | None:
    """Ask what a box on the current image shows, and return the dialog."""

    def apply(name: str) -> None:
        said, snapshot = f"Boxed {name}", project.snapshot
        if find.isChecked():
            project.send(StartFinding((path, box, name)), lambda _: project.image_wanted.emit(path))
            return
        if snapshot.listing.objects is None and not snapshot.framing.tiled:
            said += ". A box counts only with Model > Region and Tiles, or Label > Find Objects"
        elif snapshot.framing.tiled and not snapshot.multi_label:
            said += ". Classes with no box count as background"
        send = partial(project.edit, edits.label(path, name, box=box), said)
        if others := [each for each in boxed if each != name and not snapshot.multi_label]:
            consequence = f"An image has one label here, so this removes your boxes of {others[0]}."
            ask_to(project.window, "Replace your boxes?", consequence, "Replace", send)
        else:
            send()

    if (row := project.selection.current) is not None:
        snapshot, path = project.snapshot, project.snapshot.listing.file(row)
        boxed = list(project.details.drawn if project.details else ())
        picker = ClassPicker(project, "This box shows", apply)
        find = QCheckBox("&Find and count objects like it")
        find.setToolTip("Label boxes in place of whole images. Undo goes back.")
        find.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        picker.column.addWidget(find)
        find.setVisible(snapshot.listing.objects is None and snapshot.sequences is None)
        picker.open()
        return picker
    return None


def confirm_selection(project: ProjectState) -> None:
    rows = project.selection.rows
    by_sequence = project.sequences.are_whole(rows) and not project.snapshot.multi_label
    if (_confirm_sequences if by_sequence else confirm)(project, rows):
        project.step_wanted.emit(1)


def confirm(project: ProjectState, rows: Rows) -> bool:
    """Confirm the predictions that the user has seen. Return False if some were left as unseen."""
    if not screen_is_steady(project):
        return False
    predictions = project.snapshot.predictions
    too_new = project.screen.just_changed(rows, predictions)
    seen = project.screen.was_seen(rows) | (rows == project.selection.current)
    unseen = ~seen & ~too_new & predictions.unanswered(rows)
    reasons = (too_new, "prediction", "had just changed"), (unseen, "image", "had not been on screen")
    left = ". ".join(f"Left {count(int(m.sum()), what)} that {why}" for m, what, why in reasons if m.any())
    rows = rows[~too_new & ~unseen]
    yes, no = shown_answers(project.snapshot, rows)
    if images := len(np.union1d(yes[0], no[0])):
        # "keep": a correction that is still on its way to the screen outranks the prediction shown there.
        what = count_rows(project, images)
        request = StoreAnswers(
            _by_class(project, yes), _by_class(project, no), on_conflict="keep", title=f"Confirm {what}"
        )
        _send(project, request, lambda _: f"Confirmed {what}" + (left and f". {left}"))
    elif left or len(rows) != 1 or predictions.status[rows[0]] != Status.CONFIRMED:
        project.say(left or "There is no prediction to confirm. Press a class's key, or type its name.")
    return not left


def shown_answers(snapshot: Snapshot, rows: Rows) -> tuple[Pairs, Pairs]:
    """Return the answers of yes and of no that confirming these rows would store."""
    predictions = snapshot.predictions
    edited = np.isin(rows, list(snapshot.edited))  # a changed file's answers are confirmed anew
    labels = predictions.labels(rows)
    new = (labels.marks != Mark.CONFIRMED) | edited[labels.rows]
    yes = rows[labels.rows[new]], labels.classes[new]
    stated = not predictions.exclusive  # or else a yes implies the noes
    rows, edited = rows[edited | stated], edited[edited | stated]
    marks = predictions.marks(rows)
    places, classes = np.nonzero(
        ((marks == Mark.ABSENT) & stated) | ((marks == Mark.REJECTED) & edited[:, None])
    )
    return yes, (rows[places], classes)


def unlabel_selection(project: ProjectState) -> None:
    if not screen_is_steady(project):
        return
    labels, noes = project.snapshot.predictions.labels(), project.snapshot.predictions.rejections()
    answered = np.union1d(labels.rows[labels.marks != Mark.PREDICTED], noes.rows)
    paths = paths_at(project, answered[project.selection.mask[answered]])
    if len(paths) > 1:
        consequence = f"This removes the labels of {len(paths):,} images. Undo restores them."
        ask_to(project.window, "Remove labels", consequence, "Remove", partial(unlabel, project, paths))
    elif paths:
        unlabel(project, paths)


def unlabel(project: ProjectState, paths: Collection[str], name: str | None = None) -> None:
    project.edit(edits.unlabel(paths, name), f"Removed {count(len(paths), 'label')}")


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
        _label_sequences(project, dropped.images.split, name)
    else:
        _label(
            project, StoreAnswers({name: dropped.images}, folders=[(name, each) for each in dropped.folders])
        )
    if isinstance(dropped.images, PathsAt):
        project.selection.clear()  # lets the grid sort itself again


def add_to_new_class(project: ProjectState, dropped: DropContents) -> None:
    """Make a class of each class folder, and ask for a name for any loose images."""
    if dropped.folders:
        find_class_folders(
            project, dropped.folders, lambda found: _label(project, StoreAnswers(folders=found))
        )
    if dropped.images:
        then = partial(add_examples, project, DropContents(dropped.images))
        ask_text(project.window, "New class", "What are these?", unused_name(project), then)


def add_from_files(project: ProjectState, name: str | None) -> None:
    """Pick examples in a file dialog, for a class or for one to be chosen next."""

    def add(files: list[Path]) -> None:
        add_examples(project, DropContents([str(file) for file in files]), name)

    choose_images(project.window, "Add examples" if name is None else f"Add examples of {name}", add)


def unused_name(project: ProjectState) -> str:
    names = {each.name for each in project.snapshot.classes}
    return next(name for n in itertools.count(len(names) + 1) if (name := f"class {n}") not in names)


def screen_is_steady(project: ProjectState) -> bool:
    if not (steady := project.screen.is_steady):
        project.say(
            "Nothing was labelled, because the images on screen were changing. Look, then press again."
        )
    return steady


def _by_class(project: ProjectState, pairs: Pairs) -> Mapping[str, PathsAt]:
    (rows, indices), classes = pairs, project.snapshot.classes
    return {classes[each].name: paths_at(project, rows[indices == each]) for each in np.unique(indices)}


def _label_and_step(project: ProjectState, paths: PathsAt, name: str) -> None:
    """Give images a class and select the next image. With several labels, toggle the class and stay."""
    if isinstance(paths, SequencePaths):
        _label_sequences(project, paths.split, name)
        if not project.snapshot.multi_label:
            project.step_wanted.emit(1)
    elif project.snapshot.multi_label:
        _send(project, ToggleAnswer(name, paths), partial(_describe_yes_or_no, name))
    else:
        _label(project, StoreAnswers({name: paths}))
        predictions, rows = project.snapshot.predictions, project.selection.rows
        differ = predictions.label[rows] != class_index(project.snapshot, name)
        will_ask = len(rows) > 1 and (differ & (predictions.status[rows] == Status.CONFIRMED)).any()
        if not will_ask:  # the selection stays in sight behind the question
            project.step_wanted.emit(1)


def _label_sequences(project: ProjectState, split: Split, name: str) -> None:
    request, said = sequence_labelling.labelling(project, split, name)
    _send(project, request, lambda _: said)
    sequence_labelling.store_counts(project, split, name)


def _confirm_sequences(project: ProjectState, rows: Rows) -> bool:
    """Give the sequences that the user has seen the class on their tiles. Return False if any were left."""
    if not screen_is_steady(project):
        return False
    rows, left = sequence_labelling.seen(project, rows)
    request = sequence_labelling.confirming(project, rows)
    if request.yes:
        said = request.title.replace("Confirm", "Confirmed")
        _send(project, request, lambda _: said + (left and f". {left}"))
        sequence_labelling.store_counts(project, project.sequences.paths(rows).split)
    elif left or project.snapshot.predictions.unanswered(rows).any():
        project.say(left or "There is no prediction to confirm. Press a class's key, or type its name.")
        return False
    return not left


def count_rows(project: ProjectState, rows: int) -> str:
    """Return a number of rows with their noun, such as "3 images" or "1 object"."""
    return count(rows, "image" if project.snapshot.listing.objects is None else "object")


def _describe_yes_or_no(name: str, reply: Answered) -> str:
    return f"{'Yes' if reply.yes else 'No'} to {name} for {count(reply.images, 'image')}"


def _label(project: ProjectState, request: StoreAnswers) -> None:
    names = {*request.yes, *(name for name, _ in request.folders)}
    where = f"as {next(iter(names))}" if len(names) == 1 else f"in {len(names)} classes"
    from_files = request.folders or not all(isinstance(each, PathsAt) for each in request.yes.values())
    if from_files and project.snapshot.framing.region != WHOLE:
        project.warn("The model sees only the region of an example, also of one from outside the folder.")
    _send(project, request, lambda reply: f"Labelled {count_rows(project, reply.images)} {where}")


def _send(
    project: ProjectState, request: StoreAnswers | ToggleAnswer, describe: Callable[[Answered], str]
) -> None:
    """Store answers and say so. If they contradict earlier ones, let the user choose first."""

    def send_again(on_conflict: OnConflict) -> None:
        _send(project, replace(request, on_conflict=on_conflict), describe)

    def report(reply: Answered) -> None:
        if not reply.stored:
            ask_to_replace(project.window, "This", reply.conflicts, send_again)
            return
        kept = reply.conflicts if request.on_conflict == "keep" else 0
        if reply.images or kept:
            what = describe(reply) + (f", and kept {count(kept, 'earlier answer')}" if kept else "")
            # An example that has yet to be embedded has its effect later, so "none" would be untrue.
            has_effect = project.changed_predictions or not project.snapshot.reading.progress
            (project.say_with_effect if has_effect else project.say)(what)
        if skipped := reply.unreadable:
            project.warn(
                skipped[0] if len(skipped) == 1 else f"{len(skipped)} files were left out. {skipped[0]}"
            )

    project.send(request, report)
