"""Correcting a method's confidence by predictions that were tested against a person's answers.

An answer tests the prediction that the image had until then. Examples that came without one, such as an
imported batch, are tested by cross-validation instead. A prediction is right if two things hold:

1. The image's class has been met, which means that it has an example (`unmet_classes.py`).
2. The method has chosen rightly among those classes. The correction adds to these log-odds a linear function
   of themselves and of the image's novelty: Platt scaling (Platt 1999) with one more input, under a prior.

They are estimated apart, because the first grows as a person answers, so old tests would understate it.
Neither changes a class.

People often answer only the mistakes, or confirm only what is right. Either would pass for a badly
calibrated model, so the fit allows for both.

Shapes: n tested predictions.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import digest
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.methods.unmet_classes import FolderSample, offset_for_share, share_in_unfamiliar_groups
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
_PRIOR_SPREAD = np.array([0.25, 0.16, 0.4])  # of the offset and the two slopes
_PRIOR_FREEDOM = 4  # of its Student's t, whose long tails let clear evidence overrule it
# The odds of answering a right prediction, against a wrong one, and the prior of each.
_SELECTIONS = {1.0: 0.8, 1e-4: 0.05, 0.06: 0.05, 16.0: 0.05, 1e4: 0.05}

# Check's questions are the doubtful images, which say less about the others than random images do. Each pair
# below is for random images and for such questions. All were fitted to folders made from the training sets.
_RANK_OF_TESTED = 0.35, 0.15  # the mean share of the folder that is less sure than a tested image
# A head doubts every image while many examples are alone in their class. The prior takes that back.
_PRIOR_MEAN = np.array([[0.4, -0.23, -1.4], [1.1, -0.47, -2.8]])
_UNMET_PER_LONE = 1.0, 0.42  # the share of the folder that is unmet, against that of lone examples
_UNMET_BY_NOVELTY = 5.0, 2.5  # the slope of the log-odds that an image's class is unmet

_MANY_ALONE = 0.08  # the share of lone examples from which the prior holds in full
_UNTESTED_BY_NOVELTY = 8.0  # that slope before any answers
_WEIGHT_OF_GROUPS = 20.0  # in answers: of the unmet share that the folder's unfamiliar groups show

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


class ConfidenceEvidence(NamedTuple):
    """Tested predictions whose images were all chosen in one way."""

    log_odds: Floats  # [n], from `log_odds_of_likeliest`
    novelty: Floats  # [n]
    is_right: Mask  # [n]
    was_met: Mask  # [n]: the model had examples of the image's class
    is_alone: Mask  # [n]: the image, or its sequence, is still its class's only example
    weights: Floats  # [n], at most 1: less for an older model, and for each frame of a sequence

    @classmethod
    def none(cls) -> Self:
        floats, mask = np.empty(0, np.float32), np.empty(0, bool)
        return cls(floats, floats, mask, mask, mask, floats)

    def where(self, rows: Mask) -> "ConfidenceEvidence":
        return ConfidenceEvidence._make(column[rows] for column in self)


class ConfidenceCorrection(NamedTuple):
    """What is added to the log-odds that a method is right, and the log-odds that a class is unmet."""

    offset: float = 0.0
    by_log_odds: float = 0.0
    by_novelty: float = 0.0  # beyond `TYPICAL_NOVELTY`
    unmet_offset: float = 0.0
    unmet_by_novelty: float = 0.0  # 0 if no class is taken to be unmet
    is_tested: bool = False  # by enough answers to show the confidence as a number


NO_CORRECTION = ConfidenceCorrection()


def embedding_hashes(embeddings: NDArray[np.float16]) -> list[bytes]:
    """Return the keys by which tested images are known. They stay when an image is lent to a project."""
    return [digest(row.tobytes()) for row in embeddings]


def log_odds_of_likeliest(logits: Floats) -> Floats:
    """Return the log-odds that each row's likeliest class is right, shape [n]."""
    ranked = np.sort(logits, axis=1)
    second = ranked[:, -2:-1].max(1, initial=-1e4)  # np.logaddexp.reduce takes ten times as long
    rivals = np.exp(ranked[:, :-1] - second[:, None]).sum(1).clip(min=1)
    log_odds: Floats = ranked[:, -1] - second - np.log(rivals)
    return log_odds.clip(max=_MOST_LOG_ODDS)


def fit_correction(
    answered: ConfidenceEvidence, validated: ConfidenceEvidence, folder: FolderSample | None
) -> ConfidenceCorrection:
    """Return the correction that answers, a cross-validation and a sample of the folder support."""
    both = ConfidenceEvidence._make(map(np.concatenate, zip(answered, validated, strict=True)))
    groups = [group.where(group.was_met) for group in (answered, validated)]
    of_answers, of_validation = (float(group.weights.sum()) for group in groups)
    has_evidence = both.weights.sum() >= LEAST_EVIDENCE
    # Among random labels, the share that is alone in its class estimates the classes not met (Good 1953).
    lone_share = float(np.average(both.is_alone, weights=both.weights)) if has_evidence else 0.0
    selectivity = _selectivity(both, folder) if folder and has_evidence else 0.0
    mixture = np.array([1 - selectivity, selectivity])

    correction = NO_CORRECTION
    if has_evidence:
        prior = min(lone_share / _MANY_ALONE, 1) * mixture @ _PRIOR_MEAN
        selections = [_likeliest_selection(group, prior) for group in groups]
        coefficients, _ = _fit_coefficients(groups, np.array([selections]), prior)
        offset, by_log_odds, by_novelty = coefficients[0].tolist()
        # Examples that a person picked cannot show what the folder holds besides, so answers are needed too.
        is_tested = of_answers >= LEAST_EVIDENCE and of_answers + of_validation >= ENOUGH_EVIDENCE
        correction = ConfidenceCorrection(
            offset, max(by_log_odds, _LEAST_SLOPE), by_novelty, is_tested=is_tested
        )

    # For the same reason, the estimate from groups yields to answers, but only to a large cross-validation.
    by_groups = share_in_unfamiliar_groups(folder) if folder else 0.0
    by_groups *= _WEIGHT_OF_GROUPS / (_WEIGHT_OF_GROUPS + of_answers)
    by_groups *= min(2 - 2 * of_validation / PLENTY_OF_EVIDENCE, 1)
    by_lone = lone_share * float(mixture @ _UNMET_PER_LONE)
    if by_groups > by_lone:
        share, slope = by_groups, _UNTESTED_BY_NOVELTY
    else:
        share, slope = by_lone, float(mixture @ _UNMET_BY_NOVELTY)
    if share == 0:
        return correction
    novelty = folder.novelty if folder else both.novelty
    offset = offset_for_share(slope * (novelty.clip(max=MOST_NOVELTY) - TYPICAL_NOVELTY), share)
    return correction._replace(unmet_offset=offset, unmet_by_novelty=slope)


def _selectivity(tested: ConfidenceEvidence, folder: FolderSample) -> float:
    """Return from 0, if the tested images were as sure as the folder's, to 1 for its doubtful ones."""
    ranks = np.sort(folder.log_odds).searchsorted(tested.log_odds, "right") / len(folder.log_odds)
    of_random, of_questions = _RANK_OF_TESTED
    return float(np.interp(np.average(ranks, weights=tested.weights), [of_questions, of_random], [1, 0]))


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
    [n] novelty.
    """
    rarest, sequence_rows = rarest_labels(labels, sequences)
    folds = (rarest.argsort(kind="stable").argsort() % _FOLDS)[sequence_rows]
    log_odds, novelty = np.zeros((2, len(labels)), np.float32)
    is_right, was_met, is_tested = np.zeros((3, len(labels)), bool)
    for fold in range(_FOLDS):
        is_held_out = folds == fold
        has_rivals = len(np.unique(labels[~is_held_out])) >= 2
        if is_held_out.any() and has_rivals and is_tested.sum() < PLENTY_OF_EVIDENCE:
            classes, found, novelty[is_held_out] = predict(is_held_out)
            log_odds[is_held_out] = log_odds_of_likeliest(found)
            is_right[is_held_out] = classes[found.argmax(1)] == labels[is_held_out]
            was_met[is_held_out] = np.isin(labels[is_held_out], classes)
            is_tested |= is_held_out
    weights = shares_of_sequences(sequences)
    return ConfidenceEvidence(log_odds, novelty, is_right, was_met, ~was_met, weights).where(is_tested)


def shares_of_sequences(sequences: Numbers) -> Floats:
    """Return each frame's share of its sequence, whose frames are right or wrong together."""
    _, rows, sizes = np.unique(sequences, return_inverse=True, return_counts=True)
    shares: Floats = (1 / sizes[rows]).astype(np.float32)
    return shares
