"""Keeps a method prepared on a folder and fitted to its answers, as both change.

It loads torch only once there are embeddings.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.prediction.training_set import Slots, TrainingSet

if TYPE_CHECKING:
    from fewshot_gui.backbones.torch_trunk import Trunk
    from fewshot_gui.methods.contract import Method
    from fewshot_gui.prediction.fit import Fit, Heads
    from fewshot_gui.prediction.prepared_folder import PreparedFolder
    from fewshot_gui.review.layout import MapLayout


class Predictor:
    """Prepares on a thread of its own. Meanwhile it fits on the folder as it was last prepared."""

    def __init__(self, model: Model, method: str, embeddings: Embeddings) -> None:
        self.model, self.method, self.embeddings = model, method, embeddings
        self.prepared: PreparedFolder | None = None
        self._thread = ThreadPoolExecutor(1, "prepare")
        self._preparing: Future[PreparedFolder] | None = None
        self._checked: tuple[Slots, bool] | None = None
        self._fit: Fit | None = None

    @property
    def preparing(self) -> bool:
        return self._preparing is not None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def prepare(self, folder: Path, slots: Slots, *, final: bool, wait: bool) -> None:
        """Prepare again if the folder's images have changed enough. `final` says that no more are coming."""
        self._collect(wait=wait)
        same = self._checked and self._checked[1] == final and np.array_equal(self._checked[0], slots)
        if same or self._preparing or not (slots >= 0).any():
            return
        if not (self._loading.done() or wait):
            return
        method = self._loading.result()
        from fewshot_gui.prediction.prepared_folder import PreparedFolder, cache_file

        self._checked, file = (slots.copy(), final), cache_file(method, self.embeddings, folder)
        distinct = np.flatnonzero(np.bincount(slots[slots >= 0]))
        if self.prepared is None:
            self.prepared = PreparedFolder.restore(method, self.embeddings, file)
        if self.prepared is None or not self.prepared.suits(distinct, final=final):
            self._preparing = self._thread.submit(
                PreparedFolder.prepare, method, self.embeddings, distinct, file
            )
            self._collect(wait=wait)

    def wait_until_loaded(self) -> None:
        """Wait for torch and the method, without which `prepare` does nothing unless it is told to wait."""
        self._loading.exception()

    def wait_until_prepared(self) -> None:
        """Wait for the first preparation, if it is under way."""
        self._collect(wait=self.prepared is None)

    def fit(self, slots: Slots, given: TrainingSet) -> "Fit | None":
        """Return a fit that can score these slots, or None without a prepared folder, examples or words."""
        if (prepared := self.prepared) is None:
            return None
        from fewshot_gui.prediction.detector_fit import DetectorFit
        from fewshot_gui.prediction.fit import Fit

        for each in (slots, given.yes.slots, given.no.slots):
            prepared.extend(each)
        if not len(given.yes.slots) and not given.words:
            return None
        kind = Fit if given.exclusive and not self.model.framing.tiled else DetectorFit
        last = self._fit if self._fit and type(self._fit) is kind and self._fit.prepared is prepared else None
        if not last or kind.key(last.given) != kind.key(given):
            self._fit = kind(self._heads, prepared, given, last)
        return self._fit

    def fit_without(self, fit: "Fit", slots: Slots) -> "Fit | None":
        """Return a fit like another, but without the answers to these images. Any thread may call it."""
        given = fit.given.without(slots)
        return (
            type(fit)(self._heads, fit.prepared, given, None) if len(given.yes.slots) or given.words else None
        )

    @cached_property
    def map_layout(self) -> "MapLayout":
        """The map of the folder, which holds still from one fit to the next."""
        from fewshot_gui.review.layout import MapLayout

        return MapLayout()

    @cached_property
    def trunk(self) -> "Trunk":
        """The trunk in float, for heat maps, which need its gradients."""
        from fewshot_gui.backbones.torch_trunk import build_trunk

        return build_trunk(self.model)

    @cached_property
    def _loading(self) -> "Future[Method]":
        return self._thread.submit(lambda: self._heads.method)

    @cached_property
    def _heads(self) -> "Heads":
        from fewshot_gui.prediction.fit import Heads

        return Heads(self.model, self.method)

    def _collect(self, *, wait: bool) -> None:
        if self._preparing and (wait or self._preparing.done()):
            preparing, self._preparing = self._preparing, None
            self.prepared = preparing.result()
