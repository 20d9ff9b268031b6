"""A folder whose rows are objects: a person's boxes, and those that were found."""

import enum
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import AUTOMATIC, THUMBNAIL_SIDE, Decoded, Scan, UnreadableImage, upright_size
from fewshot_gui.images.crops import Crop, CropReader
from fewshot_gui.index.found_boxes import NOT_SEARCHED, FoundBoxes, Searched, among
from fewshot_gui.index.object_catalog import NO_BOX, ObjectCatalog
from fewshot_gui.index.object_indexer import FileObjects, ObjectIndexer
from fewshot_gui.index.search import Result, Search
from fewshot_gui.items.objects import NO_SIZE, Boxes, BoxNotes, box_array, object_path
from fewshot_gui.locations import cache_folder
from fewshot_gui.objects import overlaps
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.answer_table import files_of
from fewshot_gui.project.boxed_images import BoxedImages
from fewshot_gui.project.labelled_folder import LabelledFolder
from fewshot_gui.storage.store import Store

_SAME_OBJECT = 0.4  # the intersection over union above which a person's box hides a found one
_SAME_BACKGROUND = 0.5  # the same for a deleted box
_FEW_OBJECTS = 1000
_SHORTEST_INTERVAL = 2.0  # seconds between changes of the rows by the search, which every view must follow
_INTERVAL_PER_OBJECT = 2e-5


class ImageStatus(enum.IntEnum):
    """How far the objects of an image are known."""

    NOT_SEARCHED = 0
    SEARCHED = 1
    OUTDATED = 2  # searched, but boxes have been corrected since
    DONE = 3


class ObjectFolder(LabelledFolder):
    """Lists each file's objects, and keeps the finder learning from a person's boxes."""

    indexer: ObjectIndexer
    image_status: NDArray[np.int8]

    def __init__(self, store: Store, folder: Path, files: Scan, model: Model) -> None:
        indexer = ObjectIndexer(folder, model)
        self._found = FoundBoxes(cache_folder(), store.state.settings.objects or "")
        self._search = Search(model, indexer.queue)
        self._searched: set[bytes] = set()  # the files with new found boxes, by digest
        self._shown_path: str | None = None
        self._listed_from: object = None
        self._unreadable: set[int] = set()
        self._waiting: list[Result] = []
        self._next_listing = 0.0
        self._is_polled = False
        super().__init__(store, folder, files, model, indexer)

    @property
    def catalog(self) -> ObjectCatalog:
        return self.indexer.objects

    @property
    def progress(self) -> Progress | None:
        searching = self._search.progress if self._is_polled else None
        if self._waiting and not searching:
            return Progress("Finding objects", 0, 0)
        return self.indexer.queue.preparation or searching or super().progress

    @property
    def is_settled(self) -> bool:
        # A few objects are prepared on in a moment, and a new kind among them changes the space.
        return super().is_settled or (len(self.catalog) < _FEW_OBJECTS and not len(self.indexer.queue))

    @property
    def is_awaited(self) -> bool:
        file = None if self._shown_path is None else self.files.row(self._shown_path)
        if file is None or self.indexer.queue.paused or self.indexer.queue.problem:
            return False
        is_outdated = self.image_status[file] in (ImageStatus.NOT_SEARCHED, ImageStatus.OUTDATED)
        return bool(self.progress and (is_outdated or self.indexer.unembedded(file)))

    def close(self) -> None:
        self._search.close()
        self._found.close()
        super().close()

    def content(self, path: str) -> bytes:
        """Return an object's crop as an image file. For a whole image, return what any folder does."""
        file, row, state = path.rpartition("#")[0], self.catalog.row(path), self._store.state
        boxes = (box for *_, box in state.answered_items(state.image_at.get(file, 0)) if box)
        outside = next((box for box in boxes if object_path(file, box, NO_SIZE) == path), None)
        if not (box := outside if row is None else self.catalog.box(row)):
            return super().content(path)
        _, image = CropReader().read(Crop(super().content(file), box), THUMBNAIL_SIDE, self._display)
        return Decoded(image, image.size, None, self._display != AUTOMATIC).small_copy(THUMBNAIL_SIDE)

    def show(self, path: str | None) -> None:
        """Say which image is on screen. Its objects are found and embedded first."""
        file = None if path is None else self.files.row(path)
        self._shown_path, self._search.shown = path, None if file is None else self.files.digest(file)
        if file is not None:
            self.indexer.prioritise_file(file)
        if self._is_polled:
            self._search.resume()

    def embed(self, report: Report, *, outdated: bool = False) -> None:
        """Also search the images that have never been searched, or all that are `outdated`."""
        super().embed(report)
        try:
            for result in self._search.run(report, outdated=outdated):
                self._keep(result)
        finally:
            self.update()
        super().embed(report)

    def require_examples(self) -> None:
        if not (self._search.examples.images or self.image_status.any()):
            raise FewshotError("There is nothing to look for yet. Give a few objects a box and a class.")

    def poll(self) -> None:
        self._is_polled = True
        self._waiting += self._search.collect()
        is_shown = any(each.content == self._search.shown for each in self._waiting)
        if self._waiting and (
            is_shown or time.monotonic() >= self._next_listing or not self._search.progress
        ):
            waiting, self._waiting = self._waiting, []
            for result in waiting:
                self._keep(result)
            self.update()
            self._next_listing = time.monotonic() + max(
                _SHORTEST_INTERVAL, _INTERVAL_PER_OBJECT * len(self.catalog)
            )
        super().poll()
        self._search.resume()

    def _keep(self, result: Result) -> None:
        content, key, found = result
        answered = self._answered_boxes(self._store.state.image_with.get(content, 0))
        before = (self._found.get(content) or Searched(NO_SIZE))._replace(size=found.size)
        self._found.put(content, before.updated(key, found.boxes, found.scores, answered))
        self._searched.add(content)

    def _list(self, files: Scan) -> None:
        self._boxed, self._unreadable, self._searched = BoxedImages(self._store, self._display), set(), set()
        self._search.exclude()
        super()._list(files)

    def _take_in(self, images: set[int], identified: Iterable[int]) -> bool:
        state, files = self._store.state, self.files
        changed = {*identified, *(self._unreadable ^ files.errors.keys())}
        if is_new := self._listed_from is not files:
            self._listed_from, self.image_status = files, np.zeros(len(files), np.int8)
            self._keys = np.zeros(len(files), np.int64)  # of the examples with which each file was searched
        if not (images or changed or self._searched or is_new):
            self.catalog.follow_images()
            return True
        stored = [state.images[image] for image in images if image in state.images]
        holding = files.rows_holding([*self._searched, *filter(None, (each.digest for each in stored))])
        changed.update(file for content in self._searched for file in holding[content])
        self._unreadable, self._searched = set(files.errors), set()
        had_examples = bool(self._search.examples.images)
        for image in stored:
            changed.update(own := files_of(files, image, holding.get(image.digest or b"", [])))
            self._boxed.update(image, next((files.file(file) for file in own if files.present[file]), None))
        if stored or is_new:
            self._search.learn_from(self._boxed.examples())
        if is_new or had_examples != bool(self._search.examples.images):
            changed = set(range(len(files)))

        before, self.image_status = self.image_status, self.image_status.copy()
        moved = self.indexer.set_objects({file: self._objects_in(file) for file in sorted(changed)})
        outdated = self._search.is_outdated(self._keys[searched := self._keys != NOT_SEARCHED])
        self.image_status[searched] = np.where(outdated, ImageStatus.OUTDATED, ImageStatus.SEARCHED)
        if np.array_equal(before, self.image_status):
            self.image_status = before
        else:
            self.indexer.version += 1
        if moved is not None:
            images = images | self.answers.move_to(self.catalog, moved)
        self.catalog.follow_images()
        self.show(self._shown_path)
        return super()._take_in(images, ())

    def _objects_in(self, file: int) -> FileObjects:
        """Return a file's objects, and note its status and whether it is to be searched."""
        state, files = self._store.state, self.files
        is_read = (content := files.digest(file)) is not None  # or another picture may have taken its path
        image = state.image_with.get(content, 0) if content else state.image_at.get(files.paths[file], 0)
        content = content or (state.images[image].digest if image else None)
        own, notes, self._keys[file] = self._answered_boxes(image), state.box_notes(image), NOT_SEARCHED
        is_readable = files.present[file] and file not in files.errors
        if content is None or not (is_readable or len(own)):
            boxes = NO_BOX[: file in files.errors]
            return FileObjects(content or bytes(16), NO_SIZE, boxes, np.ones(len(boxes), np.float32))

        searched = self._found.get(content) or Searched(NO_SIZE)
        if searched.size == NO_SIZE and is_readable and (len(own) or notes.detections):
            with suppress(UnreadableImage):
                searched = Searched(upright_size(files.file(file)))
                if is_read:
                    self._found.put(content, searched)
        is_searched = bool(searched.key and self._search.examples.images)
        boxes, scores = searched.boxes, searched.scores
        if notes.detections is not None:
            boxes = box_array([box for box, _ in notes.detections])
            scores, is_searched = np.array([score for _, score in notes.detections], np.float32), True
        is_done = state.is_done(image)
        if is_done or notes.detections is not None or not is_readable:
            self._search.exclude([content])
        elif is_read:
            self._keys[file] = searched.key * is_searched
            self._search.include(content, files.file(file), searched.key)
        self.image_status[file] = ImageStatus.DONE if is_done else is_searched

        shown = np.full(len(boxes), is_searched and is_readable and not is_done)
        if len(own) or notes.background:
            shown &= ~_hidden(boxes, own, notes)
        scores = np.append(np.ones(len(own), np.float32), scores[shown])
        return FileObjects(content, searched.size, np.concatenate([own, boxes[shown]]), scores)

    def _answered_boxes(self, image: int) -> Boxes:
        boxes = (box for _, _, box in self._store.state.answered_items(image) if box)
        return box_array(list(dict.fromkeys(boxes)))


def _hidden(found: Boxes, own: Boxes, notes: BoxNotes) -> NDArray[np.bool_]:
    """Return which found boxes a person has named, drawn over or deleted."""
    drawn = own[~among(own, found)]  # a found box that was named hides none of its neighbours
    hidden = among(found, own) | (overlaps(found, drawn) > _SAME_OBJECT).any(1)
    return hidden | (overlaps(found, box_array(notes.background)) > _SAME_BACKGROUND).any(1)
