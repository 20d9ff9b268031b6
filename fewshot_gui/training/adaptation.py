"""Adapting a trunk to one folder, and finding out whether that helped.

A quarter of the examples is held out. Adapters are tuned on the rest, and on the unlabelled images that
the rest classify most surely. Then the method in use classifies the held-out examples twice, without the
adapters and with them, through the runtime that reads the folder. No held-out image or label reaches that
trial. If it helped, the tuning starts afresh from every example, whose guesses are better too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from fewshot_gui.backbones import Cache, Model, Reader
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method, Support
from fewshot_gui.progress import Progress, Report
from fewshot_gui.training.adaptation_lesson import Lesson
from fewshot_gui.training.adaptation_recipe import HOLD_OUT_EVERY, UNLABELLED, Recipe, require_examples
from fewshot_gui.training.adaptation_tuning import tune

Source = Path | bytes


@dataclass(frozen=True)
class Check:
    """How the held-out examples fared. Row 0 is without the adapters, and row 1 with them."""

    right: Tensor  # [2, H] bool
    brier: Tensor  # [2, H], the squared error of the probabilities

    @property
    def helps(self) -> bool:
        """More are right; or as many, and with better probabilities."""
        before, after = zip(self.right.sum(1).tolist(), (-self.brier.sum(1)).tolist(), strict=True)
        return after > before


@dataclass(frozen=True)
class _Images:
    """Distinct readable images, in order of their hashes, which says nothing about their classes."""

    sources: list[Source]
    labels: Tensor  # [N] int64, or UNLABELLED
    embeddings: Tensor  # [N, D]


def adapt(
    model: Model, method: str, images: Sequence[tuple[Source, int]], recipe: Recipe, report: Report
) -> tuple[bytes, Check]:
    """Adapters for `model`, from images that each have a class number or `UNLABELLED`."""
    head = load_method(model, method)
    read = _read(model, images, "Looking at the folder", report)
    require_examples(read.labels.numpy())
    labelled = read.labels != UNLABELLED
    labels = read.labels.clone()
    labels[labelled] = labels[labelled].unique(return_inverse=True)[1]
    read, held = replace(read, labels=labels), hold_out(labels)

    weights = tune(model, _lesson(model, head, read, held, recipe, report), recipe, "Training", report)
    check = _check(model.adapted(weights), head, read, held, recipe.context, report)
    if check.helps:
        lesson = _lesson(model, head, read, torch.zeros_like(held), recipe, report)
        weights = tune(model, lesson, recipe, "Training on every example", report)
    return weights, check


def hold_out(labels: Tensor) -> Tensor:
    """[N] bool: every fourth example of each class."""
    held = torch.zeros(len(labels), dtype=torch.bool)
    for label in range(int(labels.max()) + 1):
        held[(labels == label).nonzero()[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY, 0]] = True
    return held


def surest(logits: Tensor, eligible: Tensor, share: float) -> Tensor:
    """[N] pseudo-labels for that share of each predicted class, by margin, and `UNLABELLED` for the rest.

    A share of each class, because one threshold for all would leave out the hard classes.
    """
    best, classes = logits.topk(2)
    order = (best[:, 1] - best[:, 0]).argsort(stable=True)
    labels = torch.full((len(logits),), UNLABELLED)
    for label in range(logits.shape[1]):
        rows = order[(eligible & (classes[:, 0] == label))[order]]
        labels[rows[: int(share * len(rows))]] = label
    return labels


def _lesson(
    model: Model, head: Method, read: _Images, held: Tensor, recipe: Recipe, report: Report
) -> Lesson:
    """The examples that are not `held`, and the unlabelled images that they classify most surely."""
    labelled, visible = read.labels != UNLABELLED, read.labels.masked_fill(held, UNLABELLED)
    guesses = _classify(head, read.embeddings, visible)
    targets = torch.where(labelled, visible, surest(guesses, ~labelled, recipe.trusted))
    rows = (targets != UNLABELLED).nonzero()[:, 0]
    pixels = []
    for done, row in enumerate(rows.tolist()):
        report(Progress("Loading images", done, len(rows)))
        pixels.append(model.pixels(model.decode(read.sources[row]).image))
    return Lesson(torch.from_numpy(np.stack(pixels)), read.embeddings[rows], targets[rows], labelled[rows])


def _check(adapted: Model, head: Method, read: _Images, held: Tensor, context: int, report: Report) -> Check:
    """The method prepares on a folder, so `context` unlabelled images come along."""
    unlabelled = read.labels == UNLABELLED
    rows = (~unlabelled | (unlabelled.cumsum(0) <= context)).nonzero()[:, 0]
    subset = [(read.sources[row], int(read.labels[row])) for row in rows.tolist()]
    again, labels, held = _read(adapted, subset, "Checking", report), read.labels[rows], held[rows]
    if not torch.equal(again.labels, labels):
        raise FewshotError("Images changed while the model was being adapted. Adapt it again.")
    both, visible = (read.embeddings[rows], again.embeddings), labels.masked_fill(held, UNLABELLED)
    chances = torch.stack([_classify(head, each, visible)[held] for each in both]).softmax(2)
    errors = chances - one_hot(labels[held], chances.shape[2])
    return Check(chances.argmax(2) == labels[held], errors.square().sum(2))


def _classify(method: Method, embeddings: Tensor, labels: Tensor) -> Tensor:
    """[N, C] logits, from the rows that have a label."""
    space, known = method.prepare(embeddings), labels != UNLABELLED
    support = Support(space.points[known], labels[known], int(labels.max()) + 1)
    return method.fit(space, support).score(space.points).logits


def _read(model: Model, images: Sequence[tuple[Source, int]], task: str, report: Report) -> _Images:
    """Through the cache. Of identical images one stays, and a labelled one if there is any."""
    cache = Cache()
    found = []
    with cache.embeddings(model) as embeddings, Reader(model, cache) as reader:
        for done, read in enumerate(reader.read(enumerate(source for source, _ in images), report), 1):
            report(Progress(task, done, len(images)))
            if not read.error:
                found.append((read.digest, images[read.key][1], read.key, read.slot))
        distinct = {digest: rest for digest, *rest in sorted(found)}
        labels, keys, slots = np.array(list(distinct.values()), np.int64).reshape(-1, 3).T
        return _Images(
            [images[key][0] for key in keys], torch.tensor(labels), torch.from_numpy(embeddings.load(slots))
        )
