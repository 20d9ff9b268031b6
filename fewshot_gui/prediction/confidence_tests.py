"""Collects the tested predictions of one model and method, as a person answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Embeddings
from fewshot_gui.index.runner import BETWEEN_ANSWERS, Priority, Runner, Task
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.items.arrays import sorted_unique
from fewshot_gui.methods.confidence import (
    ENOUGH_EVIDENCE,
    NO_CORRECTION,
    PLENTY_OF_EVIDENCE,
    ConfidenceCorrection,
    ConfidenceEvidence,
    TestedPredictions,
    can_cross_validate,
    cross_validate,
    embedding_hashes,
    fit_correction,
    log_odds_of_likeliest,
    shares_of_sequences,
)
from fewshot_gui.prediction.training_set import Pairs, Slots, TrainingSet
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences.folds import Numbers

if TYPE_CHECKING:
    from fewshot_gui.prediction.fit import Fit

SequencesOf = Callable[[Slots], Numbers]
FitTo = Callable[[TrainingSet], "Fit"]

_MOST_KEPT = 1000
_HASHED_AT_ONCE = 4096
_LARGE_BATCH = 50  # answers. If they also double the examples, the last fit says little of the next.


class ConfidenceTests:
    """Keeps each prediction that an answer has tested, and cross-validates the examples that have none.

    Whether a prediction was right is read from the answers as they are now, so it follows undo.
    """

    def __init__(self, embeddings: Embeddings, runner: Runner, *, is_adapted: bool) -> None:
        self.tested = TestedPredictions.none()
        self.version = 0  # changes when a cross-validation ends in the background
        self._embeddings = embeddings
        self._runner = runner
        self._is_adapted = is_adapted  # a trunk that has learned the examples would pass any cross-validation
        self._slot_by_hash: dict[bytes, int] = {}  # of the answered images
        self._hash_by_slot: dict[int, bytes] = {}
        self._validated = ConfidenceEvidence.none()
        self._validated_examples = 0
        self._validation_key: object = None
        self._validation: Task[tuple[ConfidenceEvidence, int]] | None = None

    def close(self) -> None:
        if self._validation:
            self._validation.cancel()
            self._validation = None

    def poll(self, *, wait: bool = False) -> None:
        """Take in a cross-validation that has ended, or wait for its end."""
        if self._validation and wait:
            self._validation.priority = Priority.ON_SCREEN
        if self._validation and (wait or self._validation.done()):
            validation, self._validation = self._validation, None
            self._validated, self._validated_examples = validation.result()
            self.version += 1

    def record(self, last: "Fit", given: TrainingSet) -> None:
        """Keep what the last fit predicted for the images that have been answered since."""
        if not (given.exclusive and last.given.exclusive) or len(last.classes) < 2:
            return
        examples = len(last.given.yes.slots)
        slots = _not_among(given.answered_slots, last.given.answered_slots)
        if not len(slots) or len(slots) > max(_LARGE_BATCH, examples):
            return
        slots = slots[last.prepared.index(slots) >= 0]
        slots = np.setdiff1d(slots, self._tested_slots(given))
        logits, novelty = last.uncorrected(slots)
        new = TestedPredictions(
            digests=np.array(self._hashes(slots), "V16"),
            class_ids=last.given.class_ids[last.classes[logits.argmax(1)]],
            log_odds=log_odds_of_likeliest(logits),
            novelty=novelty,
            example_counts=np.full(len(slots), examples),
        )
        self.tested = self.tested.joined(new).where(slice(-_MOST_KEPT, None))

    def correction(
        self, fit: "Fit", fit_to: FitTo, sequences_of: SequencesOf | None, *, wait: bool
    ) -> ConfidenceCorrection:
        """Return the correction for a fit.

        Without `wait`, a cross-validation goes on in the background, and the last one counts meanwhile.
        """
        given = fit.given
        if not given.exclusive:  # each detector is calibrated on its own held-out answers
            return ConfidenceCorrection(is_tested=len(np.unique(given.answered_slots)) >= ENOUGH_EVIDENCE)
        if len(np.unique(given.yes.classes)) < 2:
            return NO_CORRECTION
        slots = self._tested_slots(given)
        answered = self._evidence_of_answers(given, slots, sequences_of)
        if sequences_of:  # a frame from outside the folder may be nearly a copy of another, unnoticed
            slots = np.append(slots, given.yes.slots[sequences_of(given.yes.slots) < 0])
        untested = replace(given.without(slots), no=Pairs.none())
        has_plenty = answered.weights.sum() >= PLENTY_OF_EVIDENCE
        if has_plenty or self._is_adapted or not can_cross_validate(untested.yes.classes):
            self.close()
            self._validated, self._validation_key = ConfidenceEvidence.none(), None
            return fit_correction(answered, self._validated, fit.folder_sample())

        key = fit.prepared, np.array(untested.yes).tobytes(), untested.words, untested.features
        if key != self._validation_key:
            self._validation_key = key
            self.close()
            sequences = (sequences_of or self._lone_sequences)(untested.yes.slots)
            work = partial(_cross_validate, fit_to, untested, sequences)
            if wait:
                self._validated, self._validated_examples = work(ignore)
            else:
                self._validation = self._runner.submit(
                    "Testing the confidence", work, Priority.LOW, idle_seconds=BETWEEN_ANSWERS
                )
        recency = min(self._validated_examples / len(given.yes.slots), 1)
        validated = self._validated._replace(weights=self._validated.weights * recency)
        return fit_correction(answered, validated, fit.folder_sample())

    def _tested_slots(self, given: TrainingSet) -> Slots:
        """Return the slot of each tested image, or -1 if it has no answer."""
        if len(self.tested.digests):
            self._hash(given.answered_slots)
        return np.array([self._slot_by_hash.get(key, -1) for key in self.tested.digests.tolist()], np.int64)

    def _lone_sequences(self, slots: Slots) -> Numbers:
        """Return a number for each image that follows from its content, so that folds do too."""
        return np.array([int.from_bytes(key[:7]) for key in self._hashes(slots)], np.int64)

    def _hashes(self, slots: Slots) -> list[bytes]:
        self._hash(slots)
        return [self._hash_by_slot[slot] for slot in slots.tolist()]

    def _hash(self, slots: Slots) -> None:
        """Hash the embeddings of those images that have not been hashed yet."""
        new = _not_among(slots, np.fromiter(self._hash_by_slot, np.int64))
        for chunk in np.array_split(new, len(new) // _HASHED_AT_ONCE + 1):
            keys = embedding_hashes(self._embeddings.load(chunk))
            self._hash_by_slot.update(zip(chunk.tolist(), keys, strict=True))
            self._slot_by_hash.update(zip(keys, chunk.tolist(), strict=True))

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
            weights = weights * shares_of_sequences(sequences_of(slots[is_settled]))
        was_met, is_alone = _history_of_classes(
            given, slots[is_settled], settled.example_counts, sequences_of
        )
        evidence = ConfidenceEvidence(
            settled.log_odds,
            settled.novelty,
            is_right[is_settled],
            was_met,
            is_alone,
            weights.astype(np.float32),
        )
        # Until a class gets a second example, a person is starting the classes, not sampling the folder.
        return evidence.where(np.logical_or.accumulate(was_met))


def _history_of_classes(
    given: TrainingSet, slots: Slots, example_counts: Rows, sequences_of: SequencesOf | None
) -> tuple[Mask, Mask]:
    """Return whether each tested image's class had been met by then, and whether it is still alone in it.

    `example_counts` says when each was tested. An example that was never tested counts as older than all.
    """
    yes = given.yes
    _, examples, tests = np.intersect1d(yes.slots, slots, return_indices=True)
    given_at = np.zeros(len(yes.slots), np.int64)
    given_at[examples] = example_counts[tests]
    met_at = np.full(given.class_count, np.iinfo(np.int64).max)
    np.minimum.at(met_at, yes.classes, given_at)
    met_at[list(given.words)] = -1
    classes = yes.classes
    if sequences_of:
        classes = np.unique(np.column_stack([classes, sequences_of(yes.slots)]), axis=0)[:, 0]
    was_met, is_alone = np.ones(len(slots), bool), np.zeros(len(slots), bool)
    was_met[tests] = met_at[yes.classes[examples]] < example_counts[tests]
    is_alone[tests] = np.bincount(classes)[yes.classes[examples]] == 1
    return was_met, is_alone & ~was_met


def _not_among(slots: Slots, others: Slots) -> Slots:
    """Return `np.setdiff1d`, without its slow hashing."""
    return np.setdiff1d(sorted_unique(slots), sorted_unique(others), assume_unique=True)


def _cross_validate(
    fit_to: FitTo, given: TrainingSet, sequences: Numbers, report: Report
) -> tuple[ConfidenceEvidence, int]:
    """Return the evidence of a cross-validation, and the number of examples that it had."""

    def predict(is_held_out: Mask) -> tuple[Rows, Floats, Floats]:
        report(Progress("Testing the confidence", 0, 0))
        slots = given.yes.slots[is_held_out]
        fit = fit_to(given.without(slots))
        return fit.classes.astype(np.int64), *fit.uncorrected(slots)

    return cross_validate(given.yes.classes, sequences, predict), len(sequences)
