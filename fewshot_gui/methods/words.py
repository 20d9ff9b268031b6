"""Classes' names as side information (Wu et al. 2021), for a trunk that embeds texts beside its images.

The images that fit a name best stand in for the examples of a class that has none. The method's logits and
the names' are then mixed. The mix is meta-learned, as a function of the shots and of signs that the names
mean something here, so that "class 1" costs nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from fewshot_gui.backbones import Model
from fewshot_gui.backbones.texts import embed_text
from fewshot_gui.backbones.trunk_spec import TrunkSpec
from fewshot_gui.methods.calibration import ByShots
from fewshot_gui.methods.contract import Classifier, Method, Scores, Space, Support
from fewshot_gui.methods.linear import Linear
from fewshot_gui.methods.prototypical import beyond_nearest

_RIDGE = 0.02
_STAND_INS = 5
_RIVALRY = 0.7  # below 1, so that a lone name still ranks the images


@dataclass(frozen=True)
class PointsToEmbeddings:
    """A linear map from a method's points back to embeddings, so that a text can score points."""

    weights: Tensor  # [E, D]
    bias: Tensor  # [D]
    reader: TrunkSpec

    @classmethod
    def of(cls, model: Model, points: Tensor, embeddings: Tensor) -> Self:
        """Return the map that ridge regression fits to some of the folder."""
        targets = normalize(embeddings[:, model.word_columns].float(), dim=1)
        centred = points - points.mean(0)
        moments = centred.T @ centred + _RIDGE * torch.eye(points.shape[1])
        weights = torch.linalg.solve(moments, centred.T @ targets)
        return cls(weights, targets.mean(0) - points.mean(0) @ weights, model.members[-1].trunk)

    def matches(self, texts: Sequence[str]) -> Linear:
        """Return the map from a point to the log-odds that each text describes it."""
        return self.vector_matches(torch.from_numpy(np.stack([embed_text(self.reader, t) for t in texts])))

    def vector_matches(self, vectors: Tensor) -> Linear:
        """Return `matches` for texts that have been embedded, as [C, D] unit vectors."""
        text = self.reader.text
        assert text
        return Linear(text.scale * self.weights @ vectors.T, text.scale * vectors @ self.bias + text.bias)


@dataclass(frozen=True)
class _Mixed(Classifier):
    """A weighted sum of classifiers that were fitted to examples, and of the names' log-odds."""

    by_examples: tuple[tuple[Tensor, Classifier], ...]  # with their weights; the first gives the novelty
    by_names: Linear

    def score(self, points: Tensor) -> Scores:
        scores = [(weight, classifier.score(points)) for weight, classifier in self.by_examples]
        logits = sum((weight * scored.logits for weight, scored in scores), self.by_names(points))
        return Scores(logits, scores[0][1].novelty)

    def distances(self, points: Tensor) -> Tensor:
        return beyond_nearest(self.score(points))


class Words(nn.Module):
    """The meta-learned mix of the examples' logits and the names'."""

    def __init__(self) -> None:
        super().__init__()
        self.settings = ByShots(
            examples=-0.3,  # the logarithm of their weight, which falls as that of the names rises
            yielding=0.5,
            joined=-0.7,  # likewise, of the fit to the examples and the surest images together
            names=-1.0,
            centring=0.3,  # how much of a name's lead over the whole folder is put down to its wording
            agreement=1.0,
            rightness=1.0,
            match=0.0,
        )

    def fit(
        self, method: Method, space: Space, given: Support, matches: Linear
    ) -> tuple[Classifier, Support]:
        """Return the classifier, and the examples with stand-ins for the classes that have none."""
        by_names, support = matches(space.landmarks), given
        for label in (given.counts == 0).nonzero()[:, 0].tolist():
            support = _with_stand_ins(support, space, by_names, label)
        classifier = method.fit(space, support)

        setting = self.settings.at(float(given.counts.log1p().mean().exp()))
        chance, lead = 1 / given.ways, by_names.mean(0)
        guesses = classifier.score(space.landmarks).logits.argmax(1)
        right = (matches(given.points) - lead).softmax(1).gather(1, given.labels[:, None]) - chance
        signs = {
            "agreement": (by_names - lead).softmax(1).gather(1, guesses[:, None]).mean() - chance - 0.4,
            "rightness": right.sum() / (len(right) + 2) - (0.3 if len(right) else 0.0),
            "match": (by_names.amax(1).mean() + 6) / 10,
        }
        trust = torch.stack([setting["names"], *(4 * setting[name] * sign for name, sign in signs.items())])
        weight = 2 * trust.sum().sigmoid()
        names = Linear(matches.weights, matches.bias - setting["centring"] * lead).times(weight)
        first = (setting["examples"] - setting["yielding"] * weight).exp(), classifier
        # Names and examples together pick images that neither would alone, and these teach the metric.
        surest, joined = _Mixed((first,), names).score(space.landmarks).logits.detach(), given
        for label in range(given.ways):
            joined = _with_stand_ins(joined, space, surest, label)
        second = weight * setting["joined"].exp(), method.fit(space, joined)
        return _Mixed((first, second), names), support


def _with_stand_ins(support: Support, space: Space, matches: Tensor, label: int) -> Support:
    found = stand_ins(space.landmarks, matches, label)
    return support.joined(found, torch.full((len(found),), label))


def stand_ins(points: Tensor, matches: Tensor, column: int) -> Tensor:
    """Return the few of [L, E] points that fit one of the [L, C] names best, and the others least."""
    centred = matches - matches.mean(0) / 2
    count = min(max(len(points) // (4 * matches.shape[1]), 1), _STAND_INS)
    return points[(centred[:, column] - _RIVALRY * centred.logsumexp(1)).topk(count).indices]
