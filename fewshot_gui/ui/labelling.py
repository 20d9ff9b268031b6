"""What the user does to images, whether by key, menu or drop."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QMimeData
from PySide6.QtWidgets import QWidget

from fewshot_gui.backbones.framing import WHOLE, Box
from fewshot_gui.errors import FewshotError
from fewshot_gui.project import Project
from fewshot_gui.project.snapshot import NO_CLASS, Picture, Status, not_asked
from fewshot_gui.ui import answering
from fewshot_gui.ui.dialogs.class_picker import pick_class
from fewshot_gui.ui.dialogs.common import ask_text, choose_images
from fewshot_gui.ui.drops import Haul, unpack
from fewshot_gui.ui.engine.edits import add_examples
from fewshot_gui.ui.engine.messages import PathsAt, Rows
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.words import count


def paths_at(live: LiveProject, rows: Rows) -> PathsAt:
    return PathsAt(live.snapshot.listing.paths, rows)


def label_selection(live: LiveProject, name: str) -> None:
    """Give the selected images a class, and move on to the next image. With several labels, toggle it."""
    if live.selection.count and live.snapshot.multi_label:
        answering.toggle(live, name)
    elif live.selection.count:
        _label(live, {name: paths_at(live, live.selection.rows)})
        live.step_wanted.emit(1)


def label_selection_by_key(live: LiveProject, index: int) -> None:
    label_selection(live, live.snapshot.bins[index].name)


def label_selection_by_name(live: LiveProject, parent: QWidget, typed: str = "") -> None:
    if live.selection.count:
        title = f"Label {count(live.selection.count, 'image')} as"
        pick_class(live, parent, title, partial(label_selection, live), typed=typed)


def label_box(live: LiveProject, parent: QWidget, box: Box) -> None:
    """Ask what a box on the current image shows."""

    def apply(name: str) -> None:
        said, snapshot = f"Boxed {name}", live.snapshot
        if not snapshot.framing.tiled:
            said += ". A box counts once there are tiles: see Model > Region and Tiles"
        elif not snapshot.multi_label:
            said += ". Classes with no box count as background"
        live.edit(partial(Project.label, box=box), path, name, done=announce(live, said))

    if (row := live.selection.current) is not None:
        path = live.snapshot.listing.paths[row]
        pick_class(live, parent, "This box shows", apply)


def confirm_selection(live: LiveProject) -> None:
    confirm(live, live.selection.rows)
    live.step_wanted.emit(1)


def confirm(live: LiveProject, rows: Rows) -> None:
    """Confirm the classes on screen. The engine's may be newer, but the user has not seen those."""
    snapshot = live.snapshot
    if snapshot.multi_label:
        answering.confirm_as_shown(live, rows)
        return
    labels = snapshot.verdicts.label[rows]
    settled = snapshot.verdicts.status[rows] == Status.CONFIRMED
    settled &= ~np.isin(rows, list(snapshot.edited))
    rows, labels = (each[~settled & (labels != NO_CLASS)] for each in (rows, labels))
    if len(rows):
        present = np.flatnonzero(np.bincount(labels))
        _label(live, {snapshot.bins[index].name: paths_at(live, rows[labels == index]) for index in present})
    elif not settled.any():
        live.say("There is no prediction to confirm. Press a class's key, or type its name.")


def unlabel_selection(live: LiveProject) -> None:
    rows = live.selection.rows
    verdicts = live.snapshot.verdicts
    labelled = (verdicts.status[rows] != Status.PREDICTED) & (verdicts.label[rows] != NO_CLASS)
    if len(rows := rows[labelled | ~not_asked(verdicts.marks[rows]).all(1)]):
        unlabel(live, paths_at(live, rows))


def unlabel(live: LiveProject, paths: PathsAt | Collection[str], name: str | None = None) -> None:
    live.edit(Project.unlabel, paths, name, done=announce(live, f"Removed {count(len(paths), 'label')}"))


def undo(live: LiveProject) -> None:
    def report(undone: bool) -> None:
        if undone:
            live.say_with_effect(f"Undone: {live.snapshot.redo}")
        else:
            live.say("Nothing to undo")

    live.edit(Project.undo, done=report)


def redo(live: LiveProject) -> None:
    def report(redone: bool) -> None:
        if redone:
            live.say_with_effect(f"Redone: {live.snapshot.undo}")
        else:
            live.say("Nothing to redo")

    live.edit(Project.redo, done=report)


def announce(live: LiveProject, what: str) -> Callable[[object], None]:
    """A `done` for an edit: says what it was, and how many predictions it changed."""
    return lambda _: live.say_with_effect(what)


def take(live: LiveProject, data: QMimeData) -> Haul | None:
    """Unpack a drop or the clipboard, or tell the user why it is of no use."""
    try:
        return unpack(data, live.snapshot.folder)
    except FewshotError as error:
        live.warn(str(error))
        return None


def add_to_class(live: LiveProject, haul: Haul, name: str) -> None:
    _label(live, {name: haul.images}, [(name, folder) for folder in haul.folders])
    if isinstance(haul.images, PathsAt):
        live.selection.clear()  # lets the grid sort itself again


def add_to_new_class(live: LiveProject, parent: QWidget, haul: Haul) -> None:
    """Each folder becomes a class of its name. Loose images need a name from the user."""
    if haul.folders:
        _label(live, {}, [(folder.name, folder) for folder in haul.folders])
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


def _label(
    live: LiveProject,
    images: Mapping[str, PathsAt | Collection[str | Picture]],
    folders: Collection[tuple[str, Path]] = (),
) -> None:
    names = {*images, *(name for name, _ in folders)}
    where = f"as {next(iter(names))}" if len(names) == 1 else f"in {len(names)} classes"
    from_files = bool(folders) or not all(isinstance(each, PathsAt) for each in images.values())

    def report(result: tuple[int, list[str]]) -> None:
        labelled, skipped = result
        if labelled:
            what = f"Labelled {count(labelled, 'image')} {where}"
            # An example that has yet to be read has its effect later, so "none" would be untrue.
            (live.say_with_effect if live.swayed or not live.snapshot.reading.progress else live.say)(what)
        if labelled and from_files and live.snapshot.framing.region != WHOLE:
            live.warn("The model sees only the region of an example, also of one from outside the folder.")
        if skipped:
            live.warn(
                skipped[0] if len(skipped) == 1 else f"{len(skipped)} files were left out. {skipped[0]}"
            )

    live.edit(add_examples, images, folders, done=report)
