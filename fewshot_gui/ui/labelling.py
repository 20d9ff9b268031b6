"""What the user does to images, whether by key, menu or drop."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine import edits
from fewshot_gui.engine.answers import Answer, Answered, ToggleAnswer
from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.engine.records import NO_CLASS, WHOLE, Box, Mark, Rows, Status, not_asked
from fewshot_gui.errors import FewshotError
from fewshot_gui.ui.dialogs.class_picker import pick_class
from fewshot_gui.ui.dialogs.common import ask_text, ask_to, ask_to_replace, choose_images
from fewshot_gui.ui.dialogs.import_ import find_class_folders
from fewshot_gui.ui.drops import Haul, unpack
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.words import count


def paths_at(live: LiveProject, rows: Rows) -> PathsAt:
    return PathsAt(live.snapshot.listing.paths, rows)


def label_selection_by_key(live: LiveProject, index: int) -> None:
    if _has_been_seen(live):
        _label_and_step(live, paths_at(live, live.selection.rows), live.snapshot.bins[index].name)


def label_selection_by_name(live: LiveProject, parent: QWidget, typed: str = "") -> None:
    """Ask for a class for the images that are selected now, whatever happens behind the dialog."""
    if live.selection.count and _has_been_seen(live):
        label = partial(_label_and_step, live, paths_at(live, live.selection.rows))
        pick_class(live, parent, f"Label {count(live.selection.count, 'image')} as", label, typed=typed)


def answer_selection(live: LiveProject, name: str, *, yes: bool) -> None:
    """Say yes or no to one class for the selected images, in a project with several labels."""
    if _has_been_seen(live):
        given = {name: paths_at(live, live.selection.rows)}
        _send(live, Answer(yes=given) if yes else Answer(no=given), partial(_describe_yes_or_no, name))


def label_box(live: LiveProject, parent: QWidget, box: Box) -> None:
    """Ask what a box on the current image shows."""

    def apply(name: str) -> None:
        said, snapshot = f"Boxed {name}", live.snapshot
        if not snapshot.framing.tiled:
            said += ". A box counts once there are tiles: see Model > Region and Tiles"
        elif not snapshot.multi_label:
            said += ". Classes with no box count as background"
        send = partial(live.send, edits.label(path, name, box=box), announce(live, said))
        if others := [each for each in boxed if each != name and not snapshot.multi_label]:
            consequence = f"An image has one label here, so this removes your boxes of {others[0]}."
            ask_to(parent, "Replace your boxes?", consequence, "Replace", send)
        else:
            send()

    if (row := live.selection.current) is not None:
        path, boxed = live.snapshot.listing.paths[row], list(live.details.drawn if live.details else ())
        pick_class(live, parent, "This box shows", apply)


def confirm_selection(live: LiveProject) -> None:
    if confirm(live, live.selection.rows):
        live.step_wanted.emit(1)


def confirm(live: LiveProject, rows: Rows) -> bool:
    """Confirm the predictions that the user has seen. Return False if some were too new for that."""
    if not _has_been_seen(live):
        return False
    verdicts = live.snapshot.verdicts
    too_new = live.screen.just_changed(rows, verdicts)
    left = f"Left {count(int(too_new.sum()), 'prediction')} that had just changed" if too_new.any() else ""
    rows = rows[~too_new]
    edited = np.isin(rows, list(live.snapshot.edited))  # a changed file's answers are confirmed anew
    if live.snapshot.multi_label:
        marks = verdicts.marks[rows]
        yes = np.isin(marks, (Mark.PREDICTED, Mark.ACCEPTED)) | (edited[:, None] & (marks == Mark.CONFIRMED))
        no = (marks == Mark.ABSENT) | (edited[:, None] & (marks == Mark.REJECTED))
        answers = _by_class(live, rows, yes), _by_class(live, rows, no)
        images = np.count_nonzero((yes | no).any(1))
    else:
        labels = np.where(
            edited | (verdicts.status[rows] != Status.CONFIRMED), verdicts.label[rows], NO_CLASS
        )
        present = np.flatnonzero(np.bincount(labels + 1)[1:])
        answers = (
            {live.snapshot.bins[each].name: paths_at(live, rows[labels == each]) for each in present},
            {},
        )
        images = np.count_nonzero(labels != NO_CLASS)
    if images:
        # "keep": a correction that is still on its way to the screen outranks the prediction shown there.
        what = count(int(images), "image")
        request = Answer(*answers, on_conflict="keep", title=f"Confirm {what}")
        _send(live, request, lambda _: f"Confirmed {what}" + (left and f". {left}"))
    elif left or not (verdicts.status[rows] == Status.CONFIRMED).any():
        live.say(left or "There is no prediction to confirm. Press a class's key, or type its name.")
    return not left


def unlabel_selection(live: LiveProject, parent: QWidget) -> None:
    if not _has_been_seen(live):
        return
    rows, verdicts = live.selection.rows, live.snapshot.verdicts
    labelled = (verdicts.status[rows] != Status.PREDICTED) & (verdicts.label[rows] != NO_CLASS)
    paths = paths_at(live, rows[labelled | ~not_asked(verdicts.marks[rows]).all(1)])
    if len(paths) > 1:
        consequence = f"This removes the labels of {len(paths):,} images. Undo restores them."
        ask_to(parent, "Remove labels", consequence, "Remove", partial(unlabel, live, paths))
    elif paths:
        unlabel(live, paths)


def unlabel(live: LiveProject, paths: Collection[str], name: str | None = None) -> None:
    live.send(edits.unlabel(paths, name), announce(live, f"Removed {count(len(paths), 'label')}"))


def undo(live: LiveProject) -> None:
    def report(undone: bool) -> None:
        if undone:
            live.say_with_effect(f"Undone: {live.snapshot.redo}")
        else:
            live.say("Nothing to undo")

    live.send(edits.undo(), report)


def redo(live: LiveProject) -> None:
    def report(redone: bool) -> None:
        if redone:
            live.say_with_effect(f"Redone: {live.snapshot.undo}")
        else:
            live.say("Nothing to redo")

    live.send(edits.redo(), report)


def announce(live: LiveProject, what: str) -> Callable[[object], None]:
    """Return a callback that says what an edit was, and how many predictions it changed."""
    return lambda _: live.say_with_effect(what)


def take(live: LiveProject, data: QMimeData) -> Haul | None:
    """Unpack a drop or the clipboard, or tell the user why it is of no use."""
    try:
        return unpack(data, live.snapshot.folder)
    except FewshotError as error:
        live.warn(str(error))
        return None


def add_to_class(live: LiveProject, haul: Haul, name: str) -> None:
    _label(live, Answer({name: haul.images}, folders=[(name, folder) for folder in haul.folders]))
    if isinstance(haul.images, PathsAt):
        live.selection.clear()  # lets the grid sort itself again


def add_to_new_class(live: LiveProject, parent: QWidget, haul: Haul) -> None:
    """Make a class of each class folder, and ask for a name for any loose images."""
    if haul.folders:
        find_class_folders(
            live, parent.window(), haul.folders, lambda found: _label(live, Answer(folders=found))
        )
    if haul.images:
        then = partial(add_to_class, live, Haul(haul.images))
        ask_text(parent, "New class", "What are these?", unused_name(live), then)


def add_to_some_class(live: LiveProject, parent: QWidget, haul: Haul) -> None:
    if haul.images or haul.folders:
        pick_class(live, parent, "Add as examples of", partial(add_to_class, live, haul))


def add_from_files(live: LiveProject, parent: QWidget, name: str | None) -> None:
    """Pick examples in a file dialog, for a class or for one to be chosen next."""

    def add(files: list[Path]) -> None:
        haul = Haul([str(file) for file in files])
        if name is None:
            add_to_some_class(live, parent, haul)
        else:
            add_to_class(live, haul, name)

    choose_images(parent, "Add examples" if name is None else f"Add examples of {name}", add)


def unused_name(live: LiveProject) -> str:
    names = {each.name for each in live.snapshot.bins}
    return next(
        name for n in range(len(names) + 1, 2 * len(names) + 2) if (name := f"class {n}") not in names
    )


def _has_been_seen(live: LiveProject) -> bool:
    if not (steady := live.screen.is_steady):
        live.say("Nothing was labelled, because the images on screen were changing. Look, then press again.")
    return steady


def _by_class(live: LiveProject, rows: Rows, mask: NDArray[np.bool_]) -> Mapping[str, PathsAt]:
    columns = zip(live.snapshot.bins, mask.T, strict=True)
    return {each.name: paths_at(live, rows[column]) for each, column in columns if column.any()}


def _label_and_step(live: LiveProject, paths: PathsAt, name: str) -> None:
    """Give images a class and select the next image. With several labels, toggle the class and stay."""
    if live.snapshot.multi_label:
        _send(live, ToggleAnswer(name, paths), partial(_describe_yes_or_no, name))
    else:
        _label(live, Answer({name: paths}))
        live.step_wanted.emit(1)


def _describe_yes_or_no(name: str, reply: Answered) -> str:
    return f"{'Yes' if reply.yes else 'No'} to {name} for {count(reply.images, 'image')}"


def _label(live: LiveProject, request: Answer) -> None:
    names = {*request.yes, *(name for name, _ in request.folders)}
    where = f"as {next(iter(names))}" if len(names) == 1 else f"in {len(names)} classes"
    from_files = request.folders or not all(isinstance(each, PathsAt) for each in request.yes.values())
    if from_files and live.snapshot.framing.region != WHOLE:
        live.warn("The model sees only the region of an example, also of one from outside the folder.")
    _send(live, request, lambda reply: f"Labelled {count(reply.images, 'image')} {where}")


def _send(live: LiveProject, request: Answer | ToggleAnswer, describe: Callable[[Answered], str]) -> None:
    """Store answers and say so. If they contradict earlier ones, let the user choose first."""

    def choose(replacing: bool) -> None:
        _send(live, replace(request, on_conflict="replace" if replacing else "keep"), describe)

    def report(reply: Answered) -> None:
        if not reply.stored:
            ask_to_replace(live.window, reply.conflicts, choose)
            return
        kept = reply.conflicts if request.on_conflict == "keep" else 0
        if reply.images or kept:
            what = describe(reply) + (f", and kept {count(kept, 'earlier answer')}" if kept else "")
            # An example that has yet to be embedded has its effect later, so "none" would be untrue.
            has_effect = live.changed_predictions or not live.snapshot.reading.progress
            (live.say_with_effect if has_effect else live.say)(what)
        if skipped := reply.unreadable:
            live.warn(
                skipped[0] if len(skipped) == 1 else f"{len(skipped)} files were left out. {skipped[0]}"
            )

    live.send(request, report)
