"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.prediction.predictions import Status
from fewshot_gui.project.queries.verifying import is_open
from fewshot_gui.project.snapshot import Snapshot


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's images that show each class, whoever gave it
    by_group: dict[str, int]  # those that show any class of each group
    open: int  # images that a person has yet to finish
    answered: int  # those that are finished, by a person or by an audit


def count_images(snapshot: Snapshot) -> Counts:
    predictions = snapshot.predictions
    groups: dict[str, list[int]] = {}
    for index, each in enumerate(snapshot.classes):
        if each.parent:
            groups.setdefault(each.parent, []).append(index)
    alone = [[index] for index in range(len(snapshot.classes))]
    sizes = predictions.count_with([*alone, *groups.values()])
    by_class, by_group = sizes[: len(alone)], dict(zip(groups, sizes[len(alone) :], strict=True))
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    unfinished = int(np.count_nonzero(is_open(predictions)))
    usable = sum(number for status, number in by_status.items() if status <= Status.PENDING)
    return Counts(by_status, by_class, by_group, unfinished, usable - unfinished)
