"""Novelty from an image's distance to the examples, against their distances to each other.

A method measures novelty in a space that is centred and scaled on the folder. With a few images, or with
nearly all of one class, that makes each unlike the others, however alike they are. This rule uses the
embeddings as they come.

Shapes: S examples, Q queries, D the width of an embedding.
"""

import math
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from fewshot_gui.methods.contract import Space, Support
from fewshot_gui.methods.table import SMALL_FOLDER

# Chosen on the training sets, so that about 1 image in 20 of a known class is beyond the threshold.
_NEIGHBOURS = 3
_SPREADS = 1.8  # standard deviations of the logarithm of the distance
_PRIOR_SPREAD = 0.3
_PRIOR_EXAMPLES = 3
_THRESHOLD_FOR_ONE_EXAMPLE = 0.33
_LEAST_DISTANCE = 1e-3  # so that identical examples do not make every other image unknown
_LEAST_COHESION = 0.15  # an example's cosine to the others, if their class is only part of the folder
_FEW_IMAGES = 12  # beside the examples
_FAR = 1.35  # times the threshold, where only images of another domain are
_LARGEST_FOLDER = 10_000  # beyond which reading every embedding would slow each edit


def needs_spread(space: Space, support: Support) -> bool:
    """Return whether the folder says too little of what else there is for its space to give the novelty."""
    examples = len(support.labels)
    has_few_others = len(space.points) - examples < _FEW_IMAGES
    if support.ways > 1:
        return has_few_others and examples < SMALL_FOLDER
    if len(space.points) > _LARGEST_FOLDER:
        return False
    if has_few_others:
        return True
    return examples >= _NEIGHBOURS and bool(support.held_out[0] < _LEAST_COHESION)


@dataclass(frozen=True)
class ExampleSpread:
    """Gives the mean cosine distance to the nearest examples, over the most that is usual among them."""

    parts: int
    examples: Tensor  # [S, D], of unit length
    neighbours: int
    threshold: float
    is_guard: bool  # it only makes far images unknown, and leaves the others to the method

    @classmethod
    def of(cls, embeddings: Tensor, parts: int, *, is_guard: bool) -> Self:
        """Measure the examples' [S, D] embeddings, which have `parts` parts of equal width."""
        examples = unit_parts(embeddings, parts)
        count = len(examples)
        if count == 1:
            return cls(parts, examples, 1, _THRESHOLD_FOR_ONE_EXAMPLE, is_guard)

        neighbours = min(_NEIGHBOURS, count - 1)
        distances = (1 - examples @ examples.T).fill_diagonal_(torch.inf)
        logs = _mean_of_nearest(distances, neighbours).clamp(min=_LEAST_DISTANCE).log()
        squares = float((logs - logs.mean()).square().sum()) + _PRIOR_EXAMPLES * _PRIOR_SPREAD**2
        variance = squares / (count - 1 + _PRIOR_EXAMPLES) * (1 + 2 / count)
        threshold = math.exp(logs.mean() + _SPREADS * math.sqrt(variance))
        return cls(parts, examples, neighbours, threshold, is_guard)

    def __call__(self, embeddings: Tensor, by_method: Tensor) -> Tensor:
        """Return the [Q] novelties of [Q, D] embeddings, given the method's. An image above 1 is unknown."""
        distances = 1 - unit_parts(embeddings, self.parts) @ self.examples.T
        novelty = _mean_of_nearest(distances, self.neighbours).clamp(min=0) / self.threshold
        if self.is_guard:
            return torch.where(novelty > _FAR, torch.maximum(novelty / _FAR, by_method), by_method)
        return novelty


def unit_parts(embeddings: Tensor, parts: int) -> Tensor:
    """Return embeddings of unit length, in which every part has the same length."""
    return normalize(embeddings.float().unflatten(1, (parts, -1)), dim=2).flatten(1) / math.sqrt(parts)


def _mean_of_nearest(distances: Tensor, count: int) -> Tensor:
    return distances.topk(count, largest=False).values.mean(1)
