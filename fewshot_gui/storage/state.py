"""What a project file holds, in memory."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fewshot_gui.backbones import Framing
from fewshot_gui.items import OUTSIDE, Answer, Box, Class, Image, Item
from fewshot_gui.items.classes import clean_colour, in_order
from fewshot_gui.items.objects import BoxNotes, Done, object_digest

EMPTY_NAMES = ("empty", "blank")
BOX_NOTES = "boxes/"
"""Starts the key of the setting that holds an image's `BoxNotes`. The image's id follows."""


class Setting(NamedTuple):
    key: str
    value: str  # JSON

    @classmethod
    def of(cls, key: str, value: object) -> Self:
        return cls(key, json.dumps(value))


Record = Setting | Class | Answer | Done
"""A row that undo can take back. Its first field identifies it, or an answer's first two."""


class LastScan(NamedTuple):
    """What the folder held before, which tells an edited file from another picture that took its name."""

    digests: bytes = b""  # the first 8 bytes of each, sorted as little-endian integers
    complete: bool = False  # whether those are of every file


@dataclass
class State:
    """Everything but the history, the audits and the large data. Only `Store` changes it."""

    settings: dict[str, Setting] = field(default_factory=dict)
    classes: dict[int, Class] = field(default_factory=dict)
    answers: dict[int, dict[int, Answer]] = field(default_factory=dict)  # by item, then class
    # Tags share the file's tables with classes. Here they are apart, so nothing takes one for a class.
    tags: dict[int, Class] = field(default_factory=dict)
    tagged: dict[int, dict[int, Answer]] = field(default_factory=dict)  # by image, then tag
    images: dict[int, Image] = field(default_factory=dict)  # only those that have had an answer
    image_at: dict[str, int] = field(default_factory=dict)  # by path
    image_with: dict[bytes | None, int] = field(default_factory=dict)  # by digest
    box_items: dict[int, list[Item]] = field(default_factory=dict)  # by image
    object_with: dict[bytes | None, Item] = field(default_factory=dict)  # each box, by its digest
    done: dict[int, Done] = field(default_factory=dict)  # by image
    image_of: dict[int, int] = field(default_factory=dict)  # by item
    copies: dict[int, bytes] = field(default_factory=dict)  # the digest of an image's copy
    last_scan: LastScan = field(default_factory=LastScan)
    last_item: int = 0  # the highest id
    last_serial: int = 0

    def setting(self, key: str, default: Any = None) -> Any:
        return json.loads(self.settings[key].value) if key in self.settings else default

    @property
    def multi_label(self) -> bool:
        return bool(self.setting("multi_label"))

    @property
    def camera_traps(self) -> bool:
        return bool(self.setting("camera_traps")) and not self.objects

    @property
    def empty_class(self) -> Class | None:
        """The class that means that nothing is in the frame: the one that was chosen, or else by its name."""
        by_name = (each for each in self.classes.values() if each.name.casefold() in EMPTY_NAMES)
        return self.classes.get(self.setting("empty_class")) or min(by_name, default=None)

    @property
    def empty_index(self) -> int | None:
        return self.ordered_classes().index(empty) if (empty := self.empty_class) else None

    @property
    def objects(self) -> bool:
        """Whether boxes are labelled, and not whole images."""
        return "objects" in self.settings

    @property
    def framing(self) -> Framing:
        return Framing.of(*self.setting("framing", ()))

    def ordered_classes(self) -> list[Class]:
        """Return the classes in the order of their indices. A group is together, at its first member."""
        return in_order(self.classes.values())

    def ordered_tags(self) -> list[Class]:
        return in_order(self.tags.values())

    def answered_images(self) -> Iterator[Image]:
        images = dict.fromkeys(map(self.image_of.__getitem__, self.answers | self.tagged))
        return map(self.images.__getitem__, images)

    def answered_items(self, image: int) -> list[Item]:
        """Return what has an answer: the whole image and, in a project of objects, its boxes."""
        items = [Item(image, image), *(self.box_items.get(image, ()) if self.objects else ())]
        return [each for each in items if each.id in self.answers]

    def answers_for(self, digest: bytes) -> dict[int, Answer]:
        """Return the answers of the image or the object with this digest, by class."""
        item = self.object_with[digest].id if digest in self.object_with else self.image_with.get(digest, 0)
        return self.answers.get(item, {})

    def box_notes(self, image: int) -> BoxNotes:
        stored = self.setting(f"{BOX_NOTES}{image}")
        return BoxNotes() if stored is None else BoxNotes.of(*stored)

    def boxes(self, image: int, class_id: int) -> tuple[Box, ...]:
        """Return the boxes in an image that have a class, in the order of drawing."""
        answers = (
            (self.answers.get(id, {}).get(class_id), box) for id, _, box in self.box_items.get(image, ())
        )
        return tuple(box for _, box in sorted((each.serial, box) for each, box in answers if each and box))

    def checked(self) -> Self:
        """Return this state, or raise if it is not what this package writes: the file may be anyone's."""
        settings = {key: self.setting(key) for key in self.settings}
        if [type(settings.get(key)) for key in ("model", "method", "folder")] != [str, str, dict]:
            raise ValueError("a setting is missing")
        for each in (self.classes | self.tags).values():
            clean_colour(each.colour)
            if each.is_tag != (each.id < 0):
                raise ValueError(f"{each.name} is neither a class nor a tag")
        Framing.of(*settings.get("framing", ()))
        if not isinstance(settings.get("objects", ""), str):
            raise ValueError("the setting objects is not text")
        for key in (key for key in settings if key.startswith(BOX_NOTES)):
            self.box_notes(int(key.removeprefix(BOX_NOTES)))
        for path in self.image_at:
            if not path.startswith(OUTSIDE) and (path.startswith("/") or "/../" in f"/{path}"):
                raise ValueError(f"{path} leaves the folder")
        if not all(image.paths for image in self.images.values()):
            raise ValueError("an image has no location")
        return self

    def replace(self, removed: Iterable[Record], added: Iterable[Record]) -> None:
        for record in removed:
            table = self._table(record)
            if isinstance(record, Answer) and len(table[record.item]) > 1:
                del table[record.item][record.class_id]
            else:
                del table[record[0]]
        for record in added:
            if isinstance(record, Answer):
                self._table(record).setdefault(record.item, {})[record.class_id] = record
                self.last_serial = max(self.last_serial, record.serial)
            else:
                self._table(record)[record[0]] = record

    def put_images(self, images: Sequence[Image]) -> None:
        for before in (self.images[image.id] for image in images if image.id in self.images):
            self.image_with.pop(before.digest, None)
            for digest, _ in self._box_digests(before, self.box_items.get(before.id, ())):
                self.object_with.pop(digest, None)
            for path in before.paths:
                self.image_at.pop(path, None)
        for image in images:
            self.images[image.id] = image
            self.image_at.update(dict.fromkeys(image.paths, image.id))
            if image.digest:
                self.image_with[image.digest] = image.id
            self.object_with.update(self._box_digests(image, self.box_items.get(image.id, ())))

    def add_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self.image_of[item.id] = item.image
            self.last_item = max(self.last_item, item.id)
            if item.box:
                self.box_items.setdefault(item.image, []).append(item)
                self.object_with.update(self._box_digests(self.images.get(item.image), [item]))

    @staticmethod
    def _box_digests(image: Image | None, items: Iterable[Item]) -> list[tuple[bytes, Item]]:
        content = image.digest if image else None
        return [(object_digest(content, each.box), each) for each in items if content and each.box]

    def _table(self, record: Record) -> dict[Any, Any]:
        if isinstance(record, Answer):
            return self.tagged if record.is_tag else self.answers
        if isinstance(record, Class):
            return self.tags if record.is_tag else self.classes
        return self.done if isinstance(record, Done) else self.settings
