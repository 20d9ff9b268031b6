"""Getting the files of a folder embedded by one model."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Cache, Embedder, EmbeddingResult, Model
from fewshot_gui.images import Scan
from fewshot_gui.images.crops import Crop
from fewshot_gui.index.catalog import NO_SLOT, Catalog, FileKey
from fewshot_gui.index.embedding_queue import CopyKey, EmbeddingQueue, Key
from fewshot_gui.items import Image
from fewshot_gui.progress import Progress, Report, ignore


class Indexer:
    """Keeps a catalog of the folder, and fills in its embeddings from the cache and the queue."""

    catalog: Catalog

    def __init__(self, folder: Path, model: Model, embedder: type[Embedder] = Embedder) -> None:
        self.version = 0  # rises whenever the rows or the examples change
        self.copy_slots: dict[bytes, int] = {}  # the embeddings of images that are not files, by digest
        self._folder = folder
        self._cache = Cache()
        self.embeddings = self._cache.embeddings(model)
        self._embedder = embedder(model, self._cache)
        self.queue = EmbeddingQueue(folder, self._embedder)
        self._hashed: dict[FileKey, bytes] = {}
        self._examples: list[Key] = []
        self._on_screen: list[Key] = []

    @property
    def rows(self) -> Catalog:
        """The catalog of what is labelled: the files, unless a subclass lists objects."""
        return self.catalog

    def close(self) -> None:
        self.queue.close()
        self.embeddings.close()

    def list_files(
        self, files: Scan, expected: Iterable[Image], errors: Mapping[tuple[str, int], str]
    ) -> None:
        """Start a new catalog. `errors` says why files could not be read before, by path and version."""
        known = self._cache.recall(self._folder, files)
        slots = self.embeddings.slots(known.digests)
        self.catalog = catalog = Catalog(self._folder, files, known, slots, expected, self._hashed)
        for key, reason in errors.items():
            if (row := self._row(FileKey(*key))) is not None and catalog.slots[row] == NO_SLOT:
                catalog.errors[row] = reason
        # Unreadable files are tried again: the cause, such as a missing decoder, may have gone.
        self.queue.set_files(map(catalog.key, catalog.unembedded().tolist()))

    def queue_examples(self, rows: Iterable[int], copies: Mapping[bytes, Callable[[], bytes | Crop]]) -> None:
        """Put these files at the head of the queue, and those copies (by digest) that the cache lacks."""
        self.version += 1
        self._examples = list(map(self._key, rows))
        for digest in copies.keys() - self.copy_slots.keys():
            if (slot := self.embeddings.slot(digest)) != NO_SLOT:
                self.copy_slots[digest] = slot
                continue
            self._examples.append(key := CopyKey(digest))
            if key not in self.queue:
                self.queue.add(key, copies[digest]())
        self.queue.move_to_front(self._examples)

    def prioritise(self, rows: Iterable[int]) -> None:
        """Embed these rows next, after the examples."""
        self._on_screen = [self._key(row) for row in rows if row < len(self.rows)]
        self.queue.move_to_front(self._on_screen)
        self.queue.move_to_front(self._examples)

    @property
    def is_awaited(self) -> bool:
        """Whether some of the rows that were last prioritised are still in the queue."""
        return any(key in self.queue for key in self._on_screen)

    def progress(self) -> Progress:
        total = len(self.catalog.files.paths)
        return Progress("Reading", max(total - len(self.queue), 0), total)

    def embed_all(self, report: Report) -> None:
        if len(self.queue):
            self._record(self.queue.drain(report), report)

    def embed_examples(self) -> None:
        if waiting := [key for key in self._examples if key in self.queue]:
            self.queue.move_to_front(waiting)
            self._record(self.queue.drain(ignore, len(waiting)))

    def poll(self) -> None:
        """Record what the queue's thread has embedded, and keep that thread going."""
        if results := self.queue.collect():
            self._record(results)
        self.queue.resume()

    def record_times(self, rows: NDArray[np.int64], times: NDArray[np.float64]) -> None:
        """Take in capture times ahead of the embeddings."""
        if np.isfinite(times).any():
            self.catalog.captured = self.catalog.captured.copy()
            self.catalog.captured[rows] = times
            self.version += 1

    def _record(self, results: Iterable[EmbeddingResult[Key]], report: Report = ignore) -> None:
        self.catalog.captured = self.catalog.captured.copy()  # a new object tells the views
        for result in results:
            self._note(result)
            self.version += 1
            report(self.progress())

    def _note(self, result: EmbeddingResult[Key]) -> None:
        if isinstance(result.key, CopyKey):
            self.copy_slots[result.key.digest] = result.slot
        elif isinstance(result.key, FileKey) and (row := self._row(result.key)) is not None:
            self.catalog.record(row, result.digest, result.captured, result.slot, result.error)

    def _key(self, row: int) -> Key:
        return self.catalog.key(row)

    def _row(self, key: FileKey) -> int | None:
        row = self.catalog.row(key.path)
        return row if row is not None and self.catalog.versions[row] == key.version else None
