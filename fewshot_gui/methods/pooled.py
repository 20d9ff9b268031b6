"""Classifiers of bags of views, made of one detector for each class.

They take [Q, V, E] bags. [Q, E] points count as bags of one view.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

from fewshot_gui.methods.contract import Classifier, Method, Scores, Space, Support
from fewshot_gui.methods.presence import BinarySupport
from fewshot_gui.methods.table import PRESENT_ABOVE

_BACKGROUND_VIEWS = 16  # of the folder, which join the "no" examples of a method
_COMPARED_IMAGES = 128  # on which a method's probabilities are matched to its guide's
_ONE_LABEL_BONUS = 3.0  # log-odds: where an image must have one class, only a firm no to all makes it unknown


class Detector(Protocol):
    def by_view(self, bags: Tensor) -> Tensor:
        """Return [Q, V] scores, higher where a view is more like the class."""

    def __call__(self, bags: Tensor) -> Tensor:
        """Return the log-odds that each image has the class, shape [Q]."""


@dataclass(frozen=True)
class MethodDetector:
    """Any method as a detector. It classifies the view of each example that a guide scores highest."""

    classifier: Classifier
    offset: float = 0.0

    @classmethod
    def fit(
        cls, method: Method, space: Space, sample: Tensor, support: BinarySupport, guide: Detector
    ) -> Self:
        """Fit the method, and shift its log-odds to find the class as often in `sample` as the guide does."""

        def best_views(bags: Tensor, scores: Tensor) -> Tensor:
            return bags[torch.arange(len(bags)), scores.argmax(1)]

        yes = best_views(support.yes, guide.by_view(support.yes).masked_fill(~support.shown, -torch.inf))
        scores = guide.by_view(space.landmarks[:, None])[:, 0]
        background = space.landmarks[scores <= scores.median()][:_BACKGROUND_VIEWS]
        points = torch.cat([yes, best_views(support.no, guide.by_view(support.no)), background])
        fitted = cls(method.fit(space, Support(points, (torch.arange(len(points)) < len(yes)).long(), 2)))

        sample = sample[:_COMPARED_IMAGES]
        logits, share = fitted(sample), guide(sample).sigmoid().mean().clamp(1e-4, 1 - 1e-4)
        limit = float(logits.abs().max()) + 10
        from scipy.optimize import brentq  # slow to import, and most projects do without

        offset = brentq(lambda by: float((logits + by).sigmoid().mean() - share), -limit, limit, xtol=1e-3)
        return replace(fitted, offset=offset)

    def by_view(self, bags: Tensor) -> Tensor:
        logits = self.classifier.score(bags.flatten(0, 1)).logits
        return (logits[:, 1] - logits[:, 0]).view(bags.shape[:2])

    def __call__(self, bags: Tensor) -> Tensor:
        return self.by_view(bags).amax(1) + self.offset


@dataclass(frozen=True)
class SeveralLabels(Classifier):
    """Independent classes. A logit is a class's log-odds, and a distance is 1 where it becomes a label."""

    detectors: Sequence[Detector]

    def score(self, points: Tensor) -> Scores:
        logits = self._logits(points if points.ndim == 3 else points[:, None])
        return Scores(logits, _distances(logits.amax(1)))

    def distances(self, points: Tensor) -> Tensor:
        return _distances(self.score(points).logits)

    def deciding_views(self, bag: Tensor) -> list[int]:
        """Return, for each class, the view of one [V, E] image that is most like it."""
        return [int(detector.by_view(bag[None]).argmax()) for detector in self.detectors]

    def _logits(self, bags: Tensor) -> Tensor:
        return torch.stack([detector(bags) for detector in self.detectors], 1)


@dataclass(frozen=True)
class OneLabel(SeveralLabels):
    """One label for an image with tiles.

    A class such as "good" is in every tile of a scratched part too, and means only that no subject is. So
    the classes in `backgrounds` share even odds among themselves, which a subject has to beat.
    """

    backgrounds: Tensor  # [C] bool

    def _logits(self, bags: Tensor) -> Tensor:
        logits = super()._logits(bags)
        shares = logits.masked_fill(~self.backgrounds, -1e9).log_softmax(1)
        return torch.where(self.backgrounds, shares, logits) + _ONE_LABEL_BONUS


def _distances(logits: Tensor) -> Tensor:
    """Return the logarithms of the probabilities to the base `PRESENT_ABOVE`."""
    return softplus(-logits) / -math.log(PRESENT_ABOVE)
