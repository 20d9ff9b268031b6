"""Meta-training the weight of names, on folders of class folders whose names describe their classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fewshot_gui.backbones import Model, embed_files
from fewshot_gui.images import class_folders
from fewshot_gui.methods.contract import Method, Space, Support
from fewshot_gui.methods.words import PointsToEmbeddings, Words
from fewshot_gui.progress import Report
from fewshot_gui.training.datasets import list_images
from fewshot_gui.training.loop import Run, optimise

_IMAGES = 120  # of a set, about; the head has few numbers, and the trunk is slow
_SHOTS = 0, 0, 1, 1, 2, 5, 10
_TASKS = 6  # a step
_LEARNING_RATE = 0.04


@dataclass(frozen=True)
class NamedSet:
    """A prepared sample of a set, with the names of its classes."""

    space: Space
    to_embeddings: PointsToEmbeddings
    labels: Tensor  # [N]
    names: list[str]


@dataclass(frozen=True)
class _WordsTask:
    images: NamedSet
    names: list[str]
    examples: Tensor  # rows


def read_named(model: Model, method: Method, folder: Path, report: Report) -> NamedSet:
    """Embed and prepare an even sample of a folder of class folders."""
    files, labels = list_images(folder)
    every = max(round(len(files) / _IMAGES), 1)
    embeddings = torch.from_numpy(embed_files(model, files[::every], report))
    space = method.prepare(embeddings)
    return NamedSet(
        space,
        PointsToEmbeddings.of(model, space.points, embeddings),
        labels[::every],
        list(class_folders(folder)),
    )


def train_words(method: Method, sets: Sequence[NamedSet], held_out: Sequence[NamedSet], run: Run) -> Words:
    """Return the trained head. Held-out sets give the accuracy with names and one example a class."""
    head = Words()

    def answer(task: _WordsTask) -> tuple[Tensor, Tensor]:
        space, labels = task.images.space, task.images.labels
        matches = task.images.to_embeddings.matches(task.names)
        given = Support(space.points[task.examples], labels[task.examples], len(task.names))
        queries = torch.ones(len(labels), dtype=torch.bool).index_fill(0, task.examples, False)
        return head.fit(method, space, given, matches)[0].score(space.points[queries]).logits, labels[queries]

    def validate() -> float:
        random = np.random.default_rng(0)
        answers = (
            answer(_WordsTask(images, images.names, _draw(images, 1, random))) for images in [*held_out] * 10
        )
        return 100 * fmean(float((logits.argmax(1) == truth).float().mean()) for logits, truth in answers)

    optimise(
        head,
        dict.fromkeys(head.parameters(), _LEARNING_RATE),
        _batches(sets),
        lambda tasks: torch.stack([cross_entropy(*answer(task)) for task in tasks]).mean(),
        run,
        validate=validate if held_out else None,
    )
    return head.requires_grad_(False)


def _batches(sets: Sequence[NamedSet]) -> Iterator[list[_WordsTask]]:
    """Yield tasks without end. Among those with examples, some names say nothing, and some are wrong."""
    random, shots = np.random.default_rng(0), cycle(_SHOTS)
    while True:
        tasks = []
        for index, count in zip(random.integers(len(sets), size=_TASKS), shots, strict=False):
            images, kind = sets[index], random.random() if count else 1
            names = images.names
            if kind < 0.4:
                names = [f"class {number + 1}" for number in range(len(names))] if kind < 0.3 else names
                names = random.permutation(names).tolist()
            tasks.append(_WordsTask(images, names, _draw(images, count, random)))
        yield tasks


def _draw(images: NamedSet, shots: int, random: np.random.Generator) -> Tensor:
    order = torch.from_numpy(random.permutation(len(images.labels)))
    classes = (order[images.labels[order] == label] for label in range(len(images.names)))
    return torch.cat([rows[: min(shots, 2 * len(rows) // 3)] for rows in classes])
