"""Which images are private, and so stay out of every export that shows or copies images."""

from dataclasses import replace

import numpy as np

from fewshot_gui.exchange.options import Option
from fewshot_gui.items import Example, ImageStatus, Mark, Mask, Status, is_by_person
from fewshot_gui.items.paths import file_of
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import Examples
from fewshot_gui.storage.state import State


def has_private_class(snapshot: Snapshot) -> bool:
    return any(summary.is_private for summary in snapshot.classes)


COPY_UNCHECKED = Option(
    "copy_unchecked",
    "also copy unchecked images, in which the model may have missed a private class",
    bool,
    title="Also copy unchecked images, in which the model may have missed a private class",
    is_useful=has_private_class,
)


def private_files(snapshot: Snapshot) -> Mask:
    """Return which of `listing.files` carry a private tag or may show a private class.

    A guess is enough, and so is another frame of the same sequence. An image that the model has not judged
    could show any class, so it is private if some private class has an example.
    """
    predictions = snapshot.predictions
    classes = [index for index, summary in enumerate(snapshot.classes) if summary.is_private]
    labels = predictions.labels()
    shows_private = np.zeros(len(predictions.status), bool)
    shows_private[labels.rows[np.isin(labels.classes, classes)]] = True
    shows_private[predictions.visit_answers.rows[np.isin(predictions.visit_answers.classes, classes)]] = True
    names = {snapshot.classes[index].name for index in classes}
    shows_private[[row for row, former in snapshot.replaced.items() if names.intersection(former)]] = True
    if predictions.exclusive:  # an unusual picture of a person is still nearest to that class
        shows_private |= (predictions.status == Status.UNKNOWN) & np.isin(predictions.nearest, classes)
    if any(snapshot.classes[index].examples for index in classes):
        shows_private |= predictions.status == Status.PENDING
    numbers = snapshot.sequences.number
    shows_private = np.isin(numbers, numbers[shows_private])

    private = np.zeros(len(snapshot.listing.files), bool)
    private[snapshot.listing.file_rows[shows_private]] = True
    for tag in snapshot.tags:
        if tag.is_private:
            private[tag.files] = True
    return _with_whole_clips(snapshot, private)


def unchecked_files(snapshot: Snapshot) -> Mask:
    """Return the files in which no person has ruled out the private classes, if there are any.

    The model can miss a person, and so can an audit, which accepts labels that nobody has seen.
    """
    predictions, listing = snapshot.predictions, snapshot.listing
    classes = [index for index, summary in enumerate(snapshot.classes) if summary.is_private]
    unchecked = np.zeros(len(listing.files), bool)
    if not classes:
        return unchecked
    if snapshot.kind.is_searched:  # a missed object is in no row
        unchecked |= snapshot.image_status != ImageStatus.DONE
    else:
        is_ruled_out = np.all([predictions.of_class(index)[0] == Mark.REJECTED for index in classes], axis=0)
        if predictions.exclusive:
            labels = predictions.labels()
            is_ruled_out[labels.rows[is_by_person(labels.marks)]] = True
            is_ruled_out |= predictions.in_named_visit
        unchecked[listing.file_rows[~is_ruled_out]] = True
    unchecked[listing.file_rows[list(snapshot.edited)]] = True
    return _with_whole_clips(snapshot, unchecked)


def _with_whole_clips(snapshot: Snapshot, files: Mask) -> Mask:
    """Return these files, and the other frames of their clips. A clip is copied whole."""
    clips = snapshot.listing.files.clip_rows
    return files | np.isin(clips, clips[files & (clips >= 0)])


def private_rows(snapshot: Snapshot, *, with_unchecked: bool) -> Mask:
    """Return which rows are of private files. The crop of one object may show part of a private one."""
    files = private_files(snapshot)
    if with_unchecked:
        files |= unchecked_files(snapshot)
    return files[snapshot.listing.file_rows]


def without_private_examples(snapshot: Snapshot, state: State) -> Snapshot:
    """Return a snapshot in which no class has a private example, from the folder or from outside it."""
    private = private_rows(snapshot, with_unchecked=True)
    paths: set[str] = set()
    for summary in snapshot.classes:
        if summary.is_private:
            paths.update(file_of(example.path) for example in summary.examples)
    for image, tags in state.tagged.items():
        if any(state.tags[tag].is_private for tag in tags):
            paths.update(state.images[image].paths)
    if not (paths or private.any()):
        return snapshot

    def is_public(example: Example) -> bool:
        return file_of(example.path) not in paths if example.row is None else not private[example.row]

    classes = [
        replace(summary, examples=Examples(list(filter(is_public, summary.examples))))
        for summary in snapshot.classes
    ]
    return replace(snapshot, classes=tuple(classes))
