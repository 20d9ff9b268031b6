"""What a sequence shows, which of its frames one label reaches, and its count of individuals."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.items import AUDIT
from fewshot_gui.prediction.predictions import NO_CLASS, Mask, Predictions, Rows, Status
from fewshot_gui.project.targets import Targets
from fewshot_gui.storage.edit import Edit

MAX_COUNT = 100_000


def stay_empty(
    predictions: Predictions, rows: Rows, numbers: NDArray[np.integer], empty_class: int | None
) -> Mask:
    """Return which frames stay empty when a person says that their sequences show an animal.

    They are those that are empty or predicted so. Where that is all of a sequence, the model has missed the
    animal, and only a person's word for some of the frames counts. `numbers` holds each row's sequence.
    """
    status, place = predictions.status[rows], np.unique(numbers, return_inverse=True)[1]
    usable = status < Status.UNREADABLE
    empty: Mask = usable & (predictions.label[rows] == empty_class)
    missed = np.bincount(place, usable & ~empty)[place] == 0
    undecided = np.bincount(place, usable & (status != Status.CONFIRMED))[place] > 0
    empty &= ~missed | (undecided & (status == Status.CONFIRMED))
    return empty


def telling_frames(
    predictions: Predictions, rows: Rows, numbers: NDArray[np.integer], empty_class: int | None
) -> Rows:
    """Return the frame that stands for each sequence, in order of their numbers.

    It is the surest frame with an animal. Else it is one without a label, or the least surely empty.
    """
    label, status = predictions.label[rows], predictions.status[rows]
    sureness = np.nan_to_num(predictions.confidence[rows]) + 2 * (Status.PREDICTED - np.minimum(status, 2))
    rank = np.select(
        [status >= Status.UNREADABLE, label == NO_CLASS, label == empty_class],
        [-9, 0, -1 - sureness],
        1 + sureness,
    )
    order = np.lexsort((-rank, numbers))
    return rows[order[np.unique(numbers[order], return_index=True)[1]]]


def count_individuals(
    edit: Edit, catalog: Catalog, frames: Sequence[str], count: int | None, name: str | None
) -> None:
    """Store how many individuals of a class a sequence shows. Without a name, it must have one class."""
    if count is not None and not 1 <= count <= MAX_COUNT:
        raise FewshotError(f"A count must be from 1 to {MAX_COUNT:,}, not {count}.")
    empty, only = edit.state.empty_class, edit.existing_class(name).id if name else None
    images = (edit.find(each.path, each.digest) for each in Targets(edit.state, catalog).resolve(frames))
    answers = [
        each
        for image in filter(None, images)
        for each in edit.answers(image.id).values()
        if each.yes and each.origin != AUDIT and only in (None, each.class_id)
        if not (empty and each.class_id == empty.id)
    ]
    if not answers:
        raise FewshotError("Label the sequence with its animal first, and then count.")
    if len({each.class_id for each in answers}) > 1:
        raise FewshotError("This sequence has several classes. Say which one was counted.")
    for each in answers:
        edit.answers(each.item)[each.class_id] = each._replace(count=count)
