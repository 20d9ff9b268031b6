"""Training tasks that are like what users do: long tails, few or many labels, slips, missing classes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.items import Rows
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.training.domains import MOST_WAYS

UNKNOWN = -1

_MOST_IMAGES = 4000
_MOST_EXAMPLES = 2400
_MOST_QUERIES = 800
_MOST_SHOTS = 300
_CLOSED_SHOTS = 1, 1, 1, 1, 2, 5, 5, 16
_OPEN_SHOTS = 1, 5, 16


@dataclass(frozen=True)
class Task:
    """Examples and queries, as rows of the episode's images."""

    closed: bool  # no class was left out on purpose, though the person may not have met every one
    questions: int  # how many of the queries the method may ask about first
    examples: Tensor  # [S]
    given: Tensor  # [S], their classes in the episode, of which a few may be wrong
    queries: Tensor  # [Q]
    truth: Tensor  # [Q]

    @property
    def labels(self) -> Tensor:
        """The examples' classes, numbered among those that have examples, shape [S]."""
        labels: Tensor = self.given.unique(return_inverse=True)[1]
        return labels

    @property
    def answers(self) -> Tensor:
        """The queries' classes, numbered as `labels` are, or UNKNOWN, shape [Q]."""
        known = self.given.unique()
        return torch.searchsorted(known, self.truth).masked_fill(~torch.isin(self.truth, known), UNKNOWN)

    @property
    def ways(self) -> int:
        return len(self.given.unique())

    @property
    def is_even(self) -> bool:
        """Whether no class has more than twice the examples of another."""
        counts = self.labels.bincount()
        return bool(counts.max() <= 2 * counts.min())

    def after_answering(self, asked: Tensor) -> Self:
        """Return the task with the queries at these positions as further examples."""
        rest = torch.ones_like(self.queries, dtype=torch.bool).index_fill(0, asked, False)
        return replace(
            self,
            examples=torch.cat([self.examples, self.queries[asked]]),
            given=torch.cat([self.given, self.truth[asked]]),
            queries=self.queries[rest],
            truth=self.truth[rest],
        )


@dataclass(frozen=True)
class Episode:
    """One folder, which is prepared once, and several tasks on it."""

    images: Tensor  # rows of the data set: the folder's, then those that only serve as outside examples
    prepared: int  # how many of them are prepared on
    tasks: list[Task]


def draw_episode(labels: NDArray[np.int64], random: np.random.Generator) -> Episode:
    classes = random.permutation(labels.max() + 1)[:MOST_WAYS]
    if random.random() < 0.4:
        classes = classes[: random.integers(max(2, len(classes) // 3), len(classes) + 1)]
    pools = [random.permutation(np.flatnonzero(labels == each)) for each in classes]
    shares = _shares(len(pools), random) * min(1, _MOST_IMAGES / sum(map(len, pools)))
    sizes = [max(2, round(len(pool) * share)) for pool, share in zip(pools, shares, strict=True)]
    folder = np.concatenate([pool[:size] for pool, size in zip(pools, sizes, strict=True)])
    small = len(folder) < SMALL_FOLDER
    spare = 5 if small else max(_CLOSED_SHOTS) if len(folder) < 800 else 2
    images = np.concatenate([folder, *(pool[size:][:spare] for pool, size in zip(pools, sizes, strict=True))])
    truth = np.argmax(labels[images, None] == classes, axis=1)
    prepared = len(images) if small else len(folder)
    return Episode(torch.from_numpy(images), prepared, list(_tasks(truth, len(folder), random)))


def _shares(ways: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Return how much of each class the folder keeps: all, uneven parts, a long tail, or mostly one."""
    kind = random.random()
    if kind < 0.5:
        shares = np.ones(ways)
    elif kind < 0.7:
        shares = random.dirichlet(np.full(ways, 1.5))
    elif kind < 0.92:
        shares = np.minimum(random.lognormal(0, 1.3, ways), 2.5)
    else:
        shares = np.array([9 * (ways - 1), *np.ones(ways - 1)])
    scaled: NDArray[np.float64] = shares / shares.max()
    return scaled * random.uniform(0.03, 0.3) if random.random() < 0.1 else scaled


def _tasks(truth: Rows, folder_size: int, random: np.random.Generator) -> Iterator[Task]:
    """Yield tasks with about equal bins, with random labels, and with the method's own questions."""
    classes, most = int(truth.max()) + 1, min(_MOST_EXAMPLES, 2 * folder_size // 3)

    def some_classes() -> Rows:
        ways = [max(1, 2 * classes // 3), int(random.integers(1, classes)), 1]
        return random.permutation(classes)[: random.choice(ways, p=[0.6, 0.15, 0.25])]

    def in_bins(shots: float, known: Rows) -> Rows:
        counts = shots * np.exp(random.normal(0, 1.0 * (random.random() < 0.3), len(known)))
        bins = (random.permutation(np.flatnonzero(truth == each)) for each in known)
        sizes = np.minimum(counts.round(), min(_MOST_SHOTS, _MOST_EXAMPLES // len(known) * 2)).astype(int)
        return np.concatenate(
            [rows[: max(1, min(size, 2 * len(rows) // 3))] for rows, size in zip(bins, sizes, strict=True)]
        )

    def between(low: float, high: float) -> int:
        return round(math.exp(random.uniform(np.log(min(low, high)), np.log(high))))

    def at_random(count: int) -> Rows:
        return random.permutation(folder_size)[: max(count, 1)]

    every, few, middle = np.arange(classes), max(0.7 * classes, 4), (classes * most) ** 0.5
    sampled = at_random(between(2 * classes, most))
    draws = [
        *((in_bins(shots, every), True, 0) for shots in (*_CLOSED_SHOTS, between(20, 100))),
        *((in_bins(shots, some_classes()), False, 0) for shots in _OPEN_SHOTS),
        (sampled[np.isin(truth[sampled], some_classes())], False, 0),
        *((at_random(between(*span)), True, 0) for span in ((few, middle), (few, most), (middle, most))),
        (at_random(min(classes // 2, most)), True, between(classes, min(most // 3, 500) + 1)),
        (at_random(1), True, between(3 * classes, min(most // 3, 500) + 1)),
    ]
    for examples, closed, questions in draws:
        given = truth[examples]
        if random.random() < 0.1:
            slipped = random.random(len(given)) < 0.12
            given[slipped] = random.permutation(given[slipped])
        queries = random.permutation(np.setdiff1d(np.arange(folder_size), examples))[
            : _MOST_QUERIES + 3 * questions
        ]
        if np.isin(truth[queries], given).any():
            yield Task(closed, questions, *map(torch.from_numpy, (examples, given, queries, truth[queries])))
