"""Adapting the model of a project in the window by itself, once there are enough labels for it to pay."""

import logging
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import EVERYDAY_MODELS, Cache, Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.runner import Priority, Runner, Task
from fewshot_gui.parallel import spare_cores
from fewshot_gui.prediction.predictor import Predictor
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.preparation import ADAPTING
from fewshot_gui.storage.store import optional_write

_log = logging.getLogger(__name__)

_LEAST_EXAMPLES = 800
_MOST_EXAMPLES = 4000  # at the last attempt. Another would learn from no more.
_LEAST_UNLABELLED = 500
_IDLE_SECONDS = 20  # a step of training is too long to fit between two answers


class AutomaticAdaptation:
    """Adapts while nobody is working, and again each time the examples have doubled.

    Adapters that pass their check are no undo step, so that undo goes on taking back a person's own work.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._task: Task[bytes | None] | None = None
        self._run: AdaptationRun | None = None
        self._choice = pipeline.choice  # that the task was started for
        self._examples = 0  # at the last attempt

    def poll(self) -> bool:
        """Start or end an attempt if it is time to. Return whether the project's model has changed."""
        task = self._task
        if task is None:
            if self._is_due():
                self._start()
            return False
        if not task.done():
            return False
        self._task = None
        try:
            weights = task.result()
        except CancelledError:  # by a change of model or folder, after which it may start again
            self._examples = 0
            return False
        except FewshotError as error:
            _log.warning("Adapting failed, so the model stays as it is: %s", error)
            weights = None
        return self._conclude(weights)

    def _is_due(self) -> bool:
        pipeline = self._pipeline
        if pipeline.runner.idle_seconds < _IDLE_SECONDS:
            return False
        settings = pipeline.store.state.settings
        last = max(self._examples, settings.examples_at_last_adapting)
        examples = self._count_examples()
        if examples < max(_LEAST_EXAMPLES, 2 * last) or last >= _MOST_EXAMPLES:
            return False
        # Adapters that a person asked for stay. A sample's intervals need a trunk that has not seen it.
        is_allowed = settings.adapts_by_itself and settings.adapters is None and not settings.samples
        is_possible = (
            settings.model in EVERYDAY_MODELS
            and pipeline.kind.can_adapt
            and not (pipeline.kind.has_sequences or settings.multi_label or settings.framing.tiled)
            and not (pipeline.problem or pipeline.reading_behind or pipeline.store.database.read_only)
        )
        is_worthwhile = len(pipeline.images.items) - examples >= _LEAST_UNLABELLED
        return is_allowed and is_possible and is_worthwhile and pipeline.preparation.is_finished

    def _count_examples(self) -> int:
        return int(np.count_nonzero(self._pipeline.images.answers.examples["yes"]))

    def _start(self) -> None:
        pipeline = self._pipeline
        self._examples = self._count_examples()
        self._choice = pipeline.choice
        try:
            run = self._run = AdaptationRun(pipeline, spare_cores())
        except FewshotError as error:
            _log.info("The model is not adapted: %s", error)
            return
        items = pipeline.images.items
        digests = pipeline.predictor.embeddings.digests(items.slots[items.slots >= 0])
        model = pipeline.model.unadapted
        work = partial(_adapt_and_prepare, run, model, pipeline.choice.method, items.folder, digests)
        self._task = pipeline.runner.submit(ADAPTING, work, Priority.LOW, idle_seconds=_IDLE_SECONDS)

    def _conclude(self, weights: bytes | None) -> bool:
        pipeline, store = self._pipeline, self._pipeline.store
        if pipeline.choice != self._choice or store.state.settings.samples:
            return False
        if weights and self._run:
            self._run.keep_tested_predictions(weights)
        with optional_write():
            row = store.put_adapters(weights) if weights else None
            with store.changing_settings() as settings:
                settings.examples_at_last_adapting = self._examples
                if row:
                    settings.automatic_adapters = self._choice.model, row
        pipeline.sync()
        return pipeline.choice != self._choice


def _adapt_and_prepare(
    run: AdaptationRun, model: Model, method: str, folder: Path, digests: NDArray[np.void], report: Report
) -> bytes | None:
    """Return adapters if they help, with the folder embedded and prepared, so that the change is quick."""
    weights, outcome = run.run(report)
    _log.info("%s", outcome)
    if not outcome.kept:
        return None
    report(Progress("Preparing", 0, 0))
    adapted = model.adapted(weights)
    with Cache().embeddings(adapted) as embeddings:
        predictor = Predictor(adapted, method, embeddings, Runner())
        predictor.prepare(folder, embeddings.slots(digests), final=True, wait=True)
    return weights
