"""Drawing training tasks from data sets, and putting them to a method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import torch
from torch import Tensor

from fewshot_gui.methods import UNKNOWN_ABOVE
from fewshot_gui.methods.contract import Classifier, Method, Scores, Space, Support
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.review.suggestions import choose_questions, doubt
from fewshot_gui.training.datasets import Dataset
from fewshot_gui.training.domains import vary
from fewshot_gui.training.episodes import Episode, Task, draw_episode

_ROUNDS_OF_QUESTIONS = 5
_UNDAMPED_EVERY = 5  # episodes
_LARGE_SET = 2000  # images


@dataclass(frozen=True)
class Solution:
    """A method's answer to a task."""

    task: Task  # with the method's questions answered
    classifier: Classifier
    scores: Scores  # of the queries


@dataclass(frozen=True)
class PreparedTask:
    """A task whose folder a method has prepared."""

    method: Method
    space: Space
    points: Tensor  # of all the episode's images
    task: Task

    def solve(self) -> Solution:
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
    large = [each for each in datasets if len(each.labels) > _LARGE_SET]
    for dataset, hard in cycle([*((each, False) for each in datasets), *((each, True) for each in large)]):
        varied = vary(dataset, datasets, random, hard=hard)
        yield varied, draw_episode(varied.labels.numpy(), random)


def prepare_tasks(method: Method, dataset: Dataset, episode: Episode) -> list[PreparedTask]:
    embeddings = dataset.embeddings[episode.images]
    # The window sorts a folder before its crops are read, and a small folder has none.
    is_damped = episode.prepared >= SMALL_FOLDER and episode.prepared % _UNDAMPED_EVERY != 0
    space = method.prepare(embeddings[: episode.prepared], dataset.crops if is_damped else None)
    points = torch.cat([space.points, space.place(embeddings[episode.prepared :])])
    return [PreparedTask(method, space, points, task) for task in episode.tasks]
