"""Keeping a method prepared on the folder and fitted to the examples, as both change."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import save

from fewshot_gui.backbones import Embeddings, Model
from fewshot_gui.images import digest
from fewshot_gui.index.catalog import Catalog
from fewshot_gui.methods import load_method
from fewshot_gui.methods.contract import Method
from fewshot_gui.methods.folder import SMALL_FOLDER
from fewshot_gui.prediction.fit import Fit
from fewshot_gui.prediction.fitting import Fitter
from fewshot_gui.prediction.prepared_folder import PreparedFolder, Slots
from fewshot_gui.prediction.training_set import TrainingSet
from fewshot_gui.review.layout import Atlas

if TYPE_CHECKING:
    from fewshot_gui.backbones.torch_trunk import Trunk


class Scorer:
    """Prepares on a thread of its own, so that edits are answered from the last geometry meanwhile."""

    def __init__(self, model: Model, method: str, embeddings: Embeddings) -> None:
        self.prepared: PreparedFolder | None = None
        self.model = model
        self._method_name = method
        self.atlas = Atlas()
        self._embeddings = embeddings
        self._thread = ThreadPoolExecutor(1, "prepare")
        self._preparing: Future[PreparedFolder] | None = None
        self._checked: tuple[object, ...] | None = None
        self._placed: tuple[object, ...] | None = None
        self._fitted: object = None
        self._fit: Fit | None = None
        self._fitter = Fitter(model, method)

    @cached_property
    def method(self) -> Method:
        return load_method(self.model, self._method_name)

    @cached_property
    def trunk(self) -> "Trunk":
        """In float, for what needs gradients."""
        from fewshot_gui.backbones.torch_trunk import build_trunk  # loads timm

        return build_trunk(self.model)

    @property
    def preparing(self) -> bool:
        return self._preparing is not None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def follow(
        self, catalog: Catalog, outside: Callable[[], dict[bytes, int]], *, final: bool, wait: bool
    ) -> None:
        """Prepare again if the folder calls for it. `outside` gives the other examples' slots, by digest."""
        self._adopt(wait=wait)
        joining = outside() if len(catalog.files.paths) < SMALL_FOLDER else {}
        if not self._preparing and self._checked != (folder := (catalog, catalog.reads, joining, final)):
            self._checked = folder
            slots = np.append(catalog.slots, np.fromiter(joining.values(), np.int64))
            digests = np.append(catalog.digests, np.frombuffer(b"".join(joining), "V16"))
            self._start(catalog.folder, slots, digests, final=final)
            self._adopt(wait=wait)

    def fit(self, catalog: Catalog, training_set: TrainingSet) -> Fit | None:
        """None until there are both a prepared folder and something to learn from."""
        if self.prepared is None:
            return None
        if self._placed != (folder := (self.prepared, catalog, catalog.reads)):
            self._placed = folder
            self.prepared.extend(catalog.slots)
        self.prepared.extend(np.append(training_set.examples.slots, training_set.rejections.slots))
        if self._fitted != (wanted := (self.prepared, training_set.key())):
            self._fit, self._fitted = self._fitter.fit(self.prepared, training_set), wanted
        return self._fit

    def _start(self, folder: Path, slots: Slots, digests: NDArray[np.void], *, final: bool) -> None:
        read = np.flatnonzero(slots >= 0)
        slots, first = np.unique(slots[read], return_index=True)
        if not len(slots):
            return
        # One file per folder and method, so that it is replaced, and not joined, by the next.
        identity = bytes(folder) + save(self.method.state_dict())
        file = self._embeddings.folder / f"space-{digest(identity).hex()}.safetensors"
        if self.prepared is None:
            self.prepared = PreparedFolder.restore(self.method, self._embeddings, file)
        if self.prepared is None or not self.prepared.suits(slots, final=final):
            self._preparing = self._thread.submit(
                PreparedFolder.prepare, self.method, self._embeddings, slots, digests[read[first]], file
            )

    def _adopt(self, *, wait: bool) -> None:
        if self._preparing and (wait or self._preparing.done()):
            preparing, self._preparing = self._preparing, None
            self.prepared = preparing.result()
