"""Getting the objects in a folder's images embedded."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import EmbeddingResult
from fewshot_gui.images import Scan
from fewshot_gui.images.crops import Crop, shortest_side
from fewshot_gui.index.catalog import NO_SLOT
from fewshot_gui.index.embedding_queue import CropKey, Key
from fewshot_gui.index.indexer import Indexer
from fewshot_gui.index.object_catalog import Columns, ObjectCatalog
from fewshot_gui.items import Image
from fewshot_gui.items.objects import Boxes, Size, object_digest
from fewshot_gui.progress import Progress


class FileObjects(NamedTuple):
    """The objects of one file."""

    content: bytes
    size: Size
    boxes: Boxes
    scores: NDArray[np.float32]


class ObjectIndexer(Indexer):
    """Reads the files as any `Indexer` does, and embeds the crops of the objects that it is told of."""

    objects: ObjectCatalog
    _unread: set[Key]

    @property
    def rows(self) -> ObjectCatalog:
        return self.objects

    def list_files(
        self, files: Scan, expected: Iterable[Image], errors: Mapping[tuple[str, int], str]
    ) -> None:
        super().list_files(files, expected, errors)
        self.objects = ObjectCatalog(self.catalog)
        self._unread = set(map(self.catalog.key, self.catalog.unembedded().tolist()))

    def set_objects(self, files: Mapping[int, FileObjects]) -> NDArray[np.int64] | None:
        """Give some files their objects, and queue those that the cache lacks.

        Return what `ObjectCatalog.replaced` says of the old rows, or None if the rows stay as they are.
        """
        old, changed = self.objects, {}
        for file, (content, size, boxes, scores) in files.items():
            order, rows = np.lexsort(boxes.T[[3, 2, 0, 1]]), old.rows_of(file)
            digests = np.frombuffer(
                b"".join(object_digest(content, box) for box in boxes[order].tolist()), "V16"
            )
            if np.array_equal(digests, old.digests[rows.start : rows.stop]):
                old.scores[rows.start : rows.stop] = scores[order]
                continue
            self.queue.discard(map(self._key, rows))
            file_rows = np.full(len(order), file, np.int32)
            changed[file] = (
                size,
                Columns(file_rows, boxes[order], scores[order], digests, self._slots(digests)),
            )
        if not changed:
            return None
        self.objects, moved = old.replaced(changed)
        self.version += 1
        for file in changed:
            self._queue_crops(file)
        return moved

    def prioritise_file(self, file: int) -> None:
        """Read a file next, and embed its objects."""
        self.prioritise(self.unembedded(file))
        self.queue.move_to_front([self.catalog.key(file)])

    def progress(self) -> Progress:
        unread, files, objects = len(self._unread), len(self.catalog.files.paths), len(self.objects)
        if unread:
            return Progress("Reading", max(files - unread, 0), files)
        return Progress("Reading", max(objects - len(self.queue), 0), objects, "object")

    def _key(self, row: int) -> Key:
        return CropKey(self.catalog.key(self.objects.file_row(row)), self.objects.digests[row].tobytes())

    def _slots(self, digests: NDArray[np.void]) -> NDArray[np.int64]:
        return self.embeddings.slots(digests) if len(digests) else np.empty(0, np.int64)

    def unembedded(self, file: int) -> list[int]:
        """Return the rows of a file's objects that have no embedding."""
        rows = self.objects.rows_of(file)
        return [rows[at] for at in np.flatnonzero(self.objects.slots[rows.start : rows.stop] == NO_SLOT)]

    def _queue_crops(self, file: int) -> None:
        if self.catalog.present[file] and file not in self.catalog.errors:
            boxes = {row: box for row in self.unembedded(file) if (box := self.objects.box(row))}
            path, smallest = self._folder / self.catalog.paths[file], shortest_side(boxes.values())
            for row, box in boxes.items():
                self.queue.add(self._key(row), Crop(path, box, smallest))

    def _note(self, result: EmbeddingResult[Key]) -> None:
        if not isinstance(key := result.key, CropKey):
            super()._note(result)
            self._unread.discard(key)
        elif (file := self._row(key.file)) is not None and result.error:
            self.catalog.errors[file] = result.error
        elif file is not None and result.digest == key.digest:  # or the file has changed since the scan
            rows = slice((own := self.objects.rows_of(file)).start, own.stop)
            self.objects.slots[rows][self.objects.digests[rows] == np.void(key.digest)] = result.slot
