"""What a project file holds, in memory.

To add a table that undo can take back, add a line to `TABLES`, a field of `State` and a migration.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self

from fewshot_gui.backbones import Framing
from fewshot_gui.items import OUTSIDE, Answer, Box, Class, Image, Item
from fewshot_gui.items.answers import DeclinedAnswer, VisitField
from fewshot_gui.items.classes import clean_colour, in_order
from fewshot_gui.items.objects import (
    BoxNotes,
    DeletedBox,
    DetectedBox,
    DetectedImage,
    Done,
    DrawnBox,
    object_digest,
)
from fewshot_gui.items.outline import DrawnOutline
from fewshot_gui.storage.settings import ProjectSettings, SettingRow, parse_settings

EMPTY_NAMES = ("empty", "blank")
Record = (
    SettingRow
    | Class
    | Answer
    | DeclinedAnswer
    | Done
    | DrawnBox
    | DeletedBox
    | DetectedImage
    | DetectedBox
    | DrawnOutline
    | VisitField
)
"""A row. If it is about an image or an item, its first field is named `image` or `item`."""

Key = tuple[Any, ...]


class UndoableTable(NamedTuple):
    name: str  # in the file
    field: str  # of `State`
    key_length: int  # how many of a record's first fields identify it


TABLES: dict[type[Record], UndoableTable] = {
    SettingRow: UndoableTable("settings", "setting_rows", 1),
    Class: UndoableTable("classes", "classes", 1),
    Answer: UndoableTable("answers", "answers", 2),
    DeclinedAnswer: UndoableTable("declined_answers", "declined_answers", 4),
    Done: UndoableTable("done_images", "done", 1),
    DrawnBox: UndoableTable("drawn_boxes", "drawn_boxes", 1),
    DeletedBox: UndoableTable("deleted_boxes", "deleted_boxes", 5),
    DetectedImage: UndoableTable("detected_images", "detected_images", 1),
    DetectedBox: UndoableTable("detected_boxes", "detected_boxes", 5),
    VisitField: UndoableTable("visit_fields", "visit_fields", 2),
    DrawnOutline: UndoableTable("outlines", "outlines", 1),
}


def key_of(record: Record) -> Key:
    return record[: TABLES[type(record)].key_length]


class LastScan(NamedTuple):
    """What the folder held before, which tells an edited file from another picture that took its name."""

    digests: bytes = b""  # the first 8 bytes of each, sorted as little-endian integers
    complete: bool = False  # whether those are of every file


@dataclass
class State:
    """Everything but the history, the audits and the large data. Only `Store` changes it."""

    # The tables that undo can take back. One with a longer key is by its first field, then by the rest.
    setting_rows: dict[str, SettingRow] = field(default_factory=dict)
    classes: dict[int, Class] = field(default_factory=dict)
    answers: dict[int, dict[int, Answer]] = field(default_factory=dict)  # by item, then class
    done: dict[int, Done] = field(default_factory=dict)  # by image
    drawn_boxes: dict[int, DrawnBox] = field(default_factory=dict)  # by item
    deleted_boxes: dict[int, dict[Key, DeletedBox]] = field(default_factory=dict)  # by image, then box
    detected_images: dict[int, DetectedImage] = field(default_factory=dict)
    detected_boxes: dict[int, dict[Key, DetectedBox]] = field(default_factory=dict)  # by image, then box
    outlines: dict[int, DrawnOutline] = field(default_factory=dict)  # by item
    visit_fields: dict[int, dict[str, VisitField]] = field(default_factory=dict)  # by image, then name
    declined_answers: dict[int, dict[Key, DeclinedAnswer]] = field(default_factory=dict)  # by item
    # Tags share the file's tables with classes. Here they are apart, so nothing takes one for a class.
    tags: dict[int, Class] = field(default_factory=dict)
    tagged: dict[int, dict[int, Answer]] = field(default_factory=dict)  # by item, then tag

    images: dict[int, Image] = field(default_factory=dict)  # only those that have had an answer
    image_at: dict[str, int] = field(default_factory=dict)  # by path
    image_with: dict[bytes | None, int] = field(default_factory=dict)  # by digest
    image_of: dict[int, int] = field(default_factory=dict)  # by item
    box_of: dict[int, Box] = field(default_factory=dict)  # by item, unless that is a whole image
    box_items: dict[int, list[Item]] = field(default_factory=dict)  # by image
    # By image and box. Identical images that were merged may have an item each for one box.
    items_with_box: dict[tuple[int, Box], list[Item]] = field(default_factory=dict)
    object_with: dict[bytes | None, Item] = field(default_factory=dict)  # each box, by its digest
    copies: dict[int, bytes] = field(default_factory=dict)  # the digest of an image's copy
    copies_apart: set[int] = field(default_factory=set)  # the images whose copy is outside the file
    last_scan: LastScan = field(default_factory=LastScan)
    last_item: int = 0  # the highest id
    last_serial: int = 0
    outline_edits: int = field(default=0, compare=False)  # rises with every change of `outlines`

    @cached_property
    def settings(self) -> ProjectSettings:
        return parse_settings(self.setting_rows.values())

    @property
    def multi_label(self) -> bool:
        return self.settings.multi_label

    @property
    def camera_traps(self) -> bool:
        return bool(self.settings.camera_traps) and not self.objects

    @property
    def objects(self) -> bool:
        """Whether boxes are labelled, and not whole images."""
        return self.settings.objects is not None

    @property
    def framing(self) -> Framing:
        return self.settings.framing

    @property
    def empty_class(self) -> Class | None:
        """The class that means that nothing is in the frame: the one that was chosen, or else by its name."""
        if self.settings.empty_class in self.classes:
            return self.classes[self.settings.empty_class]
        named_empty = [known for known in self.classes.values() if known.name.casefold() in EMPTY_NAMES]
        if len(named_empty) > 1:  # turning camera traps on makes "empty", but the user may label with "blank"
            named_empty = [known for known in named_empty if self._has_answers(known)] or named_empty
        return min(named_empty, default=None)

    @property
    def normal_class(self) -> Class | None:
        """The class of good parts. It is set aside unless each whole image has one label."""
        chosen = self.settings.normal_class
        return self.classes.get(chosen) if chosen is not None and self.can_inspect else None

    @property
    def can_inspect(self) -> bool:
        return not (self.multi_label or self.objects or self.camera_traps or self.settings.source)

    def _has_answers(self, class_: Class) -> bool:
        return any(class_.id in answers for answers in self.answers.values())

    @property
    def empty_index(self) -> int | None:
        empty = self.empty_class
        return self.ordered_classes().index(empty) if empty else None

    def ordered_classes(self) -> list[Class]:
        """Return the classes in the order of their indices. A group is together, at its first member."""
        return list(self._classes_in_order)

    @cached_property
    def _classes_in_order(self) -> list[Class]:
        return in_order(self.classes.values())

    def ordered_tags(self) -> list[Class]:
        return in_order(self.tags.values())

    def answered_images(self) -> Iterator[Image]:
        ids = dict.fromkeys(self.image_of[item] for item in self.answers | self.tagged)
        return (self.images[image] for image in ids)

    def answered_items(self, image: int) -> list[Item]:
        """Return what has an answer: the whole image and, in a project of objects, its boxes."""
        items = [Item(image, image)]
        if self.objects:
            items += self.box_items.get(image, [])
        return [item for item in items if item.id in self.answers]

    def answers_for(self, digest: bytes) -> dict[int, Answer]:
        """Return the answers of the image or the object with this digest, by class."""
        item = self.object_with[digest].id if digest in self.object_with else self.image_with.get(digest, 0)
        return self.current_answers(item)

    def current_answers(self, item: int) -> dict[int, Answer]:
        """Return an item's answers by class, less those about a picture that another has replaced."""
        answers = self.answers.get(item, {}).items()
        return {
            id: answer for id, answer in answers if self.images[self.image_of[item]].shows(answer.revision)
        }

    def current_fields(self, image: int) -> list[VisitField]:
        """Return the fields of a frame's visit, unless another frame has replaced it."""
        fields = self.visit_fields.get(image, {}).values()
        return [field for field in fields if self.images[image].shows(field.revision)]

    def answered_revisions(self, image: int) -> set[int]:
        """Return the revisions of an image at which it, or a box in it, was answered."""
        items = self.answered_items(image)
        return {answer.revision for item in items for answer in self.answers[item.id].values()}

    def private_classes(self) -> set[int]:
        return {known.id for known in (self.classes | self.tags).values() if known.is_private}

    def given_classes(self, image: int) -> set[int]:
        """Return the classes and tags of an image and of its boxes, also those of a replaced picture."""
        given: set[int] = set()
        for item in (image, *(item.id for item in self.box_items.get(image, ()))):
            answers = self.answers.get(item, {}) | self.tagged.get(item, {})
            given.update(answer.class_id for answer in answers.values() if answer.yes)
        return given

    def private_digests(self, images: Iterable[int]) -> set[bytes]:
        """Return every digest that the private ones among these images have had."""
        private = self.private_classes()
        if not private:
            return set()
        found = (self.images[image] for image in images if private & self.given_classes(image))
        return {digest for image in found for digest in (image.digest, *image.earlier) if digest}

    def is_done(self, image: int) -> bool:
        """Return whether a person has boxed every object in the picture that the image's file holds now."""
        return image in self.done and self.images[image].shows(self.done[image].revision)

    def box_notes(self, image: int) -> BoxNotes:
        drawn = frozenset(item.id for item in self.box_items.get(image, ()) if item.id in self.drawn_boxes)
        deleted, searched = self.deleted_boxes.get(image, {}).values(), self.detected_images.get(image)
        background = tuple(sorted(mark.box for mark in deleted if self.images[image].shows(mark.revision)))
        if not (searched and self.images[image].shows(searched.revision)):
            return BoxNotes(drawn, background)
        detected = self.detected_boxes.get(image, {}).values()
        return BoxNotes(drawn, background, tuple(sorted((found.box, found.score) for found in detected)))

    def boxes(self, image: int, class_id: int) -> tuple[Box, ...]:
        """Return the boxes in an image that have a class, in the order of drawing."""
        drawn = []
        for item in self.box_items.get(image, ()):
            answer = self.answers.get(item.id, {}).get(class_id)
            if answer and item.box:
                drawn.append((answer.serial, item.box))
        return tuple(box for _, box in sorted(drawn))

    def checked(self) -> Self:
        """Return this state, or raise if it is not what this package writes: the file may be anyone's."""
        parse_settings(self.setting_rows.values())
        for known in (self.classes | self.tags).values():
            clean_colour(known.colour)
            if known.is_tag != (known.id < 0):
                raise ValueError(f"{known.name} is neither a class nor a tag")
        for edges in chain(*self.deleted_boxes.values(), *self.detected_boxes.values()):
            Box.of(edges)
        for drawn in self.outlines.values():
            Box.of(drawn.outline.box if min(drawn.outline.size) > 0 else ())
        for path in self.image_at:
            if not path.startswith(OUTSIDE) and (path.startswith("/") or "/../" in f"/{path}"):
                raise ValueError(f"{path} leaves the folder")
        if not all(image.paths for image in self.images.values()):
            raise ValueError("an image has no location")
        return self

    def stored(self, record: Record) -> Record | None:
        """Return the stored record that has this one's key."""
        table, inner_key = self._table(record), _inner_key(record)
        found: Record | None
        found = table.get(record[0]) if inner_key is None else table.get(record[0], {}).get(inner_key)
        return found

    def replace(self, removed: Iterable[Record], added: Iterable[Record]) -> None:
        for record in removed:
            table, inner_key = self._table(record), _inner_key(record)
            if inner_key is not None and len(table[record[0]]) > 1:
                del table[record[0]][inner_key]
            else:
                del table[record[0]]
            self._follow(record)
        for record in added:
            table, inner_key = self._table(record), _inner_key(record)
            if inner_key is None:
                table[record[0]] = record
            else:
                table.setdefault(record[0], {})[inner_key] = record
            self._follow(record)

    def put_images(self, images: Sequence[Image]) -> None:
        for before in (self.images[image.id] for image in images if image.id in self.images):
            self.image_with.pop(before.digest, None)
            for digest in _by_digest(before, self.box_items.get(before.id, ())):
                self.object_with.pop(digest, None)
            for path in before.paths:
                self.image_at.pop(path, None)
        for image in images:
            self.images[image.id] = image
            self.image_at.update(dict.fromkeys(image.paths, image.id))
            if image.digest:
                self.image_with[image.digest] = image.id
            self.object_with.update(_by_digest(image, self.box_items.get(image.id, ())))

    def add_items(self, items: Iterable[Item]) -> None:
        for item in items:
            self.image_of[item.id] = item.image
            self.last_item = max(self.last_item, item.id)
            if item.box:
                self.box_of[item.id] = item.box
                self.box_items.setdefault(item.image, []).append(item)
                self.items_with_box.setdefault((item.image, item.box), []).append(item)
                self.object_with.update(_by_digest(self.images.get(item.image), [item]))

    def _table(self, record: Record) -> dict[Any, Any]:
        if isinstance(record, Answer):
            return self.tagged if record.is_tag else self.answers
        if isinstance(record, Class) and record.is_tag:
            return self.tags
        table: dict[Any, Any] = getattr(self, TABLES[type(record)].field)
        return table

    def _follow(self, record: Record) -> None:
        """Update what is derived from a record that has come or gone."""
        if isinstance(record, Answer):
            self.last_serial = max(self.last_serial, record.serial)
        elif isinstance(record, DrawnOutline):
            self.outline_edits += 1
        elif isinstance(record, Class):
            vars(self).pop("_classes_in_order", None)
        elif isinstance(record, SettingRow):
            vars(self).pop("settings", None)


def _inner_key(record: Record) -> object:
    """Return what identifies a record among those with its first field: None, one field, or several."""
    rest = key_of(record)[1:]
    return rest[0] if len(rest) == 1 else rest or None


def _by_digest(image: Image | None, items: Iterable[Item]) -> dict[bytes | None, Item]:
    if image is None or image.digest is None:
        return {}
    return {object_digest(image.digest, item.box): item for item in items if item.box}
