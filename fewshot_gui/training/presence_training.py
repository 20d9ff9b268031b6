"""Meta-training the yes-or-no head: first its ranking, then its calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from statistics import fmean

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from fewshot_gui.methods.presence import SAMPLED_IMAGES, Presence
from fewshot_gui.methods.presence_calibration import PresenceCalibration, ScoreSummary, summarise
from fewshot_gui.progress import Progress
from fewshot_gui.training.loop import Run, optimise
from fewshot_gui.training.presence_tasks import BagFolder, PresenceTask, draw_tasks

_TASKS = 6  # a step
_LEARNING_RATE = 0.016
_RANKED = 64  # queries of yes that enter a task's loss
_CALIBRATION_TASKS = 24  # for each step of the ranking
_CALIBRATION_STEPS = 15  # likewise
_CALIBRATION_BATCH = 128
_CALIBRATION_RATE = 0.004
_QUANTILES = 64  # that stand for a task's scores of yes, and as many for those of no


@dataclass(frozen=True)
class TaskScores:
    """A ranker's scores on one task."""

    fitted_yes: Tensor
    yes: Tensor  # held out
    no: Tensor  # held out
    queries: Tensor  # in random order
    truth: Tensor  # of the queries
    views: int

    def clearer(self, random: np.random.Generator) -> "TaskScores":
        """Return these with each score moved towards the mean of its kind. Mosaics are seldom that easy."""
        high, low = self.queries[self.truth].mean(), self.queries[~self.truth].mean()
        kept = random.uniform(0.1, 0.9)
        queries = torch.lerp(torch.where(self.truth, high, low), self.queries, kept)
        scale = (self.queries.std() / (queries.std() + 1e-6)).clamp(max=3) ** random.random()

        def moved(scores: Tensor, mean: Tensor) -> Tensor:
            """Move examples. They keep more of their bias, which an easier task would not remove."""
            bias = (scores - mean).sum() / max(len(scores), 1)
            return scale * (mean + random.uniform(kept, 1) * bias + kept * (scores - mean - bias))

        examples = moved(self.fitted_yes, high), moved(self.yes, high), moved(self.no, low)
        return TaskScores(*examples, scale * queries, self.truth, self.views)

    def record(self, sampled: int) -> tuple[Tensor, ...]:
        """Return the summary from `sampled` unanswered images, then the condensed queries."""
        summary = summarise(self.fitted_yes, self.yes, self.no, self.queries[:sampled], self.views)
        return *vars(summary).values(), *_condense(self.queries, self.truth)


def train_presence(folders: Sequence[BagFolder], held_out: Sequence[BagFolder], run: Run) -> Presence:
    """Return a trained head. The held-out folders give its average precision along the way."""
    torch.default_generator.manual_seed(0)
    head, tasks = Presence(), draw_tasks(folders, seed=0)

    def scores(task: PresenceTask) -> Tensor:
        return head.rank(task.statistics, task.support)[0](task.queries)

    def loss(batch: list[PresenceTask]) -> Tensor:
        return sum(
            (_rank_loss(scores(task), task.truth) for task in batch), torch.zeros((), requires_grad=True)
        )

    def validate() -> float:
        drawn = _take(draw_tasks(held_out, seed=0), 20 * len(held_out))
        return 100 * fmean(average_precision(scores(task), task.truth) for task in drawn)

    rates = {
        parameter: _LEARNING_RATE for name, parameter in head.named_parameters() if "calibration" not in name
    }
    batches = (list(_take(tasks, _TASKS)) for _ in count())
    optimise(head, rates, batches, loss, run, validate=validate if held_out else None)
    train_calibration(head.calibration, list(score_tasks(head, folders, run)), run)
    return head.requires_grad_(False)


@torch.no_grad()
def score_tasks(head: Presence, folders: Sequence[BagFolder], run: Run) -> Iterator[TaskScores]:
    """Yield the scores of the head's ranking on new tasks."""
    total = _CALIBRATION_TASKS * run.steps
    for done, task in enumerate(_take(draw_tasks(folders, seed=1), total)):
        run.report(Progress("Calibrating", done, total, "episode"))
        ranker, held_out = head.rank(task.statistics, task.support)
        shots, views = task.support.shown.shape
        examples = ranker(task.support.yes), held_out[:shots], held_out[shots:]
        yield TaskScores(*examples, ranker(task.queries), task.truth, views)


def train_calibration(calibration: PresenceCalibration, tasks: Sequence[TaskScores], run: Run) -> None:
    """Train on each task as it is, and as if it were clearer, or its folder smaller, or both."""
    if not tasks:
        return
    random, records = np.random.default_rng(0), []
    for task in tasks:
        few = round(4 * 25 ** random.random())
        records += [
            task.record(SAMPLED_IMAGES),
            task.clearer(random).record(random.choice([few, SAMPLED_IMAGES])),
        ]
        records.append(task.record(few if random.random() < 0.4 else SAMPLED_IMAGES))
    *summaries, scores, weights = map(torch.stack, zip(*records, strict=True))
    truth = (torch.arange(2 * _QUANTILES) < _QUANTILES).float().expand(_CALIBRATION_BATCH, -1)

    def loss(rows: Tensor) -> Tensor:
        slope, intercept = calibration(ScoreSummary(*(column[rows] for column in summaries)))
        logits = slope[:, None] * scores[rows] + intercept[:, None]
        return binary_cross_entropy_with_logits(logits, truth, weights[rows])

    batches = (torch.from_numpy(random.integers(len(records), size=_CALIBRATION_BATCH)) for _ in count())
    rates = dict.fromkeys(calibration.parameters(), _CALIBRATION_RATE)
    optimise(
        calibration, rates, batches, loss, Run(_CALIBRATION_STEPS * run.steps, "Calibrating", run.report)
    )


def average_precision(scores: Tensor, truth: Tensor) -> float:
    """Return the mean, over the true items, of the precision among the items that score at least as high."""
    at_least = scores >= scores[truth][:, None]
    return float(((at_least & truth).sum(1) / at_least.sum(1)).mean())


def _take(tasks: Iterator[PresenceTask | None], draws: int) -> Iterator[PresenceTask]:
    return filter(None, islice(tasks, draws))


def _rank_loss(scores: Tensor, truth: Tensor) -> Tensor:
    """Return the mean logarithm of a soft rank of each yes among the noes."""
    ahead = (scores[~truth] - scores[truth][:_RANKED, None]) / (scores.std() + 1e-6)
    return (softplus(4 * ahead).sum(1) / truth.sum()).add(0.1).log().mean()


def _condense(scores: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """Return quantiles of the scores of yes, then of no, with the weight that each has in the loss.

    The quantiles of no are denser at the top, where the threshold of a rare class lies.
    """
    edges, share = torch.linspace(0, 1, _QUANTILES + 1), truth.float().mean()
    uneven = 1 - (1 - edges) ** 3
    yes = scores[truth].quantile((edges[1:] + edges[:-1]) / 2)
    no = scores[~truth].quantile((uneven[1:] + uneven[:-1]) / 2)
    weights = torch.cat([share * edges.diff(), (1 - share) * uneven.diff()])
    return torch.cat([yes, no]), 2 * _QUANTILES * weights
