"""What every kind of item does: list a file's items, and have them embedded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Embedder, EmbeddingResult, Model
from fewshot_gui.images import UnreadableImage
from fewshot_gui.images.crops import shortest_side
from fewshot_gui.index.clip_reader import ClipReader
from fewshot_gui.index.embedding_queue import QueueKey
from fewshot_gui.index.indexer import FileParts, Indexer
from fewshot_gui.index.runner import Runner
from fewshot_gui.items import Box, FileTable, Floats, ImageStatus, ItemKind, ItemTable, Rows, Scan
from fewshot_gui.items.box import Crop
from fewshot_gui.items.file_table import NO_DIGEST
from fewshot_gui.items.item_table import NO_BOX
from fewshot_gui.items.objects import NO_SIZE, Detection, box_array
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.storage.store import Store


@dataclass(frozen=True)
class SourceContext:
    """What a source may use of its project. Each function returns the same object until a value changes."""

    store: Store
    folder: Path
    model: Model
    runner: Runner
    group_frames: Callable[[ItemTable], Sequences]  # by the project's stations, clocks and gap
    detections: Callable[[], Mapping[int, Detection]]  # by row


class ItemSource:
    """A kind of item. Unless a subclass says otherwise, each file is one item, embedded on its own."""

    kind: ClassVar[ItemKind]
    file_status: NDArray[np.int8]  # the `ImageStatus` of each file; one that needs no search is done

    def __init__(self, context: SourceContext) -> None:
        self.context = context
        self.indexer = Indexer(context.folder, self.kind, context.model, context.runner, self.embedder_type())
        self.clip_reader = ClipReader(context.folder, context.runner)

    @property
    def files(self) -> FileTable:
        return self.indexer.files

    @property
    def items(self) -> ItemTable:
        return self.indexer.items

    @property
    def progress(self) -> Progress | None:
        """How far the work that adds embeddings has come, or None if there is none."""
        queue = self.indexer.queue
        decoding = self.clip_reader.progress(self.files.scan)
        return decoding or queue.preparation or (self.indexer.progress() if len(queue) else None)

    @property
    def is_settled(self) -> bool:
        """Whether the method should be prepared on exactly the rows that are embedded now."""
        return not self.progress

    @property
    def is_reading_screen(self) -> bool:
        """Whether the user is looking at an item that the background is working on."""
        return self.indexer.is_reading_screen

    def presence(self) -> Floats | None:
        """Return how surely each item shows a subject, from 0 to 1 or NaN, if the source can tell."""
        return None

    @classmethod
    def model_for(cls, model: Model) -> Model:
        """Return a project's model as it embeds this kind of item."""
        return model

    def embedder_type(self) -> type[Embedder]:
        """Return the class that turns queued files and crops into embeddings."""
        return Embedder

    def embedding_tasks(self, file: int, boxes: Sequence[Box]) -> list[Crop]:
        """Return what the embedder gets for each of these boxes in a file."""
        path, smallest = self.files.full_path(file), shortest_side(boxes)
        return [Crop(path, box, smallest, len(boxes)) for box in boxes]

    def close(self) -> None:
        self.indexer.close()

    def list_files(self, scan: Scan) -> None:
        """Start new tables. Labelled files that the scan did not find keep a row."""
        store = self.context.store
        expected = (image for image in store.state.answered_images() if not image.outside_path)
        self.indexer.list_files(scan, expected, store.unreadable())
        self.file_status = np.full(len(self.files), ImageStatus.DONE, np.int8)

    def update_items(self, images: set[int], files: Iterable[int]) -> Rows | None:
        """Follow edits to some stored images, and the new digests of some files.

        Return the new row of each old row, or None if the rows stay as they are.
        """
        return None

    def update_queue(self) -> None:
        """Follow the project's settings, and queue the items whose embeddings they have outdated."""

    def show(self, path: str | None) -> None:
        """Note which file a person has open, if any."""

    def embed(self, report: Report) -> None:
        """Embed whatever has no embedding, and wait for it."""
        if len(self.indexer.queue):
            self._record_all(self.indexer.queue.drain(report), report)

    def embed_examples(self) -> None:
        """Embed the examples that have no embedding, and wait for them."""
        waiting = self.indexer.waiting_examples()
        if waiting:
            self.indexer.queue.move_to_front(waiting)
            self._record_all(self.indexer.queue.drain(ignore, len(waiting)))

    def require_examples(self) -> None:
        """Raise if a search has nothing to look for."""

    def search(self, report: Report, *, again: bool) -> None:
        """Look for items in the files that were never searched, or `again` in all, and wait for them."""

    def collect(self) -> None:
        """Take in what the runner has finished."""
        results = self.indexer.queue.collect()
        if results:
            self._record_all(results)

    def resume(self) -> None:
        """Give the runner the work that is left."""
        self.indexer.queue.resume()

    def record(self, result: EmbeddingResult[QueueKey]) -> None:
        """Take in one result of the embedder."""
        self.indexer.record(result)

    def _record_all(self, results: Iterable[EmbeddingResult[QueueKey]], report: Report = ignore) -> None:
        self.indexer.renew_times()
        for result in results:
            self.record(result)
            report(self.indexer.progress())


class PartSource(ItemSource, ABC):
    """A kind of item of which a file holds any number. A subclass writes `parts_of`."""

    @abstractmethod
    def parts_of(self, file: int) -> FileParts:
        """Return the items of a row of `files`. It may raise `UnreadableImage`.

        It is called again when the file's digest becomes known, and when reading the file fails.
        """

    def no_parts(self, file: int) -> FileParts:
        """Return the items of a file that is not known yet: none, or one row that says it is unreadable."""
        boxes = box_array([NO_BOX] if file in self.files.errors else [])
        return FileParts(
            self.files.digest(file) or NO_DIGEST, NO_SIZE, boxes, np.ones(len(boxes), np.float32)
        )

    def list_files(self, scan: Scan) -> None:
        super().list_files(scan)
        self.indexer.start_parts()
        self._unlisted = set(range(len(self.files)))
        self._unreadable: set[int] = set()

    def update_items(self, images: set[int], files: Iterable[int]) -> Rows | None:
        return self._list_parts(self._take_changed_files(files))

    def _take_changed_files(self, identified: Iterable[int]) -> set[int]:
        """Return the files that are new to the table, have been read, or have gained or lost an error."""
        changed = {*self._unlisted, *identified, *(self._unreadable ^ self.files.errors.keys())}
        self._unlisted, self._unreadable = set(), set(self.files.errors)
        return changed

    def _list_parts(self, files: Iterable[int]) -> Rows | None:
        by_file = {}
        for file in sorted(files):
            try:
                by_file[file] = self.parts_of(file)
            except UnreadableImage:  # the embedder gives the reason
                by_file[file] = self.no_parts(file)
        changed, moved = self.indexer.set_parts(by_file)
        for file in changed:
            if self.files.present[file] and file not in self.files.errors and self.indexer.unembedded(file):
                self._queue_parts(file)
        return moved

    def _queue_parts(self, file: int) -> None:
        boxes = {}
        for row in self.indexer.unembedded(file):
            box = self.items.box(row)
            if box:
                boxes[row] = box
        for row, task in zip(boxes, self.embedding_tasks(file, list(boxes.values())), strict=True):
            self.indexer.queue.add(self.indexer.key(row), task)
