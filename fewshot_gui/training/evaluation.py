"""Measuring accuracy as a user meets it: all classes at once, from a few random examples of each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Floats, Mask, Rows
from fewshot_gui.methods.calibration import corrected_logits
from fewshot_gui.methods.confidence import (
    ConfidenceEvidence,
    can_cross_validate,
    cross_validate,
    fit_correction,
)
from fewshot_gui.methods.contract import Crops, Method, Scores, Support
from fewshot_gui.training.datasets import Dataset

Classify = Callable[[Tensor, Tensor], Scores]
"""From the rows of the examples and their labels to the scores of every row."""

_CALIBRATION_BINS = 15


@dataclass(frozen=True)
class Outcome:
    """The figures of one test, in percent."""

    accuracy: float
    recall: float  # the mean over classes
    calibration_error: float


def draw_examples(labels: Tensor, shots: int, draw: int) -> Tensor:
    """Return the rows of random examples, by class. In one draw, fewer shots are a subset of more."""
    order = torch.from_numpy(np.random.default_rng(draw).permutation(len(labels)))
    return torch.cat([order[labels[order] == label][:shots] for label in labels.unique()])


def rest(labels: Tensor, examples: Tensor) -> Tensor:
    """Return a mask of the images that are not examples, shape [N]."""
    return torch.ones(len(labels), dtype=torch.bool).index_fill(0, examples, False)


def classifier_on(method: Method, embeddings: Tensor, crops: Crops | None = None) -> Classify:
    """Return a function that classifies these images from any examples among them."""
    space = method.prepare(embeddings, crops)

    def classify(examples: Tensor, labels: Tensor) -> Scores:
        support = Support(space.points[examples], labels, int(labels.max()) + 1)
        return method.fit(space, support).score(space.points)

    return classify


def with_corrected_confidence(classify: Classify) -> Classify:
    """Return a function that also corrects the confidence by cross-validation. Every class is met."""

    def corrected(examples: Tensor, labels: Tensor) -> Scores:
        def predict(is_held_out: Mask) -> tuple[Rows, Floats, Floats]:
            held_out = torch.from_numpy(is_held_out)
            classes, numbers = labels[~held_out].unique(return_inverse=True)
            found, rows = classify(examples[~held_out], numbers), examples[held_out]
            return classes.numpy(), found.logits[rows].numpy(), found.novelty[rows].numpy()

        scores = classify(examples, labels)
        if not can_cross_validate(labels.numpy()):
            return scores
        evidence = cross_validate(labels.numpy(), np.arange(len(labels)), predict)
        correction = fit_correction(ConfidenceEvidence.none(), evidence, None)
        return Scores(corrected_logits(scores, correction), scores.novelty)

    return corrected


def calibration_error(confidence: Tensor, right: Tensor) -> float:
    """Return the expected gap between confidence and accuracy, from 0 to 1."""
    bins = (confidence * _CALIBRATION_BINS).long().clamp(max=_CALIBRATION_BINS - 1)
    return float(bins.bincount(right.float() - confidence).abs().sum() / len(right))


def judge(logits: Tensor, answers: Tensor) -> Outcome:
    """Return the figures of [Q, C] logits, given the [Q] true classes."""
    confidence, nearest = logits.softmax(1).max(1)
    right = (nearest == answers).float()
    recall = torch.stack([right[answers == label].mean() for label in answers.unique()])
    error = calibration_error(confidence, right)
    return Outcome(100 * float(right.mean()), 100 * float(recall.mean()), 100 * float(error))


def evaluate(classify: Classify, dataset: Dataset, shots: int, draws: int) -> list[Outcome]:
    """Return the outcome of each seeded draw of `shots` examples a class."""
    labels = dataset.labels
    if labels.bincount().max() <= shots:
        raise FewshotError(
            f"{dataset.name}: {shots} examples a class leave no image to ask about. Use fewer."
        )
    outcomes = []
    for draw in range(draws):
        examples = draw_examples(labels, shots, draw)
        queries = rest(labels, examples)
        outcomes.append(judge(classify(examples, labels[examples]).logits[queries], labels[queries]))
    return outcomes


def interval(values: list[float]) -> float:
    """Return half the width of the 95% interval of the values' mean, by Student's t."""
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)) if len(values) > 1 else float("nan")
