"""Classifiers of bags of views, made of one detector for each class.

They take [Q, V, E] bags. [Q, E] points count as bags of one view.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import torch
from torch import Tensor
from torch.nn.functional import softplus

from fewshot_gui.methods.contract import Classifier, Method, Scores, Space, Support
from fewshot_gui.methods.presence import Question

_ORDINARY = 16  # views of the folder that join the "no" examples of a method
_BENEFIT = 3.0  # log-odds: where an image must have one class, only a firm no to all makes it unknown


class Detects(Protocol):
    def by_view(self, bags: Tensor) -> Tensor:
        """[Q, V], higher where a view is more like the class."""

    def __call__(self, bags: Tensor) -> Tensor:
        """[Q] the log-odds that the class is there."""


@dataclass(frozen=True)
class ByMethod:
    """Any method as a detector: it tells each example's most telling view of yes from those of no."""

    classifier: Classifier

    @classmethod
    def fit(cls, method: Method, space: Space, question: Question, guide: Detects) -> Self:
        def telling(bags: Tensor, scores: Tensor) -> Tensor:
            return bags[torch.arange(len(bags)), scores.argmax(1)]

        yes = telling(question.yes, guide.by_view(question.yes).masked_fill(~question.shown, -torch.inf))
        unlike = guide.by_view(space.landmarks[:, None])[:, 0]
        ordinary = space.landmarks[unlike <= unlike.median()][:_ORDINARY]
        points = torch.cat([yes, telling(question.no, guide.by_view(question.no)), ordinary])
        return cls(method.fit(space, Support(points, (torch.arange(len(points)) < len(yes)).long(), 2)))

    def by_view(self, bags: Tensor) -> Tensor:
        logits = self.classifier.score(bags.flatten(0, 1)).logits
        return (logits[:, 1] - logits[:, 0]).view(bags.shape[:2])

    def __call__(self, bags: Tensor) -> Tensor:
        return self.by_view(bags).amax(1)


@dataclass(frozen=True)
class SeveralLabels(Classifier):
    """A logit is its own class's log-odds. A distance is -log2 of the probability, so 1 at even odds."""

    detectors: Sequence[Detects]

    def score(self, points: Tensor) -> Scores:
        logits = self._logits(points if points.ndim == 3 else points[:, None])
        return Scores(logits, _bits(logits.amax(1)))

    def distances(self, points: Tensor) -> Tensor:
        return _bits(self.score(points).logits)

    def deciding_views(self, bag: Tensor) -> list[int]:
        """For each class, the view of one [V, E] image that is most like it."""
        return [int(each.by_view(bag[None]).argmax()) for each in self.detectors]

    def _logits(self, bags: Tensor) -> Tensor:
        return torch.stack([each(bags) for each in self.detectors], 1)


@dataclass(frozen=True)
class OneLabel(SeveralLabels):
    """A class such as "good" is in every tile of a scratched part too, and means only that no subject is.

    So the classes in `backgrounds` share even odds among themselves, which a subject has to beat.
    """

    backgrounds: Tensor  # [C] bool

    def _logits(self, bags: Tensor) -> Tensor:
        logits = super()._logits(bags)
        shares = logits.masked_fill(~self.backgrounds, -1e9).log_softmax(1)
        return torch.where(self.backgrounds, shares, logits) + _BENEFIT


def _bits(logits: Tensor) -> Tensor:
    return softplus(-logits) / math.log(2)
