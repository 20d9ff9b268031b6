"""Meta-training on whole folders, as users have them, from the embeddings of a frozen trunk."""

from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from fewshot_gui.methods.contract import Method
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.episodes import UNKNOWN, Episode, EpisodeTask, draw_episodes, prepare_tasks
from fewshot_gui.training.evaluation import classifier_on, evaluate
from fewshot_gui.training.loop import Run, optimise

_LEARNING_RATE = 0.01


def meta_train(method: Method, datasets: Sequence[Dataset], held_out: Sequence[Dataset], run: Run) -> None:
    """Train the parameters that require gradients, in place, on one episode a step."""

    def validate() -> float:
        outcomes = []
        for dataset in held_out:
            outcomes += evaluate(
                classifier_on(method, dataset.embeddings, dataset.crops), dataset, 1, draws=10
            )
        return fmean(outcome.accuracy for outcome in outcomes)

    optimise(
        method,
        {parameter: _LEARNING_RATE for parameter in method.parameters() if parameter.requires_grad},
        draw_episodes(datasets, seed=run.steps),
        lambda episode: episode_loss(method, *episode),
        run,
        validate=validate if held_out else None,
        warm_up=True,
    )
    method.requires_grad_(False)


def episode_loss(method: Method, dataset: Dataset, episode: Episode) -> Tensor:
    """Return the loss on the classes, summed over an episode's tasks."""
    solutions = (
        prepared.solve() for prepared in prepare_tasks(method, dataset, episode) if prepared.task.closed
    )
    losses = (_class_loss(solution.scores.logits, solution.task) for solution in solutions)
    return sum(losses, torch.zeros((), requires_grad=True))


def _class_loss(logits: Tensor, task: EpisodeTask) -> Tensor:
    """Return one task's loss on the queries whose class has an example."""
    is_known = task.answers != UNKNOWN
    if not is_known.any():
        return torch.zeros(())
    logits, answers = logits[is_known], task.answers[is_known]
    # A soft count of errors keeps a few hopeless images from deciding everything else. Its logits are
    # standardised, so that it has no say in the probabilities.
    centred = logits - logits.mean(1, keepdim=True)
    probabilities = (4 * centred / (centred.std(correction=0) + 1e-6)).softmax(1)
    errors = 1 - probabilities.gather(1, answers[:, None])[:, 0]
    # With a few examples of each class, all classes count alike. With many labels, all images do.
    weights = answers.bincount()[answers] ** (-0.5 if task.is_even else -0.15)
    return weights @ (cross_entropy(logits, answers, reduction="none") + 3 * errors) / weights.sum()
