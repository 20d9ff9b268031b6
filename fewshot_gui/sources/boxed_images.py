"""What the finder learns from a project's boxes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fewshot_gui.images import Display, digest
from fewshot_gui.items import CONFIRMED, Box, Image
from fewshot_gui.items.objects import box_array
from fewshot_gui.objects import BoxedImage, closest
from fewshot_gui.sources.found_boxes import NOT_SEARCHED
from fewshot_gui.storage.store import Store

_TOUCHES_OBJECT = 0.2  # the intersection over union above which a deleted box is no example of background


class FinderExamples(NamedTuple):
    """What the finder learns from."""

    key: int = NOT_SEARCHED  # an even hash of the boxes
    images: tuple[BoxedImage, ...] = ()


class _BoxedEntry(NamedTuple):
    serial: int  # of its latest answer
    key: bytes
    image: BoxedImage


class BoxedImages:
    """The images with a drawn or deleted box, or a done mark. Naming a found box changes no key."""

    def __init__(self, store: Store, display: Display) -> None:
        self._store = store
        self._display = display
        self._entries: dict[int, _BoxedEntry] = {}

    def update(self, image: Image, file: Path | None) -> None:
        """Take in an image's boxes. Without a file, its copy is learned from."""
        state = self._store.state
        self._entries.pop(image.id, None)
        notes, is_done = state.box_notes(image.id), state.is_done(image.id)
        boxes: dict[int, Box] = {}
        serial = 0
        for item in state.answered_items(image.id):
            for answer in state.current_answers(item.id).values():
                if item.box and (answer.status == CONFIRMED or is_done):
                    boxes[item.id] = item.box
                    serial = max(serial, answer.serial)
        drawn = sorted(box for item_id, box in boxes.items() if is_done or item_id in notes.drawn)
        # A box that was moved a little, or that doubled another, holds an object.
        _, overlap = closest(box_array(notes.background), box_array(list(boxes.values())))
        holds_object = overlap > _TOUCHES_OBJECT
        deleted = tuple(notes.background[place] for place in np.flatnonzero(~holds_object))
        if (drawn or deleted or is_done) and (file or image.id in state.copies):
            key = digest(repr((image.digest, drawn, deleted, is_done)).encode())
            picture = file or self._store.copy(image.id)
            boxed = BoxedImage(picture, tuple(sorted(boxes.values())), deleted, is_done)
            self._entries[image.id] = _BoxedEntry(serial, key, boxed)

    def examples(self) -> FinderExamples:
        """Return the examples, the newest last, or none if they hold no object."""
        entries = sorted(self._entries.values(), key=lambda entry: (entry.serial, entry.key))
        if not any(entry.image.boxes for entry in entries):
            return FinderExamples()
        key = digest(b"".join(sorted(entry.key for entry in entries)) + repr(self._display).encode())
        return FinderExamples(2 * (int.from_bytes(key[:7]) + 1), tuple(entry.image for entry in entries))
