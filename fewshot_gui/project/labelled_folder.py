"""A folder's files, joined to the answers that the project file holds for them."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan, read_file
from fewshot_gui.images.crops import Crop
from fewshot_gui.index.catalog import NO_SLOT, Catalog
from fewshot_gui.index.headers import Headers
from fewshot_gui.index.indexer import Indexer
from fewshot_gui.index.location import describe
from fewshot_gui.index.watcher import same_files
from fewshot_gui.items import Box
from fewshot_gui.items.objects import object_digest
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project.answer_table import AnswerTable, ClassSummary, Table
from fewshot_gui.project.camera_traps import SequenceCache
from fewshot_gui.project.relinking import displaced, follow_content
from fewshot_gui.project.tag_table import TagSummary, TagTable
from fewshot_gui.sequences import Sequences
from fewshot_gui.storage.store import Store, optional_write


class LabelledFolder:
    """Keeps `answers` on the right rows of `catalog`, as the answers change and files move."""

    answers: AnswerTable
    _tags: TagTable

    def __init__(
        self, store: Store, folder: Path, files: Scan, model: Model, indexer: Indexer | None = None
    ) -> None:
        self.indexer = indexer or Indexer(folder, model)
        self._display = model.framing.display
        self._store = store
        self._relinked = self._reconciled = False  # since the last scan
        self._classes: tuple[ClassSummary, ...] = ()
        self.sequence_cache = SequenceCache()
        self._start(files)

    @property
    def catalog(self) -> Catalog:
        """The rows that are labelled."""
        return self.indexer.rows

    @property
    def files(self) -> Catalog:
        return self.indexer.catalog

    @property
    def progress(self) -> Progress | None:
        """How far the work that adds embeddings has come, or None if there is none."""
        queue = self.indexer.queue
        return queue.preparation or (self.indexer.progress() if len(queue) else None)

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
        return self._tags.summaries(self._store.state, self.catalog)

    @property
    def sequences(self) -> Sequences | None:
        """Those of a camera-trap project. The same object for as long as they do not change."""
        return self.sequence_cache.get(self._store.state, self.catalog)

    def read_times(self, report: Report = ignore) -> None:
        """Read the capture times of the files that have not been embedded. This needs no model."""
        rows = self.files.untimed()
        self.indexer.record_times(rows, Headers(self.files).read(rows, report)["captured"])

    @property
    def is_settled(self) -> bool:
        """Whether the method should be prepared on exactly the rows that are embedded now."""
        return not self.progress

    @property
    def is_awaited(self) -> bool:
        """Whether the user is looking at an image that the background is working on."""
        return self.indexer.is_awaited

    def close(self) -> None:
        self.indexer.close()

    def embed(self, report: Report) -> None:
        """Embed whatever has no embedding, and wait for it."""
        self.indexer.embed_all(report)
        self.reconcile()

    def poll(self) -> None:
        """Take in what the background has embedded, and keep it going."""
        self.indexer.poll()
        self.reconcile()

    def content(self, path: str) -> bytes:
        """Return an example's file, or its copy if there is no such file."""
        row, image = self.files.row(path), self._store.state.image_at.get(path)
        if row is not None and self.files.present[row]:
            return read_file(self.files.folder / path)
        if image is None or image not in self._store.state.copies:
            raise FewshotError(f"{path} is missing, and the project has no copy of it.")
        return self._store.copy(image)

    def example_slots(self) -> NDArray[np.int64]:
        """Return the embedding of each of `answers.examples`: that of its file, or else that of its copy."""
        examples = self.answers.examples
        slots, has_file = np.empty(len(examples), np.int64), examples["has_file"]
        slots[has_file] = self.catalog.slots[examples["row"][has_file]]
        digests = self.copy_digests(examples[~has_file])
        slots[~has_file] = [self.indexer.copy_slots.get(digest, NO_SLOT) for digest in digests]
        return slots

    def copy_digests(self, examples: Table) -> list[bytes]:
        """Return the digest of each example's copy, or of its box in that. It is empty if there is none."""
        copies, items = self._store.state.copies, examples[["image", "item"]].tolist()
        found = ((copies.get(image, b""), self._box(image, item)) for image, item in items)
        return [object_digest(copy, box) if copy and box else copy for copy, box in found]

    def take_scan(self, files: Scan) -> None:
        if not same_files(files, self.catalog.files):
            self._start(files)

    def update(self) -> None:
        """Take in the answers that have changed, and the files whose content has become known."""
        touched, state, catalog = self._store.take_touched(), self._store.state, self.files
        identified = catalog.take_newly_identified()
        if touched is not None:
            for row in identified:
                known = state.image_with.get(catalog.digest(row)), state.image_at.get(catalog.paths[row])
                touched.update(filter(None, known))
        if touched is None or not self._take_in(touched, identified):
            self._list(catalog.files)

    def locate(self, report: Report = ignore, *, also_missing: bool = False) -> None:
        """Find where the stored images are without waiting for the model, by hashing what it takes.

        With `also_missing`, it looks again for those that were missing before.
        """
        if self._relinked and not also_missing:
            return
        state, catalog = self._store.state, self.files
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
                self.files.key(row): why for row, why in self.files.errors.items()
            }
            if errors != self._store.unreadable():
                with optional_write():
                    self._store.put_unreadable(errors)
        self.update()

    def _start(self, files: Scan) -> None:
        self._relinked = self._reconciled = False
        self._list(files)
        if files.paths:
            location = describe(self._store.database.file, self.catalog.folder, files)
            if location != self._store.state.settings.folder:
                with optional_write(), self._store.changing_settings() as settings:
                    settings.folder = location

    def _list(self, files: Scan) -> None:
        state = self._store.state
        self._store.take_touched()
        expected = (image for image in state.answered_images() if not image.outside_path)
        self.indexer.list_files(files, expected, self._store.unreadable())
        self.answers = AnswerTable(self.catalog)
        self._tags = TagTable(self.files)
        self._take_in(set(state.images), ())
        self._queue_examples()

    def _take_in(self, images: set[int], identified: Iterable[int]) -> bool:
        """Follow these images' answers and these files' new digests. Return False if rows are lacking."""
        if not images:
            return True
        complete = self.answers.update(self._store.state, images)
        self._tags.update(self._store.state, images)
        self._queue_examples()
        return complete

    def _queue_examples(self) -> None:
        waiting = self.answers.examples[self.example_slots() == NO_SLOT]
        rows, copied = waiting["row"][waiting["has_file"]], waiting[~waiting["has_file"]]
        items = zip(self.copy_digests(copied), copied[["image", "item"]].tolist(), strict=True)
        readers = {digest: partial(self._copy, *item) for digest, item in items if digest}
        self.indexer.queue_examples(dict.fromkeys(rows.tolist()), readers)

    def _box(self, image: int, item: int) -> Box | None:
        return next(
            (each.box for each in self._store.state.box_items.get(image, ()) if each.id == item), None
        )

    def _copy(self, image: int, item: int) -> bytes | Crop:
        data, box = self._store.copy(image), self._box(image, item)
        return Crop(data, box) if box else data

    def _relink(self) -> None:
        self._relinked, store = True, self._store
        while self.catalog.files.paths:  # an empty folder is more likely a drive that is not connected
            images, scan = follow_content(store.state, self.files)
            if (not images and scan == store.state.last_scan) or store.relink(images, scan):
                return
