"""Objects: the boxes that a person has drawn in each image, and those that were found."""

import time
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, upright_size
from fewshot_gui.index.indexer import FileParts
from fewshot_gui.items import ImageStatus, ItemKind, Mask, Rows, Scan
from fewshot_gui.items.objects import NO_SIZE, Boxes, BoxNotes, box_array
from fewshot_gui.locations import cache_folder
from fewshot_gui.objects import closest
from fewshot_gui.progress import Progress, Report
from fewshot_gui.sources.boxed_images import BoxedImages
from fewshot_gui.sources.found_boxes import NOT_SEARCHED, SAME_OBJECT, FoundBoxes, Searched, among
from fewshot_gui.sources.object_search import ObjectSearch, SearchResult
from fewshot_gui.sources.source import PartSource, SourceContext

_SAME_BACKGROUND = 0.5  # the intersection over union above which a deleted box hides a found one
_FEW_OBJECTS = 1000
_SHORTEST_INTERVAL = 2.0  # seconds between changes of the rows by the search, which every view must follow
_INTERVAL_PER_OBJECT = 2e-5


class Objects(PartSource):
    """Lists each file's objects, and keeps the finder learning from a person's boxes.

    A search in the background only adds boxes to the image that a person has open, or has last edited. Its
    own boxes take their place once the person has moved on.
    """

    kind = ItemKind(
        "object", "objects", has_boxes=True, is_searched=True, can_be_framed=False, can_adapt=False
    )

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        self._store = context.store
        self._found = FoundBoxes(cache_folder(), self._store.state.settings.objects or "")
        self._search = ObjectSearch(context.model, context.runner, self.indexer.queue)
        self._shown_path: str | None = None
        self._last_edited: bytes | None = None
        self._held: dict[bytes, Searched] = {}  # the boxes of the images that a person is working on
        self._with_new_boxes: set[bytes] = set()  # the files to list again, by digest
        self._waiting: list[SearchResult] = []
        self._next_listing = 0.0
        self._is_polled = False

    @property
    def progress(self) -> Progress | None:
        searching = self._search.progress if self._is_polled else None
        if self._waiting and not searching:
            return Progress("Finding objects", 0, 0)
        return self.indexer.queue.preparation or searching or super().progress

    @property
    def is_settled(self) -> bool:
        # A few objects are prepared on in a moment, and a new kind among them changes the space.
        return super().is_settled or (len(self.items) < _FEW_OBJECTS and not len(self.indexer.queue))

    @property
    def is_reading_screen(self) -> bool:
        file = self._shown_file()
        if file is None or self.context.runner.is_halted or not self.progress:
            return False
        is_outdated = self.file_status[file] in (ImageStatus.NOT_SEARCHED, ImageStatus.OUTDATED)
        return is_outdated or bool(self.indexer.unembedded(file))

    def close(self) -> None:
        self._found.close()
        super().close()

    def list_files(self, scan: Scan) -> None:
        super().list_files(scan)
        self._boxed = BoxedImages(self._store, self.context.model.framing.display)
        self._with_new_boxes = set()
        self._search.exclude_all()
        self.file_status = np.zeros(len(self.files), np.int8)
        self._keys = np.zeros(len(self.files), np.int64)  # of the examples with which each file was searched
        self._is_new_table = True

    def update_items(self, images: set[int], files: Iterable[int]) -> Rows | None:
        is_new_table, self._is_new_table = self._is_new_table, False
        changed = self._take_changed_files(files)
        if not (images or changed or self._with_new_boxes or is_new_table):
            return None
        had_examples = bool(self._search.examples.images)
        if images or is_new_table:
            changed |= self._learn_from(images, is_edit=not is_new_table)
        self._release_held()
        if self._with_new_boxes:
            changed.update(*self.files.rows_holding(self._with_new_boxes).values())
        self._with_new_boxes = set()
        if had_examples != bool(self._search.examples.images):
            changed = set(range(len(self.files)))

        before, self.file_status = self.file_status, self.file_status.copy()
        moved = self._list_parts(changed)
        searched = self._keys != NOT_SEARCHED
        is_outdated = self._search.is_outdated(self._keys[searched])
        self.file_status[searched] = np.where(is_outdated, ImageStatus.OUTDATED, ImageStatus.SEARCHED)
        if np.array_equal(before, self.file_status):
            self.file_status = before  # views notice only a new array
        else:
            self.indexer.version += 1
        self.show(self._shown_path)
        return moved

    def parts_of(self, file: int) -> FileParts:
        """Return a file's objects. Also note its status, and whether it is to be searched."""
        state, files = self._store.state, self.files
        read_content = files.digest(file)
        # Until a file is read, it is taken to hold the picture that was last seen at its path.
        image = (
            state.image_with.get(read_content, 0)
            if read_content
            else state.image_at.get(files.paths[file], 0)
        )
        content = read_content or (state.images[image].digest if image else None)
        answered, notes, is_done = self._answered_boxes(image), state.box_notes(image), state.is_done(image)
        is_readable = files.present[file] and file not in files.errors
        self._keys[file] = NOT_SEARCHED
        if content is None or not (is_readable or len(answered)):
            return self.no_parts(file)

        searched = self._held.get(content) or self._found.get(content) or Searched(NO_SIZE)
        if searched.size == NO_SIZE and is_readable and (len(answered) or notes.detections):
            with suppress(UnreadableImage):
                searched = Searched(upright_size(files.full_path(file)))
                if read_content:
                    self._found.put(content, searched)
        if notes.detections is None:
            boxes, scores = searched.boxes, searched.scores
            is_searched = bool(searched.key and self._search.examples.images)
        else:
            boxes = box_array([box for box, _ in notes.detections])
            scores = np.array([score for _, score in notes.detections], np.float32)
            is_searched = True

        if is_done or notes.detections is not None or not is_readable:
            self._search.exclude(content)
        elif read_content:
            self._keys[file] = searched.key if is_searched else NOT_SEARCHED
            self._search.include(content, files.full_path(file), searched.key)
        status = ImageStatus.SEARCHED if is_searched else ImageStatus.NOT_SEARCHED
        self.file_status[file] = ImageStatus.DONE if is_done else status

        is_listed = np.full(len(boxes), is_searched and is_readable and not is_done)
        if len(answered) or notes.background:
            is_listed &= ~_hidden(boxes, answered, notes)
        scores = np.append(np.ones(len(answered), np.float32), scores[is_listed])
        return FileParts(content, searched.size, np.concatenate([answered, boxes[is_listed]]), scores)

    def show(self, path: str | None) -> None:
        """Note which image is on screen. Its objects are found and embedded first."""
        self._shown_path = path
        file = self._shown_file()
        self._search.shown = None if file is None else self.files.digest(file)
        if file is not None:
            self.indexer.prioritise(self.indexer.unembedded(file))
            self.indexer.queue.move_to_front([self.files.key(file)])
        self._release_held()
        if self._is_polled:
            self._search.resume()

    def require_examples(self) -> None:
        if not (self._search.examples.images or self.file_status.any()):
            raise FewshotError("There is nothing to look for yet. Give a few objects a box and a class.")

    def search(self, report: Report, *, again: bool) -> None:
        for result in self._search.run(report, again=again):
            self._keep(result)

    def collect(self) -> None:
        self._is_polled = True
        self._waiting += self._search.collect()
        is_shown = any(result.content == self._search.shown for result in self._waiting)
        if self._waiting and (
            is_shown or time.monotonic() >= self._next_listing or not self._search.progress
        ):
            for result in self._waiting:
                self._keep(result)
            self._waiting = []
            interval = max(_SHORTEST_INTERVAL, _INTERVAL_PER_OBJECT * len(self.items))
            self._next_listing = time.monotonic() + interval
        super().collect()

    def resume(self) -> None:
        super().resume()
        self._search.resume()

    def _shown_file(self) -> int | None:
        return None if self._shown_path is None else self.files.row(self._shown_path)

    def _is_worked_on(self, content: bytes) -> bool:
        return self._is_polled and content in (self._search.shown, self._last_edited)

    def _release_held(self) -> None:
        """Have the images that the person has left listed with the boxes of their last search."""
        for content in [content for content in self._held if not self._is_worked_on(content)]:
            del self._held[content]
            self._with_new_boxes.add(content)

    def _keep(self, result: SearchResult) -> None:
        content, key, found = result
        answered = self._answered_boxes(self._store.state.image_with.get(content, 0))
        before = self._held.get(content) or self._found.get(content) or Searched(NO_SIZE)
        before = before._replace(size=found.size)
        after = before.updated(key, found.boxes, found.scores, answered)
        self._found.put(content, after)
        if self._is_worked_on(content):
            self._held[content] = before.extended_by(after)
        self._with_new_boxes.add(content)

    def _learn_from(self, images: set[int], *, is_edit: bool) -> set[int]:
        """Give the finder these images' boxes as they are now, and return the files that hold the images."""
        state, files = self._store.state, self.files
        stored = [state.images[image] for image in images if image in state.images]
        if is_edit and len(stored) == 1:
            self._last_edited = stored[0].digest
        holding = files.rows_holding(image.digest for image in stored if image.digest)
        changed: set[int] = set()
        for image in stored:
            rows = files.rows_of_image(image, holding.get(image.digest or b"", []))
            changed.update(rows)
            self._boxed.update(
                image, next((files.full_path(row) for row in rows if files.present[row]), None)
            )
        self._search.learn_from(self._boxed.examples())
        return changed

    def _answered_boxes(self, image: int) -> Boxes:
        boxes = (item.box for item in self._store.state.answered_items(image) if item.box)
        return box_array(list(dict.fromkeys(boxes)))


def _hidden(found: Boxes, answered: Boxes, notes: BoxNotes) -> Mask:
    """Return which found boxes a person has named, drawn over or deleted."""
    drawn = answered[~among(answered, found)]  # a found box that was named hides none of its neighbours
    hidden = among(found, answered) | (closest(found, drawn)[1] > SAME_OBJECT)
    return hidden | (closest(found, box_array(notes.background))[1] > _SAME_BACKGROUND)
