"""One edit while it is being put together."""

import itertools
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy as shallow_copy

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import CONFIRMED, IMPORT, PERSON, Answer, Box, Class, Image, Item
from fewshot_gui.items.answers import contradicted, merged
from fewshot_gui.items.classes import (
    MAX_CLASSES,
    MAX_MULTI_LABEL,
    MAX_TAGS,
    clean_name,
    plain_spaces,
    unused_colour,
)
from fewshot_gui.items.objects import DeletedBox, DetectedBox, DetectedImage, Done, DrawnBox, Part
from fewshot_gui.items.outline import DrawnOutline, Outline
from fewshot_gui.storage.author import author_name
from fewshot_gui.storage.copies import write_copy
from fewshot_gui.storage.settings import changed_rows
from fewshot_gui.storage.state import EMPTY_NAMES, Key, Record, State, key_of

Given = tuple[str | None, int | None]
"""Who gave an answer in another project, and when."""


def _stands_for(stored: Answer, new: Answer) -> bool:
    """Return whether a stored answer already says all that a new one to the same class does."""
    if stored.revision != new.revision:
        return False
    if new.visit is not None and stored.status == CONFIRMED:
        return True
    return (stored.status, stored.visit) == (new.status, new.visit)


class Edit:
    """The rows that an edit takes out and puts in. Undo is the same with the two swapped."""

    def __init__(self, state: State, title: str, connection: sqlite3.Connection) -> None:
        self.state = state  # as it was before the edit
        self.settings = shallow_copy(state.settings)  # assign to its fields to change them
        self.title = title
        self.connection = connection  # large data goes straight into the transaction
        self.author, self.time = author_name(), int(time.time())
        self.new_items: list[Item] = []  # like new images and copies, they stay when the edit is undone
        self.new_copies: dict[int, bytes] = {}
        self._new = State()  # for looking up the new images and boxes
        self._locations: dict[str, int] = {}  # new or changed
        self._answers: dict[int, dict[int, Answer]] = {}  # of the items that were touched, as they will be
        self._changes: dict[tuple[type, Key], tuple[Record | None, Record | None]] = {}
        self._classes = {known.name: known for known in state.classes.values()}
        self._tags = {known.name: known for known in state.tags.values()}
        self._empty_class = state.empty_class
        self._serials = itertools.count(state.last_serial + 1)
        self._item_ids = itertools.count(state.last_item + 1)

    @property
    def multi_label(self) -> bool:
        return self.settings.multi_label

    def changes(self) -> tuple[list[Record], list[Record]]:
        """Return the rows to remove, and those to add."""
        pairs = list(self._changes.values())
        for key, row in changed_rows(self.settings, self.state.settings).items():
            pairs.append((self.state.setting_rows.get(key), row))
        for item, answers in self._answers.items():
            stored = self.state.answers.get(item, {})
            pairs += [(stored.get(class_id), answers.get(class_id)) for class_id in stored | answers]
        changed = [(before, after) for before, after in pairs if before != after]
        return [before for before, _ in changed if before], [after for _, after in changed if after]

    def changed_images(self) -> list[Image]:
        """Return the images that are new, or have gained or lost a path."""
        new_paths: dict[int, set[str]] = defaultdict(set)
        for path, image_id in self._locations.items():
            new_paths[image_id].add(path)
            new_paths.setdefault(self.state.image_at.get(path, image_id), set())
        changed = []
        for image_id, paths in new_paths.items():
            image = self.stored_image(image_id)
            changed.append(image.at(paths.union(path for path in image.paths if path not in self._locations)))
        return changed

    # Records of any table but settings and answers.

    def put(self, record: Record) -> None:
        """Store a record, in place of the one that has its key."""
        self._changes[type(record), key_of(record)] = self.state.stored(record), record

    def remove(self, record: Record) -> None:
        """Remove the record that has this one's key, if there is one."""
        self._changes[type(record), key_of(record)] = self.state.stored(record), None

    # Settings and classes.

    def set_adapters(self, weights: bytes | None) -> None:
        insert = "INSERT INTO adapters VALUES (NULL, ?)"
        self.settings.adapters = self.connection.execute(insert, (weights,)).lastrowid if weights else None

    def allow_several_labels(self) -> None:
        if len(self._classes) > MAX_MULTI_LABEL:
            raise FewshotError(f"With several labels an image, the most is {MAX_MULTI_LABEL} classes.")
        self.settings.multi_label = True

    def change_class(self, changed: Class) -> None:
        """Store a class or a tag with other details. The empty class stays so under a new name."""
        empty = self.state.empty_class
        if self.state.camera_traps and empty and changed.id == empty.id and changed.name != empty.name:
            self.settings.empty_class = empty.id
        self.put(changed)

    def existing_class(self, name: str) -> Class:
        try:
            return self._classes[self._stored_name(name)]
        except KeyError:
            self._refuse_tag(name)
            raise FewshotError(f"There is no class named {name!r}.") from None

    def existing_tag(self, name: str) -> Class:
        try:
            return self._tags[clean_name(name)]
        except KeyError:
            raise FewshotError(f"There is no tag named {name!r}.") from None

    def class_or_tag(self, name: str) -> Class:
        return self._tags.get(self._stored_name(name)) or self.existing_class(name)

    def class_name(self, class_id: int) -> str:
        return next(name for name, known in self._classes.items() if known.id == class_id)

    def unused_name(self, name: str) -> str:
        name = self._stored_name(name)
        if name in self._classes:
            raise FewshotError(
                f"There is already a class named {name!r}. Merge the two, or pick another name."
            )
        if name in self._tags:
            raise FewshotError(f"There is already a tag named {name!r}. Pick another name.")
        return name

    def ensure_class(self, name: str, colour: str | None = None) -> Class:
        """Return the class of that name. A new one gets `colour` if no other class has it."""
        name = self._stored_name(name)
        if name in self._classes:
            return self._classes[name]
        self._refuse_tag(name)
        most = MAX_MULTI_LABEL if self.multi_label else MAX_CLASSES
        if len(self._classes) >= most:
            raise FewshotError(f"Cannot add {name!r}: this project holds at most {most:,} classes.")
        used_colours = {known.colour for known in self._classes.values()}
        if not colour or colour in used_colours:
            colour = unused_colour(used_colours)
        used_ids = [known.id for known in self._classes.values()]
        for (audited,) in self.connection.execute("SELECT classes FROM audits"):
            used_ids += json.loads(audited)  # an id that an audit knows is never given out again
        self._classes[name] = Class(max(used_ids, default=0) + 1, name, colour)
        self.put(self._classes[name])
        return self._classes[name]

    def ensure_tag(self, name: str) -> Class:
        """Return the tag of that name, which is made if need be."""
        name = self._stored_name(name)
        if name in self._classes:
            raise FewshotError(f"{name!r} is a class, so it cannot also be a tag. Pick another name.")
        if name not in self._tags:
            if len(self._tags) >= MAX_TAGS:
                raise FewshotError(f"Cannot add {name!r}: a project holds at most {MAX_TAGS} tags.")
            id = min((tag.id for tag in self._tags.values()), default=0) - 1
            colour = unused_colour({known.colour for known in (self._classes | self._tags).values()})
            self._tags[name] = Class(id, name, colour, is_tag=True)
            self.put(self._tags[name])
        return self._tags[name]

    def remove_class(self, removed: Class, heir: Class | None = None) -> None:
        """Drop a class or a tag, and its answers unless another inherits them."""
        self.remove(removed)
        if removed == self.state.empty_class:
            self.settings.empty_class = heir.id if heir and self.state.camera_traps else None
        if removed.id == self.settings.normal_class:
            self.settings.normal_class = heir.id if heir else None
        for item, tags in self.state.tagged.items():
            if removed.id in tags:
                self.untag(item, removed)
                if heir:
                    self.tag(Item(item, self.state.image_of[item]), heir)
        for item, stored in self.state.answers.items():
            if removed.id in stored or (heir and heir.id in stored):
                answers = self.answers(item)
                answer = answers.pop(removed.id, None)
                if heir:
                    joined = merged(answer, answers.pop(heir.id, None))
                    if joined:
                        answers[heir.id] = joined._replace(class_id=heir.id)

    # Items.

    def stored_image(self, id: int) -> Image:
        """Return a stored image, or one that this edit adds."""
        return self.state.images.get(id) or self._new.images[id]

    def find(self, path: str, digest: bytes | None) -> Item | None:
        """Return the whole image or the object with this digest. Without a digest, the path decides."""
        if digest in self.state.object_with:
            return self.state.object_with[digest]
        at_path = self._image_at(path)
        if at_path and not (digest and self.stored_image(at_path).digest):
            return Item(at_path, at_path)
        image = self.state.image_with.get(digest) or self._new.image_with.get(digest)
        return Item(image, image) if image else None

    def item(
        self, path: str, digest: bytes | None, copy: bytes | None = None, part: Part | None = None
    ) -> Item:
        """Return what `find` does, or else a new item, and record that its image is at this path."""
        if part:
            box_item = self._box_item(self.item(part.file, part.digest, copy).image, part.box)
            if part.is_new:
                self.put(DrawnBox(box_item.id))
            return box_item
        item = self.find(path, digest)
        if item is None:
            id = next(self._item_ids)
            item = Item(id, id)
            self._new.put_images([Image(id, digest, (path,))])
            self.new_items.append(item)
        if item.image != self._image_at(path):
            self._locations[path] = item.image
            if copy is not None:
                self.new_copies[item.image] = write_copy(self.connection, item.image, copy)
        return item

    # Answers and tags.

    def answers(self, item: int) -> dict[int, Answer]:
        """Return an item's answers by class, as this edit leaves them."""
        if item not in self._answers:
            self._answers[item] = dict(self.state.answers.get(item, {}))
        return self._answers[item]

    def current_answers(self, item: Item) -> dict[int, Answer]:
        """Return `answers`, less those about a picture that another has replaced."""
        image = self.stored_image(item.image)
        return {id: answer for id, answer in self.answers(item.id).items() if image.shows(answer.revision)}

    def conflicts(self, item: Item, to: Class, *, yes: bool = True) -> list[Answer]:
        """Return the answers that this one would withdraw."""
        answers, empty = self.current_answers(item).values(), self._empty_class_id(to)
        return contradicted(answers, to.id, yes=yes, multi_label=self.multi_label, empty_class=empty)

    def is_open(self, item: Item, to: Class, *, yes: bool = True) -> bool:
        """Return whether this answer would neither repeat nor withdraw another."""
        return to.id not in self.current_answers(item) and not self.conflicts(item, to, yes=yes)

    def answer(
        self,
        item: Item,
        to: Class,
        *,
        yes: bool = True,
        origin: str = PERSON,
        boxes: Iterable[Box] = (),
        given: Given | None = None,
        count: int | None = None,
        visit: int | None = None,
    ) -> None:
        """Give an item an answer. `boxes` join those that a whole image has for the class.

        `given` is the author and the time, if they are not this edit's. Without a `count` of individuals,
        a yes keeps that of the yes that it repeats or corrects. An answer about a `visit` leaves a person's
        yes for the frame itself as it is.
        """
        image = self.stored_image(item.image)
        if self.state.objects and item.id == image.id and not image.outside_path:
            raise FewshotError(
                f"{image.paths[0]}: this project labels objects, not whole images. Give a box."
            )
        self._withdraw_replaced(item)
        for conflict in self.conflicts(item, to, yes=yes):
            self.withdraw(item, conflict.class_id)
            if to.id != self._empty_class_id(to):
                count = count or conflict.count
        author, when = given or (self.author, self.time)
        new = Answer(item.id, to.id, yes, origin, author, when, image.revision, 0, visit=visit)
        for answered in (item, *(self._box_item(image.id, box, to) for box in boxes)):
            answers = self.answers(answered.id)
            before = answers.get(to.id)
            if not (before and _stands_for(before, new)):
                answers[to.id] = new._replace(item=answered.id, serial=next(self._serials))
            individuals = count or (before.count if before else None)
            if yes and individuals:
                answers[to.id] = answers[to.id]._replace(count=individuals)

    def withdraw(self, item: Item, class_id: int | None = None) -> None:
        """Take back an item's answers, to one class or to all. A whole image's boxes lose theirs too."""
        boxes = self.state.box_items.get(item.id, []) + self._new.box_items.get(item.id, [])
        for answered in (item, *boxes):
            if class_id:
                self.answers(answered.id).pop(class_id, None)
            else:
                self.answers(answered.id).clear()

    def tag(self, item: Item, tag: Class, given: Given | None = None) -> None:
        author, when = given or (self.author, self.time)
        origin, image = IMPORT if given else PERSON, self.stored_image(item.image)
        stored = self.state.tagged.get(item.id, {}).get(tag.id)
        new = Answer(item.id, tag.id, True, origin, author, when, image.revision, 0)
        self.put(stored if stored and image.shows(stored.revision) else new)

    def untag(self, item: int, tag: Class) -> None:
        self.remove(Answer(item, tag.id, True, PERSON, None, None, 0, 0))

    # What a project of objects holds beside its answers.

    def set_done(self, image: int, *, done: bool, given: Given | None = None) -> None:
        author, when = given or (self.author, self.time)
        mark = Done(image, author, when, self.stored_image(image).revision)
        if not done:
            self.remove(mark)
            return
        self.put(self.state.done[image] if self.state.is_done(image) else mark)
        for item in self.state.box_items.get(image, ()):
            self._withdraw_replaced(item)

    def outline(self, item: Item) -> Outline | None:
        """Return the outline that a person had given an object before this edit."""
        drawn = self.state.outlines.get(item.id)
        return drawn.outline if drawn else None

    def set_outline(self, item: Item, outline: Outline | None) -> None:
        if outline:
            self.put(DrawnOutline(item.id, *outline))
        elif item.id in self.state.outlines:
            self.remove(self.state.outlines[item.id])

    def add_background(self, image: int, boxes: Iterable[Box]) -> None:
        """Remember that a person deleted these boxes."""
        for box in boxes:
            self.put(DeletedBox(image, *box, self.stored_image(image).revision))

    def clear_background(self, image: int) -> None:
        for deleted in self.state.deleted_boxes.get(image, {}).values():
            self.remove(deleted)

    def set_detections(self, image: int, scores: Mapping[Box, float]) -> None:
        """Store another detector's boxes in an image, in place of its earlier ones. There may be none."""
        for earlier in self.state.detected_boxes.get(image, {}).values():
            self.remove(earlier)
        self.put(DetectedImage(image, self.stored_image(image).revision))
        for box, score in scores.items():
            self.put(DetectedBox(image, *box, score))

    def _withdraw_replaced(self, item: Item) -> None:
        """Take back an item's answers about a picture that another has replaced."""
        for class_id in self.answers(item.id).keys() - self.current_answers(item).keys():
            self.withdraw(item, class_id)

    def _refuse_tag(self, name: str) -> None:
        if self._stored_name(name) in self._tags:
            raise FewshotError(f"{name!r} is a tag, not a class. Pick another name, or tag the images.")

    def _empty_class_id(self, answered: Class) -> int | None:
        """Return the id of a camera trap's empty class, which may be one that this edit has made."""
        if not self.settings.camera_traps:
            return None
        if self._empty_class:
            return self._empty_class.id
        return answered.id if answered.name.casefold() in EMPTY_NAMES else None

    def _image_at(self, path: str) -> int | None:
        return self._locations.get(path) or self.state.image_at.get(path)

    def _box_item(self, image: int, box: Box, to: Class | None = None) -> Item:
        """Return the item of a box, which is the same each time that it is drawn."""
        known = self.state.items_with_box.get((image, box)) or self._new.items_with_box.get((image, box))
        if known:
            return max(known, key=lambda item: self._has_answer(item, to))
        item = Item(next(self._item_ids), image, box)
        self.new_items.append(item)
        self._new.add_items([item])
        return item

    def _has_answer(self, item: Item, to: Class | None) -> bool:
        return to.id in self.answers(item.id) if to else bool(self.answers(item.id))

    def _stored_name(self, name: str) -> str:
        """Return the name that a class has or would get. An older file may hold one that is not clean."""
        if name in self._classes:
            return name
        name = clean_name(name)
        if name in self._classes:
            return name
        return next((stored for stored in self._classes if plain_spaces(stored) == name), name)
