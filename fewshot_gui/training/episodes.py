"""Training tasks that are like what users do: long tails, few or many labels, slips, missing classes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.items import Rows
from fewshot_gui.methods import UNKNOWN_ABOVE
from fewshot_gui.methods.contract import Classifier, Method, Scores, Space, Support
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.review.suggestions import choose_questions, doubt
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.domains import MOST_WAYS, vary

UNKNOWN = -1

_MOST_IMAGES = 4000
_MOST_EXAMPLES = 2400
_MOST_QUERIES = 800
_MOST_SHOTS = 300
_CLOSED_SHOTS = 1, 1, 1, 1, 2, 5, 5, 16
_OPEN_SHOTS = 1, 5, 16
_ROUNDS_OF_QUESTIONS = 5
_UNDAMPED_EVERY = 5  # episodes
_LARGE_SET = 2000  # images


@dataclass(frozen=True)
class EpisodeTask:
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
    tasks: list[EpisodeTask]


@dataclass(frozen=True)
class Solution:
    """A method's answer to a task."""

    task: EpisodeTask  # with the method's questions answered
    classifier: Classifier
    scores: Scores  # of the queries


@dataclass(frozen=True)
class PreparedTask:
    """A task whose folder a method has prepared."""

    method: Method
    space: Space
    points: Tensor  # of all the episode's images
    task: EpisodeTask

    def solve(self) -> Solution:
        """Answer the method's own questions, if the task has any, and return its last fit."""
        prepared, count = self, self.task.questions // _ROUNDS_OF_QUESTIONS
        with torch.no_grad():
            for _ in range(_ROUNDS_OF_QUESTIONS if count else 0):
                task, scores = prepared.task, prepared._fit().scores
                doubts = doubt(scores.logits.numpy(), scores.novelty.numpy() > UNKNOWN_ABOVE)
                pool, examples = (self.points[rows].numpy() for rows in (task.queries, task.examples))
                asked = torch.tensor(choose_questions(pool, doubts, examples, count))
                prepared = replace(self, task=task.after_answering(asked))
        return prepared._fit()

    def _fit(self) -> Solution:
        task = self.task
        classifier = self.method.fit(self.space, Support(self.points[task.examples], task.labels, task.ways))
        return Solution(task, classifier, classifier.score(self.points[task.queries]))


def draw_episodes(datasets: Sequence[Dataset], seed: int) -> Iterator[tuple[Dataset, Episode]]:
    """Yield episodes without end, from each data set in turn. A large set has a second, hard turn."""
    random = np.random.default_rng(seed)
    large = [dataset for dataset in datasets if len(dataset.labels) > _LARGE_SET]
    turns = [(dataset, False) for dataset in datasets] + [(dataset, True) for dataset in large]
    for dataset, hard in cycle(turns):
        varied = vary(dataset, datasets, random, hard=hard)
        yield varied, draw_episode(varied.labels.numpy(), random)


def prepare_tasks(method: Method, dataset: Dataset, episode: Episode) -> list[PreparedTask]:
    """Prepare an episode's folder, and return its tasks."""
    embeddings = dataset.embeddings[episode.images]
    # The window sorts a folder before its crops are read, and a small folder has none.
    is_damped = episode.prepared >= SMALL_FOLDER and episode.prepared % _UNDAMPED_EVERY != 0
    space = method.prepare(embeddings[: episode.prepared], dataset.crops if is_damped else None)
    points = torch.cat([space.points, space.place(embeddings[episode.prepared :])])
    return [PreparedTask(method, space, points, task) for task in episode.tasks]


def draw_episode(labels: NDArray[np.int64], random: np.random.Generator) -> Episode:
    """Return a random folder of a data set with these labels, and tasks on it."""
    classes = random.permutation(labels.max() + 1)[:MOST_WAYS]
    if random.random() < 0.4:
        classes = classes[: random.integers(max(2, len(classes) // 3), len(classes) + 1)]
    pools = [random.permutation(np.flatnonzero(labels == label)) for label in classes]
    shares = _shares(len(pools), random) * min(1, _MOST_IMAGES / sum(map(len, pools)))
    sizes = [max(2, round(len(pool) * share)) for pool, share in zip(pools, shares, strict=True)]
    folder = np.concatenate([pool[:size] for pool, size in zip(pools, sizes, strict=True)])
    small = len(folder) < SMALL_FOLDER
    spare = 2  # images of each class outside the folder
    if len(folder) < 800:
        spare = 5 if small else max(_CLOSED_SHOTS)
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


def _tasks(truth: Rows, folder_size: int, random: np.random.Generator) -> Iterator[EpisodeTask]:
    """Yield tasks with about equal bins, with random labels, and with the method's own questions."""
    classes, most = int(truth.max()) + 1, min(_MOST_EXAMPLES, 2 * folder_size // 3)

    def some_classes() -> Rows:
        ways = [max(1, 2 * classes // 3), int(random.integers(1, classes)), 1]
        return random.permutation(classes)[: random.choice(ways, p=[0.6, 0.15, 0.25])]

    def in_bins(shots: float, known: Rows) -> Rows:
        unevenness = 1.0 if random.random() < 0.3 else 0.0
        counts = shots * np.exp(random.normal(0, unevenness, len(known)))
        bins = (random.permutation(np.flatnonzero(truth == label)) for label in known)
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
        others = random.permutation(np.setdiff1d(np.arange(folder_size), examples))
        queries = others[: _MOST_QUERIES + 3 * questions]
        if np.isin(truth[queries], given).any():
            yield EpisodeTask(
                closed, questions, *map(torch.from_numpy, (examples, given, queries, truth[queries]))
            )
