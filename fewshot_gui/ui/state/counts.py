"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.engine.records import Mark, Snapshot, Status


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's images that show each class, whoever gave it


def count_images(snapshot: Snapshot) -> Counts:
    verdicts = snapshot.verdicts
    by_class = np.bincount(verdicts.label + 1, minlength=len(snapshot.bins) + 1)[1:]
    if snapshot.multi_label:
        by_class = np.count_nonzero(verdicts.marks <= Mark.PREDICTED, 0)
    by_status = {status: int(np.count_nonzero(verdicts.status == int(status))) for status in Status}
    return Counts(by_status, by_class.tolist())
