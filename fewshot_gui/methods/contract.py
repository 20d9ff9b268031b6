"""What every few-shot method implements, once, for both meta-training and use.

A method works in three steps::

    space = method.prepare(embeddings)                # once per folder, without labels
    classifier = method.fit(space, support)           # on every edit
    scores = classifier.score(space.points)           # for any queries

No step changes the method, and gradients flow through all three to its parameters.

Shapes: N images in the folder, D embedding width, E width of the method's own space, S examples,
C classes, Q queries.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn


class Space(ABC):
    """A folder as one method sees it."""

    points: Tensor
    """[N, E] float32. Nearby points are alike, so that maps and neighbours can use them too."""

    @abstractmethod
    def place(self, embeddings: Tensor) -> Tensor:
        """[Q, D] to [Q, E], for images that were not prepared: outside examples and new arrivals."""


@dataclass(frozen=True)
class Support:
    """The examples. Every class from 0 to `ways - 1` has at least one."""

    points: Tensor  # [S, E]
    labels: Tensor  # [S] int64
    ways: int


@dataclass(frozen=True)
class Scores:
    """What the whole folder needs after every edit."""

    logits: Tensor  # [Q, C]; their softmax is the probability of each class
    novelty: Tensor  # [Q]; higher when the query is less like every class


class Classifier(ABC):
    """A method fitted to one support set. A query's answer never depends on the other queries."""

    @abstractmethod
    def score(self, points: Tensor) -> Scores:
        """Score [Q, E] queries, quickly enough to run over a whole folder."""

    @abstractmethod
    def distances(self, points: Tensor) -> Tensor:
        """[Q, C], never negative, and smallest for the class with the largest logit. May be slower."""


class Method(nn.Module, ABC):
    """A head that turns embeddings into per-class distances. Its parameters are meta-learned."""

    @abstractmethod
    def prepare(self, embeddings: Tensor) -> Space:
        """Look at the [N, D] unlabelled folder, where N is at least 1."""

    @abstractmethod
    def fit(self, space: Space, support: Support) -> Classifier:
        """Learn the classes from their examples."""
