"""What the model makes of a visit that a person has named without saying which frames show the animal."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import NO_SLOT, Floats, Mark, Mask, Rows, is_guess
from fewshot_gui.items.camera_traps import SOMETHING_ABOVE
from fewshot_gui.items.predictions import NO_CLASS, Answers, ImageScores, Predictions
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.summaries import NO_ROW
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.project.answer_table import NO_VISIT, Table

if TYPE_CHECKING:  # these load torch
    from fewshot_gui.prediction.fit import Fit
    from fewshot_gui.prediction.prepared_folder import PreparedFolder

_CHUNK = 4096
_UNLIKE_EMPTY = 1.1  # times the threshold for unknown


def frames_to_learn_from(
    examples: Table,
    slots: Slots,
    empty_class_id: int | None,
    sequences: Sequences,
    prepared: "PreparedFolder | None",
    presence: Floats | None,
) -> Mask:
    """Return which of an answer table's examples the model learns from. `slots` holds their embeddings.

    It learns from every answer about a frame. Of a named visit it takes one frame: the least like those that
    are known to be empty, or without any the first whose `presence` shows something, or else the first, which
    set the camera off. A visit in which a person has confirmed a frame of that class needs none.
    """
    in_visit = examples["visit"] != NO_VISIT
    learned: Mask = ~in_visit
    if not in_visit.any():
        return learned
    is_empty = examples["class_id"] == empty_class_id
    visits = _visit_numbers(examples)
    is_confirmed = np.isin(visits, visits[in_visit & _has_confirmed_frame(examples, sequences)])
    entries = np.flatnonzero(in_visit & ~is_empty & ~is_confirmed & (slots != NO_SLOT))
    empty_slots = slots[learned & examples["yes"] & is_empty & (slots != NO_SLOT)]
    distance = _distance_from_mean(prepared, slots[entries], empty_slots)
    shows_something = np.zeros(len(entries), bool)
    if presence is not None:
        rows = examples["row"][entries]
        shows_something[rows != NO_ROW] = presence[rows[rows != NO_ROW]] > SOMETHING_ABOVE
    entries = entries[np.lexsort((examples["serial"][entries], ~shows_something, -distance))]
    learned[entries[np.unique(visits[entries], return_index=True)[1]]] = True
    return learned


class NamedVisits:
    """The frames of the visits that a person has named.

    A shorter gap may since have split a visit, and any part of it may be empty. The name then holds only for
    the parts with a confirmed frame of that class, or else for the part whose frame the model learns from.
    """

    def __init__(self, examples: Table, learned: Mask, classes: NDArray[np.int16]) -> None:
        """`learned` is from `frames_to_learn_from`, and `classes` holds each example's class as an index."""
        self._examples, self._learned, self._classes = examples, learned, classes
        self._outside: dict[Sequences, NDArray[np.int64]] = {}

    def only_named(self, predictions: Predictions, rows: Rows | slice, sequences: Sequences) -> Predictions:
        """Return the predictions of some rows, less the visits' answers that do not hold for their part."""
        answers = predictions.visit_answers
        if not len(answers.rows):
            return predictions
        if sequences not in self._outside:
            self._outside[sequences] = self._outside_named_parts(sequences)
        keys = _pair(sequences.number[rows][answers.rows], answers.classes)
        return replace(predictions, visit_answers=answers.where(~np.isin(keys, self._outside[sequences])))

    def _outside_named_parts(self, sequences: Sequences) -> NDArray[np.int64]:
        """Return each sequence, paired with a class, that has only unnamed parts of visits of that class."""
        examples = self._examples
        entries = np.flatnonzero((examples["visit"] != NO_VISIT) & (examples["row"] != NO_ROW))
        entries = entries[~np.isnan(sequences.time[examples["row"][entries]])]
        entries = entries[examples["serial"][entries].argsort(kind="stable")]
        visits = _visit_numbers(examples)[entries]
        is_named = (self._learned | _has_confirmed_frame(examples, sequences))[entries]
        is_first = np.zeros(len(entries), bool)  # it set the camera off, and counts until frames are embedded
        is_first[np.unique(visits, return_index=True)[1]] = True
        is_named |= is_first & ~np.isin(visits, visits[is_named])
        parts = _pair(sequences.number[examples["row"][entries]], self._classes[entries])
        return np.setdiff1d(parts, parts[is_named])


def doubt_empty(
    scores: ImageScores, presence: Floats, empty_class: int, most_presence: float, unknown_above: float
) -> None:
    """Change the scores so that no frame with more than `most_presence` is predicted to be empty."""
    shows_something = presence > most_presence
    if scores.probabilities.shape[1]:
        scores.probabilities[shows_something, empty_class] *= 0
    doubted = shows_something & (scores.nearest == empty_class)
    scores.novelty[doubted] = np.maximum(scores.novelty[doubted], _UNLIKE_EMPTY * abs(unknown_above))
    scores.confidence[doubted] = np.minimum(scores.confidence[doubted], 1 - presence[doubted])


def most_presence_when_empty(presence_of_examples: Floats) -> float:
    """Return the presence above which a frame is not empty. Empty examples taken in wind raise it."""
    known = presence_of_examples[~np.isnan(presence_of_examples)]
    return max(SOMETHING_ABOVE, float(np.quantile(known, 0.9)) if len(known) else 0)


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


def _pair(numbers: NDArray[np.integer], classes: NDArray[np.integer]) -> NDArray[np.int64]:
    return numbers.astype(np.int64) << 32 | classes


def _visit_numbers(examples: Table) -> NDArray[np.int64]:
    """Return a number that the examples of one visit and class share."""
    return _pair(np.unique(examples["visit"], return_inverse=True)[1], examples["class_id"])


def _has_confirmed_frame(examples: Table, sequences: Sequences) -> Mask:
    """Return which examples lie in a sequence in which a person has confirmed a frame of their class."""
    rows = examples["row"]
    if not sequences.count:
        return np.zeros(len(rows), bool)
    keys = _pair(np.where(rows == NO_ROW, -1, sequences.number[rows]), examples["class_id"])
    return np.isin(keys, keys[(examples["visit"] == NO_VISIT) & examples["yes"] & (rows != NO_ROW)])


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
