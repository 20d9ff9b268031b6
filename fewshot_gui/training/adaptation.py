"""Adapting a trunk to one folder, and checking whether that helped.

Up to a quarter of the examples is held out. Adapters are tuned on the rest and, if those are few, on the
unlabelled images that they classify most surely.
Then the project's method classifies the held-out examples without the adapters,
and with them beside the frozen trunk, through the runtime that embeds the folder. The adapters that were
checked are returned: training again on every example would give others, which nothing had checked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch.nn.functional import one_hot

from fewshot_gui.backbones import Cache, Embedder, Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import load_method
from fewshot_gui.methods.calibration import corrected_logits
from fewshot_gui.methods.confidence import (
    ConfidenceEvidence,
    TestedPredictions,
    embedding_hashes,
    fit_correction,
    log_odds_of_likeliest,
)
from fewshot_gui.methods.contract import Method, Scores, Space, Support
from fewshot_gui.parallel import torch_threads
from fewshot_gui.progress import Progress, Report
from fewshot_gui.sequences.folds import Numbers
from fewshot_gui.training.adaptation_recipe import (
    SIGNIFICANCE,
    UNLABELLED,
    AdaptationRecipe,
    hold_out,
    require_examples,
)
from fewshot_gui.training.adaptation_tuning import TuningImages, tune
from fewshot_gui.training.datasets import read_crops

Source = Path | bytes

_FOLDS = 4  # of the held-out examples; each is classified with the others in the support


@dataclass(frozen=True)
class HeldOutCheck:
    """The results of the held-out examples. Row 0 is without the adapters, and row 1 with them."""

    right: Tensor  # [2, H] bool
    brier: Tensor  # [2, H], the squared error of the probabilities, or its mean in each sequence
    tested: TestedPredictions = field(default_factory=TestedPredictions.none)  # with the adapters

    @property
    def p_value(self) -> float:
        """The one-sided paired t-test that the Brier score fell.

        A sign test on right and wrong would need five wins and no loss, which few examples rarely give.
        """
        gains = (self.brier[0] - self.brier[1]).double()
        return float(stats.t.sf(gains.mean() / (gains.std() + 1e-12) * len(gains) ** 0.5, len(gains) - 1))

    @property
    def helps(self) -> bool:
        """Whether more are right, and the probabilities are significantly better."""
        before, after = self.right.sum(1).tolist()
        return bool(after > before and self.p_value <= SIGNIFICANCE)


@dataclass(frozen=True)
class _Images:
    """Distinct readable images, in order of their hashes, which says nothing about their classes."""

    sources: list[Source]
    labels: Tensor  # [N] int64, or UNLABELLED
    embeddings: Tensor  # [N, D]
    places: Numbers  # [N] among the images that were given


def adapt(
    model: Model,
    method: str,
    images: Sequence[tuple[Source, int]],
    recipe: AdaptationRecipe,
    report: Report,
    sequences: Numbers | None = None,
) -> tuple[bytes, HeldOutCheck]:
    """Return adapters for `model` and their check. Each image has a class number or `UNLABELLED`.

    With the images' `sequences`, nothing is learned from any frame of a sequence that is held out.
    """
    head = load_method(model, method)
    frozen = _embed(model, images, "Looking at the folder", report, recipe.threads)
    sequences = None if sequences is None else sequences[frozen.places]
    require_examples(frozen.labels.numpy(), sequences)
    labels, labelled = frozen.labels.clone(), frozen.labels != UNLABELLED
    class_numbers, labels[labelled] = labels[labelled].unique(return_inverse=True)
    frozen = replace(frozen, labels=labels)
    crops = read_crops(model, frozen.sources, report, recipe.threads) if head.uses_crops else None
    space = head.prepare(frozen.embeddings, crops)
    held = torch.from_numpy(hold_out(labels.numpy(), recipe.most_examples, sequences))
    unit = torch.arange(len(labels)) if sequences is None else torch.from_numpy(sequences)

    eligible = ~labelled & ~torch.isin(unit, unit[held])
    trusted = recipe.trusted_for(int((labelled & ~held).sum()))
    guesses = surest(_classify(head, space, labels.masked_fill(held, UNLABELLED)).logits, eligible, trusted)
    targets = torch.where(labelled & ~held, labels, guesses)
    training_set = _training_set(model.first, frozen, targets, report)
    with torch_threads(recipe.threads):
        weights = tune(model.first, training_set, recipe, report)

    again = list(zip(frozen.sources, labels.tolist(), strict=True))
    adapted = _embed(model.adapted(weights), again, "Checking", report, recipe.threads)
    if not torch.equal(adapted.labels, labels):
        raise FewshotError("Images changed while the model was being adapted. Adapt it again.")
    adapted_head = load_method(model.adapted(weights), method)
    adapted_space = adapted_head.prepare(adapted.embeddings, crops)
    _, place, sizes = unit[held].unique(return_inverse=True, return_counts=True)
    before = _held_out_scores(head, space, labels, held, place)
    after = _held_out_scores(adapted_head, adapted_space, labels, held, place)
    corrected = [_corrected(scores, labels[held]) for scores in (before, after)]
    probabilities = torch.stack(corrected).softmax(2)
    errors = probabilities - one_hot(labels[held], probabilities.shape[2])
    brier = torch.zeros(2, len(sizes)).index_add(1, place, errors.square().sum(2)) / sizes
    tested = TestedPredictions(
        digests=np.array(embedding_hashes(adapted.embeddings[held].numpy()), "V16"),
        class_ids=class_numbers[after.logits.argmax(1)].numpy(),
        log_odds=log_odds_of_likeliest(after.logits.numpy()),
        novelty=after.novelty.numpy(),
        example_counts=np.full(len(place), int(labelled.sum())),
    )
    return weights, HeldOutCheck(probabilities.argmax(2) == labels[held], brier, tested)


def surest(logits: Tensor, eligible: Tensor, share: float) -> Tensor:
    """Return [N] pseudo-labels for the surest share of each predicted class, and else `UNLABELLED`.

    A share of each class, because one threshold for all would leave out the hard classes.
    """
    best, classes = logits.topk(2)
    order = (best[:, 1] - best[:, 0]).argsort(stable=True)
    labels = torch.full((len(logits),), UNLABELLED)
    for label in range(logits.shape[1]):
        rows = order[(eligible & (classes[:, 0] == label))[order]]
        labels[rows[: int(share * len(rows))]] = label
    return labels


def _training_set(model: Model, images: _Images, targets: Tensor, report: Report) -> TuningImages:
    """Load the images that have a target."""
    rows, pixels = (targets != UNLABELLED).nonzero()[:, 0], []
    for done, row in enumerate(rows.tolist()):
        report(Progress("Loading images", done, len(rows)))
        pixels.append(model.pixels(model.decode(images.sources[row]).image))
    given = images.labels[rows] != UNLABELLED
    embeddings = images.embeddings[rows, : sum(model.parts)]
    return TuningImages(torch.from_numpy(np.stack(pixels)), embeddings, targets[rows], given)


def _held_out_scores(method: Method, space: Space, labels: Tensor, held: Tensor, unit: Tensor) -> Scores:
    """Return the scores of H examples, each from nearly the whole support, as the project will use it.

    Held-out examples with the same number in `unit`, shape [H], leave the support together.
    """
    fold = torch.full_like(labels, -1).masked_scatter(held, unit % _FOLDS)
    logits = torch.zeros(len(labels), int(labels.max()) + 1)
    novelty = torch.zeros(len(labels))
    for number in fold[held].unique():
        rows = fold == number
        scores = _classify(method, space, labels.masked_fill(rows, UNLABELLED))
        logits[rows], novelty[rows] = scores.logits[rows], scores.novelty[rows]
    return Scores(logits[held], novelty[held])


def _corrected(scores: Scores, answers: Tensor) -> Tensor:
    """Return logits with the confidence that a project would give them, once it had these answers."""
    evidence = ConfidenceEvidence(
        log_odds=log_odds_of_likeliest(scores.logits.numpy()),
        novelty=scores.novelty.numpy(),
        is_right=(scores.logits.argmax(1) == answers).numpy(),
        was_met=np.ones(len(answers), bool),
        is_alone=np.zeros(len(answers), bool),
        weights=np.ones(len(answers), np.float32),
    )
    return corrected_logits(scores, fit_correction(evidence, ConfidenceEvidence.none(), None))


def _classify(method: Method, space: Space, labels: Tensor) -> Scores:
    """Return the scores of all N rows, from those that have a label."""
    known = labels != UNLABELLED
    support = Support(space.points[known], labels[known], int(labels.max()) + 1)
    return method.fit(space, support).score(space.points)


def _embed(
    model: Model, images: Sequence[tuple[Source, int]], task: str, report: Report, threads: int | None
) -> _Images:
    """Embed images through the cache. Of identical images one stays, and a labelled one if there is any."""
    cache = Cache()
    found = []
    with cache.embeddings(model) as embeddings, Embedder(model, cache, threads) as embedder:
        for done, read in enumerate(embedder.embed(enumerate(source for source, _ in images), report), 1):
            report(Progress(task, done, len(images)))
            if not read.error:
                found.append((read.digest, images[read.key][1], read.key, read.slot))
        distinct = {digest: rest for digest, *rest in sorted(found)}
        labels, keys, slots = np.array(list(distinct.values()), np.int64).reshape(-1, 3).T
        sources = [images[key][0] for key in keys]
        return _Images(sources, torch.tensor(labels), torch.from_numpy(embeddings.load(slots)), keys)
