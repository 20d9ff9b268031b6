"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.engine.records import Mark, Snapshot, Status


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's images that show each class, whoever gave it


def count_images(snapshot: Snapshot) -> Counts:
    predictions = snapshot.predictions
    by_class = np.bincount(predictions.label + 1, minlength=len(snapshot.classes) + 1)[1:]
    if snapshot.multi_label:
        by_class = np.count_nonzero(predictions.marks() <= Mark.PREDICTED, 0)
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    return Counts(by_status, by_class.tolist())
