"""Meta-training as the papers do it: N classes, K examples and a few queries of each, and one step.

The same loop trains a head alone, on points, or together with a trunk, on pixels.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import fmean
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from fewshot_gui.methods.contract import Crops, Support
from fewshot_gui.methods.head import Head, as_points
from fewshot_gui.training.loop import Run, optimise

_SETTINGS_PACE = 8  # a method's few settings have further to go than its weights
_VALIDATION_EPISODES = 60


@dataclass(frozen=True)
class EpisodeRecipe:
    """The shape of the episodes, and the learning rate."""

    ways: int = 10  # at most
    shots: tuple[int, ...] = (1, 2, 5, 10)  # each episode draws one
    queries: int = 5  # of each class
    rate: float = 1e-3


@dataclass(frozen=True)
class Pool:
    """Images or points, and the rows of each class. Every class has at least two."""

    inputs: Tensor
    classes: Sequence[Tensor]
    crops: Crops | None = None  # where the inputs are embeddings

    @classmethod
    def of(cls, inputs: Tensor, labels: Tensor, crops: Crops | None = None) -> Self:
        classes = labels.argsort(stable=True).split(labels.bincount().tolist())
        return cls(inputs, [rows for rows in classes if len(rows) > 1], crops)


@dataclass(frozen=True)
class Draw:
    """One episode."""

    pool: Pool
    rows: Tensor  # the examples, then the queries
    labels: Tensor
    examples: int

    def split(self, encode: Callable[[Tensor], Tensor]) -> tuple[Support, Tensor, Tensor]:
        """Return the support set, the queries and their answers."""
        points, first = encode(self.pool.inputs[self.rows]), self.examples
        labels = self.labels.to(points.device)
        support = Support(points[:first], labels[:first], int(self.labels.max()) + 1)
        return support, points[first:], labels[first:]


class Encoder(nn.Module):
    """A map from pixels to points, through a trunk that is being trained."""

    def __init__(self, trunk: nn.Module, device: str = "cpu") -> None:
        super().__init__()
        self.trunk = trunk
        self._device = device

    def forward(self, pixels: Tensor) -> Tensor:
        return as_points(self.trunk(pixels.to(self._device)))


class Mirrors(nn.Module):
    """Flips a space's axes at random. Their signs are arbitrary, which a head must not learn."""

    def forward(self, points: Tensor) -> Tensor:
        return points * (torch.randint(2, points.shape[1:]) * 2 - 1) if self.training else points


def draws(pools: Sequence[Pool], recipe: EpisodeRecipe, seed: int) -> Iterator[Draw]:
    """Yield episodes without end, from each pool in turn."""
    random = np.random.default_rng(seed)
    for pool in cycle(pools):
        shots = random.choice(recipe.shots)
        chosen = random.permutation(len(pool.classes))[: recipe.ways]
        classes = [random.permutation(pool.classes[index].numpy()) for index in chosen]
        examples = [rows[: min(shots, len(rows) - 1)] for rows in classes]
        queries = [rows[len(used) :][: recipe.queries] for rows, used in zip(classes, examples, strict=True)]
        labels = np.repeat(np.tile(np.arange(len(classes)), 2), [len(rows) for rows in examples + queries])
        rows = np.concatenate(examples + queries)
        yield Draw(pool, torch.from_numpy(rows), torch.from_numpy(labels), sum(map(len, examples)))


@torch.no_grad()
def accuracies(head: Head, encode: Callable[[Tensor], Tensor], episodes: Iterator[Draw]) -> Iterator[float]:
    """Yield the accuracy on each episode, in percent."""
    for episode in episodes:
        support, queries, answers = episode.split(encode)
        logits = head.logits(support, head.learn(support)(queries))
        yield 100 * float((logits.argmax(1) == answers).float().mean())


def train_head(
    head: Head,
    encoder: nn.Module,
    pools: Sequence[Pool],
    held_out: Sequence[Pool],
    recipe: EpisodeRecipe,
    run: Run,
    device: str = "cpu",
) -> None:
    """Train a head and its encoder in place, on the device that the encoder's points are on."""
    network = nn.ModuleList([head, encoder]).to(device)
    rates = {
        parameter: recipe.rate * (_SETTINGS_PACE if name.endswith("curves") else 1)
        for name, parameter in network.named_parameters()
        if parameter.requires_grad
    }
    check = EpisodeRecipe(ways=min(recipe.ways, 5), shots=recipe.shots)

    def validate() -> float:
        episodes = islice(draws(held_out, check, seed=1), _VALIDATION_EPISODES)
        with torch.device(device):
            return fmean(accuracies(head, encoder, episodes))

    def loss(episode: Draw) -> Tensor:
        with torch.device(device):  # for the tensors that a method makes
            return head.objective(*episode.split(encoder))

    optimise(
        network,
        rates,
        draws(pools, recipe, seed=0),
        loss,
        run,
        validate=validate if held_out else None,
        warm_up=True,
    )
    network.cpu()
