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
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fewshot_gui.methods.inputs import Inputs
from fewshot_gui.methods.linear import product


class EmbeddingRows(Protocol):
    """[N, D] embeddings, float16 or float32: a tensor, or a store that loads a few rows at a time."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Tensor, /) -> Tensor:
        """Return the [n, D] embeddings at [n] int64 row numbers."""


@dataclass(frozen=True)
class Crops:
    """The embeddings of random crops of some of a folder's images, for damping.

    They may have only the leading parts of an embedding. How the others change is then estimated.
    """

    whole: Tensor  # [M, D], of the image that each crop is from
    cropped: Tensor  # [M, D]


class Space(ABC):
    """A folder as one method sees it."""

    points: Tensor
    """[N, E] float32. Nearby points are alike, so that maps and neighbours can use them too."""

    landmarks: Tensor
    """[L, E], a sample of the points in random order, which does not depend on the order of the images."""

    @abstractmethod
    def place(self, embeddings: Tensor) -> Tensor:
        """Return the [Q, E] points of [Q, D] embeddings: outside examples, and images that came later."""

    def state(self) -> dict[str, Tensor]:
        """Return what `Method.restore` needs to rebuild this space without the embeddings."""
        return {name: tensor.contiguous() for name, tensor in vars(self).items()}


@dataclass(frozen=True)
class Support:
    """The examples. Every class from 0 to `ways - 1` has at least one."""

    points: Tensor  # [S, E]
    labels: Tensor  # [S] int64
    ways: int

    def joined(self, points: Tensor, labels: Tensor) -> "Support":
        return Support(torch.cat([self.points, points]), torch.cat([self.labels, labels]), self.ways)

    def quota(self, total: int) -> int:
        """Return the largest limit for each class that leaves at most `total` examples, or 0."""
        kept = torch.minimum(torch.arange(1, total + 1)[:, None], self.counts).sum(1)
        return int((kept <= total).sum())

    @property
    def members(self) -> Tensor:
        """The one-hot labels, shape [S, C]."""
        return one_hot(self.labels, self.ways).float()

    @cached_property
    def counts(self) -> Tensor:
        """The number of examples of each class, as float32, shape [C]."""
        return self.labels.bincount(minlength=self.ways).float()

    @cached_property
    def means(self) -> Tensor:
        """The mean point of each class, shape [C, E]."""
        sums = self.points.new_zeros(self.ways, self.points.shape[1]).index_add(0, self.labels, self.points)
        return sums / self.counts[:, None]

    @cached_property
    def held_out(self) -> tuple[Tensor, Tensor]:
        """The examples' mean cosine to their own class, and how far above a half their soft accuracy is.

        Each example is compared with the means of the others. Both are zero if no class has two.
        """
        points, sums = self.points.detach(), self.means.detach() * self.counts[:, None]
        usable = self.counts[self.labels] > 1
        if not usable.any():
            return torch.zeros(()), torch.zeros(())
        own, squares = self.labels[:, None], points.square().sum(1, keepdim=True)
        products, lengths = product(points, sums.T), sums.square().sum(1).expand(len(points), -1)
        lengths = lengths.scatter_add(1, own, squares - 2 * products.gather(1, own))  # without the example
        cosines = products.scatter_add(1, own, -squares) * (lengths * squares).clamp(min=1e-6).rsqrt()
        right = (30 * cosines).softmax(1).gather(1, own)
        share = usable.float().mean()  # a lone example has no say, and a few others should not have it all
        return share * cosines.gather(1, own)[usable].mean(), share * (right[usable].mean() - 0.5)


@dataclass(frozen=True)
class Scores:
    """A classifier's logits and novelty for some queries."""

    logits: Tensor  # [Q, C]; their softmax is the probability of each class
    novelty: Tensor  # [Q]; higher when the query is less like every class, and 1 where it turns unknown


class Classifier(ABC):
    """A method fitted to one support set. A query's answer never depends on the other queries."""

    @abstractmethod
    def score(self, points: Tensor) -> Scores:
        """Return the scores of [Q, E] queries, quickly enough to run over a whole folder."""

    @abstractmethod
    def distances(self, points: Tensor) -> Tensor:
        """Return [Q, C] distances: never negative, and smallest for the class with the largest logit.

        Where the method has a metric, the smallest is the novelty.
        """


class Method(nn.Module, ABC):
    """A head that turns embeddings into per-class distances. Its parameters are meta-learned."""

    inputs = Inputs.FOLDER

    def __init__(self, parts: tuple[int, ...]) -> None:
        """`parts` are the widths of the vectors that the trunk joins into one embedding."""
        super().__init__()
        self.parts = parts

    @property
    def uses_crops(self) -> bool:
        """Whether `prepare` gives a better space with `Crops`, so that they are worth embedding."""
        return False

    @abstractmethod
    def prepare(self, embeddings: EmbeddingRows, crops: Crops | None = None) -> Space:
        """Return the space of an unlabelled folder of at least one image, in any order."""

    @abstractmethod
    def restore(self, state: Mapping[str, Tensor]) -> Space:
        """Rebuild a space from its `state()`."""

    @abstractmethod
    def fit(self, space: Space, support: Support) -> Classifier:
        """Return a classifier of the examples' classes."""

    @abstractmethod
    def calibration(self) -> Iterator[nn.Parameter]:
        """Return the parameters that decide confidence and novelty, but never the nearest class."""

    def refit(self, space: Space, support: Support, previous: Classifier | None) -> Classifier:
        """Return what `fit` would. A method may save time by updating its last classifier in this space."""
        return self.fit(space, support)
