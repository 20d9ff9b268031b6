"""Getting a project's images embedded by one model, and keeping its labels on the right files."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Cache, Embedder, EmbeddingResult, Model
from fewshot_gui.images import Scan
from fewshot_gui.index.catalog import NO_SLOT, Catalog, FileKey
from fewshot_gui.index.embedding_queue import CopyKey, EmbeddingQueue, Key
from fewshot_gui.items import Image
from fewshot_gui.methods.table import SMALL_FOLDER
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.answer_table import AnswerTable
from fewshot_gui.project.copies import make_copies, uncopied
from fewshot_gui.project.relinking import displaced, follow_content
from fewshot_gui.project.snapshot import NO_ROW
from fewshot_gui.storage.store import Store, optional_write


class Indexer:
    """Joins the folder, the cache and the stored labels into rows."""

    def __init__(self, store: Store, folder: Path, files: Scan, model: Model) -> None:
        self.version = 0  # rises whenever a row changes
        self._store = store
        self._model = model
        self._cache = Cache()
        self.embeddings = self._cache.embeddings(model)
        self.queue = EmbeddingQueue(folder, Embedder(model, self._cache))
        self._copy_slots: dict[bytes, int] = {}
        self._copier = ThreadPoolExecutor(1, "copies")
        self._copying: Future[dict[int, bytes]] | None = None
        self._copy_tried: set[Image] = set()
        self._copies_checked = -1  # the store's version
        self._hashed: dict[FileKey, bytes] = {}
        self.take_scan(folder, files)

    def close(self) -> None:
        self._copier.shutdown(cancel_futures=True)
        self.queue.close()
        self.embeddings.close()

    def take_scan(self, folder: Path, files: Scan) -> None:
        """Start from a new scan."""
        self._relinked = self._reconciled = False
        self._relist(folder, files)

    def _relist(self, folder: Path, files: Scan) -> None:
        state, known = self._store.state, self._cache.recall(folder, files)
        self._store.take_touched()
        expected = (image for image in state.answered_images() if not image.outside_path)
        self.catalog = Catalog(
            folder, files, known, self.embeddings.slots(known.digests), expected, self._hashed
        )
        self._stored_errors = self._store.unreadable()
        for (path, version), reason in self._stored_errors.items():
            if (row := self._row(FileKey(path, version))) is not None and self.catalog.slots[row] == NO_SLOT:
                self.catalog.errors[row] = reason
        # Unreadable files are tried again: the cause, such as a missing decoder, may have gone.
        self.queue.set_files(map(self.catalog.key, self.catalog.unread().tolist()))
        self.answers = AnswerTable(self.catalog)
        self.answers.update(state, state.answers.keys() & state.images.keys())
        self._changed()

    def follow_store(self) -> None:
        """Bring the rows up to date with the labels."""
        touched, state = self._store.take_touched(), self._store.state
        if touched is not None:
            for row in self.catalog.take_newly_identified():
                known = (
                    state.image_with.get(self.catalog.digest(row)),
                    state.image_at.get(self.catalog.paths[row]),
                )
                touched.update(filter(None, known))
        if touched is None or (touched and not self.answers.update(state, touched)):
            self._relist(self.catalog.folder, self.catalog.files)
        elif touched:
            self._changed()

    def example_slots(self) -> NDArray[np.int64]:
        """Return the embedding of each of `answers.examples`: that of its file, or else that of its copy."""
        examples = self.answers.examples
        slots, has_file = np.empty(len(examples), np.int64), examples["has_file"]
        slots[has_file] = self.catalog.slots[examples["row"][has_file]]
        digests = (self._store.state.copies.get(item, b"") for item in examples["item"][~has_file].tolist())
        slots[~has_file] = list(map(self._copy_slots.get, digests, repeat(NO_SLOT)))
        return slots

    def embedded(self) -> tuple[NDArray[np.int64], NDArray[np.void]]:
        """Return the slots and digests to prepare a method on. Outside examples join a small folder."""
        catalog, examples = self.catalog, self.answers.examples
        if len(catalog.files.paths) >= SMALL_FOLDER:
            return catalog.slots, catalog.digests
        outside = (examples["row"] == NO_ROW) & ((slots := self.example_slots()) != NO_SLOT)
        digests = b"".join(self._store.state.copies[item] for item in examples["item"][outside].tolist())
        return np.append(catalog.slots, slots[outside]), np.append(
            catalog.digests, np.frombuffer(digests, "V16")
        )

    def prioritise(self, rows: Iterable[int]) -> None:
        """Read these next, after the examples."""
        self.queue.hurry([self.catalog.key(row) for row in rows if row < len(self.catalog)])
        self.queue.hurry(self._unread_examples)

    def progress(self) -> Progress:
        total = len(self.catalog.files.paths)
        return Progress("Reading", max(total - len(self.queue), 0), total)

    def embed_all(self, report: Report) -> None:
        try:
            for result in self.queue.drain(report):
                self._take_in(result)
                report(self.progress())
        finally:
            self._after_reading()

    def embed_examples(self) -> None:
        if waiting := [key for key in self._unread_examples if key in self.queue]:
            self.queue.hurry(waiting)
            for result in self.queue.drain(ignore, len(waiting)):
                self._take_in(result)
            self._after_reading()

    def collect(self) -> None:
        """Take in what the background has read."""
        if reads := self.queue.collect():
            for result in reads:
                self._take_in(result)
            self._after_reading()

    def locate(self, report: Report = ignore, *, also_missing: bool = False) -> None:
        """Find where the recorded pictures are without waiting for the model, by hashing what it takes.

        With `also_missing`, it looks again for labelled pictures that were missing before.
        """
        if self._relinked and not also_missing:
            return
        state, catalog = self._store.state, self.catalog
        rows = (row for path in state.image_at if (row := catalog.row(path)) is not None)
        catalog.hash_files(rows, report)
        if any(not image.missing for image in displaced(state, catalog)) or (
            also_missing and not catalog.present.all()
        ):
            catalog.hash_files(catalog.unidentified().tolist(), report)
        self._relink()
        self.follow_store()

    def reconcile(self) -> None:
        """Once every file has been read, record those that were renamed, edited or unreadable."""
        if self._reconciled or len(self.queue):
            return
        self._reconciled = True
        self._relink()
        with optional_write():
            errors: dict[tuple[str, int], str] = {
                self.catalog.key(row): why for row, why in self.catalog.errors.items()
            }
            if errors != self._stored_errors:
                self._store.put_unreadable(errors)
                self._stored_errors = errors
        self.follow_store()

    def keep_copies(self, *, wait: bool) -> None:
        """Store the copies that are ready, and start on those that are missing."""
        self._store_copies(wait=wait)
        if self._copying or self._copies_checked == self._store.version:
            return
        self._copies_checked = self._store.version
        if wanted := [
            image for image in uncopied(self._store.state, self.answers) if image not in self._copy_tried
        ]:
            self._copy_tried.update(wanted)
            self._copying = self._copier.submit(make_copies, self.catalog.folder, wanted, self._model)
            self._store_copies(wait=wait)

    def _store_copies(self, *, wait: bool) -> None:
        if self._copying and (wait or self._copying.done()):
            copying, self._copying = self._copying, None
            if copies := copying.result():
                with optional_write():
                    self._store.put_copies(copies)

    def _changed(self) -> None:
        """Put the examples that have no embedding at the head of the backlog."""
        self.version += 1
        waiting = self.answers.examples[self.example_slots() == NO_SLOT][["item", "row", "has_file"]].tolist()
        self._unread_examples = [
            key for each in dict.fromkeys(waiting) if (key := self._queue_example(*each))
        ]
        self.queue.hurry(self._unread_examples)

    def _queue_example(self, image: int, row: int, has_file: bool) -> Key | None:
        if has_file:
            return self.catalog.key(row)
        digest = self._store.state.copies.get(image)
        if digest is None or digest in self._copy_slots:
            return None
        if (slot := self.embeddings.slot(digest)) != NO_SLOT:
            self._copy_slots[digest] = slot
            return None
        if (key := CopyKey(digest)) not in self.queue:
            self.queue.add_copy(key, self._store.copy(image))
        return key

    def _take_in(self, result: EmbeddingResult[Key]) -> None:
        if isinstance(result.key, CopyKey):
            self._copy_slots[result.key.digest] = result.slot
        elif (row := self._row(result.key)) is not None:
            self.catalog.record(row, result.digest, result.captured, result.slot, result.error)

    def _after_reading(self) -> None:
        self.version += 1
        self.catalog.captured = self.catalog.captured.copy()  # a new object tells the views
        self.follow_store()

    def _relink(self) -> None:
        """An empty folder is more likely a drive that is not connected, so it changes no record."""
        self._relinked = True
        while self.catalog.files.paths:
            images, scanned = follow_content(self._store.state, self.catalog)
            if (not images and scanned == self._store.state.last_scan) or self._store.relink(images, scanned):
                return

    def _row(self, key: FileKey) -> int | None:
        row = self.catalog.row(key.path)
        return row if row is not None and self.catalog.versions[row] == key.version else None
