"""Matching networks (Vinyals et al. 2016): a query attends to the examples and takes their labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fewshot_gui.methods.contract import Classifier, Method, Rows, Scores, Space, Support
from fewshot_gui.methods.folder import map_rows
from fewshot_gui.methods.sphere import Sphere, SphereMaker


@dataclass(frozen=True)
class Attention(Classifier):
    examples: Tensor  # [S, E]
    votes: Tensor  # [S, C]
    sharpness: Tensor

    def score(self, points: Tensor) -> Scores:
        distances = self.distances(points)
        return Scores(-self.sharpness * distances, distances.amin(1))

    def distances(self, points: Tensor) -> Tensor:
        return map_rows(self._distances, points)

    def _distances(self, points: Tensor) -> Tensor:
        attention = (self.sharpness * (points @ self.examples.T - 1)).exp()
        return (-(attention @ self.votes).log() / self.sharpness).clamp(min=0)


class Matching(Method):
    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.sphere = SphereMaker(parts)
        self.log_sharpness = nn.Parameter(torch.tensor(12.0).log())

    def prepare(self, embeddings: Rows) -> Space:
        return self.sphere.forward(embeddings)

    def restore(self, state: Mapping[str, Tensor]) -> Space:
        return Sphere(**state)

    def fit(self, space: Space, support: Support) -> Classifier:
        members = one_hot(support.labels, support.ways).float()
        return Attention(support.points, members / members.sum(0), self.log_sharpness.exp())
