"""What the finder learns from a project's boxes."""

from pathlib import Path
from typing import NamedTuple

from fewshot_gui.images import Display, digest
from fewshot_gui.index.search import Examples
from fewshot_gui.items import CONFIRMED, Box, Image
from fewshot_gui.items.objects import box_array
from fewshot_gui.objects import BoxedImage, overlaps
from fewshot_gui.storage.store import Store

_TOUCHES_OBJECT = 0.2  # the intersection over union above which a deleted box is no example of background


class _Entry(NamedTuple):
    serial: int  # of its latest answer
    key: bytes
    image: BoxedImage


class BoxedImages:
    """The images with a drawn or deleted box, or a done mark. Naming a found box changes no key."""

    def __init__(self, store: Store, display: Display) -> None:
        self._store, self._display = store, display
        self._entries: dict[int, _Entry] = {}

    def update(self, image: Image, file: Path | None) -> None:
        """Take in an image's boxes. Without a file, its copy is learned from."""
        state = self._store.state
        self._entries.pop(image.id, None)
        notes, is_done = state.box_notes(image.id), state.is_done(image.id)
        boxes: dict[int, Box] = {}
        serial = 0
        for item, _, box in state.answered_items(image.id):
            for answer in state.answers[item].values():
                if box and (answer.status == CONFIRMED or is_done):
                    boxes[item], serial = box, max(serial, answer.serial)
        drawn = sorted(box for item, box in boxes.items() if is_done or item in notes.drawn)
        # A box that was moved a little, or that doubled another, holds an object.
        touches = overlaps(box_array(notes.background), box_array(list(boxes.values()))) > _TOUCHES_OBJECT
        deleted = tuple(box for box, own in zip(notes.background, touches, strict=True) if not own.any())
        if (drawn or deleted or is_done) and (file or image.id in state.copies):
            key = digest(repr((image.digest, drawn, deleted, is_done)).encode())
            boxed = BoxedImage(
                file or self._store.copy(image.id), tuple(sorted(boxes.values())), deleted, is_done
            )
            self._entries[image.id] = _Entry(serial, key, boxed)

    def examples(self) -> Examples:
        """Return the examples, the newest last, or none if they hold no object."""
        entries = sorted(self._entries.values(), key=lambda each: (each.serial, each.key))
        if not any(each.image.boxes for each in entries):
            return Examples()
        key = digest(b"".join(sorted(each.key for each in entries)) + repr(self._display).encode())
        return Examples(2 * (int.from_bytes(key[:7]) + 1), tuple(each.image for each in entries))
