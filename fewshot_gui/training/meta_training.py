"""Meta-training on whole folders, as users have them, from the embeddings of a frozen trunk."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from fewshot_gui.methods import UNKNOWN_ABOVE
from fewshot_gui.methods.contract import Method, Scores, Space, Support
from fewshot_gui.methods.head import Head
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.episodes import UNKNOWN, Episode, Task, draw_episode, vary_difficulty
from fewshot_gui.training.evaluation import classifier_on, evaluate
from fewshot_gui.training.loop import Run, optimise

_LEARNING_RATE = 0.06
# The share of a known class's images that the threshold aims to leave beyond it. More are worth losing
# where there are unknown ones to catch.
_FALSE_UNKNOWNS = 0.015
_FALSE_UNKNOWNS_AMONG_TRUE = 0.07


def meta_train(method: Method, datasets: Sequence[Dataset], held_out: Sequence[Dataset], run: Run) -> None:
    """In place, its space too, on one episode a step."""

    def validate() -> float:
        trials = (evaluate(classifier_on(method, each.embeddings), each, 1, draws=10) for each in held_out)
        return fmean(outcome.accuracy for outcomes in trials for outcome in outcomes)

    rates = dict.fromkeys(method.requires_grad_().parameters(), _LEARNING_RATE)
    optimise(
        method,
        rates,
        _episodes(datasets),
        lambda lesson: episode_loss(method, *lesson),
        run,
        validate=validate if held_out else None,
    )
    method.requires_grad_(False)


def calibrate(head: Head, datasets: Sequence[Dataset], run: Run) -> None:
    """Fit its temperature and its threshold for unknown, in place, on one task a step."""
    head.requires_grad_(False)
    rates = dict.fromkeys(head.calibration(), _LEARNING_RATE / 2)
    for each in rates:
        each.requires_grad_()
    tasks = (each for lesson in _episodes(datasets) for each in _prepared_tasks(head, *lesson))
    optimise(head, rates, tasks, lambda task: _fit_and_judge(head.eval(), *task), run)
    head.requires_grad_(False)


def episode_loss(method: Method, dataset: Dataset, episode: Episode) -> Tensor:
    losses = [_fit_and_judge(method, *each) for each in _prepared_tasks(method, dataset, episode)]
    return torch.stack(losses).sum() if losses else torch.zeros((), requires_grad=True)


def _episodes(datasets: Sequence[Dataset]) -> Iterator[tuple[Dataset, Episode]]:
    """Endless, from each data set in turn."""
    random = np.random.default_rng(0)
    for dataset in cycle(datasets):
        varied = vary_difficulty(dataset, datasets, random)
        yield varied, draw_episode(varied.labels.numpy(), random)


def _prepared_tasks(method: Method, dataset: Dataset, episode: Episode) -> list[tuple[Space, Tensor, Task]]:
    embeddings = dataset.embeddings[episode.images]
    space = method.prepare(embeddings[: episode.prepared])
    points = torch.cat([space.points, space.place(embeddings[episode.prepared :])])
    return [(space, points, task) for task in episode.tasks]


def _fit_and_judge(method: Method, space: Space, points: Tensor, task: Task) -> Tensor:
    classifier = method.fit(space, Support(points[task.examples], task.labels, task.ways))
    return _task_loss(classifier.score(points[task.queries]), task.answers)


def _task_loss(scores: Scores, answers: Tensor) -> Tensor:
    """Known images fall within the threshold. Unknown ones lie beyond them, or else all get their class."""
    known = answers != UNKNOWN
    excess = scores.novelty[known] - UNKNOWN_ABOVE
    # The pinball loss is least where the threshold is that quantile. As a share of the spread of the
    # novelties, it cannot be lowered by squeezing them together.
    spread = scores.novelty.std(correction=0) + 1e-3
    share = _FALSE_UNKNOWNS if known.all() else _FALSE_UNKNOWNS_AMONG_TRUE
    quantile = 3 * torch.maximum((1 - share) * excess, -share * excess).mean() / spread
    if not known.all():
        ahead = (scores.novelty[~known, None] - scores.novelty[known]) / spread
        return quantile + softplus(-4 * ahead).mean() / 2

    logits, weights = scores.logits, answers.bincount()[answers] ** -0.5  # between accuracy and mean recall
    # Cross-entropy makes the probabilities true. A soft count of errors, at a fixed scale so that it has no
    # say in them, keeps a few hopeless images from deciding everything else.
    centred = logits - logits.mean(1, keepdim=True)
    right = (4 * centred / (centred.std() + 1e-6)).softmax(1).gather(1, answers[:, None])[:, 0]
    errors = cross_entropy(logits, answers, reduction="none") + 2 * (1 - right)
    return quantile + weights @ errors / weights.sum()
