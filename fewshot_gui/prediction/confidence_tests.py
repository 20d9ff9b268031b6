"""Collects the tested predictions of one model and method, as a person answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Embeddings
from fewshot_gui.images import digest
from fewshot_gui.index.runner import Priority, Runner, Task
from fewshot_gui.items import Floats
from fewshot_gui.prediction.confidence import (
    ENOUGH_EVIDENCE,
    KEPT_LOGITS,
    LEAST_EVIDENCE,
    NO_CORRECTION,
    ConfidenceCorrection,
    ConfidenceEvidence,
    TestedPredictions,
    fit_correction,
    leading_logits,
)
from fewshot_gui.prediction.training_set import Pairs, Slots, TrainingSet
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences.folds import Numbers, rarest_labels

if TYPE_CHECKING:
    from fewshot_gui.prediction.fit import Fit

SequencesOf = Callable[[Slots], Numbers]
FitTo = Callable[[TrainingSet], "Fit"]

_MOST_KEPT = 1000
_HASHED_AT_ONCE = 4096
_LARGE_BATCH = 50  # answers. If they also double the examples, the last fit says little of the next.
_PLENTY = 400  # tested predictions, beyond which no fold is worth its time
_FOLDS = 5
_MOST_ALONE = 0.4  # the share of the examples that may be the only one of their class


class ConfidenceTests:
    """Keeps each prediction that an answer has tested, and cross-validates the examples that have none.

    Whether a prediction was right is read from the answers as they are now, so it follows undo.
    """

    def __init__(self, embeddings: Embeddings, runner: Runner) -> None:
        self.tested = TestedPredictions.none()
        self.version = 0  # changes when a cross-validation ends in the background
        self._embeddings = embeddings
        self._runner = runner
        self._slot_by_hash: dict[bytes, int] = {}  # of the answered images
        self._hashed_slots = np.empty(0, np.int64)
        self._validated: ConfidenceEvidence | None = None
        self._validated_examples = 0
        self._validation_key: object = None
        self._validation: Task[tuple[ConfidenceEvidence, int]] | None = None

    def close(self) -> None:
        if self._validation:
            self._validation.cancel()
            self._validation = None

    def poll(self) -> None:
        """Take in a cross-validation that has ended."""
        if self._validation and self._validation.done():
            validation, self._validation = self._validation, None
            self._validated, self._validated_examples = validation.result()
            self.version += 1

    def record(self, last: "Fit", given: TrainingSet) -> None:
        """Keep what the last fit predicted for the images that have been answered since."""
        if not (given.exclusive and last.given.exclusive) or len(last.classes) < 2:
            return
        examples = len(last.given.yes.slots)
        slots = np.setdiff1d(given.answered_slots, last.given.answered_slots)
        if not len(slots) or len(slots) > max(_LARGE_BATCH, examples):
            return
        slots = slots[last.prepared.index(slots) >= 0]
        slots = np.setdiff1d(slots, self._tested_slots(given))
        logits = last.logits(slots) / last.correction.factor
        new = TestedPredictions(
            digests=np.array(self._hashes(slots), "V16"),
            class_ids=last.given.class_ids[last.classes[logits.argmax(1)]],
            logits=leading_logits(logits),
            example_counts=np.full(len(slots), examples),
        )
        self.tested = self.tested.joined(new).where(slice(-_MOST_KEPT, None))

    def correction(
        self,
        given: TrainingSet,
        space: object,
        fit_to: FitTo,
        sequences_of: SequencesOf | None,
        *,
        wait: bool,
    ) -> ConfidenceCorrection:
        """Return the correction for a fit to these answers, in the prepared folder `space`.

        Without `wait`, a cross-validation goes on in the background, and the last one counts meanwhile.
        """
        if not given.exclusive:  # each detector is calibrated on its own held-out answers
            return ConfidenceCorrection(is_tested=len(np.unique(given.answered_slots)) >= ENOUGH_EVIDENCE)
        if len(np.unique(given.yes.classes)) < 2:
            return NO_CORRECTION
        slots = self._tested_slots(given)
        answered = self._evidence_of_answers(given, slots, sequences_of)
        if sequences_of:  # a frame from outside the folder may be nearly a copy of another, unnoticed
            slots = np.append(slots, given.yes.slots[sequences_of(given.yes.slots) < 0])
        untested = replace(given.without(slots), no=Pairs.none())
        if answered.weights.sum() >= _PLENTY or not _can_validate(untested):
            self.close()
            self._validated = self._validation_key = None
            return fit_correction([answered])

        key = space, np.array(untested.yes).tobytes(), untested.words, untested.features
        if key != self._validation_key:
            self._validation_key = key
            self.close()
            sequences = (sequences_of or self._lone_sequences)(untested.yes.slots)
            work = partial(_cross_validate, fit_to, untested, sequences)
            if wait:
                self._validated, self._validated_examples = work(ignore)
            else:
                self._validation = self._runner.submit("Testing the confidence", work, Priority.LOW)
        if self._validated is None:
            return fit_correction([answered])
        recency = min(self._validated_examples / len(given.yes.slots), 1)
        return fit_correction([answered, replace(self._validated, weights=self._validated.weights * recency)])

    def _tested_slots(self, given: TrainingSet) -> Slots:
        """Return the slot of each tested image, or -1 if it has no answer.

        An image is known by the hash of its embedding, which stays when it is lent to another project.
        """
        if len(self.tested.digests):
            new = np.setdiff1d(given.answered_slots, self._hashed_slots)
            self._slot_by_hash.update(zip(self._hashes(new), new.tolist(), strict=True))
            self._hashed_slots = np.append(self._hashed_slots, new)
        return np.array([self._slot_by_hash.get(key, -1) for key in self.tested.digests.tolist()], np.int64)

    def _lone_sequences(self, slots: Slots) -> Numbers:
        """Return a number for each image that follows from its content, so that folds do too."""
        return np.array([int.from_bytes(key[:7]) for key in self._hashes(slots)], np.int64)

    def _hashes(self, slots: Slots) -> list[bytes]:
        chunks = np.array_split(slots, len(slots) // _HASHED_AT_ONCE + 1)
        return [digest(row.tobytes()) for chunk in chunks for row in self._embeddings.load(chunk)]

    def _evidence_of_answers(
        self, given: TrainingSet, slots: Slots, sequences_of: SequencesOf | None
    ) -> ConfidenceEvidence:
        """Return the kept predictions that the answers settle. `slots` are those of their images."""
        predicted = self.tested.class_ids << 40 | slots
        is_right = np.isin(predicted, given.class_ids[given.yes.classes] << 40 | given.yes.slots)
        is_denied = np.isin(predicted, given.class_ids[given.no.classes] << 40 | given.no.slots)
        has_class = np.isin(slots, given.yes.slots)
        # A class that was merged into another may have been right.
        is_settled = (has_class | is_denied) & np.isin(self.tested.class_ids, given.class_ids)
        settled = self.tested.where(is_settled)
        weights = np.minimum(settled.example_counts / len(given.yes.slots), 1)
        if sequences_of:
            weights = weights * _shares_of_sequences(sequences_of(slots[is_settled]))
        return ConfidenceEvidence(settled.logits, is_right[is_settled], weights.astype(np.float32))


def _can_validate(given: TrainingSet) -> bool:
    sizes = np.bincount(given.yes.classes)
    has_enough = len(given.yes.slots) >= LEAST_EVIDENCE and np.count_nonzero(sizes > 1) >= 2
    return bool(has_enough and np.count_nonzero(sizes == 1) <= _MOST_ALONE * len(given.yes.slots))


def _cross_validate(
    fit_to: FitTo, given: TrainingSet, sequences: Numbers, report: Report
) -> tuple[ConfidenceEvidence, int]:
    """Return predictions of the examples from the other folds, and how many examples there are.

    A class's only example comes out wrong. That stands for the images of classes not met yet (Good 1953).
    """
    yes = given.yes
    rarest, sequence_rows = rarest_labels(yes.classes, sequences)
    folds = (rarest.argsort(kind="stable").argsort() % _FOLDS)[sequence_rows]
    logits = np.zeros((len(folds), KEPT_LOGITS), np.float16)
    is_right = np.zeros(len(folds), bool)
    is_tested = np.zeros(len(folds), bool)
    for fold in range(_FOLDS):
        report(Progress("Testing the confidence", fold, _FOLDS, "fold"))
        held = folds == fold
        rest = given.without(yes.slots[held])
        if held.any() and len(np.unique(rest.yes.classes)) >= 2 and is_tested.sum() < _PLENTY:
            fit = fit_to(rest)
            found = fit.logits(yes.slots[held])
            logits[held] = leading_logits(found)
            is_right[held] = fit.classes[found.argmax(1)] == yes.classes[held]
            is_tested |= held
    weights = _shares_of_sequences(sequences[is_tested])
    return ConfidenceEvidence(logits[is_tested], is_right[is_tested], weights), len(folds)


def _shares_of_sequences(sequences: Numbers) -> Floats:
    """Return each frame's share of its sequence, whose frames are right or wrong together."""
    _, rows, sizes = np.unique(sequences, return_inverse=True, return_counts=True)
    shares: Floats = (1 / sizes[rows]).astype(np.float32)
    return shares
