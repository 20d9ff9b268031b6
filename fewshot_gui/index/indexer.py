"""The tables of a folder's files and items, and getting them embedded by one model."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Cache, Embedder, EmbeddingResult, Known, Model
from fewshot_gui.images import UnreadableImage, digest, read_file
from fewshot_gui.index.embedding_queue import CopyKey, EmbeddingQueue, PartKey, QueueKey
from fewshot_gui.index.runner import Runner
from fewshot_gui.items import NO_SLOT, FileKey, FileTable, Floats, Image, ItemKind, ItemTable, Rows, Scan
from fewshot_gui.items.box import Crop
from fewshot_gui.items.item_table import Parts
from fewshot_gui.items.objects import Boxes, Size, object_digest
from fewshot_gui.items.paths import Paths
from fewshot_gui.progress import Progress


class FileParts(NamedTuple):
    """The items of one file, in any order."""

    content: bytes  # the file's digest
    size: Size
    boxes: Boxes
    scores: Floats


class Indexer:
    """Keeps the tables of files and items, and fills in their embeddings from the cache and the queue."""

    files: FileTable
    items: ItemTable

    def __init__(
        self, folder: Path, kind: ItemKind, model: Model, runner: Runner, embedder: type[Embedder] = Embedder
    ) -> None:
        self.version = 0  # rises whenever the rows, their embeddings or the examples change
        self.copy_slots: dict[bytes, int] = {}  # the embeddings of images that are not files, by digest
        self._folder = folder
        self._kind = kind
        self.cache = Cache()
        self.embeddings = self.cache.embeddings(model)
        self.embedder = embedder(model, self.cache)
        self.queue = EmbeddingQueue(folder, self.embedder, runner)
        self._hashed: dict[FileKey, bytes] = {}  # the cache has the digests only of files that it embedded
        self._unread: set[QueueKey] = set()  # the queued files, where the items are their parts
        self._examples: list[QueueKey] = []
        self._on_screen: list[QueueKey] = []

    def close(self) -> None:
        """Release the model and the cache. Stop the runner first."""
        self.embedder.close()
        self.embeddings.close()

    def list_files(
        self, scan: Scan, expected: Iterable[Image], errors: Mapping[tuple[str, int], str]
    ) -> None:
        """Start new tables, with an item for each file. `errors` are earlier ones, by path and version."""
        known = Known(*scan.remembered) if scan.remembered else self.cache.recall(self._folder, scan)
        digests, paths = known.digests.copy(), Paths(scan.paths)
        for key, content in self._hashed.items():
            row = paths.find(key.path)
            if row is not None and scan.versions[row] == key.version:
                digests[row] = np.void(content)
        self.files = files = FileTable.of_scan(
            self._folder,
            scan,
            expected,
            digests=digests,
            captured=known.captured,
            slots=self.embeddings.slots(known.digests),
            hash_file=self._hash_file,
        )
        self.items = ItemTable(self._kind, files)
        for (path, version), reason in errors.items():
            row = files.row_of_key(FileKey(path, version))
            if row is not None and files.slots[row] == NO_SLOT:
                files.errors[row] = reason
        # Unreadable files are tried again: the cause, such as a missing decoder, may have gone.
        self.queue_files(files.unembedded())

    def queue_files(self, rows: Rows) -> None:
        """Replace the files that wait to be read."""
        self.queue.set_files(self.files.keys(rows))
        self.queue.move_to_front(self._examples)

    def start_parts(self) -> None:
        """Make the items parts of the files. Each file has none until `set_parts`."""
        self.items = ItemTable.without_rows(self._kind, self.files)
        self._unread = set(self.files.keys(self.files.unembedded()))

    def set_parts(self, by_file: Mapping[int, FileParts]) -> tuple[list[int], Rows | None]:
        """Give some files their items. Return the files that changed, and if any, each old row's new one."""
        old, changed = self.items, {}
        for file, (content, size, boxes, scores) in by_file.items():
            left, top, right, bottom = boxes.T
            order = np.lexsort((bottom, right, left, top))
            joined = b"".join(object_digest(content, box) for box in boxes[order].tolist())
            digests, rows = np.frombuffer(joined, "V16"), old.rows_of(file)
            if np.array_equal(digests, old.digests[rows.start : rows.stop]):
                old.scores[rows.start : rows.stop] = scores[order]
                continue
            self.queue.discard(map(self.key, rows))
            file_rows = np.full(len(order), file, np.int32)
            slots = np.full(len(order), NO_SLOT)
            changed[file] = size, Parts(file_rows, boxes[order], scores[order], digests, slots)
        if not changed:
            return [], None
        self.items, moved = old.replaced(changed)
        is_new = np.ones(len(self.items), bool)
        is_new[moved[moved >= 0]] = False
        self.items.slots[is_new] = self.embeddings.slots(self.items.digests[is_new])
        self.version += 1
        return list(changed), moved

    def key(self, row: int) -> QueueKey:
        """Return what stands for an item in the queue."""
        file = self.files.key(self.items.file_row(row))
        if self.items.parts is None:
            return file
        return PartKey(file, self.items.digests[row].tobytes(), float(self.items.boxes[row, 1]))

    def unembedded(self, file: int) -> list[int]:
        """Return the rows of a file's items that have no embedding."""
        rows = self.items.rows_of(file)
        places = np.flatnonzero(self.items.slots[rows.start : rows.stop] == NO_SLOT)
        return (rows.start + places).tolist()

    def queue_examples(self, rows: Iterable[int], copies: Mapping[bytes, Callable[[], bytes | Crop]]) -> None:
        """Put these items at the head of the queue, and those copies (by digest) that the cache lacks."""
        self.version += 1
        self._examples = list(map(self.key, rows))
        for content in copies.keys() - self.copy_slots.keys():
            slot, key = self.embeddings.slot(content), CopyKey(content)
            if slot != NO_SLOT:
                self.copy_slots[content] = slot
                continue
            self._examples.append(key)
            if key not in self.queue:
                self.queue.add(key, copies[content]())
        self.queue.move_to_front(self._examples)

    def waiting_examples(self) -> list[QueueKey]:
        return [key for key in self._examples if key in self.queue]

    def prioritise(self, rows: Iterable[int]) -> None:
        """Embed these rows next, after the examples."""
        self._on_screen = [self.key(row) for row in rows if row < len(self.items)]
        self.queue.move_to_front(self._on_screen)
        self.queue.move_to_front(self._examples)

    @property
    def is_reading_screen(self) -> bool:
        """Whether some of the rows that were last prioritised are still in the queue."""
        return any(key in self.queue for key in self._on_screen)

    def progress(self) -> Progress:
        """Return how many files have been read, or once that is all, how many of their parts."""
        files = len(self.files.scan.paths)
        if self.items.parts is None:
            return Progress("Reading", max(files - len(self.queue), 0), files)
        if self._unread:
            return Progress("Reading", max(files - len(self._unread), 0), files)
        return Progress(
            "Reading", max(len(self.items) - len(self.queue), 0), len(self.items), self._kind.noun
        )

    def record_times(self, rows: Rows, times: NDArray[np.float64]) -> None:
        """Take in files' capture times ahead of their embeddings."""
        if np.isfinite(times).any():
            self.renew_times()
            self.files.captured[rows] = times
            self.version += 1

    def renew_times(self) -> None:
        """Copy the capture times before they change, since views notice only a new array."""
        self.files.captured = self.files.captured.copy()

    def record(self, result: EmbeddingResult[QueueKey]) -> None:
        """Put an embedding, or the reason why there is none, into the tables."""
        self.version += 1
        key = result.key
        if isinstance(key, CopyKey):
            self.copy_slots[key.digest] = result.slot
        elif isinstance(key, PartKey):
            self._record_part(key, result)
        else:
            self._record_file(key, result)

    def _record_file(self, key: FileKey, result: EmbeddingResult[QueueKey]) -> None:
        self._unread.discard(key)
        row = self.files.row_of_key(key)
        if row is not None:
            self.files.record(row, result.digest, result.captured, result.slot, result.error)
            if result.digest and result.error:
                self._hashed[key] = result.digest

    def _record_part(self, key: PartKey, result: EmbeddingResult[QueueKey]) -> None:
        file = self.files.row_of_key(key.file)
        if file is None:
            return
        if result.error:
            self.files.errors[file] = result.error
        elif result.digest == key.digest:  # or the file has changed since the scan
            rows = self.items.rows_with_top(file, key.top, key.top)
            self.items.slots[rows][self.items.digests[rows] == np.void(key.digest)] = result.slot

    def _hash_file(self, key: FileKey) -> bytes | None:
        try:
            self._hashed[key] = digest(read_file(self._folder / key.path))
        except UnreadableImage:
            return None
        return self._hashed[key]
