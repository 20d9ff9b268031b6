"""Comparing methods on a project's own examples."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.trials import Comparison
from fewshot_gui.methods import METHODS
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.choice import require_whole_images
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.results import Results

if TYPE_CHECKING:
    from fewshot_gui.training.comparison import CrossValidation


def compare_methods(pipeline: Pipeline, report: Report = ignore) -> Callable[[], Comparison]:
    """Return the work of cross-validating each method on the examples, beginning with the one in use."""
    validation, in_use = cross_validation(pipeline.results()), pipeline.choice.method

    def compare() -> Comparison:
        summaries = {name: card.summary for name, card in METHODS.items()}
        comparison = Comparison("Comparing", 0, len(METHODS), "method", summaries=summaries)
        for done, method in enumerate(sorted(METHODS, key=lambda name: name != in_use)):
            comparison = replace(comparison, task=f"Trying {method}", done=done)
            report(comparison)
            try:
                comparison = replace(comparison, trials=(*comparison.trials, validation.trial(method)))
            except FewshotError as error:
                if method == in_use:  # there is nothing to compare the others with
                    raise
                comparison = replace(comparison, failures=(*comparison.failures, (method, str(error))))
        return comparison

    return compare


def cross_validation(results: Results) -> "CrossValidation":
    """Return a cross-validation on the examples of these results. Any thread may run its trials."""
    import torch

    from fewshot_gui.methods.space import LANDMARKS
    from fewshot_gui.training.comparison import CrossValidation

    model, embeddings, yes = results.predictor.model, results.predictor.embeddings, results.training_set.yes
    require_whole_images("Comparing methods", model.framing, exclusive=results.rule.exclusive)
    if not results.fit or not len(yes.slots):
        raise FewshotError("Comparing methods needs a folder that has been read, and some examples.")
    slots = np.unique(results.slots[results.slots >= 0])
    if len(slots) < SMALL_FOLDER:
        slots = np.union1d(slots, yes.slots)
    folder = embeddings.load(np.random.default_rng(0).permutation(slots)[:LANDMARKS])
    labels = np.unique(yes.classes, return_inverse=True)[1]
    pool, examples, classes = map(torch.from_numpy, (folder, embeddings.load(yes.slots), labels))
    sequences = None if results.groups is None else results.sequences_of(yes.slots)
    return CrossValidation(model, pool, examples, classes, sequences)
