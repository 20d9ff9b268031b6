"""What the model makes of a visit that a person has named without saying which frames show the animal."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import NO_SLOT, Floats, Mark, Mask, Rows, is_guess
from fewshot_gui.prediction.predictions import NO_CLASS, Answers, ImageScores
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.project.answer_table import NO_ROW, NO_VISIT, Table
from fewshot_gui.sequences import Sequences

if TYPE_CHECKING:  # these load torch
    from fewshot_gui.prediction.fit import Fit
    from fewshot_gui.prediction.prepared_folder import PreparedFolder

_CHUNK = 4096


def frames_to_learn_from(
    examples: Table,
    slots: Slots,
    empty_class_id: int | None,
    sequences: Sequences | None,
    prepared: "PreparedFolder | None",
) -> Mask:
    """Return which of an answer table's examples the model learns from. `slots` holds their embeddings.

    It learns from every answer about a frame. Of a named visit it takes one frame: the least like those that
    are known to be empty, or without any the first, which set the camera off. A visit in which a person has
    confirmed a frame of that class needs none.
    """
    in_visit = examples["visit"] != NO_VISIT
    learned: Mask = ~in_visit
    if not in_visit.any():
        return learned
    is_empty = examples["class_id"] == empty_class_id
    rows = examples["row"]
    sequence = np.where(rows == NO_ROW, -1, sequences.number[rows]) if sequences else np.full(len(rows), -1)
    keys = sequence.astype(np.int64) << 32 | examples["class_id"]
    is_confirmed = np.isin(keys, keys[learned & examples["yes"] & (sequence >= 0)])
    entries = np.flatnonzero(in_visit & ~is_empty & ~is_confirmed & (slots != NO_SLOT))
    empty_slots = slots[learned & examples["yes"] & is_empty & (slots != NO_SLOT)]
    distance = _distance_from_mean(prepared, slots[entries], empty_slots)
    visit = examples["visit"][entries]
    order = np.lexsort((examples["serial"][entries], -distance, keys[entries], visit))
    is_first = np.ones(len(order), bool)
    is_first[1:] = (np.diff(visit[order]) != 0) | (np.diff(keys[entries][order]) != 0)
    learned[entries[order[is_first]]] = True
    return learned


def guess_frames(
    answers: Answers, slots: Slots, scores: ImageScores, fit: "Fit", empty_class: int | None, learned: Slots
) -> Answers:
    """Return the answers with `Mark.ABSENT` for the frames of named visits that look empty.

    Such a frame shows its visit's class or nothing, so where an image has one label its `scores` are changed
    to weigh just those two. A frame that the model has `learned` from keeps the class.
    """
    entries = np.flatnonzero(is_guess(answers.marks) & (answers.classes != empty_class))
    entries = entries[scores.nearest[answers.rows[entries]] != NO_CLASS]
    if not len(entries):
        return answers
    rows, classes = answers.rows[entries], answers.classes[entries]
    is_exclusive = not scores.probabilities.shape[1]
    if is_exclusive:
        chance = _chance_against_empty(fit, slots[rows], classes, empty_class)
    else:
        rival = 0 if empty_class is None else np.nan_to_num(scores.probabilities[rows, empty_class])
        chance = 0.5 + (scores.probabilities[rows, classes] - rival) / 2
    looks_empty = (chance < 0.5) & ~np.isin(slots[rows], learned) & (empty_class is not None)
    if is_exclusive:
        scores.nearest[rows] = np.where(looks_empty, empty_class or 0, classes)
        scores.confidence[rows] = np.where(looks_empty, 1 - chance, chance)
    marks = answers.marks.copy()
    marks[entries[looks_empty]] = Mark.ABSENT
    return answers._replace(marks=marks)


def _distance_from_mean(prepared: "PreparedFolder | None", slots: Slots, others: Slots) -> Floats:
    """Return each image's distance from the mean of some others. It is 0 if there are none."""
    distance = np.zeros(len(slots), np.float32)
    if prepared and len(slots) and len(others):
        prepared.extend(np.concatenate([slots, others]))
        mean = sum(bags[:, 0].sum(0) for _, bags in prepared.chunks(others)) / len(others)
        for places, bags in prepared.chunks(slots):
            distance[places] = (bags[:, 0] - mean).norm(dim=1).numpy()
    return distance


def _chance_against_empty(
    fit: "Fit", slots: Slots, classes: NDArray[np.int16], empty_class: int | None
) -> Floats:
    """Return the probability that each frame shows its class, given that it is otherwise empty.

    It is 1 where the model has no example of one of the two.
    """
    chance = np.ones(len(slots), np.float32)
    if empty_class is None or empty_class not in fit.classes:
        return chance
    places: Rows = np.flatnonzero(np.isin(classes, fit.classes))
    for start in range(0, len(places), _CHUNK):
        chunk = places[start : start + _CHUNK]
        logits = fit.logits(slots[chunk])
        own = logits[np.arange(len(chunk)), fit.classes.searchsorted(classes[chunk])]
        chance[chunk] = (1 + np.tanh((own - logits[:, fit.classes.searchsorted(empty_class)]) / 2)) / 2
    return chance
