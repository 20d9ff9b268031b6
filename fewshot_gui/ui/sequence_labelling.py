"""The actions on the frames of one sequence: flipping one between empty and the animal, and counting."""

import numpy as np

from fewshot_gui.engine.remote import edits
from fewshot_gui.items import Mask, Rows, counted, is_by_person
from fewshot_gui.ui.state.project import ProjectState


def flip(project: ProjectState, row: int) -> None:
    """Make a frame empty, or give it its sequence's animal. Before there is one, only mark it."""
    frames = project.sequences.frames(row)
    to_empty = not looks_empty(project, frames)[frames == row][0]

    def report(name: str | None) -> None:
        if name is None:
            _mark(project, row, to_empty)
        else:
            project.say_with_effect(f"Labelled 1 frame as {name}")

    is_labelled = is_by_person(project.snapshot.predictions.status[row])
    if is_labelled or project.shown(frames).confirmed_animal():
        project.send(edits.set_frame_empty(project.snapshot.listing.paths[row], to_empty), report)
    else:
        _mark(project, row, to_empty)


def confirm_frames(project: ProjectState) -> None:
    """Confirm each frame of the current sequence as it is marked."""
    shown = project.shown(project.sequences.frames(project.selection.current))
    project.send(
        edits.confirm(shown), lambda frames: project.say_with_effect(f"Confirmed {counted(frames, 'frame')}")
    )


def looks_empty(project: ProjectState, frames: Rows) -> Mask:
    """Return which of a sequence's frames are marked as empty."""
    snapshot, flipped = project.snapshot, project.sequences.flipped
    empty: Mask = snapshot.predictions.label[frames] == snapshot.empty_class
    for place, row in enumerate(frames.tolist()):
        empty[place] = flipped.get(row, empty[place])
    return empty


def set_count(project: ProjectState, number: int) -> None:
    """Count the individuals in the current sequence; 0 takes the count back. It may come before the class."""
    review, row = project.sequences, project.selection.current
    frames = review.frames(row)
    if row is None or not len(frames):
        return
    first = int(frames[0])
    review.new_counts[first] = number
    review.changed.emit()
    animal = project.shown(np.array([row])).confirmed_animal() or project.shown(frames).confirmed_animal()
    if animal:
        call = edits.set_count(project.snapshot.listing.paths[row], number or None, animal)
        project.send(call, lambda _: review.count_is_stored(first, number))


def _mark(project: ProjectState, row: int, empty: bool) -> None:
    """Keep the user's word on a frame until its sequence gets a class."""
    project.sequences.flipped[row] = empty
    project.sequences.changed.emit()
