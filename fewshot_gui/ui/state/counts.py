"""The counts that several panels show, taken once per snapshot."""

from dataclasses import dataclass

import numpy as np

from fewshot_gui.engine.records import Snapshot, Status


@dataclass(frozen=True)
class Counts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's images that show each class, whoever gave it


def count_images(snapshot: Snapshot) -> Counts:
    predictions = snapshot.predictions
    by_class = np.bincount(predictions.labels().classes, minlength=len(snapshot.classes))
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    return Counts(by_status, by_class.tolist())
