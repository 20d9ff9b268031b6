"""Episodic training of a method's head, on the embeddings of a frozen trunk."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from fewshot_gui.methods import UNKNOWN_ABOVE
from fewshot_gui.methods.contract import Method, Scores, Support
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.episodes import UNKNOWN, Episode, draw_episode, vary_difficulty

_LEARNING_RATE = 0.06
# The share of a known class's images that the threshold aims to leave beyond it. More are worth losing
# where there are unknown ones to catch.
_FALSE_UNKNOWNS = 0.015
_FALSE_UNKNOWNS_AMONG_TRUE = 0.07


def meta_train(
    method: Method, datasets: Sequence[Dataset], steps: int, seed: int = 0, report: Report = ignore
) -> Method:
    """Train it in place, on one episode a step, from each data set in turn."""
    random = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(method.requires_grad_().parameters(), _LEARNING_RATE, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 1.5 * (1 - step / steps)))
    for step in range(steps):
        dataset = vary_difficulty(datasets[step % len(datasets)], datasets, random)
        optimiser.zero_grad()
        episode_loss(method, dataset, draw_episode(dataset.labels.numpy(), random)).backward()
        if torch.nn.utils.clip_grad_norm_(method.parameters(), 1.0).isfinite():
            optimiser.step()
        schedule.step()
        report(Progress("Training", step + 1, steps, "episode"))
    return method.requires_grad_(False)


def episode_loss(method: Method, dataset: Dataset, episode: Episode) -> Tensor:
    embeddings = dataset.embeddings[episode.images]
    space = method.prepare(embeddings[: episode.prepared])
    points = torch.cat([space.points, space.place(embeddings[episode.prepared :])])
    losses = []
    for task in episode.tasks:
        classifier = method.fit(space, Support(points[task.examples], task.labels, task.ways))
        losses.append(_task_loss(classifier.score(points[task.queries]), task.answers))
    return torch.stack(losses).sum() if losses else points.sum() * 0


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
