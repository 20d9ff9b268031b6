"""One edit while it is being put together."""

import itertools
import json
import sqlite3

from fewshot_gui.backbones import Box
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest as digest_of
from fewshot_gui.project.classes import MAX_CLASSES, MAX_CLASSES_OF_SEVERAL, clean_name, unused_colour
from fewshot_gui.project.records import (
    ACCEPTED,
    CONFIRMED,
    REJECTED,
    Class,
    Image,
    Label,
    Record,
    Setting,
    State,
)


class Draft:
    """Collects the rows that an edit takes out and puts in. Undo is the same with the two swapped."""

    def __init__(self, state: State, title: str, connection: sqlite3.Connection) -> None:
        self.state = state
        self.title = title
        self.images: dict[str, Image] = {}  # new ones, by path
        self.copies: dict[int, bytes] = {}
        self.connection = connection  # large data goes straight into the transaction
        self._changes: dict[tuple[type, object], tuple[Record | None, Record | None]] = {}
        self.multi_label = state.multi_label
        self._labels: dict[int, dict[int, Label]] = {}  # of the images that were touched, as they will be
        self._classes = {each.name: each for each in state.classes.values()}
        self._serials = itertools.count(state.serial + 1)

    def changes(self) -> tuple[list[Record], list[Record]]:
        pairs = list(self._changes.values())
        for image, now in self._labels.items():
            stored = self.state.labels.get(image, {})
            pairs += [(stored.get(each), now.get(each)) for each in stored | now]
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
        self.multi_label = True
        self.set("multi_label", True)

    def has_class(self, name: str) -> bool:
        return name in self._classes

    def existing_class(self, name: str) -> Class:
        try:
            return self._classes[clean_name(name)]
        except KeyError:
            raise FewshotError(f"There is no class named {name!r}.") from None

    def unused_name(self, name: str) -> str:
        if (name := clean_name(name)) in self._classes:
            raise FewshotError(
                f"There is already a class named {name!r}. Merge the two, or pick another name."
            )
        return name

    def ensure_class(self, name: str, colour: str | None = None, description: str = "") -> Class:
        """The class of that name, made if need be, in that colour if no other class has it."""
        if (name := clean_name(name)) not in self._classes:
            if len(self._classes) >= (most := MAX_CLASSES_OF_SEVERAL if self.multi_label else MAX_CLASSES):
                raise FewshotError(f"Cannot add {name!r}: this project holds at most {most:,} classes.")
            used = {each.colour for each in self._classes.values()}
            # An id that an audit knows is never given out again.
            audited = self.connection.execute("SELECT value FROM audits, json_each(audits.classes)")
            ids = [*(each.id for each in self._classes.values()), *(number for (number,) in audited)]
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
        for image, stored in self.state.labels.items():
            if removed.id in stored or (heir and heir.id in stored):
                own = self.labels_of(image)
                label = own.pop(removed.id, None)
                if heir and (merged := _merged(label, own.pop(heir.id, None))):
                    own[heir.id] = merged._replace(class_id=heir.id)
                if label and label.status == ACCEPTED:  # the audits' statements were about other labels
                    self.set("accepted_by", None)

    def image(self, path: str, digest: bytes | None, copy: bytes | None = None) -> Image:
        """The image at a path, recorded if need be."""
        if path in self.state.image_at:
            return self.state.images[self.state.image_at[path]]
        if path not in self.images:
            # Images are never deleted, so their ids have no gaps.
            self.images[path] = Image(len(self.state.images) + len(self.images) + 1, path, digest, 0)
            if copy is not None:
                self.copies[self.images[path].id] = write_copy(self.connection, self.images[path].id, copy)
        return self.images[path]

    def labels_of(self, image: int) -> dict[int, Label]:
        """By class, as this edit leaves them."""
        if image not in self._labels:
            self._labels[image] = dict(self.state.labels.get(image, {}))
        return self._labels[image]

    def replaced_by(self, image: Image, to: Class) -> Label | None:
        """The label whose place one of this class would take."""
        own = self.labels_of(image.id)
        return own.get(to.id) if self.multi_label else next(iter(own.values()), None)

    def label(self, image: Image, to: Class, status: str = CONFIRMED, box: Box | None = None) -> None:
        """Confirming a label again keeps its box, unless another is given."""
        if status == REJECTED and not self.multi_label:
            raise FewshotError(
                f"Cannot say no to {to.name!r} where each image has one label. Give the image another class, "
                "or allow several labels."
            )
        own, before = self.labels_of(image.id), self.replaced_by(image, to)
        kept = before.box if before and before.class_id == to.id and status == CONFIRMED else None
        drawn = json.dumps(box) if box else kept
        after = Label(image.id, to.id, status, image.revision, next(self._serials), drawn)
        if before and before._replace(serial=after.serial) == after:
            return
        if before:
            del own[before.class_id]
        own[to.id] = after

    def unlabel(self, path: str, only: Class | None = None) -> None:
        if path in self.state.image_at:
            own = self.labels_of(self.state.image_at[path])
            for each in [only.id] if only else list(own):
                own.pop(each, None)


def _merged(one: Label | None, other: Label | None) -> Label | None:
    """An image's answer for two classes together: a yes for either, or else a no for either."""
    order = CONFIRMED, ACCEPTED, REJECTED
    return min(filter(None, (other, one)), key=lambda each: order.index(each.status), default=None)


def write_copy(connection: sqlite3.Connection, image: int, data: bytes) -> bytes:
    """Store an image's copy, and return its digest."""
    digest = digest_of(data)
    connection.execute("INSERT OR REPLACE INTO copies VALUES (?, ?, ?)", (image, digest, data))
    return digest
