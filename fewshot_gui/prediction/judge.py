"""A project's verdict on one new image, which needs neither the project nor its folder."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.items import Floats, Mask
from fewshot_gui.items.predictions import NO_CLASS, ImageScores
from fewshot_gui.methods.normal import InspectedImage, NormalModel
from fewshot_gui.methods.table import PRESENT_ABOVE
from fewshot_gui.prediction.fit import Fit

_SURE_DEFECT = 0.9  # the confidence from which a known defect counts in an image that is not odd


class Verdict(NamedTuple):
    """One image's result over the K classes of a fit. With no class `predicted`, the image is unknown."""

    probabilities: Tensor  # [K]
    distances: Tensor  # [K]
    novelty: Tensor
    predicted: Tensor  # [K], boolean


class Outcomes(NamedTuple):
    """What inspection makes of some images. One that has none of these is unknown."""

    is_good: Tensor
    is_defect_by_method: Tensor
    is_defect_by_flaw: Tensor


def inspect(novelty: Tensor, is_like_defect: Tensor, confidence: Tensor, flaw_class: Tensor) -> Outcomes:
    """Decide by the novelty beside good parts, by the method's defect and confidence, and by the flaw."""
    is_odd = novelty > 1
    by_method = is_like_defect & (is_odd | (confidence >= _SURE_DEFECT))
    return Outcomes(~is_odd & ~by_method, by_method, is_odd & ~by_method & (flaw_class >= 0))


def good_confidence(novelty: Tensor) -> Tensor:
    """Return a rough probability that an image is good. It is 80% at the threshold, and falls beyond it."""
    confidence: Tensor = 1 / (1 + novelty**8 / 4)
    return confidence


def inspected_scores(
    scores: ImageScores, novelty: Floats, flaws: Floats, normal: int, may_be_good: Mask, unknown_above: float
) -> tuple[ImageScores, Floats]:
    """Return the method's scores as inspection changes them, and a threshold that gives each its status.

    `flaws` holds each image's `flaw_class` and `flaw_confidence`.
    """
    is_like_defect = ~np.isin(scores.nearest, (normal, NO_CLASS)) & (scores.novelty <= unknown_above)
    columns = np.where(may_be_good, novelty, np.inf), is_like_defect, scores.confidence, flaws[:, 0]
    is_good, by_method, by_flaw = (mask.numpy() for mask in inspect(*map(torch.tensor, columns)))
    is_predicted = is_good | by_method | by_flaw
    nearest = np.select([is_good, by_flaw], [normal, flaws[:, 0]], scores.nearest).astype(np.int16)
    as_good = good_confidence(torch.tensor(novelty)).numpy()
    confidence = np.select([by_flaw, nearest == normal], [flaws[:, 1], as_good], scores.confidence)

    novelty = np.where(np.isnan(scores.novelty), np.float32(np.nan), novelty)
    nearest[np.isnan(novelty)] = NO_CLASS
    confidence[np.isnan(novelty)] = np.nan
    thresholds = np.where(is_predicted, np.float32(np.inf), np.float32(-np.inf))
    return ImageScores(nearest, confidence, novelty, scores.probabilities), thresholds


@dataclass(frozen=True)
class Judge:
    """Judges one image at a time, and keeps nothing of it. Any thread may call it, and torch can trace it."""

    fit: Fit
    unknown_above: float  # of the method's novelty
    normal: NormalModel | None = None
    normal_column: int = 0

    def __call__(
        self,
        embeddings: Tensor,
        tokens: Tensor | None = None,
        values: Tensor | None = None,
        size: Tensor | None = None,
    ) -> Verdict:
        """Judge the [V, D] embeddings of an image's views, with any tokens, features and size."""
        probabilities, distances, novelty = self.fit.judge(embeddings, values, size)
        if not self.fit.given.exclusive:
            is_present = probabilities >= PRESENT_ABOVE ** max(self.unknown_above, -1)
            return Verdict(probabilities, distances, novelty, is_present)
        columns = torch.arange(len(probabilities))
        predicted = (columns == probabilities.argmax()) & (novelty <= self.unknown_above)
        if self.normal is None:
            return Verdict(probabilities, distances, novelty, predicted)

        assert tokens is not None
        found = self.normal.assess(InspectedImage(tokens, embeddings[0]))
        novelty = found.score / self.normal.threshold
        is_normal = columns == self.normal_column
        has_flaw = torch.tensor(self.fit.classes.tolist()) == found.flaw_class
        outcome = inspect(novelty, (predicted & ~is_normal).any(), probabilities.amax(0), found.flaw_class)
        predicted = (
            (is_normal & outcome.is_good)
            | (predicted & outcome.is_defect_by_method)
            | (has_flaw & outcome.is_defect_by_flaw)
        )
        is_nearest_normal = outcome.is_good | (probabilities.argmax() == self.normal_column)
        probabilities = torch.where(
            is_nearest_normal, is_normal.float() * good_confidence(novelty), probabilities
        )
        by_flaw = has_flaw.float() * found.flaw_confidence
        return Verdict(
            torch.where(outcome.is_defect_by_flaw, by_flaw, probabilities), distances, novelty, predicted
        )
