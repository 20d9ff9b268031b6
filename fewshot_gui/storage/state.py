"""The rows of a project file, and the whole of them in memory."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fewshot_gui.backbones import Framing
from fewshot_gui.items import ACCEPTED, OUTSIDE, Class, Image, Label
from fewshot_gui.items.classes import clean_colour


class Setting(NamedTuple):
    key: str
    value: str  # JSON

    @classmethod
    def of(cls, key: str, value: object) -> Self:
        return cls(key, json.dumps(value))


Record = Setting | Class | Label
"""A row that undo can take back. Its first field identifies it, or a label's first two."""

TABLES: dict[type[Record], str] = {Setting: "settings", Class: "classes", Label: "labels"}


@dataclass
class State:
    """What the file holds, apart from history and image data."""

    settings: dict[str, Setting] = field(default_factory=dict)
    classes: dict[int, Class] = field(default_factory=dict)
    labels: dict[int, dict[int, Label]] = field(default_factory=dict)  # by labelled image, then class
    images: dict[int, Image] = field(default_factory=dict)
    image_at: dict[str, int] = field(default_factory=dict)  # by path
    images_with: dict[bytes, list[int]] = field(default_factory=dict)  # by digest
    copies: dict[int, bytes] = field(default_factory=dict)  # the digest of an image's copy
    serial: int = 0  # the highest that a label has had

    def setting(self, key: str, default: Any = None) -> Any:
        return json.loads(self.settings[key].value) if key in self.settings else default

    @property
    def multi_label(self) -> bool:
        return bool(self.setting("multi_label"))

    @property
    def framing(self) -> Framing:
        return Framing.of(*self.setting("framing", ()))

    def all_labels(self) -> Iterator[Label]:
        return (label for own in self.labels.values() for label in own.values())

    def stored_labels(self, image: int) -> Iterable[Label]:
        return self.labels.get(image, {}).values()

    def twins(self, image: int) -> list[int]:
        """Return every record of an image's picture. The first is the one that edits give the labels to."""
        twins = self.images_with.get(self.images[image].digest or b"", [image])
        return sorted(twins, key=lambda each: (each not in self.copies, each)) if twins[1:] else twins

    def answers(self, image: int) -> dict[int, Label]:
        """Return a picture's labels by class, as its first record would hold them.

        Where its records disagree, as they can in an older file, a person's latest answer counts.
        """
        first, *others = twins = self.twins(image)
        if not any(each in self.labels for each in others):
            return dict(self.labels.get(first, {}))
        labels = [label for each in twins for label in self.stored_labels(each)]
        labels.sort(key=lambda label: (label.status != ACCEPTED, label.serial))
        answers = {}
        for label in labels if self.multi_label else labels[-1:]:
            edits = self.images[label.image].revision - label.revision
            answers[label.class_id] = label._replace(
                image=first, revision=self.images[first].revision - edits
            )
        return answers

    def check(self) -> None:
        """Raise if these rows are not what this package writes: the file may be anyone's."""
        settings = {key: self.setting(key) for key in self.settings}
        if not all(isinstance(settings.get(key), str) for key in ("model", "method")):
            raise ValueError("no model")
        for each in self.classes.values():
            clean_colour(each.colour)
        Framing.of(*settings.get("framing", ()))
        for label in self.all_labels():
            label.boxes()
        for path in self.image_at:
            if not path.startswith(OUTSIDE) and (path.startswith("/") or "/../" in f"/{path}"):
                raise ValueError(f"{path} leaves the folder")

    def ordered_classes(self) -> list[Class]:
        return sorted(self.classes.values())

    def replace(self, removed: Iterable[Record], added: Iterable[Record]) -> None:
        tables: dict[type, dict[Any, Any]] = {Setting: self.settings, Class: self.classes, Label: self.labels}
        for record in removed:
            if isinstance(record, Label) and len(self.labels[record.image]) > 1:
                del self.labels[record.image][record.class_id]
            else:
                del tables[type(record)][record[0]]
        for record in added:
            if isinstance(record, Label):
                self.labels.setdefault(record.image, {})[record.class_id] = record
                self.serial = max(self.serial, record.serial)
            else:
                tables[type(record)][record[0]] = record

    def put_images(self, images: list[Image]) -> None:
        for image in images:
            if before := self.images.get(image.id):
                self.image_at.pop(before.path, None)
                if before.digest:
                    self.images_with[before.digest].remove(image.id)
                    if not self.images_with[before.digest]:
                        del self.images_with[before.digest]
        for image in images:
            self.images[image.id] = image
            self.image_at[image.path] = image.id
            if image.digest:
                self.images_with.setdefault(image.digest, []).append(image.id)
