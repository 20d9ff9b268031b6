"""A folder's items, joined to the answers that the project file holds for them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import AUTOMATIC, THUMBNAIL_SIDE, Decoded, read_file
from fewshot_gui.images.crops import CropReader
from fewshot_gui.index.headers import Headers
from fewshot_gui.index.location import describe
from fewshot_gui.index.runner import Runner
from fewshot_gui.index.watcher import same_files, scan_if_there
from fewshot_gui.items import NO_SLOT, Box, FileTable, Image, ItemTable, Scan
from fewshot_gui.items.box import Crop
from fewshot_gui.items.objects import NO_SIZE, object_digest
from fewshot_gui.items.paths import file_of, object_path
from fewshot_gui.items.summaries import ClassSummary, TagSummary
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.project import kept
from fewshot_gui.project.answer_table import AnswerTable, Table, TagTable
from fewshot_gui.project.camera_traps import FrameClocks, FrameGrouper
from fewshot_gui.project.metadata import FolderMetadata
from fewshot_gui.project.relinking import displaced, follow_content
from fewshot_gui.project.signatures import Signatures
from fewshot_gui.sources.source import SourceContext
from fewshot_gui.sources.table import source_of
from fewshot_gui.storage.store import Store, optional_write


class LabelledFolder:
    """Keeps `answers` on the right rows of `items`, as the answers change and files move."""

    answers: AnswerTable
    _tags: TagTable
    _is_relinked: bool  # since the last scan
    _is_reconciled: bool

    def __init__(
        self,
        store: Store,
        folder: Path,
        scan: Scan,
        model: Model,
        runner: Runner,
        metadata: Callable[[], FolderMetadata],
    ) -> None:
        group_frames = FrameGrouper(store, metadata)
        context = SourceContext(
            store, folder, model, runner, group_frames, lambda: metadata().tables.detections
        )
        self.source = source_of(store.state)(context)
        self.indexer = self.source.indexer
        self.signatures = Signatures(store, self.indexer.cache, model.framing.display, runner)
        self._metadata = metadata
        self._store = store
        self._model_key = model.embedding_key
        self._display = model.framing.display
        self._classes: tuple[ClassSummary, ...] = ()
        self._start(scan)

    @property
    def items(self) -> ItemTable:
        return self.indexer.items

    @property
    def files(self) -> FileTable:
        return self.indexer.files

    @property
    def progress(self) -> Progress | None:
        """How far the work that adds embeddings has come, or None if there is none."""
        return self.source.progress

    @property
    def classes(self) -> tuple[ClassSummary, ...]:
        """The classes with their examples. It is the same object until they change."""
        self.update()
        classes = self.answers.classes(self._store.state)
        if classes != self._classes:
            self._classes = classes
        return self._classes

    @property
    def tags(self) -> tuple[TagSummary, ...]:
        """The tags with their rows. It is the same object until they change."""
        self.update()
        return self._tags.summaries(self._store.state, self.items)

    def read_times(self, report: Report = ignore) -> None:
        """Read the capture times of the files that have not been embedded. This needs no model."""
        self.read_clips(report)
        rows = self.files.untimed()
        self.indexer.record_times(rows, Headers(self.files).read(rows, report)["captured"])
        self.source.update_queue()

    def read_clips(self, report: Report = ignore) -> None:
        """Decode the clips that the last scan could not list, and scan again. This needs no model."""
        if self.files.scan.unread_clips:
            self.source.clip_reader.read(self.files.scan, report)
            self.take_scan(scan_if_there(self.files.folder))

    def embed(self, report: Report, *, search_again: bool = False) -> None:
        """Read the files, search those that were never searched, embed what is found, and wait for it all."""
        self.read_clips(report)
        self.source.embed(report)
        self.reconcile()
        try:
            self.source.search(report, again=search_again)
        finally:
            self.update()
        self.source.embed(report)
        self.update()

    def poll(self) -> None:
        """Take in what the runner has finished, and keep it going."""
        self.source.collect()
        self.reconcile()
        self.source.clip_reader.resume(self.files.scan)
        self.source.resume()

    def content(self, path: str) -> bytes:
        """Return an example as an image file: its file, its copy if that is gone, or its crop of either."""
        box = self._box_at(path)
        if box is None:
            return self._file_content(path)
        crop = Crop(self._file_content(file_of(path)), box)
        _, image = CropReader().read(crop, THUMBNAIL_SIDE, self._display)
        return Decoded(image, image.size, None, self._display != AUTOMATIC).small_copy(THUMBNAIL_SIDE)

    def example_slots(self) -> NDArray[np.int64]:
        """Return the embedding of each of `answers.examples`: its file's, the kept one, or its copy's."""
        examples = self.answers.examples
        slots, has_file = np.empty(len(examples), np.int64), examples["has_file"]
        slots[has_file] = self.items.slots[examples["row"][has_file]]
        others = examples[~has_file]
        slots[~has_file] = [
            self._kept_slots.get(item, self.indexer.copy_slots.get(copy, NO_SLOT))
            for item, copy in zip(self.item_digests(others), self.copy_digests(others), strict=True)
        ]
        return slots

    def example_slots_by_item(self) -> dict[bytes, int]:
        """Return the embedding of each example that has one in the cache or the project file, by digest."""
        items = self.item_digests(self.answers.examples)
        by_item = {}
        for item, slot in zip(items, self.example_slots().tolist(), strict=True):
            if slot == NO_SLOT:
                slot = self._kept_slots.get(item, NO_SLOT)
            if item and slot != NO_SLOT:
                by_item[item] = slot
        return by_item

    def keep_example_embeddings(self, more: Mapping[bytes, int] | None = None) -> None:
        """Write to the project file the examples' embeddings that their copies would not give again."""
        by_item = self.example_slots_by_item() | dict(more or {})
        if not by_item:
            return
        embeddings = self.indexer.embeddings
        copies = set(self.copy_digests(self.answers.examples))
        embedded = embeddings.digests(np.array(list(by_item.values()), np.int64)).tolist()
        needed = {
            item: by_item[item] for item, key in zip(by_item, embedded, strict=True) if key not in copies
        }
        kept.write_example_embeddings(self._store, self._model_key, embeddings, needed)
        vars(self).pop("_kept_slots", None)
        self.indexer.version += 1

    def item_digests(self, examples: Table) -> list[bytes]:
        """Return the digest of each example's image, or of its box in that. It is empty if unknown."""
        images = self._store.state.images
        return self._digests(examples, lambda image: images[image].digest)

    def copy_digests(self, examples: Table) -> list[bytes]:
        """Return the digest of each example's copy, or of its box in that. It is empty if there is none."""
        return self._digests(examples, self._store.state.copies.get)

    def example_copies(self) -> list[bytes | Crop]:
        """Return what the embedder takes for each example that has a copy and no file."""
        examples = self.answers.examples[~self.answers.examples["has_file"]]
        copies = self._store.state.copies
        ids = dict.fromkeys(examples[["image", "item"]].tolist())
        return [self._read_copy(image, item) for image, item in ids if image in copies]

    def take_scan(self, scan: Scan) -> None:
        if not same_files(scan, self.files.scan):
            self._start(scan)
        elif self.files.scan.remembered:
            self.files.scan = replace(self.files.scan, remembered=None)

    def update(self) -> None:
        """Take in the answers that have changed, and the files whose content has become known."""
        touched, state, files = self._store.take_touched(), self._store.state, self.files
        identified = files.take_newly_identified()
        if touched is not None:
            for row in identified:
                stored = state.image_with.get(files.digest(row)), state.image_at.get(files.paths[row])
                touched.update(filter(None, stored))
        if touched is None or not self._take_in(touched, identified):
            self._list(files.scan)
        self.source.update_queue()

    def locate(self, report: Report = ignore, *, also_missing: bool = False) -> None:
        """Find where the stored images are without waiting for the model, by hashing what it takes.

        With `also_missing`, it looks again for those that were missing before.
        """
        self.read_clips(report)
        if self._is_relinked and not also_missing:
            return
        state, files = self._store.state, self.files
        files.hash_files((row for row in map(files.row, state.image_at) if row is not None), report)
        has_moved = any(not image.missing for image in displaced(state, files))
        if has_moved or (also_missing and not files.present.all()):
            files.hash_files(files.unidentified().tolist(), report)
        self._relink()
        self.update()

    def reconcile(self) -> None:
        """Take in what has been embedded. Once that is all, store what was renamed, edited or unreadable."""
        if not (self._is_reconciled or len(self.indexer.queue) or self.files.scan.unread_clips):
            self._is_reconciled = True
            self._relink()
            self.signatures.note(self._store.state.images)
            errors: dict[tuple[str, int], str] = {
                self.files.key(row): reason for row, reason in self.files.errors.items()
            }
            if errors != self._store.unreadable():
                with optional_write():
                    self._store.put_unreadable(errors)
        self.update()

    @cached_property
    def _kept_slots(self) -> dict[bytes, int]:
        return kept.read_example_slots(self._store, self._model_key, self.indexer.embeddings)

    def _digests(self, examples: Table, digest_of_image: Callable[[int], bytes | None]) -> list[bytes]:
        digests = []
        for image, item in examples[["image", "item"]].tolist():
            content, box = digest_of_image(image) or b"", self._store.state.box_of.get(item)
            digests.append(object_digest(content, box) if content and box else content)
        return digests

    def _start(self, scan: Scan) -> None:
        self._is_relinked = self._is_reconciled = False
        self._list(scan)
        if scan.paths:
            location = describe(self._store.database.file, self.files.folder, scan)
            if location != self._store.state.settings.folder:
                with optional_write(), self._store.changing_settings() as settings:
                    settings.folder = location

    def _list(self, scan: Scan) -> None:
        self._store.take_touched()
        self.source.list_files(scan)
        self.answers = AnswerTable(self.items)
        self._tags = TagTable(self.files)
        self._take_in(set(self._store.state.images), ())
        self._queue_examples()

    def _take_in(self, images: set[int], identified: Iterable[int]) -> bool:
        """Follow these images' answers and these files' new digests. Return False if rows are lacking."""
        moved = self.source.update_items(images, identified)
        if moved is not None:
            images = images | self.answers.move_to(self.items, moved)
        if not images:
            return True
        self.signatures.note(images)
        is_complete = self.answers.update(self._store.state, images)
        self._tags.update(self._store.state, images)
        self._queue_examples()
        return is_complete

    def _queue_examples(self) -> None:
        waiting = self.answers.examples[self.example_slots() == NO_SLOT]
        rows, copied = waiting["row"][waiting["has_file"]], waiting[~waiting["has_file"]]
        copies = zip(self.copy_digests(copied), copied[["image", "item"]].tolist(), strict=True)
        readers = {digest: partial(self._read_copy, *ids) for digest, ids in copies if digest}
        self.indexer.queue_examples(dict.fromkeys(rows.tolist()), readers)

    def _box_at(self, path: str) -> Box | None:
        """Return the box of an item's path, also of one from outside the folder."""
        row = self.items.row(path)
        if row is not None:
            return self.items.box(row)
        state, file = self._store.state, file_of(path)
        boxes = (item.box for item in state.answered_items(state.image_at.get(file, 0)) if item.box)
        return next((box for box in boxes if object_path(file, box, NO_SIZE) == path), None)

    def _file_content(self, path: str) -> bytes:
        row, image = self.files.row(path), self._store.state.image_at.get(path)
        if row is not None and self.files.present[row]:
            return read_file(self.files.full_path(row))
        if image is None or image not in self._store.state.copies:
            raise FewshotError(f"{path} is missing, and the project has no copy of it.")
        return self._store.copy(image)

    def _read_copy(self, image: int, item_id: int) -> bytes | Crop:
        data, box = self._store.copy(image), self._store.state.box_of.get(item_id)
        return Crop(data, box) if box else data

    def _anchor_shifts(self) -> None:
        """Tie the clock shifts of format 4, which have only a station's name, to that station's frames."""
        state = self._store.state
        if all(shift.sample for shift in state.settings.clock_shifts):
            return
        self.read_times()
        shifts = FrameClocks(self.items, self._metadata()).anchored(state)
        if shifts != state.settings.clock_shifts:
            with optional_write(), self._store.changing_settings() as settings:
                settings.clock_shifts = shifts

    def _is_same_picture(self, image: Image, row: int) -> bool | None:
        return self.signatures.is_same_picture(self._store, image, self.files, row)

    def _relink(self) -> None:
        self._is_relinked = True
        self._anchor_shifts()
        while self.files.scan.paths:  # an empty folder is more likely a drive that is not connected
            images, last_scan = follow_content(self._store.state, self.files, self._is_same_picture)
            is_unchanged = not images and last_scan == self._store.state.last_scan
            if is_unchanged or self._store.relink(images, last_scan):
                return
