"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.engine.records import Rows, Snapshot, Status
from fewshot_gui.engine.verifying import is_open


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's images that show each class, whoever gave it
    by_group: dict[str, int]  # those that show any class of each group
    open: int  # images that a person has yet to finish
    answered: int  # those that are finished, by a person or by an audit


def count_images(snapshot: Snapshot) -> Counts:
    predictions = snapshot.predictions
    labels = predictions.labels()
    by_class = np.bincount(labels.classes, minlength=len(snapshot.classes))
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    by_group = _count_groups(snapshot, labels.rows, labels.classes)
    unfinished = int(np.count_nonzero(is_open(predictions)))
    usable = sum(number for status, number in by_status.items() if status <= Status.PENDING)
    return Counts(by_status, by_class.tolist(), by_group, unfinished, usable - unfinished)


def _count_groups(snapshot: Snapshot, rows: Rows, classes: Rows) -> dict[str, int]:
    """Count the images of each group. The labels come by row, then by class, and a group's classes adjoin."""
    parents = list(dict.fromkeys(each.parent for each in snapshot.classes))
    if not any(parents):
        return {}
    groups = np.array([parents.index(each.parent) for each in snapshot.classes])[classes]
    is_first = (np.diff(rows, prepend=-1) != 0) | (np.diff(groups, prepend=-1) != 0)
    sizes = np.bincount(groups[is_first], minlength=len(parents)).tolist()
    return {parent: size for parent, size in zip(parents, sizes, strict=True) if parent}
