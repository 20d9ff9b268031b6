"""Which images are private, and so stay out of every export that shows or copies images."""

from dataclasses import replace

import numpy as np

from fewshot_gui.items import Example
from fewshot_gui.prediction.predictions import Mask, Status
from fewshot_gui.project.answer_table import Examples
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.storage.state import State


def private_files(snapshot: Snapshot) -> Mask:
    """Return which of `listing.files` carry a private tag or show a private class, whoever gave it."""
    labels, objects = snapshot.predictions.labels(), snapshot.listing.objects
    is_private = np.array([*(each.is_private for each in snapshot.classes), False])  # the last is NO_CLASS's
    rows, predictions = labels.rows[is_private[labels.classes]], snapshot.predictions
    if predictions.exclusive:  # an unusual picture of a person is still nearest to that class
        unknown = np.flatnonzero(predictions.status == Status.UNKNOWN)
        rows = np.append(rows, unknown[is_private[predictions.nearest[unknown]]])
    private = np.zeros(len(snapshot.listing.files), bool)
    private[rows if objects is None else objects.file_rows[rows]] = True
    for tag in snapshot.tags:
        private[tag.files] |= tag.is_private
    return private


def private_rows(snapshot: Snapshot) -> Mask:
    """Return which rows are of those files. The crop of one object may show part of a private one."""
    private, objects = private_files(snapshot), snapshot.listing.objects
    return private if objects is None else private[objects.file_rows]


def without_private_examples(snapshot: Snapshot, state: State) -> Snapshot:
    """Return a snapshot in which no class has a private example, from the folder or from outside it."""
    private = private_rows(snapshot)
    shown = (example for each in snapshot.classes if each.is_private for example in each.examples)
    tagged = (
        image for image, tags in state.tagged.items() if any(state.tags[tag].is_private for tag in tags)
    )
    paths = {*map(_file_of, shown), *(path for image in tagged for path in state.images[image].paths)}

    def is_public(example: Example) -> bool:
        return _file_of(example) not in paths if example.row is None else not private[example.row]

    if not (paths or private.any()):
        return snapshot
    classes = (
        replace(each, examples=Examples([*filter(is_public, each.examples)])) for each in snapshot.classes
    )
    return replace(snapshot, classes=tuple(classes))


def _file_of(example: Example) -> str:
    return example.path.partition("#xywh=")[0]
