"""Correcting a method's confidence by predictions that were tested against a person's answers.

An answer tests the prediction that the image had until then. Examples that came without one, such as an
imported batch, are tested by cross-validation instead. The correction is one factor on the logits, so it
never changes a class. It is the posterior mean over a grid, under a prior that trusts the method.

People often answer only the mistakes, or confirm only what is right. Either would pass for a badly
calibrated model, so the likelihood allows for both.

Shapes: n tested predictions, T factors in the grid.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.sequences.folds import Numbers, rarest_labels

FACTORS = 27  # in the grid
LEAST_EVIDENCE = 20  # tested predictions of the present model, for any correction
ENOUGH_EVIDENCE = 50  # to show a number
PLENTY_OF_EVIDENCE = 400  # beyond which no fold is worth its time

_FOLDS = 5
_MOST_ALONE = 0.4  # the share of the examples that may be the only one of their class
_LEAST_ODDS = 1e-3  # of an error, since a person slips too
_LOG_FACTORS = np.linspace(-1.6, 1.0, FACTORS, dtype=np.float32)
_PRIOR_SPREAD = 0.3  # of the factor's logarithm
_SELECTION_ODDS = np.array([1, 1e-4, 0.06, 16, 1e4])  # of answering a right prediction, against a wrong one
_SELECTION_PRIOR = np.array([0.8, 0.05, 0.05, 0.05, 0.05])


class TestedPredictions(NamedTuple):
    """Predictions that were made just before their images were answered, the oldest first."""

    digests: NDArray[np.void]  # [n], from `embedding_hashes`
    class_ids: Rows  # [n], of the predicted classes
    log_odds: NDArray[np.float16]  # [n, T], from `log_odds_of_error`
    example_counts: Rows  # [n], that the model had learned from

    @classmethod
    def none(cls) -> Self:
        numbers = np.empty(0, np.int64)
        return cls(np.empty(0, "V16"), numbers, np.empty((0, FACTORS), np.float16), numbers)

    def where(self, rows: Mask | slice) -> "TestedPredictions":
        return TestedPredictions._make(column[rows] for column in self)

    def joined(self, later: "TestedPredictions") -> "TestedPredictions":
        return TestedPredictions._make(map(np.concatenate, zip(self, later, strict=True)))


@dataclass(frozen=True)
class ConfidenceEvidence:
    """Tested predictions whose images were all chosen in one way."""

    log_odds: NDArray[np.float16]  # [n, T], from `log_odds_of_error`
    is_right: Mask  # [n]
    weights: Floats  # [n], at most 1: less for an older model, and for each frame of a sequence

    def log_likelihoods(self) -> NDArray[np.float64]:
        """Return the log-likelihood of each factor in the grid, shape [T]."""
        log_odds = self.log_odds.T - np.log(_SELECTION_ODDS)[:, None, None]
        terms = np.where(self.is_right, 0, log_odds) - np.logaddexp(0, log_odds)
        by_selection = terms @ self.weights + np.log(_SELECTION_PRIOR)[:, None]
        total: NDArray[np.float64] = np.logaddexp.reduce(by_selection, axis=0)
        return total


class ConfidenceCorrection(NamedTuple):
    """What the tested predictions say of a method's confidence."""

    factor: float = 1.0  # on the logits
    is_tested: bool = False  # there are enough of them to show the confidence as a number


NO_CORRECTION = ConfidenceCorrection()


def embedding_hashes(embeddings: NDArray[np.float16]) -> list[bytes]:
    """Return the keys by which tested images are known. They stay when an image is lent to a project."""
    return [digest(row.tobytes()) for row in embeddings]


def log_odds_of_error(logits: Floats) -> NDArray[np.float16]:
    """Return the log-odds that each row's likeliest class is wrong, under each factor, shape [n, T]."""
    ranked = np.sort(logits, axis=1)
    behind = (ranked[:, :-1] - ranked[:, -1:]).clip(min=-200)
    odds = np.stack([np.exp(factor * behind).sum(1) for factor in np.exp(_LOG_FACTORS)], 1)
    log_odds: NDArray[np.float16] = np.log(odds.clip(min=_LEAST_ODDS)).astype(np.float16)
    return log_odds


def fit_correction(evidence: Sequence[ConfidenceEvidence]) -> ConfidenceCorrection:
    """Return the correction that some groups of tested predictions support."""
    weight = sum(float(group.weights.sum()) for group in evidence)
    if weight < LEAST_EVIDENCE:
        return NO_CORRECTION
    log_posterior = -np.square(_LOG_FACTORS / _PRIOR_SPREAD) / 2
    for group in evidence:
        log_posterior = log_posterior + group.log_likelihoods()
    log_factor = np.average(_LOG_FACTORS, weights=np.exp(log_posterior - log_posterior.max()))
    return ConfidenceCorrection(float(np.exp(log_factor)), weight >= ENOUGH_EVIDENCE)


def can_cross_validate(labels: Rows) -> bool:
    """Return whether enough examples have others in their class for their predictions to be evidence."""
    sizes = np.bincount(labels)
    has_enough = len(labels) >= LEAST_EVIDENCE and np.count_nonzero(sizes > 1) >= 2
    return bool(has_enough and np.count_nonzero(sizes == 1) <= _MOST_ALONE * len(labels))


def cross_validate(
    labels: Rows, sequences: Numbers, predict: Callable[[Mask], tuple[Rows, Floats]]
) -> ConfidenceEvidence:
    """Return the evidence of predicting each fold of the examples from the others. Sequences stay whole.

    `predict` fits without the examples in a mask, and returns its C classes and their [n, C] logits.
    A class's only example comes out wrong. That stands for the images of classes not met yet (Good 1953).
    """
    rarest, sequence_rows = rarest_labels(labels, sequences)
    folds = (rarest.argsort(kind="stable").argsort() % _FOLDS)[sequence_rows]
    log_odds = np.zeros((len(labels), FACTORS), np.float16)
    is_right = np.zeros(len(labels), bool)
    is_tested = np.zeros(len(labels), bool)
    for fold in range(_FOLDS):
        is_held_out = folds == fold
        has_rivals = len(np.unique(labels[~is_held_out])) >= 2
        if is_held_out.any() and has_rivals and is_tested.sum() < PLENTY_OF_EVIDENCE:
            classes, found = predict(is_held_out)
            log_odds[is_held_out] = log_odds_of_error(found)
            is_right[is_held_out] = classes[found.argmax(1)] == labels[is_held_out]
            is_tested |= is_held_out
    weights = shares_of_sequences(sequences[is_tested])
    return ConfidenceEvidence(log_odds[is_tested], is_right[is_tested], weights)


def shares_of_sequences(sequences: Numbers) -> Floats:
    """Return each frame's share of its sequence, whose frames are right or wrong together."""
    _, rows, sizes = np.unique(sequences, return_inverse=True, return_counts=True)
    shares: Floats = (1 / sizes[rows]).astype(np.float32)
    return shares
