"""Correcting a method's confidence by predictions that were tested against a person's answers.

An answer tests the prediction that the image had until then. Examples that came without one, such as an
imported batch, are tested by cross-validation instead. The correction adds to the log-odds that a prediction
is right a linear function of those log-odds and of the image's novelty. It is Platt scaling (Platt 1999) with
one more input, under a prior. `calibration.corrected_logits` applies it, and never changes a class.

People often answer only the mistakes, or confirm only what is right. Either would pass for a badly
calibrated model, so the fit allows for both.

Shapes: n tested predictions.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.sequences.folds import Numbers, rarest_labels

LEAST_EVIDENCE = 20  # tested predictions of the present model, for any correction
ENOUGH_EVIDENCE = 50  # to show a number
PLENTY_OF_EVIDENCE = 400  # beyond which no fold is worth its time
TYPICAL_NOVELTY, MOST_NOVELTY = 0.6, 1.5

_FOLDS = 5
_MOST_ALONE = 0.4  # the share of the examples that may be the only one of their class
_MOST_LOG_ODDS = 7.0  # of being right, since a person slips too
_LEAST_SLOPE = -0.9  # so that surer predictions stay surer
_NEWTON_STEPS = 12  # at most
_LEAST_STEP = 1e-3  # in the spreads of the prior
_PRIOR_SPREAD = np.array([0.35, 0.2, 0.65])  # of the offset and the two slopes
_PRIOR_FREEDOM = 4  # of its Student's t, whose long tails let clear evidence overrule it
# The odds of answering a right prediction, against a wrong one, and the prior of each.
_SELECTIONS = {1.0: 0.8, 1e-4: 0.05, 0.06: 0.05, 16.0: 0.05, 1e4: 0.05}

# While classes are still being met, the surest and the least familiar predictions are too sure. Examples that
# were chosen for being unfamiliar also make a method doubt the rest. Both were fitted to long-tailed folders
# made from the training sets, with the default method.
_WHILE_CLASSES_ARE_MET = np.array([-0.34, -0.4, -1.74])
_IF_UNFAMILIAR_ARE_CHOSEN = np.array([0.53, -0.2, 0.0])
_MANY_ALONE = 0.08  # the share of lone examples from which that holds in full
_NOVELTY_OF_RANDOM, _NOVELTY_OF_CHOSEN = 0.65, 0.85  # the mean of the tested images
_CHOSEN_DISCOUNT = 0.8  # they are wrong more often than other images of the same confidence

Coefficients = NDArray[np.float64]  # [3], in the order of `ConfidenceCorrection`


class TestedPredictions(NamedTuple):
    """Predictions that were made just before their images were answered, the oldest first."""

    digests: NDArray[np.void]  # [n], from `embedding_hashes`
    class_ids: Rows  # [n], of the predicted classes
    log_odds: Floats  # [n], from `log_odds_of_likeliest`
    novelty: Floats  # [n]
    example_counts: Rows  # [n], that the model had learned from

    @classmethod
    def none(cls) -> Self:
        numbers = np.empty(0, np.int64)
        floats = np.empty(0, np.float32)
        return cls(np.empty(0, "V16"), numbers, floats, floats, numbers)

    def where(self, rows: Mask | slice) -> "TestedPredictions":
        return TestedPredictions._make(column[rows] for column in self)

    def joined(self, later: "TestedPredictions") -> "TestedPredictions":
        pairs: Iterable[tuple[Any, Any]] = zip(self, later, strict=True)
        return TestedPredictions._make(map(np.concatenate, pairs))


@dataclass(frozen=True)
class ConfidenceEvidence:
    """Tested predictions whose images were all chosen in one way."""

    log_odds: Floats  # [n], from `log_odds_of_likeliest`
    novelty: Floats  # [n]
    is_right: Mask  # [n]
    weights: Floats  # [n], at most 1: less for an older model, and for each frame of a sequence


class ConfidenceCorrection(NamedTuple):
    """What the tested predictions add to the log-odds that a method is right."""

    offset: float = 0.0
    by_log_odds: float = 0.0
    by_novelty: float = 0.0  # beyond `TYPICAL_NOVELTY`
    is_tested: bool = False  # there are enough of them to show the confidence as a number


NO_CORRECTION = ConfidenceCorrection()


def embedding_hashes(embeddings: NDArray[np.float16]) -> list[bytes]:
    """Return the keys by which tested images are known. They stay when an image is lent to a project."""
    return [digest(row.tobytes()) for row in embeddings]


def log_odds_of_likeliest(logits: Floats) -> Floats:
    """Return the log-odds that each row's likeliest class is right, shape [n]."""
    ranked = np.sort(logits, axis=1)
    log_odds: Floats = ranked[:, -1] - np.logaddexp.reduce(ranked[:, :-1], axis=1)
    return log_odds.clip(max=_MOST_LOG_ODDS)


def fit_correction(evidence: Sequence[ConfidenceEvidence], labels: Rows) -> ConfidenceCorrection:
    """Return the correction that some groups of tested predictions support, for examples of these classes."""
    weights = np.concatenate([group.weights for group in evidence])
    if weights.sum() < LEAST_EVIDENCE:
        return NO_CORRECTION
    novelty = np.concatenate([group.novelty for group in evidence]).clip(max=MOST_NOVELTY)
    chosen = np.interp(np.average(novelty, weights=weights), [_NOVELTY_OF_RANDOM, _NOVELTY_OF_CHOSEN], [0, 1])
    # Among random labels, the share that is alone in its class estimates the classes not met (Good 1953).
    unmet = min(np.count_nonzero(np.bincount(labels) == 1) / len(labels) / _MANY_ALONE, 1)
    prior = unmet * (_WHILE_CLASSES_ARE_MET + chosen * _IF_UNFAMILIAR_ARE_CHOSEN)
    trust = float(1 - _CHOSEN_DISCOUNT * unmet * chosen)

    groups = [replace(group, weights=trust * group.weights) for group in evidence]
    selections = [_likeliest_selection(group, prior) for group in groups]
    coefficients, _ = _fit_coefficients(groups, np.array([selections]), prior)
    offset, by_log_odds, by_novelty = coefficients[0].tolist()
    is_tested = bool(weights.sum() >= ENOUGH_EVIDENCE)
    return ConfidenceCorrection(offset, max(by_log_odds, _LEAST_SLOPE), by_novelty, is_tested)


def _likeliest_selection(group: ConfidenceEvidence, prior: Coefficients) -> float:
    """Return the odds with which a person seems to have answered right predictions, against wrong ones."""
    odds = np.array(list(_SELECTIONS))
    _, log_posteriors = _fit_coefficients([group], odds[:, None], prior)
    return float(odds[np.argmax(log_posteriors + np.log(list(_SELECTIONS.values())))])


def _fit_coefficients(
    groups: Sequence[ConfidenceEvidence], selections: NDArray[np.float64], prior: Coefficients
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return [S, 3] coefficients and their [S] log-posteriors: logistic regression, by Newton's method.

    `selections` has S rows, each with the odds of every group. They are fitted together, which is faster.
    """
    log_odds = np.concatenate([group.log_odds for group in groups])
    novelty = np.concatenate([group.novelty for group in groups]).clip(max=MOST_NOVELTY)
    is_right = np.concatenate([group.is_right for group in groups])
    weights = np.concatenate([group.weights for group in groups])
    inputs = np.stack([np.ones(len(log_odds)), log_odds, novelty - TYPICAL_NOVELTY], 1)
    sizes = [len(group.weights) for group in groups]
    expected = log_odds + inputs @ prior + np.repeat(np.log(selections), sizes, axis=1)  # [S, n]
    inputs = inputs * _PRIOR_SPREAD
    products = (inputs[:, :, None] * inputs[:, None]).reshape(-1, 9)

    change = np.zeros((len(selections), 3))  # from the prior, in its spreads
    tails = _PRIOR_FREEDOM + len(prior)
    for _ in range(_NEWTON_STEPS):
        probability = 1 / (1 + np.exp(-expected - change @ inputs.T))
        precision = tails / (_PRIOR_FREEDOM + np.square(change).sum(1, keepdims=True))
        gradient = (weights * (is_right - probability)) @ inputs - precision * change
        hessian = (weights * probability * (1 - probability)) @ products + precision * np.eye(3).ravel()
        step = np.linalg.solve(hessian.reshape(-1, 3, 3), gradient[:, :, None])[:, :, 0]
        lengths = np.abs(step).max(1, keepdims=True)
        change += step / np.maximum(lengths, 1)  # a long step could overshoot
        if lengths.max() < _LEAST_STEP:
            break
    fitted = expected + change @ inputs.T
    log_likelihood = -np.logaddexp(0, np.where(is_right, -fitted, fitted)) @ weights
    log_prior = -tails / 2 * np.log1p(np.square(change).sum(1) / _PRIOR_FREEDOM)
    return prior + change * _PRIOR_SPREAD, log_likelihood + log_prior


def can_cross_validate(labels: Rows) -> bool:
    """Return whether enough examples have others in their class for their predictions to be evidence."""
    sizes = np.bincount(labels)
    has_enough = len(labels) >= LEAST_EVIDENCE and np.count_nonzero(sizes > 1) >= 2
    return bool(has_enough and np.count_nonzero(sizes == 1) <= _MOST_ALONE * len(labels))


def cross_validate(
    labels: Rows, sequences: Numbers, predict: Callable[[Mask], tuple[Rows, Floats, Floats]]
) -> ConfidenceEvidence:
    """Return the evidence of predicting each fold of the examples from the others. Sequences stay whole.

    `predict` fits without the examples in a mask, and returns its C classes, and their [n, C] logits and
    [n] novelty. A class's only example comes out wrong. That stands for the images of classes not met yet.
    """
    rarest, sequence_rows = rarest_labels(labels, sequences)
    folds = (rarest.argsort(kind="stable").argsort() % _FOLDS)[sequence_rows]
    log_odds, novelty = np.zeros((2, len(labels)), np.float32)
    is_right = np.zeros(len(labels), bool)
    is_tested = np.zeros(len(labels), bool)
    for fold in range(_FOLDS):
        is_held_out = folds == fold
        has_rivals = len(np.unique(labels[~is_held_out])) >= 2
        if is_held_out.any() and has_rivals and is_tested.sum() < PLENTY_OF_EVIDENCE:
            classes, found, novelty[is_held_out] = predict(is_held_out)
            log_odds[is_held_out] = log_odds_of_likeliest(found)
            is_right[is_held_out] = classes[found.argmax(1)] == labels[is_held_out]
            is_tested |= is_held_out
    weights = shares_of_sequences(sequences[is_tested])
    return ConfidenceEvidence(log_odds[is_tested], novelty[is_tested], is_right[is_tested], weights)


def shares_of_sequences(sequences: Numbers) -> Floats:
    """Return each frame's share of its sequence, whose frames are right or wrong together."""
    _, rows, sizes = np.unique(sequences, return_inverse=True, return_counts=True)
    shares: Floats = (1 / sizes[rows]).astype(np.float32)
    return shares
