"""Training tasks that are like what users do: lopsided folders, uneven bins, slips, and missing classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fewshot_gui.methods.contract import Support
from fewshot_gui.methods.folder import SMALL_FOLDER
from fewshot_gui.training.datasets import Dataset

Rows = NDArray[np.int64]

UNKNOWN = -1

_MOST_WAYS = 30
_MOST_IMAGES = 800
_CLOSED_SHOTS = 1, 1, 2, 5, 5, 16, 32
_OPEN_SHOTS = 1, 5, 12


@dataclass(frozen=True)
class Task:
    """Rows are those of the episode's images."""

    examples: Tensor  # [S]
    labels: Tensor  # [S], of which a few may be wrong
    queries: Tensor  # [Q]
    answers: Tensor  # [Q], or UNKNOWN for a class that has no example

    @property
    def ways(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Episode:
    """One folder, which is prepared once, and several tasks on it."""

    images: Tensor  # rows of the data set: the folder's, then those that only serve as outside examples
    prepared: int  # how many of them are prepared on
    tasks: list[Task]


def vary_difficulty(dataset: Dataset, others: Sequence[Dataset], random: np.random.Generator) -> Dataset:
    """Now and then much harder or easier, so that confidence is learned over the whole range of folders.

    A harder set has unrelated images blended in, which gives it clusters that are not its classes. In an
    easier one, each image is drawn towards the mean of its class.
    """
    kind, embeddings, labels = random.random(), dataset.embeddings.float(), dataset.labels
    if kind < 0.22:
        foreign = others[int(random.integers(len(others)))].embeddings.float()
        blended = foreign[random.integers(len(foreign), size=len(labels))] - foreign.mean(0)
        embeddings = embeddings + random.uniform(0.6, 2) * blended
    elif kind < 0.34:
        means = Support(embeddings, labels, dataset.ways).means
        embeddings = torch.lerp(means[labels], embeddings, random.uniform(0.5, 0.85))
    return replace(dataset, embeddings=embeddings)


def draw_episode(labels: NDArray[np.int64], random: np.random.Generator) -> Episode:
    classes = random.permutation(labels.max() + 1)[:_MOST_WAYS]
    if random.random() < 0.4:
        classes = classes[: random.integers(max(2, len(classes) // 3), len(classes) + 1)]
    pools = [random.permutation(np.flatnonzero(labels == each)) for each in classes]
    shares = _shares(len(pools), random) * min(1, _MOST_IMAGES / sum(map(len, pools)))
    sizes = [max(2, round(len(pool) * share)) for pool, share in zip(pools, shares, strict=True)]
    folder = np.concatenate([pool[:size] for pool, size in zip(pools, sizes, strict=True)])
    small = len(folder) < SMALL_FOLDER
    spare = 5 if small else max(_CLOSED_SHOTS)
    images = np.concatenate([folder, *(pool[size:][:spare] for pool, size in zip(pools, sizes, strict=True))])
    truth = np.argmax(labels[images, None] == classes, axis=1)
    prepared = len(images) if small else len(folder)
    return Episode(torch.from_numpy(images), prepared, list(_tasks(truth, len(folder), random)))


def _shares(ways: int, random: np.random.Generator) -> NDArray[np.float64]:
    """How much of each class the folder keeps: all, uneven parts, or little of all but one."""
    kind = random.random()
    if kind < 0.55:
        shares = np.ones(ways)
    elif kind < 0.88:
        shares = random.dirichlet(np.full(ways, 1.5))
    else:
        shares = np.array([9 * (ways - 1), *np.ones(ways - 1)])
    scaled: NDArray[np.float64] = shares / shares.max()
    return scaled * random.uniform(0.03, 0.3) if random.random() < 0.1 else scaled


def _tasks(truth: Rows, folder_size: int, random: np.random.Generator) -> Iterator[Task]:
    classes = int(truth.max()) + 1
    for shots, is_open in [*((k, False) for k in _CLOSED_SHOTS), *((k, True) for k in _OPEN_SHOTS)]:
        ways = classes
        if is_open:
            ways = random.choice(
                [max(1, 2 * classes // 3), int(random.integers(1, classes)), 1], p=[0.6, 0.15, 0.25]
            )
        known = random.permutation(classes)[:ways]
        counts = shots * np.exp(random.normal(0, 1.0 * (random.random() < 0.3), ways))
        bins = [random.permutation(np.flatnonzero(truth == each)) for each in known]
        bins = [
            rows[: max(1, min(round(n), 2 * len(rows) // 3))] for rows, n in zip(bins, counts, strict=True)
        ]
        examples, labels = np.concatenate(bins), np.repeat(np.arange(ways), [len(rows) for rows in bins])
        if random.random() < 0.1:
            slipped = random.random(len(labels)) < 0.12
            labels[slipped] = random.permutation(labels[slipped])
        queries = np.setdiff1d(np.arange(folder_size), examples)
        answers = np.full(classes, UNKNOWN)
        answers[known] = np.arange(ways)
        if (answers[truth[queries]] != UNKNOWN).any():
            yield Task(*map(torch.from_numpy, (examples, labels, queries, answers[truth[queries]])))
