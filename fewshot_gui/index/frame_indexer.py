"""Getting a fixed camera's frames embedded: first their times, then their batches."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import EmbeddingResult, Model
from fewshot_gui.images import Scan
from fewshot_gui.index.catalog import NO_SLOT, Catalog, FileKey
from fewshot_gui.index.embedding_queue import Key
from fewshot_gui.index.frame_embedder import BatchResult, FrameEmbedder
from fewshot_gui.index.frame_plan import Detection, FramePlan
from fewshot_gui.index.headers import Headers
from fewshot_gui.index.indexer import Indexer
from fewshot_gui.items import Image
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.sequences import Sequences

_QUICKLY_TIMED = 64  # files


class FrameIndexer(Indexer):
    """A frame whose batch has changed keeps its old embedding until the new one is there.

    `layout` gives the catalog's sequences, and its detections by row.
    """

    _embedder: FrameEmbedder

    def __init__(
        self, folder: Path, model: Model, layout: Callable[[], tuple[Sequences, Mapping[int, Detection]]]
    ) -> None:
        super().__init__(folder, model, FrameEmbedder)
        self._layout = layout
        self._timer = ThreadPoolExecutor(1, "times")
        self._timing: Future[NDArray[np.void]] | None = None
        self._untimed = np.zeros(0, np.int64)
        self._listed: Catalog | None = None

    def close(self) -> None:
        self._listed = None
        self._timer.shutdown(cancel_futures=True)
        super().close()

    def list_files(
        self, files: Scan, expected: Iterable[Image], errors: Mapping[tuple[str, int], str]
    ) -> None:
        old = self._listed
        super().list_files(files, expected, errors)
        catalog = self._listed = self.catalog
        if old and len(embedded := np.flatnonzero(old.slots >= 0)):
            embedded = embedded[old.digests[embedded].argsort()]
            at = embedded[old.digests[embedded].searchsorted(catalog.digests).clip(max=len(embedded) - 1)]
            catalog.slots[:] = np.where(old.digests[at] == catalog.digests, old.slots[at], NO_SLOT)
        self._timing, self._untimed = None, catalog.unidentified()
        if len(self._untimed) <= _QUICKLY_TIMED:
            self._take_times(Headers(catalog).read(self._untimed))

    def arrange(self) -> bool:
        """Plan the batches again if need be, and queue the frames that lack their embedding.

        Return False while the frames' times are not known.
        """
        if len(self._untimed):
            return False
        catalog, (sequences, detections), plan = self.catalog, self._layout(), self._embedder.plan
        if not (plan and plan.follows(catalog, sequences, detections)):
            plan = self._embedder.plan = FramePlan(catalog, sequences, detections)
            slots = self.embeddings.slots(plan.keys())
            catalog.slots[slots >= 0] = slots[slots >= 0]
            waiting = sequences.order[(catalog.present & (slots < 0))[sequences.order]]
            self.queue.set_files(map(catalog.key, waiting.tolist()))
            self.queue.move_to_front(self._examples)
            self.version += 1
        self._embedder.progress = self.progress()
        return True

    def embed_all(self, report: Report) -> None:
        self._wait_for_plan(report)
        super().embed_all(report)

    def embed_examples(self) -> None:
        self._wait_for_plan(ignore)
        super().embed_examples()

    def poll(self) -> None:
        if len(self._untimed):
            read, check = Headers(self.catalog).read, partial(self._require_listed, self.catalog)
            self._timing = self._timing or self._timer.submit(read, self._untimed, check)
            if self._timing.done():
                self._take_times(self._timing.result())
        if self.arrange():
            super().poll()

    def _wait_for_plan(self, report: Report) -> None:
        self._take_times(Headers(self.catalog).read(self._untimed, report))
        self.arrange()

    def _take_times(self, headers: NDArray[np.void]) -> None:
        self.record_times(self._untimed, headers["captured"])
        self._untimed = self._untimed[:0]

    def _require_listed(self, catalog: Catalog, _: Progress) -> None:
        if catalog is not self._listed:
            raise CancelledError

    def _note(self, result: EmbeddingResult[Key]) -> None:
        plan, batch = self._embedder.plan, result.batch if isinstance(result, BatchResult) else None
        super()._note(result)
        if isinstance(result, BatchResult) and batch and plan:
            keys: list[FileKey] = [batch.catalog.key(row) for row in batch.rows.tolist()]
            for key, each in zip(keys, result.results, strict=True):
                super()._note(EmbeddingResult(key, each.digest, each.captured, each.slot, each.error))
            if batch in plan.batches:
                self.queue.discard(keys)
            self._embedder.progress = self.progress()
