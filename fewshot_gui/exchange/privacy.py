"""Which images are private, and so stay out of every export that shows or copies images."""

from dataclasses import replace

import numpy as np

from fewshot_gui.items import Example
from fewshot_gui.prediction.predictions import Mask
from fewshot_gui.project.answer_table import Examples
from fewshot_gui.project.snapshot import Snapshot


def private_files(snapshot: Snapshot) -> Mask:
    """Return which of `listing.files` carry a private tag or show a private class, whoever gave it."""
    labels, objects = snapshot.predictions.labels(), snapshot.listing.objects
    rows = labels.rows[np.array([each.is_private for each in snapshot.classes], bool)[labels.classes]]
    private = np.zeros(len(snapshot.listing.files), bool)
    private[rows if objects is None else objects.file_rows[rows]] = True
    for tag in snapshot.tags:
        private[tag.files] |= tag.is_private
    return private


def private_rows(snapshot: Snapshot) -> Mask:
    """Return which rows are of those files. The crop of one object may show part of a private one."""
    private, objects = private_files(snapshot), snapshot.listing.objects
    return private if objects is None else private[objects.file_rows]


def without_private_examples(snapshot: Snapshot) -> Snapshot:
    """Return a snapshot in which no class has a private example, from the folder or from outside it."""
    private = private_rows(snapshot)
    paths = {example.path for each in snapshot.classes if each.is_private for example in each.examples}

    def is_public(example: Example) -> bool:
        return example.path not in paths if example.row is None else not private[example.row]

    if not (paths or private.any()):
        return snapshot
    classes = (
        replace(each, examples=Examples([*filter(is_public, each.examples)])) for each in snapshot.classes
    )
    return replace(snapshot, classes=tuple(classes))
