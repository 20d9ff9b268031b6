"""Fitting a method's confidence and its threshold for unknown, once its classes are right."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import count, islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, pad, softplus

from fewshot_gui.methods import UNKNOWN_ABOVE
from fewshot_gui.methods.calibration import Calibrated, Calibration, correct
from fewshot_gui.methods.contract import Method, Scores
from fewshot_gui.progress import Progress
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.episodes import UNKNOWN, PreparedTask, Solution, draw_episodes, prepare_tasks
from fewshot_gui.training.loop import Run, optimise

_LEARNING_RATE = 0.03
# The share of a known class's images that the threshold aims to leave beyond it. More are worth losing
# where there are unknown ones to catch.
_FALSE_UNKNOWNS = 0.008
_FALSE_UNKNOWNS_AMONG_TRUE = 0.06
_MOST_SPREAD = 0.35
_LEAST_TYPICAL_NOVELTY = 0.35  # a person reads it as a distance, so most images must not tie at 0
_QUERIES, _CLASSES = 256, 24  # that are kept of a solved task
_BATCH = 64  # tasks
_ENOUGH = 2000  # tasks. Fewer are easy to overfit, so they change the network less.


def calibrate(method: Method, datasets: Sequence[Dataset], run: Run) -> None:
    """Train its `calibration` parameters in place, on one task a step."""
    method.requires_grad_(False)
    # A short run must not undo what the method starts with, and a long one can take smaller steps.
    rates = dict.fromkeys(method.calibration(), _LEARNING_RATE * min(run.steps / 300, 300 / run.steps) ** 0.5)
    for weight in rates:
        weight.requires_grad_()

    def loss(prepared: PreparedTask) -> Tensor:
        method.eval()
        solution = prepared.solve()
        scores, task = solution.scores, solution.task
        known, right = task.answers != UNKNOWN, scores.logits.argmax(1) == task.answers
        return _loss(scores, known, right, torch.tensor(task.closed)) + _ranking_loss(scores.novelty, known)

    optimise(method, rates, _shuffled_tasks(method, datasets, seed=1), loss, run)
    method.requires_grad_(False)


def fit_corrections(method: Method, datasets: Sequence[Dataset], run: Run) -> None:
    """Train its `Calibration` network in place, on as many tasks as the run has steps.

    Solving a task is slow and correcting its scores is quick, so each is solved once and used many times.
    """
    (network,) = (module for module in method.modules() if isinstance(module, Calibration))
    network.many_examples.fill_(1)
    records, start = [], deepcopy(network.state_dict())
    with torch.no_grad():
        for weight in (*network.confidence.output.parameters(), *network.unknown.output.parameters()):
            weight.zero_()  # so that the scores are recorded uncorrected
        tasks = (prepared for prepared in _shuffled_tasks(method, datasets, seed=2) if prepared.task.ways > 1)
        for prepared in islice(tasks, run.steps):
            records.append(_record(prepared.solve()))
            run.report(Progress(run.task, len(records), run.steps, "task"))
    network.load_state_dict(start)
    columns = [torch.stack(column) for column in zip(*records, strict=True)]

    def loss(rows: Tensor) -> Tensor:
        evidence, logits, novelty, *truth = (column[rows] for column in columns)
        scores = correct(Scores(logits, novelty), network.corrections(evidence))
        return _loss(scores, *truth).mean() + 3e-5 * sum(
            weight.square().sum() for weight in network.parameters()
        )

    batches = (
        torch.from_numpy(np.random.default_rng(step).integers(len(records), size=_BATCH)) for step in count()
    )
    optimise(
        network,
        dict.fromkeys(
            network.requires_grad_().parameters(), _LEARNING_RATE * min(run.steps / _ENOUGH, 1) ** 2
        ),
        batches,
        loss,
        Run(run.steps),
    )
    network.requires_grad_(False)


def _record(solution: Solution) -> tuple[Tensor, ...]:
    """Return what `fit_corrections` needs of a task, in shapes that are the same for all."""
    classifier, task = solution.classifier, solution.task
    assert isinstance(classifier, Calibrated)
    assert classifier.scales
    rows = torch.arange(_QUERIES) % len(task.queries)
    logits, answers = solution.scores.logits[rows], task.answers[rows]
    best = pad(logits, (0, _CLASSES), value=-1e4).topk(_CLASSES).values
    truth = answers != UNKNOWN, logits.argmax(1) == answers, torch.tensor(task.closed)
    return classifier.scales.evidence, best, solution.scores.novelty[rows], *truth


def _shuffled_tasks(method: Method, datasets: Sequence[Dataset], seed: int) -> Iterator[PreparedTask]:
    """Yield tasks without end. Those of several episodes are mixed, so that no domain has the last word."""
    episodes, random = draw_episodes(datasets, seed), np.random.default_rng(seed)
    while True:
        tasks = [
            task for episode in islice(episodes, len(datasets)) for task in prepare_tasks(method, *episode)
        ]
        yield from (tasks[index] for index in random.permutation(len(tasks)))


def _loss(scores: Scores, known: Tensor, right: Tensor, closed: Tensor) -> Tensor:
    """Return a loss on the threshold and the confidence, for one task or along a leading axis of tasks.

    An image of a class that the person has not met is wrong, whatever it is called. Where classes were left
    out on purpose, confidence is not judged.
    """
    confidence = scores.logits.softmax(-1).amax(-1).clamp(max=1 - 1e-5)
    surprise = binary_cross_entropy(confidence, right.float(), reduction="none").mean(-1)
    bias = (confidence - right.float()).mean(-1).abs()
    # The pinball loss is least where the threshold is that quantile. As a share of the spread of the
    # novelties, it cannot be lowered by squeezing them together. The spread is capped, or a few huge
    # novelties would make the loss vanish.
    share = _FALSE_UNKNOWNS + _unknown(known)[..., None] * (_FALSE_UNKNOWNS_AMONG_TRUE - _FALSE_UNKNOWNS)
    excess = scores.novelty - UNKNOWN_ABOVE
    spread = scores.novelty.std(-1, correction=0).clamp(max=_MOST_SPREAD) + 1e-3
    pinball = _mean_of_known(torch.maximum((1 - share) * excess, -share * excess), known)
    collapse = (_LEAST_TYPICAL_NOVELTY - _mean_of_known(scores.novelty.clamp(max=1), known)).relu()
    return closed * (surprise + bias) + 3 * pinball / spread + 10 * collapse.square()


def _mean_of_known(values: Tensor, known: Tensor) -> Tensor:
    return (values * known).sum(-1) / known.sum(-1).clamp(min=1)


def _ranking_loss(novelty: Tensor, known: Tensor) -> Tensor:
    """Return a loss that is least if the images of unknown classes lie beyond the others."""
    if known.all() or not known.any():
        return torch.zeros(())
    ahead = (novelty[~known, None] - novelty[known]) / (novelty.std(correction=0) + 1e-3)
    return 1.5 * _unknown(known).sqrt() * softplus(-4 * ahead).mean()


def _unknown(known: Tensor) -> Tensor:
    """Return 0 if every image is of a known class, and up to 1 if a third or more are not."""
    return (3 * (~known).float().mean(-1)).clamp(max=1)
