"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.items import Status
from fewshot_gui.project.queries.verifying import is_open, unfinished_files
from fewshot_gui.project.snapshot import Snapshot


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's items that show each class, whoever gave it
    by_group: dict[str, int]  # those that show any class of each group
    open: int  # items that a person has yet to finish
    answered: int  # those that are finished, by a person or by an audit
    unfinished_images: int  # images in which objects may have been missed


def count_images(snapshot: Snapshot) -> Counts:
    predictions = snapshot.predictions
    groups: dict[str, list[int]] = {}
    for index, summary in enumerate(snapshot.classes):
        if summary.parent:
            groups.setdefault(summary.parent, []).append(index)
    classes = [[index] for index in range(len(snapshot.classes))]
    sizes = predictions.count_with([*classes, *groups.values()])
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    usable = sum(number for status, number in by_status.items() if status <= Status.PENDING)
    open_items = int(np.count_nonzero(is_open(predictions)))
    return Counts(
        by_status=by_status,
        by_class=sizes[: len(classes)],
        by_group=dict(zip(groups, sizes[len(classes) :], strict=True)),
        open=open_items,
        answered=usable - open_items,
        unfinished_images=len(unfinished_files(snapshot)),
    )
