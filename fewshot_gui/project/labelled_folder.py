"""A folder's files, joined to the answers that the project file holds for them."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan, read_file
from fewshot_gui.index.catalog import NO_SLOT, Catalog
from fewshot_gui.index.indexer import Indexer
from fewshot_gui.index.location import describe
from fewshot_gui.index.watcher import same_files
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.answer_table import AnswerTable, ClassSummary
from fewshot_gui.project.camera_traps import SequenceCache
from fewshot_gui.project.relinking import displaced, follow_content
from fewshot_gui.project.tag_table import TagSummary, TagTable
from fewshot_gui.sequences import Sequences
from fewshot_gui.storage.store import Store, optional_write


class LabelledFolder:
    """Keeps `answers` on the right rows of `catalog`, as the answers change and files move."""

    answers: AnswerTable
    _tags: TagTable

    def __init__(self, store: Store, folder: Path, files: Scan, model: Model) -> None:
        self.indexer = Indexer(folder, model)
        self._store = store
        self._relinked = self._reconciled = False  # since the last scan
        self._classes: tuple[ClassSummary, ...] = ()
        self._sequences = SequenceCache()
        self._start(files)

    @property
    def catalog(self) -> Catalog:
        return self.indexer.catalog

    @property
    def classes(self) -> tuple[ClassSummary, ...]:
        """The same object for as long as they do not change."""
        self.update()
        if (classes := self.answers.classes(self._store.state)) != self._classes:
            self._classes = classes
        return self._classes

    @property
    def tags(self) -> tuple[TagSummary, ...]:
        """The same object for as long as they do not change."""
        self.update()
        return self._tags.summaries(self._store.state)

    @property
    def sequences(self) -> Sequences | None:
        """Those of a camera-trap project. The same object for as long as they do not change."""
        return self._sequences.get(self._store.state, self.catalog)

    def content(self, path: str) -> bytes:
        """Return an example's file, or its copy if there is no such file."""
        row, image = self.catalog.row(path), self._store.state.image_at.get(path)
        if row is not None and self.catalog.present[row]:
            return read_file(self.catalog.folder / path)
        if image is None or image not in self._store.state.copies:
            raise FewshotError(f"{path} is missing, and the project has no copy of it.")
        return self._store.copy(image)

    def example_slots(self) -> NDArray[np.int64]:
        """Return the embedding of each of `answers.examples`: that of its file, or else that of its copy."""
        examples, copies = self.answers.examples, self._store.state.copies
        slots, has_file = np.empty(len(examples), np.int64), examples["has_file"]
        slots[has_file] = self.catalog.slots[examples["row"][has_file]]
        digests = (copies.get(item, b"") for item in examples["item"][~has_file].tolist())
        slots[~has_file] = [self.indexer.copy_slots.get(digest, NO_SLOT) for digest in digests]
        return slots

    def take_scan(self, files: Scan) -> None:
        if not same_files(files, self.catalog.files):
            self._start(files)

    def update(self) -> None:
        """Take in the answers that have changed, and the files whose content has become known."""
        touched, state, catalog = self._store.take_touched(), self._store.state, self.catalog
        if touched is not None:
            for row in catalog.take_newly_identified():
                known = state.image_with.get(catalog.digest(row)), state.image_at.get(catalog.paths[row])
                touched.update(filter(None, known))
        if touched is None or (touched and not self.answers.update(state, touched)):
            self._list(catalog.files)
        elif touched:
            self._tags.update(state, touched)
            self._queue_examples()

    def locate(self, report: Report = ignore, *, also_missing: bool = False) -> None:
        """Find where the stored images are without waiting for the model, by hashing what it takes.

        With `also_missing`, it looks again for those that were missing before.
        """
        if self._relinked and not also_missing:
            return
        state, catalog = self._store.state, self.catalog
        catalog.hash_files((row for row in map(catalog.row, state.image_at) if row is not None), report)
        moved = any(not image.missing for image in displaced(state, catalog))
        if moved or (also_missing and not catalog.present.all()):
            catalog.hash_files(catalog.unidentified().tolist(), report)
        self._relink()
        self.update()

    def reconcile(self) -> None:
        """Take in what has been embedded. Once that is all, store what was renamed, edited or unreadable."""
        if not self._reconciled and not len(self.indexer.queue):
            self._reconciled = True
            self._relink()
            errors: dict[tuple[str, int], str] = {
                self.catalog.key(row): why for row, why in self.catalog.errors.items()
            }
            if errors != self._store.unreadable():
                with optional_write():
                    self._store.put_unreadable(errors)
        self.update()

    def _start(self, files: Scan) -> None:
        self._relinked = self._reconciled = False
        self._list(files)
        if files.paths:
            self._store.note("folder", describe(self._store.database.file, self.catalog.folder, files))

    def _list(self, files: Scan) -> None:
        state = self._store.state
        self._store.take_touched()
        expected = (image for image in state.answered_images() if not image.outside_path)
        self.indexer.list_files(files, expected, self._store.unreadable())
        self.answers = AnswerTable(self.catalog)
        self.answers.update(state, state.answers.keys() & state.images.keys())
        self._tags = TagTable(self.catalog)
        self._tags.update(state, state.tagged)
        self._queue_examples()

    def _queue_examples(self) -> None:
        waiting, copies = self.answers.examples[self.example_slots() == NO_SLOT], self._store.state.copies
        rows, items = waiting["row"][waiting["has_file"]], waiting["item"][~waiting["has_file"]]
        readers = {copies[item]: partial(self._store.copy, item) for item in items.tolist() if item in copies}
        self.indexer.queue_examples(dict.fromkeys(rows.tolist()), readers)

    def _relink(self) -> None:
        self._relinked, store = True, self._store
        while self.catalog.files.paths:  # an empty folder is more likely a drive that is not connected
            images, scan = follow_content(store.state, self.catalog)
            if (not images and scan == store.state.last_scan) or store.relink(images, scan):
                return
