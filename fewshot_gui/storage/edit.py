"""One edit while it is being put together."""

import itertools
import json
import sqlite3
from collections.abc import Sequence

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest as digest_of
from fewshot_gui.items import ACCEPTED, CONFIRMED, REJECTED, Box, Class, Image, Label
from fewshot_gui.items.classes import (
    MAX_CLASSES,
    MAX_CLASSES_OF_SEVERAL,
    clean_name,
    plain_spaces,
    unused_colour,
)
from fewshot_gui.storage.state import Record, Setting, State


class Edit:
    """Collects the rows that an edit takes out and puts in. Undo is the same with the two swapped."""

    def __init__(self, state: State, title: str, connection: sqlite3.Connection) -> None:
        self.state = state
        self.title = title
        self.images: dict[int, Image] = {}  # new and changed ones
        self._added_at: dict[str, Image] = {}
        self._added_with: dict[bytes | None, Image] = {}  # the first of each picture
        self.copies: dict[int, bytes] = {}
        self.connection = connection  # large data goes straight into the transaction
        self._changes: dict[tuple[type, object], tuple[Record | None, Record | None]] = {}
        self.multi_label = state.multi_label
        self._labels: dict[int, dict[int, Label]] = {}  # of the pictures that were touched, as they will be
        self._rewrites_twins = False  # even where that leaves a picture's answers as they are
        self._classes = {each.name: each for each in state.classes.values()}
        self._serials = itertools.count(state.serial + 1)
        self._image_ids = itertools.count(len(state.images) + 1)  # images are never deleted

    def changes(self) -> tuple[list[Record], list[Record]]:
        pairs = list(self._changes.values())
        for image, now in self._labels.items():
            if image not in self.state.images:
                pairs += [(None, label) for label in now.values()]
            elif self._rewrites_twins or now != self.state.answers(image):
                for twin in self.state.twins(image):
                    stored, own = self.state.labels.get(twin, {}), now if twin == image else {}
                    pairs += [(stored.get(each), own.get(each)) for each in stored | own]
        changed = [(before, after) for before, after in pairs if before != after]
        return [before for before, _ in changed if before], [after for _, after in changed if after]

    def change(self, before: Class | Setting | None, after: Class | Setting | None) -> None:
        """Replace a stored row. A later change to the same row wins."""
        if record := before or after:
            self._changes[type(record), record[0]] = before, after

    def set(self, key: str, value: object) -> None:
        self.change(self.state.settings.get(key), None if value is None else Setting.of(key, value))

    def set_adapters(self, weights: bytes | None) -> None:
        added = (
            self.connection.execute("INSERT INTO adapters VALUES (NULL, ?)", (weights,)) if weights else None
        )
        self.set("adapters", added and added.lastrowid)

    def allow_several_labels(self) -> None:
        if len(self._classes) > MAX_CLASSES_OF_SEVERAL:
            raise FewshotError(f"With several labels an image, the most is {MAX_CLASSES_OF_SEVERAL} classes.")
        self.multi_label = self._rewrites_twins = True
        for image in self.state.labels:
            self.labels_of(image)
        self.set("multi_label", True)

    def existing_class(self, name: str) -> Class:
        try:
            return self._classes[self._stored_name(name)]
        except KeyError:
            raise FewshotError(f"There is no class named {name!r}.") from None

    def unused_name(self, name: str) -> str:
        if (name := self._stored_name(name)) in self._classes:
            raise FewshotError(
                f"There is already a class named {name!r}. Merge the two, or pick another name."
            )
        return name

    def ensure_class(self, name: str, colour: str | None = None, description: str = "") -> Class:
        """The class of that name, made if need be, in that colour if no other class has it."""
        if (name := self._stored_name(name)) not in self._classes:
            if len(self._classes) >= (most := MAX_CLASSES_OF_SEVERAL if self.multi_label else MAX_CLASSES):
                raise FewshotError(f"Cannot add {name!r}: this project holds at most {most:,} classes.")
            used = {each.colour for each in self._classes.values()}
            # An id that an audit knows is never given out again.
            audited = (json.loads(ids) for (ids,) in self.connection.execute("SELECT classes FROM audits"))
            ids = [*(each.id for each in self._classes.values()), *itertools.chain(*audited)]
            self._classes[name] = Class(
                id=max(ids, default=0) + 1,
                name=name,
                colour=colour if colour and colour not in used else unused_colour(used),
                description=description,
            )
            self.change(None, self._classes[name])
        return self._classes[name]

    def remove_class(self, removed: Class, heir: Class | None = None) -> None:
        """Drop a class, and its labels unless another class inherits them."""
        self.change(removed, None)
        self._rewrites_twins = True
        affected = {removed.id, heir.id} if heir else {removed.id}
        for image in {self._first(each) for each, own in self.state.labels.items() if affected & own.keys()}:
            own = self.labels_of(image)
            label = own.pop(removed.id, None)
            if heir and (merged := _merged(label, own.pop(heir.id, None))):
                own[heir.id] = merged._replace(class_id=heir.id)

    def find(self, path: str, digest: bytes | None) -> Image | None:
        """Return the record that holds a picture's labels, which is the same for identical files."""
        at_path = self.state.images.get(self.state.image_at.get(path, 0))
        if at_path and not (digest and at_path.digest):
            return self.state.images[self._first(at_path.id)]
        if digest in self.state.images_with:
            return self.state.images[self._first(self.state.images_with[digest][0])]
        return self._added_with.get(digest) if digest else self._added_at.get(path)

    def image(self, path: str, digest: bytes | None, copy: bytes | None = None) -> Image:
        """Return what `find` does, and record that the picture is at this path."""
        found, at_path = self.find(path, digest), self.state.images.get(self.state.image_at.get(path, 0))
        if at_path and digest and at_path.digest not in (digest, None):
            self.images[at_path.id], at_path = at_path.set_aside(), None
        if not at_path and path not in self._added_at:
            added = self._added_at[path] = Image(next(self._image_ids), path, digest, 0)
            self.images[added.id] = added
            self._added_with.setdefault(digest, added)
            if copy is not None:
                self.copies[added.id] = write_copy(self.connection, added.id, copy)
        return found or self._added_at[path]

    def labels_of(self, image: int) -> dict[int, Label]:
        """Return a picture's labels by class, as this edit leaves them."""
        if (first := self._first(image)) not in self._labels:
            self._labels[first] = self.state.answers(first) if first in self.state.images else {}
        return self._labels[first]

    def replaced_by(self, image: Image, to: Class) -> Label | None:
        """The label whose place one of this class would take."""
        own = self.labels_of(image.id)
        return own.get(to.id) if self.multi_label else next(iter(own.values()), None)

    def label(self, image: Image, to: Class, status: str = CONFIRMED, boxes: Sequence[Box] = ()) -> None:
        """Give a picture an answer. Confirming a label again keeps its boxes, and adds these."""
        if status == REJECTED and not self.multi_label:
            raise FewshotError(
                f"Cannot say no to {to.name!r} where each image has one label. Give the image another class, "
                "or allow several labels."
            )
        own, before = self.labels_of(image.id), self.replaced_by(image, to)
        kept = before.boxes() if before and before.class_id == to.id and status == CONFIRMED else ()
        after = Label(image.id, to.id, status, image.revision, next(self._serials))
        after = after.with_boxes([*kept, *boxes])
        if before and before._replace(serial=after.serial) == after:
            return
        if before:
            del own[before.class_id]
        own[to.id] = after

    def unlabel(self, image: Image, only: Class | None = None) -> None:
        own = self.labels_of(image.id)
        for each in [only.id] if only else list(own):
            own.pop(each, None)

    def _first(self, image: int) -> int:
        return self.state.twins(image)[0] if image in self.state.images else image

    def _stored_name(self, name: str) -> str:
        """Return the name that a class has or would get. An older file may hold one that is not clean."""
        if name in self._classes or (name := clean_name(name)) in self._classes:
            return name
        return next((each for each in self._classes if plain_spaces(each) == name), name)


def _merged(one: Label | None, other: Label | None) -> Label | None:
    """Return a picture's answer for two classes together: yes if either is, and no only if both are."""
    given = [each for each in (other, one) if each]
    if yes := [each for each in given if each.status != REJECTED]:
        first = min(yes, key=lambda each: each.status == ACCEPTED)
        return first.with_boxes(box for each in yes for box in each.boxes())
    return other if one else None


def write_copy(connection: sqlite3.Connection, image: int, data: bytes) -> bytes:
    """Store an image's copy, and return its digest."""
    digest = digest_of(data)
    connection.execute("INSERT OR REPLACE INTO copies VALUES (?, ?, ?)", (image, digest, data))
    return digest
