"""One edit while it is being put together."""

import itertools
import json
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import IMPORT, PERSON, Answer, Box, Class, Image, Item
from fewshot_gui.items.answers import contradicted, merged
from fewshot_gui.items.classes import (
    MAX_CLASSES,
    MAX_MULTI_LABEL,
    MAX_TAGS,
    clean_name,
    plain_spaces,
    unused_colour,
)
from fewshot_gui.items.objects import BoxNotes, Done, Part
from fewshot_gui.storage.author import author_name
from fewshot_gui.storage.rows import write_copy
from fewshot_gui.storage.state import BOX_NOTES, Record, Setting, State

Given = tuple[str | None, int | None]
"""Who gave an answer in another project, and when."""


class Edit:
    """Collects the rows that an edit takes out and puts in. Undo is the same with the two swapped."""

    def __init__(self, state: State, title: str, connection: sqlite3.Connection) -> None:
        self.state = state  # as it was before the edit
        self.title = title
        self.connection = connection  # large data goes straight into the transaction
        self.multi_label = state.multi_label
        self.new_items: list[Item] = []  # like new images and copies, they stay when the edit is undone
        self.new_copies: dict[int, bytes] = {}
        self._new = State()  # for looking up the new images and boxes
        self._locations: dict[str, int] = {}  # new or changed
        self._answers: dict[int, dict[int, Answer]] = {}  # of the items that were touched, as they will be
        self._changes: dict[tuple[type, object], tuple[Record | None, Record | None]] = {}
        self._notes: dict[int, BoxNotes] = {}  # of the images that were touched, as they will be
        self._classes = {each.name: each for each in state.classes.values()}
        self._tags = {each.name: each for each in state.tags.values()}
        self._serials = itertools.count(state.last_serial + 1)
        self._item_ids = itertools.count(state.last_item + 1)
        self._author, self._time = author_name(), int(time.time())

    def changes(self) -> tuple[list[Record], list[Record]]:
        """Return the rows to remove, and those to add."""
        for image, notes in self._notes.items():
            self.set(f"{BOX_NOTES}{image}", None if notes == BoxNotes() else notes)
        pairs = list(self._changes.values())
        for item, now in self._answers.items():
            stored = self.state.answers.get(item, {})
            pairs += [(stored.get(each), now.get(each)) for each in stored | now]
        changed = [(before, after) for before, after in pairs if before != after]
        return [before for before, _ in changed if before], [after for _, after in changed if after]

    def changed_images(self) -> list[Image]:
        """Return the images that are new, or have gained or lost a path."""
        paths: dict[int, set[str]] = defaultdict(set)
        for path, image in self._locations.items():
            paths[image].add(path)
            paths.setdefault(self.state.image_at.get(path, image), set())
        return [
            image.at(paths[image.id].union(path for path in image.paths if path not in self._locations))
            for image in map(self._image, paths)
        ]

    # Settings and classes.

    def change(self, before: Class | Setting | None, after: Class | Setting | None) -> None:
        """Replace a stored row. A later change to the same row wins."""
        if record := before or after:
            self._changes[type(record), record[0]] = before, after
        if isinstance(before, Class) and before == self.state.empty_class:
            # It stays the empty class under a new name, and its id may be given out again.
            renamed = isinstance(after, Class) and after.name != before.name and self.state.camera_traps
            if renamed or after is None:
                self.set("empty_class", before.id if renamed else None)

    def set(self, key: str, value: object) -> None:
        self.change(self.state.settings.get(key), None if value is None else Setting.of(key, value))

    def set_adapters(self, weights: bytes | None) -> None:
        insert = "INSERT INTO adapters VALUES (NULL, ?)"
        self.set("adapters", self.connection.execute(insert, (weights,)).lastrowid if weights else None)

    def allow_several_labels(self) -> None:
        if len(self._classes) > MAX_MULTI_LABEL:
            raise FewshotError(f"With several labels an image, the most is {MAX_MULTI_LABEL} classes.")
        self.multi_label = True
        self.set("multi_label", True)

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
        return next(name for name, each in self._classes.items() if each.id == class_id)

    def unused_name(self, name: str) -> str:
        if (name := self._stored_name(name)) in self._classes:
            raise FewshotError(
                f"There is already a class named {name!r}. Merge the two, or pick another name."
            )
        if name in self._tags:
            raise FewshotError(f"There is already a tag named {name!r}. Pick another name.")
        return name

    def ensure_class(self, name: str, colour: str | None = None, description: str = "") -> Class:
        """Return the class of that name. A new one gets `colour` if no other class has it."""
        if (name := self._stored_name(name)) not in self._classes:
            self._refuse_tag(name)
            if len(self._classes) >= (most := MAX_MULTI_LABEL if self.multi_label else MAX_CLASSES):
                raise FewshotError(f"Cannot add {name!r}: this project holds at most {most:,} classes.")
            used = {each.colour for each in self._classes.values()}
            # An id that an audit knows is never given out again.
            audited = (json.loads(ids) for (ids,) in self.connection.execute("SELECT classes FROM audits"))
            ids = [*(each.id for each in self._classes.values()), *itertools.chain(*audited)]
            colour = colour if colour and colour not in used else unused_colour(used)
            self._classes[name] = Class(max(ids, default=0) + 1, name, colour, description)
            self.change(None, self._classes[name])
        return self._classes[name]

    def ensure_tag(self, name: str) -> Class:
        """Return the tag of that name, which is made if need be."""
        if (name := self._stored_name(name)) in self._classes:
            raise FewshotError(f"{name!r} is a class, so it cannot also be a tag. Pick another name.")
        if name not in self._tags:
            if len(self._tags) >= MAX_TAGS:
                raise FewshotError(f"Cannot add {name!r}: a project holds at most {MAX_TAGS} tags.")
            id = min((each.id for each in self._tags.values()), default=0) - 1
            colour = unused_colour({each.colour for each in (self._classes | self._tags).values()})
            self._tags[name] = Class(id, name, colour, is_tag=True)
            self.change(None, self._tags[name])
        return self._tags[name]

    def remove_class(self, removed: Class, heir: Class | None = None) -> None:
        """Drop a class or a tag, and its answers unless another inherits them."""
        self.change(removed, None)
        if heir and removed == self.state.empty_class and self.state.camera_traps:
            self.set("empty_class", heir.id)
        for image, tags in self.state.tagged.items():
            if removed.id in tags:
                self.untag(image, removed)
                if heir:
                    self.tag(self._image(image), heir)
        for item, stored in self.state.answers.items():
            if removed.id in stored or (heir and heir.id in stored):
                own = self.answers(item)
                answer = own.pop(removed.id, None)
                if heir and (both := merged(answer, own.pop(heir.id, None))):
                    own[heir.id] = both._replace(class_id=heir.id)

    # Images and answers.

    def find(self, path: str, digest: bytes | None) -> Image | None:
        """Return the image with this content. Where a digest is not known, the path decides.

        An object comes as its image, with the id of its box.
        """
        if item := self.state.object_with.get(digest):
            return self._image(item.image)._replace(id=item.id)
        at_path = self._image_at(path)
        if at_path and not (digest and at_path.digest):
            return at_path
        found = self.state.image_with.get(digest) or self._new.image_with.get(digest)
        return self._image(found) if found else None

    def image(
        self, path: str, digest: bytes | None, copy: bytes | None = None, part: Part | None = None
    ) -> Image:
        """Return what `find` does, or else a new image or object, and record that it is at this path."""
        if part:
            whole = self.image(part.file, part.digest, copy)
            item = self._box_item(whole, part.box)
            if part.is_new and item not in (drawn := self.box_notes(whole.id).drawn):
                self.note_boxes(whole.id, drawn=(*drawn, item))
            return whole._replace(id=item)
        if (image := self.find(path, digest)) is None:
            image = Image(next(self._item_ids), digest, (path,))
            self._new.put_images([image])
            self.new_items.append(Item(image.id, image.id))
        if image != self._image_at(path):
            self._locations[path] = image.id
            if copy is not None:
                self.new_copies[image.id] = write_copy(self.connection, image.id, copy)
        return image

    def answers(self, item: int) -> dict[int, Answer]:
        """Return an item's answers by class, as this edit leaves them."""
        if item not in self._answers:
            self._answers[item] = dict(self.state.answers.get(item, {}))
        return self._answers[item]

    def conflicts(self, image: Image, to: Class, *, yes: bool = True) -> list[Answer]:
        """Return the answers that this one would withdraw."""
        return contradicted(self.answers(image.id).values(), to.id, yes=yes, multi_label=self.multi_label)

    def is_open(self, image: Image, to: Class, *, yes: bool = True) -> bool:
        """Return whether this answer would neither repeat nor withdraw another."""
        return to.id not in self.answers(image.id) and not self.conflicts(image, to, yes=yes)

    def answer(
        self,
        image: Image,
        to: Class,
        *,
        yes: bool = True,
        origin: str = PERSON,
        boxes: Iterable[Box] = (),
        given: Given | None = None,
        count: int | None = None,
    ) -> None:
        """Give an image an answer. `boxes` join those that it has for the class.

        `given` is the author and the time, if they are not this edit's. Without a `count` of individuals,
        an answer that is given again keeps the one it has.
        """
        is_whole = image.id in self.state.images or image.id in self._new.images
        if self.state.objects and is_whole and not image.outside_path:
            raise FewshotError(
                f"{image.paths[0]}: this project labels objects, not whole images. Give a box."
            )
        for each in self.conflicts(image, to, yes=yes):
            self.withdraw(image, each.class_id)
        author, when = given or (self._author, self._time)
        new = Answer(image.id, to.id, yes, origin, author, when, image.revision, 0)
        for item in (image.id, *(self._box_item(image, box, to) for box in boxes)):
            before = self.answers(item).get(to.id)
            if not before or (before.status, before.revision) != (new.status, new.revision):
                self.answers(item)[to.id] = new._replace(item=item, serial=next(self._serials))
            if yes and (kept := count or (before and before.count)):
                self.answers(item)[to.id] = self.answers(item)[to.id]._replace(count=kept)

    def withdraw(self, image: Image, class_id: int | None = None) -> None:
        """Take back the answers for an image and its boxes: to one class, or to all."""
        for own in map(self.answers, (image.id, *(each.id for each in self._box_items(image)))):
            for each in [class_id] if class_id else list(own):
                own.pop(each, None)

    def box_notes(self, image: int) -> BoxNotes:
        """Return what is stored about an image's boxes, as this edit leaves it."""
        return self._notes[image] if image in self._notes else self.state.box_notes(image)

    def note_boxes(self, image: int, **fields: Any) -> None:
        self._notes[image] = self.box_notes(image)._replace(**fields)

    def set_done(self, image: int, *, done: bool, given: Given | None = None) -> None:
        stored, new = self.state.done.get(image), Done(image, *given or (self._author, self._time))
        self._changes[Done, image] = stored, (stored or new) if done else None

    def tag(self, image: Image, tag: Class, given: Given | None = None) -> None:
        stored = self.state.tagged.get(image.id, {}).get(tag.id)
        author, when = given or (self._author, self._time)
        new = Answer(image.id, tag.id, True, IMPORT if given else PERSON, author, when, image.revision, 0)
        self._changes[Answer, (image.id, tag.id)] = stored, stored or new

    def untag(self, image: int, tag: Class) -> None:
        self._changes[Answer, (image, tag.id)] = self.state.tagged.get(image, {}).get(tag.id), None

    def _refuse_tag(self, name: str) -> None:
        if self._stored_name(name) in self._tags:
            raise FewshotError(f"{name!r} is a tag, not a class. Pick another name, or tag the images.")

    def _image(self, id: int) -> Image:
        return self.state.images.get(id) or self._new.images[id]

    def _image_at(self, path: str) -> Image | None:
        id = self._locations.get(path) or self.state.image_at.get(path)
        return self._image(id) if id else None

    def _box_items(self, image: Image) -> list[Item]:
        return self.state.box_items.get(image.id, []) + self._new.box_items.get(image.id, [])

    def _box_item(self, image: Image, box: Box, to: Class | None = None) -> int:
        """Return the id of a box, which is the same each time that it is drawn."""
        # Merged images may have an item each for it.
        if same := [each.id for each in self._box_items(image) if each.box == box]:
            return max(same, key=lambda item: to.id in self.answers(item) if to else bool(self.answers(item)))
        self.new_items.append(item := Item(next(self._item_ids), image.id, box))
        self._new.add_items([item])
        return item.id

    def _stored_name(self, name: str) -> str:
        """Return the name that a class has or would get. An older file may hold one that is not clean."""
        if name in self._classes or (name := clean_name(name)) in self._classes:
            return name
        return next((each for each in self._classes if plain_spaces(each) == name), name)
