"""The answers that keys give to sequences, as requests."""

import numpy as np

from fewshot_gui.engine import edits
from fewshot_gui.engine.answers import StoreAnswers
from fewshot_gui.engine.messages import PathsAt
from fewshot_gui.prediction.predictions import NO_CLASS, Rows, Status
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.sequences import Split


def labelling(project: ProjectState, split: Split, name: str) -> tuple[StoreAnswers, str]:
    """Return the request that gives sequences a class, and the words for what it did."""
    empty, what = project.sequences.empty_name, count(split.sequences, "sequence")
    yes = (
        {name: [*split.showing, *split.empty]}
        if name == empty
        else {name: list(split.showing), empty: list(split.empty)}
    )
    apart = f", and {count(len(split.empty), 'frame')} as {empty}" if split.empty and name != empty else ""
    # One sequence is corrected as one image is, without a question.
    request = StoreAnswers(
        yes, on_conflict="replace" if split.sequences == 1 else "ask", title=f"Label {what} as {name}"
    )
    return request, f"Labelled {what} as {name}{apart}"


def store_counts(project: ProjectState, split: Split, name: str | None = None) -> None:
    """Store the counts that sequences had, or were given, before they got their class."""
    for first, path, number in split.counts:
        if name == project.sequences.empty_name:
            project.sequences.new_counts.pop(first, None)
        else:
            _send_count(project, first, path, number, name)


def seen(project: ProjectState, rows: Rows) -> tuple[Rows, str]:
    """Return the frames of the sequences whose present tiles the user has seen, and words on the rest."""
    snapshot, screen, telling = project.snapshot, project.screen, project.sequences.telling(rows)
    assert snapshot.sequences
    unseen = ~screen.was_seen(telling) & (telling != project.selection.current)
    left = telling[
        (unseen & snapshot.predictions.unanswered(telling))
        | screen.just_changed(telling, snapshot.predictions)
    ]
    words = f"Left {count(len(left), 'sequence')} that had just changed, or had not been on screen"
    numbers = snapshot.sequences.number
    return rows[~np.isin(numbers[rows], numbers[left])], words if len(left) else ""


def confirming(project: ProjectState, rows: Rows) -> StoreAnswers:
    """Return the request that gives whole sequences the class on their tiles. A person's answers stay."""
    snapshot, review, predictions = project.snapshot, project.sequences, project.snapshot.predictions
    assert snapshot.sequences
    place = np.unique(snapshot.sequences.number[rows], return_inverse=True)[1]
    shown = predictions.label[review.telling(rows)][place]
    is_open = (shown != NO_CLASS) & (predictions.status[rows] != Status.CONFIRMED)
    is_open &= predictions.status[rows] < Status.UNREADABLE
    empty = review.staying_empty(rows) | (shown == snapshot.empty_class)
    masks = {
        snapshot.classes[each].name: is_open & ~empty & (shown == each) for each in np.unique(shown[is_open])
    }
    masks[review.empty_name] = is_open & empty
    yes = {name: PathsAt(snapshot.listing.paths, rows[mask]) for name, mask in masks.items() if mask.any()}
    return StoreAnswers(
        yes, on_conflict="keep", title=f"Confirm {count(len(np.unique(place[is_open])), 'sequence')}"
    )


def flip(project: ProjectState, row: int) -> None:
    """Make a frame empty, or give it its sequence's animal. Before there is one, only mark it."""
    review, snapshot = project.sequences, project.snapshot
    frames = review.frames(row)
    to_empty, animal = not looks_empty(project, frames)[frames == row][0], _confirmed_animal(project, frames)
    path = snapshot.listing.paths[row]
    if animal:
        name = review.empty_name if to_empty else animal
        project.edit(edits.label(path, name), f"Labelled 1 frame as {name}")
        if snapshot.multi_label:
            project.send(edits.unlabel(path, animal if to_empty else review.empty_name))
        return
    if snapshot.predictions.status[row] == Status.CONFIRMED:
        project.send(edits.unlabel(path), lambda _: _mark(project, frames, row, to_empty))
    else:
        _mark(project, frames, row, to_empty)


def looks_empty(project: ProjectState, frames: Rows) -> np.typing.NDArray[np.bool_]:
    """Return which of a sequence's frames are marked as empty."""
    snapshot, flipped = project.snapshot, project.sequences.flipped
    marked = snapshot.predictions.label[frames] == snapshot.empty_class
    return np.array(
        [flipped.get(row, each) for row, each in zip(frames.tolist(), marked.tolist(), strict=True)], bool
    )


def set_count(project: ProjectState, number: int) -> None:
    """Count the individuals in the current sequence; 0 takes the count back. It may come before the class."""
    review, row = project.sequences, project.selection.current
    if row is None or not len(frames := review.frames(row)):
        return
    review.new_counts[int(frames[0])] = number
    review.changed.emit()
    if animal := _confirmed_animal(project, np.array([row])) or _confirmed_animal(project, frames):
        _send_count(project, int(frames[0]), project.snapshot.listing.paths[row], number, animal)


def _send_count(project: ProjectState, first: int, path: str, number: int, name: str | None) -> None:
    request = edits.set_count(path, number or None, name)
    project.send(request, lambda _: project.sequences.count_is_stored(first, number))


def _mark(project: ProjectState, frames: Rows, row: int, empty: bool) -> None:
    """Fix the marks of the whole sequence, so that its other frames stay as the user sees them."""
    review = project.sequences
    review.flipped |= dict(zip(frames.tolist(), looks_empty(project, frames).tolist(), strict=True)) | {
        row: empty
    }
    review.changed.emit()


def _confirmed_animal(project: ProjectState, frames: Rows) -> str | None:
    snapshot, row = project.snapshot, project.sequences.telling(frames)[0]
    label, status = snapshot.predictions.label[row], snapshot.predictions.status[row]
    is_animal = status == Status.CONFIRMED and label not in (NO_CLASS, snapshot.empty_class)
    return snapshot.classes[label].name if is_animal else None
