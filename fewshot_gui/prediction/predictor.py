"""Keeps a method prepared on a folder and fitted to its answers, as both change.

It loads torch only once there are embeddings.
"""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.backbones.random_crops import load_crops
from fewshot_gui.index.runner import Runner, Task
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.prediction.confidence_tests import ConfidenceTests, SequencesOf
from fewshot_gui.prediction.training_set import BoxSizes, Slots, TrainingSet

if TYPE_CHECKING:
    from fewshot_gui.backbones.torch_trunk import Trunk
    from fewshot_gui.methods.contract import Crops, Method
    from fewshot_gui.prediction.fit import Fit, Heads
    from fewshot_gui.prediction.prepared_folder import PreparedFolder
    from fewshot_gui.review.layout import MapLayout


class Predictor:
    """Prepares on the runner. Meanwhile it fits on the folder as it was last prepared."""

    def __init__(self, model: Model, method: str, embeddings: Embeddings, runner: Runner) -> None:
        self.model = model
        self.method = method
        self.embeddings = embeddings
        self.prepared: PreparedFolder | None = None
        self.sizes = BoxSizes()
        self.confidence_tests = ConfidenceTests(embeddings, runner, is_adapted=model.adapters is not None)
        self._runner = runner
        self._preparation: Task[PreparedFolder] | None = None
        self._only_damps = False  # the preparation under way is of the same images as the last
        self._slots: Slots | None = None  # that `prepare` last looked at
        self._is_final: bool | None = None
        self._fit: Fit | None = None
        self._fit_key: object = None

    @property
    def version(self) -> object:
        """Differs whenever the same answers may give another fit."""
        return self, self.prepared, self.confidence_tests.version

    @property
    def preparing(self) -> bool:
        """Whether it is being prepared on other images."""
        return self._preparation is not None and not self._only_damps

    @property
    def is_up_to_date(self) -> bool:
        """Whether it has been prepared on the folder as `prepare` last saw it, and that was final."""
        return bool(self.prepared and self._is_final and not self._preparation)

    def is_current(self, slots: Slots) -> bool:
        """Return whether it has been prepared on these slots, though perhaps not damped yet."""
        return self._slots is not None and np.array_equal(self._slots, slots) and not self.preparing

    def close(self) -> None:
        self.confidence_tests.close()

    def prepare(self, folder: Path, slots: Slots, *, final: bool, wait: bool) -> None:
        """Prepare again if the folder's images have changed enough. `final` says that no more are coming.

        A final preparation is damped with those of the folder's crops that the cache holds.
        """
        self._collect(wait=wait)
        self.confidence_tests.poll()
        is_checked = self._is_final == final and self.is_current(slots)
        if is_checked or self._preparation or not (slots >= 0).any():
            return
        if not (self._loading.done() or wait):
            return
        method = self._loading.result()
        from fewshot_gui.prediction.prepared_folder import PreparedFolder, cache_file

        self._slots = slots.copy()
        self._is_final = final
        file = cache_file(method, self.embeddings, folder)
        distinct = np.flatnonzero(np.bincount(slots[slots >= 0]))
        self.prepared = self.prepared or PreparedFolder.restore(method, self.embeddings, file)
        self._only_damps = self.prepared is not None and self.prepared.suits(distinct, final=final)
        crops = self._cached_crops(distinct) if final else None
        if self.prepared and self._only_damps and (not crops or len(crops.whole) <= self.prepared.crop_count):
            return
        work = partial(PreparedFolder.prepare, method, self.embeddings, distinct, crops, file)
        self._preparation = self._runner.submit("Preparing", lambda _: work())
        self._collect(wait=wait)

    def take_space(self, data: bytes, *, wait: bool) -> bool:
        """Use a space that `PreparedFolder.dump_space` gave. Return False if it does not fit the method."""
        self.confidence_tests.poll()
        is_taken = self.prepared is not None and self.prepared.is_borrowed
        if is_taken or not (self._loading.done() or wait):
            return True
        method = self._loading.result()
        from fewshot_gui.prediction.prepared_folder import PreparedFolder

        prepared = PreparedFolder.load_space(self.model, method, self.embeddings, data)
        if prepared:
            self.prepared = prepared
            self._preparation = self._slots = self._is_final = None
        return prepared is not None

    def uses_crops(self, images: int) -> bool:
        """Return whether a folder of so many images is damped. It waits for the method to load."""
        is_whole = not (self.model.framing.tiled or self.model.fixed_camera)
        return is_whole and images >= SMALL_FOLDER and self._loading.result().uses_crops

    def notice_crops(self) -> None:
        """Make the next `prepare` look in the cache again."""
        self._is_final = None

    def wait_until_loaded(self) -> None:
        """Wait for torch and the method, without which `prepare` does nothing unless it is told to wait."""
        self._loading.future.exception()

    def wait_until_prepared(self) -> None:
        """Wait for the first preparation, if it is under way."""
        self._collect(wait=self.prepared is None)

    def fit(
        self, slots: Slots, given: TrainingSet, sequences_of: SequencesOf | None, *, wait: bool
    ) -> "Fit | None":
        """Return a fit that can score these slots, or None without a prepared folder, examples or words.

        With `wait`, its confidence is final. Otherwise `version` may change again.
        """
        prepared = self.prepared
        if prepared is None:
            return None
        from fewshot_gui.prediction.detector_fit import DetectorFit
        from fewshot_gui.prediction.fit import Fit

        prepared.extend(slots)
        prepared.extend(given.answered_slots)
        if not len(given.yes.slots) and not given.words:
            self._fit = self._fit_key = None
            return None
        kind = Fit if given.exclusive and not self.model.framing.tiled else DetectorFit
        key = kind, kind.key(given), prepared, self.confidence_tests.version
        if key == self._fit_key:
            return self._fit

        last = self._fit
        if last:
            self.confidence_tests.record(last, given)
        if last and (type(last) is not kind or last.prepared is not prepared):
            last = None
        fit_to = partial(kind, self._heads, prepared, last=None)
        fit = kind(self._heads, prepared, given, last)
        fit.correction = self.confidence_tests.correction(fit, fit_to, sequences_of, wait=wait)
        self._fit = fit
        self._fit_key = key
        return self._fit

    def fit_without(self, fit: "Fit", slots: Slots) -> "Fit | None":
        """Return a fit like another, but without the answers to these images. Any thread may call it."""
        given = fit.given.without(slots)
        if not len(given.yes.slots) and not given.words:
            return None
        return type(fit)(self._heads, fit.prepared, given, None)

    @cached_property
    def map_layout(self) -> "MapLayout":
        """The map of the folder, which holds still from one fit to the next."""
        from fewshot_gui.review.layout import MapLayout

        return MapLayout()

    @cached_property
    def trunk(self) -> "Trunk":
        """The first trunk in float, for heat maps, which need its gradients."""
        from fewshot_gui.backbones.torch_trunk import build_trunk

        return build_trunk(self.model.first)

    @cached_property
    def _loading(self) -> "Task[Method]":
        return self._runner.submit("Loading the method", lambda _: self._heads.method)

    @cached_property
    def _heads(self) -> "Heads":
        from fewshot_gui.prediction.fit import Heads

        return Heads(self.model, self.method)

    def _cached_crops(self, slots: Slots) -> "Crops | None":
        if not self.uses_crops(len(slots)):
            return None
        import torch

        from fewshot_gui.methods.contract import Crops

        whole, cropped = load_crops(self.model, self.embeddings, slots)
        if len(cropped) < SMALL_FOLDER:
            return None
        return Crops(torch.from_numpy(whole), torch.from_numpy(cropped))

    def _collect(self, *, wait: bool) -> None:
        if self._preparation and (wait or self._preparation.done()):
            preparation, self._preparation = self._preparation, None
            self.prepared = preparation.result()
