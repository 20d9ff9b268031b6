"""What the methods from the literature share, so that each one's file holds only its paper's idea.

A head has only to `learn` a rule from the examples. Its space, its temperature and the threshold for
unknown images come from here. Of the folder it uses the space alone, never guesses about its images.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from fewshot_gui.methods.calibration import ByShots, UnknownThreshold
from fewshot_gui.methods.contract import Classifier, Crops, EmbeddingRows, Method, Scores, Space, Support
from fewshot_gui.methods.folder import map_rows, sample_rows
from fewshot_gui.methods.inputs import Inputs
from fewshot_gui.methods.space import AXES, SUMMARY, Neighbourhoods, NeighbourhoodsMaker

Rule = Callable[[Tensor], Tensor]
"""[Q, E] points to [Q, C], each row from its own point alone."""

_PLAIN_LANDMARKS = 256
_CHUNK = 256  # queries; some rules hold a vector for every pair of a query and an example
_SURVEYED = 256  # landmarks, to see how like the examples the folder is


def as_points(embeddings: Tensor) -> Tensor:
    """Return points of about unit length, for embeddings whose numbers are of about unit size."""
    points: Tensor = embeddings.float() * embeddings.shape[1] ** -0.5
    return points


@dataclass
class Plain(Space):
    """The space of a head that was trained together with its trunk: the embeddings as they come."""

    landmarks: Tensor
    points: Tensor

    @classmethod
    def of(cls, embeddings: EmbeddingRows) -> Self:
        return cls(as_points(sample_rows(embeddings, _PLAIN_LANDMARKS)), map_rows(as_points, embeddings))

    def place(self, embeddings: Tensor) -> Tensor:
        return as_points(embeddings)


class Head(Method):
    teaches_trunk = True
    """Whether its objective has a gradient for the points."""

    def __init__(self, parts: tuple[int, ...], inputs: Inputs, log_temperature: float) -> None:
        super().__init__(parts)
        self.inputs = inputs
        in_folder = inputs is Inputs.FOLDER
        self.width = AXES + SUMMARY if in_folder else sum(parts)
        self.space = NeighbourhoodsMaker(parts).requires_grad_(False) if in_folder else None
        self.temperature = ByShots(log=log_temperature)
        self.reach = UnknownThreshold()  # its name in head files

    @abstractmethod
    def learn(self, support: Support) -> Rule:
        """Return the paper's classifier for these examples."""

    @abstractmethod
    def logits(self, support: Support, outputs: Tensor) -> Tensor:
        """Return the logits for the outputs of a rule."""

    def objective(self, support: Support, queries: Tensor, answers: Tensor) -> Tensor:
        """Return the paper's loss on one episode."""
        return cross_entropy(self.logits(support, self.learn(support)(queries)), answers)

    def calibration(self) -> Iterator[nn.Parameter]:
        yield from self.temperature.parameters()
        yield from self.reach.parameters()

    @property
    def uses_crops(self) -> bool:
        return self.space is not None and self.space.uses_crops

    def prepare(self, embeddings: EmbeddingRows, crops: Crops | None = None) -> Space:
        return self.space.forward(embeddings, crops) if self.space else Plain.of(embeddings)

    def restore(self, state: Mapping[str, Tensor]) -> Space:
        return Neighbourhoods(**state) if self.space else Plain(**state)

    def _sharpness(self, support: Support) -> Tensor:
        sharpness: Tensor = self.temperature(support)["log"].exp()
        return sharpness


class ByDistance(Head):
    """A head whose rule gives a distance to each class: never negative, about 1 for an unrelated image."""

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs, log_temperature=2.5)

    def logits(self, support: Support, outputs: Tensor) -> Tensor:
        return -self._sharpness(support) * outputs

    def fit(self, space: Space, support: Support) -> Classifier:
        rule = _in_chunks(self.learn(support))
        threshold = self.reach(support, rule(space.landmarks[:_SURVEYED]).amin(1))
        return Distances(rule, self._sharpness(support), threshold)


class ByOdds(Head):
    """A head whose rule gives logits. Its novelty comes from the class means."""

    def __init__(self, parts: tuple[int, ...], inputs: Inputs) -> None:
        super().__init__(parts, inputs, log_temperature=0.0)

    def logits(self, support: Support, outputs: Tensor) -> Tensor:
        return self._sharpness(support) * outputs

    def fit(self, space: Space, support: Support) -> Classifier:
        threshold = self.reach(support, cosine_gaps(space.landmarks[:_SURVEYED], support.means).amin(1))
        return _Odds(_in_chunks(self.learn(support)), self._sharpness(support), support.means, threshold)


@dataclass(frozen=True)
class Distances(Classifier):
    rule: Rule
    sharpness: Tensor
    threshold: Tensor

    def score(self, points: Tensor) -> Scores:
        gaps = self.rule(points)
        return Scores(-self.sharpness * gaps, gaps.amin(1) / self.threshold)

    def distances(self, points: Tensor) -> Tensor:
        return self.rule(points) / self.threshold


@dataclass(frozen=True)
class _Odds(Classifier):
    rule: Rule
    sharpness: Tensor
    means: Tensor
    threshold: Tensor

    def score(self, points: Tensor) -> Scores:
        novelty = cosine_gaps(points, self.means).amin(1) / self.threshold
        return Scores(self.sharpness * self.rule(points), novelty)

    def distances(self, points: Tensor) -> Tensor:
        return 0 - (self.sharpness * self.rule(points)).log_softmax(1)  # a unary minus would give -0.0


def cosine_gaps(points: Tensor, others: Tensor) -> Tensor:
    """Return the cosine distances, from 0 to 2, shape [Q, K]."""
    return (1 - normalize(points, dim=1) @ normalize(others, dim=1).T).clamp(min=0)


def square_gaps(points: Tensor, others: Tensor) -> Tensor:
    """Return half the squared Euclidean distances, shape [Q, K]. For unit vectors, the cosine distances."""
    squares = points.square().sum(1, keepdim=True) + others.square().sum(1)
    return (squares / 2 - points @ others.T).clamp(min=0)


def spectral_norm(matrix: Tensor) -> Tensor:
    """Return the largest singular value. It uses float64, as LAPACK may not converge on many zeros."""
    norm: Tensor = torch.linalg.matrix_norm(matrix.detach().double(), 2)
    return norm.float()


def perceptron(inputs: int, hidden: int, outputs: int, *, faint: bool = False) -> nn.Sequential:
    """Return a network of two layers. A `faint` one starts with outputs near zero."""
    last = nn.Linear(hidden, outputs, bias=False)
    if faint:
        nn.init.normal_(last.weight, std=0.02 / hidden**0.5)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), last)


def _in_chunks(rule: Rule) -> Rule:
    return lambda points: torch.cat([rule(chunk) for chunk in points.split(_CHUNK)])
