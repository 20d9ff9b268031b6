"""The frames of fixed cameras, each embedded by what has changed in it."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Embedder, EmbeddingResult, Model
from fewshot_gui.index.embedding_queue import QueueKey
from fewshot_gui.index.headers import Headers
from fewshot_gui.index.runner import Task
from fewshot_gui.items import NO_SLOT, FileTable, Floats, ItemKind, Mask, Scan
from fewshot_gui.progress import Report, ignore
from fewshot_gui.sequences.change import presence_in
from fewshot_gui.sources.frame_embedder import BatchResult, FrameEmbedder
from fewshot_gui.sources.frame_plan import FramePlan
from fewshot_gui.sources.source import ItemSource, SourceContext

_TIMED_AT_ONCE = 64  # the most files whose times are read without the runner
_LOADED_AT_ONCE = 4096  # embeddings


class Frames(ItemSource):
    """Reads the frames' times, plans batches from their sequences, and embeds a batch at a time.

    A frame whose batch has changed keeps its old embedding until the new one is there. With tiles, or a
    trunk that gives no patch tokens, frames are embedded as any images are.
    """

    kind = ItemKind("frame", "frames", has_sequences=True)

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        embedder = self.indexer.embedder
        self._batch_embedder = embedder if isinstance(embedder, FrameEmbedder) else None
        self._earlier_files: FileTable | None = None
        self._untimed = np.zeros(0, np.int64)  # the files whose times the plan waits for
        self._presence = np.zeros(0, np.int64), np.zeros(0, np.float32)  # after the slots that it is of
        self._timing: Task[NDArray[np.void]] | None = None

    @classmethod
    def model_for(cls, model: Model) -> Model:
        return model.for_fixed_camera()

    def embedder_type(self) -> type[Embedder]:
        return FrameEmbedder if self.context.model.fixed_camera else Embedder

    def presence(self) -> Floats | None:
        """Return each frame's presence. It is the same array until an embedding changes."""
        slots = self.files.slots
        if self._batch_embedder is None:
            return None
        old_slots, old = self._presence
        if np.array_equal(slots, old_slots):
            return old
        present, is_new = np.full(len(slots), np.nan, np.float32), slots != NO_SLOT
        if len(slots) == len(old_slots):
            is_same = slots == old_slots
            present[is_same], is_new = old[is_same], is_new & ~is_same
        new_rows = np.flatnonzero(is_new)
        for start in range(0, len(new_rows), _LOADED_AT_ONCE):
            rows = new_rows[start : start + _LOADED_AT_ONCE]
            present[rows] = presence_in(self.indexer.embeddings.load(slots[rows]))
        self._presence = slots.copy(), present
        return present

    def list_files(self, scan: Scan) -> None:
        super().list_files(scan)
        if self._batch_embedder is None:
            return
        if self._earlier_files is not None:
            _keep_slots(self._earlier_files, self.files)
        self._earlier_files = self.files
        self._untimed = self.files.unidentified()
        self._stop_timing()
        if len(self._untimed) <= _TIMED_AT_ONCE:
            self._take_times(Headers(self.files).read(self._untimed))

    def update_queue(self) -> None:
        """Group the frames and plan their batches again if need be, and queue those without an embedding."""
        self.items.sequences = sequences = self.context.group_frames(self.items)
        embedder = self._batch_embedder
        if embedder is None or len(self._untimed):
            return
        files, detections = self.files, self.context.detections()
        if embedder.plan is None or not embedder.plan.follows(files, sequences, detections):
            embedder.plan = FramePlan(files, sequences, detections)
            slots = self.indexer.embeddings.slots(embedder.plan.keys())
            files.slots[slots != NO_SLOT] = slots[slots != NO_SLOT]
            is_waiting = files.present & (slots == NO_SLOT) & ~_beside_unread_clips(files)
            self.indexer.queue_files(sequences.order[is_waiting[sequences.order]])
            self.indexer.version += 1
        embedder.progress = self.indexer.progress()

    def embed(self, report: Report) -> None:
        self._wait_for_plan(report)
        super().embed(report)

    def embed_examples(self) -> None:
        self._wait_for_plan(ignore)
        super().embed_examples()

    def collect(self) -> None:
        if self._timing and self._timing.done():
            self._take_times(self._timing.result())
        self.update_queue()
        super().collect()

    def resume(self) -> None:
        if not len(self._untimed):
            super().resume()
        elif self._timing is None:
            self._timing = self.context.runner.submit(
                "Timing", partial(Headers(self.files).read, self._untimed)
            )

    def record(self, result: EmbeddingResult[QueueKey]) -> None:
        super().record(result)
        embedder = self._batch_embedder
        if isinstance(result, BatchResult) and embedder and embedder.plan:
            for frame in result.frames:
                super().record(frame)
            if result.batch in embedder.plan.batches:
                self.indexer.queue.discard(frame.key for frame in result.frames)
            embedder.progress = self.indexer.progress()

    def _wait_for_plan(self, report: Report) -> None:
        self._take_times(Headers(self.files).read(self._untimed, report))
        self.update_queue()

    def _take_times(self, headers: NDArray[np.void]) -> None:
        self.indexer.record_times(self._untimed, headers["captured"])
        self._untimed = np.zeros(0, np.int64)
        self._stop_timing()

    def _stop_timing(self) -> None:
        if self._timing:
            self._timing.cancel()
        self._timing = None


def _beside_unread_clips(files: FileTable) -> Mask:
    """Return which frames share a folder with a clip that is still to come, and will change their batch."""
    folders = {path.rpartition("/")[0] for path in files.scan.unread_clips}
    return np.array([name in folders for name in files.subfolders], bool)[files.subfolder]


def _keep_slots(old: FileTable, new: FileTable) -> None:
    """Give each new row the embedding that its content had in the old table."""
    embedded = np.flatnonzero(old.slots != NO_SLOT)
    if not len(embedded):
        return
    embedded = embedded[old.digests[embedded].argsort()]
    places = old.digests[embedded].searchsorted(new.digests).clip(max=len(embedded) - 1)
    nearest = embedded[places]
    new.slots[:] = np.where(old.digests[nearest] == new.digests, old.slots[nearest], NO_SLOT)
