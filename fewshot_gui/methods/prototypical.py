"""Prototypical networks (Snell et al. 2017), under the examples' shrunk within-class scatter."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from fewshot_gui.methods.contract import Classifier, Method, Rows, Scores, Space, Support
from fewshot_gui.methods.sphere import Sphere, SphereMaker


@dataclass(frozen=True)
class Prototypes(Classifier):
    weights: Tensor  # [E, C]
    bias: Tensor  # [C]
    precision: Tensor  # [E, E]
    sharpness: Tensor

    def score(self, points: Tensor) -> Scores:
        closeness = points @ self.weights + self.bias
        return Scores(self.sharpness * closeness, 0.9 - closeness.amax(1))

    def distances(self, points: Tensor) -> Tensor:
        own = (points @ self.precision * points).sum(1, keepdim=True) / 2
        return (own - points @ self.weights - self.bias).clamp(min=0)


class Prototypical(Method):
    def __init__(self, parts: tuple[int, ...]) -> None:
        super().__init__(parts)
        self.sphere = SphereMaker(parts)
        self.log_sharpness = nn.Parameter(torch.tensor(15.0).log())
        self.log_ridge = nn.Parameter(torch.tensor(0.5).log())

    def prepare(self, embeddings: Rows) -> Space:
        return self.sphere.forward(embeddings)

    def restore(self, state: Mapping[str, Tensor]) -> Space:
        return Sphere(**state)

    def fit(self, space: Space, support: Support) -> Classifier:
        members = one_hot(support.labels, support.ways).float()
        prototypes = (members / members.sum(0)).T @ support.points
        residuals = support.points - prototypes[support.labels]
        scatter = residuals.T @ residuals / self.log_ridge.exp()
        precision = torch.linalg.inv(scatter + torch.eye(len(scatter)))
        weights = precision @ prototypes.T
        return Prototypes(weights, -(prototypes.T * weights).sum(0) / 2, precision, self.log_sharpness.exp())
