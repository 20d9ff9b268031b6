"""A project's stored answers as arrays over the rows of its folder."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Example, ItemTable, Paths
from fewshot_gui.items.objects import NO_SIZE
from fewshot_gui.items.paths import object_path
from fewshot_gui.prediction.predictions import NO_CLASS, Answers, Mark
from fewshot_gui.storage.state import State

_KEYS = [("image", "i4"), ("item", "i4"), ("row", "i4"), ("class_id", "i4")]
_ENTRY = np.dtype([*_KEYS, ("mark", "i1"), ("edited", "?")], align=True)
_EXAMPLE = np.dtype([*_KEYS, ("yes", "?"), ("has_file", "?"), ("boxed", "?"), ("serial", "i8")], align=True)

Table = NDArray[np.void]
NO_ROW = -1


class Examples(Sequence[Example]):
    """A class's examples in a few buffers, so that thousands of them pickle at once."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.rows = np.array([NO_ROW if each.row is None else each.row for each in examples], np.int64)
        self._paths = Paths(each.path for each in examples)

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, place: int) -> Example: ...
    @overload
    def __getitem__(self, place: slice) -> tuple[Example, ...]: ...
    def __getitem__(self, place: int | slice) -> Example | tuple[Example, ...]:
        if isinstance(place, slice):
            return tuple(self[each] for each in range(len(self))[place])
        return Example(self._paths[place], None if self.rows[place] == NO_ROW else int(self.rows[place]))

    def moved(self, new_rows: NDArray[np.int64]) -> "Examples":
        """Return the same examples at other rows."""
        other = copy.copy(self)
        other.rows = new_rows[self.rows]
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Examples) and np.array_equal(self.rows, other.rows) and self[:] == other[:]


@dataclass(frozen=True)
class ClassSummary:
    """A class as views see it. Its place among the classes is its index in the arrays."""

    name: str
    colour: str  # "#rrggbb"
    examples: Examples  # the newest last
    description: str = ""
    rejections: int = 0  # images that a person said do not show it
    parent: str | None = None  # the name of its group, whose members are next to each other
    key: str | None = None  # the one that the user picked
    is_private: bool = False


class AnswerTable:
    """An update loops only over the items that changed. It replaces the arrays, and never changes them."""

    def __init__(self, catalog: ItemTable) -> None:
        self.examples: Table = np.empty(0, _EXAMPLE)
        """Each yes and no of a person, at one row of its item, or at NO_ROW if only its copy is left."""
        self.outside: dict[int, str] = {}  # the paths of the items at NO_ROW
        self.edited: frozenset[int] = frozenset()  # rows whose file has changed since it was labelled
        self._entries: Table = np.empty(0, _ENTRY)  # every answer, at every row of its item, in order of row
        self._by_class: dict[int, Examples] = {}
        self._catalog = catalog

    def update(self, state: State, images: Iterable[int]) -> bool:
        """Take in these images' answers. Return False if one is missing and the catalog has no row for it."""
        images, files = list(images), self._catalog.files
        items = {image: own for image in images if (own := state.answered_items(image))}
        holding = files.rows_holding(filter(None, (state.images[image].digest for image in items)))
        entries, examples, outside, complete = [], [], {}, True
        for image in map(state.images.__getitem__, items):
            own_files = files.rows_of_image(image, holding.get(image.digest or b"", []))
            by_box = [self._catalog.rows_by_box(file) for file in own_files]
            for item, _, box in items[image.id]:
                rows = [each[box] for each in by_box if box in each]
                shown = next((row for row in rows if self._catalog.present[row]), None)
                has_file = shown is not None
                if not has_file and (path := image.outside_path):
                    shown, outside[item] = NO_ROW, object_path(path, box, NO_SIZE) if box else path
                elif not has_file and rows:
                    shown = rows[0]
                for answer in state.answers[item].values():
                    mark, edited = Mark[answer.status.upper()], answer.revision != image.revision
                    entries += [(image.id, item, row, answer.class_id, mark, edited) for row in rows]
                    if shown is not None and mark != Mark.ACCEPTED:
                        flags = answer.yes, has_file, bool(state.boxes(item, answer.class_id))
                        examples.append((image.id, item, shown, answer.class_id, *flags, answer.serial))
            listed = all(files.row(path) is not None for path in image.paths)
            complete &= bool(own_files or image.outside_path) or listed
        self._replace(images, entries, examples)
        if outside:
            self.outside = self.outside | outside
        return complete

    def move_to(self, catalog: ItemTable, moved: NDArray[np.int64]) -> set[int]:
        """Go on with a catalog in which each row is at `moved`. Return the images that need an `update`."""
        lost = self._entries["image"][moved[self._entries["row"]] == NO_ROW]
        self.examples, self._entries = self.examples.copy(), self._entries.copy()
        moved = np.append(moved, NO_ROW)
        for table in (self.examples, self._entries):
            table["row"] = moved[table["row"]]
        self._by_class = {each: listed.moved(moved) for each, listed in self._by_class.items()}
        self._catalog, images = catalog, np.unique(lost).tolist()
        self._replace(images, [], [])
        return set(images)

    def answers(self, state: State) -> Answers:
        entries = self._entries
        classes = class_indices(state)[entries["class_id"]]
        return Answers(entries["row"].astype(np.int64), classes, entries["mark"].copy())

    def classes(self, state: State) -> tuple[ClassSummary, ...]:
        """Return the classes with their examples, which are listed again only for a class that changed."""
        ids, yes = self.examples["class_id"], self.examples["yes"]
        for class_id in state.classes.keys() - self._by_class.keys():
            own = self.examples[yes & (ids == class_id)]
            listed = own[own["serial"].argsort(kind="stable")][["item", "row"]].tolist()
            self._by_class[class_id] = Examples([self.example(*each) for each in listed])
        noes = np.bincount(ids[~yes], minlength=max(state.classes, default=0) + 1).tolist()
        return tuple(
            ClassSummary(
                each.name,
                each.colour,
                self._by_class[each.id],
                each.description,
                noes[each.id],
                each.parent,
                each.key,
                bool(each.is_private),
            )
            for each in state.ordered_classes()
        )

    def example(self, item: int, row: int) -> Example:
        return Example(self.outside[item], None) if row == NO_ROW else Example(self._catalog.paths[row], row)

    def _replace(self, images: list[int], entries: Sequence[object], examples: Sequence[object]) -> None:
        stale, added = np.isin(self.examples["image"], images), np.array(examples, _EXAMPLE)
        changed = {*self.examples["class_id"][stale].tolist(), *added["class_id"].tolist()}
        self._by_class = {each: listed for each, listed in self._by_class.items() if each not in changed}
        self.examples = np.concatenate([self.examples.compress(~stale), added])
        kept = self._entries.compress(~np.isin(self._entries["image"], images))
        joined = np.concatenate([kept, np.array(entries, _ENTRY)])
        self._entries = joined.take(joined["row"].argsort(kind="stable"))
        if (edited := frozenset(joined["row"][joined["edited"]].tolist())) != self.edited:
            self.edited = edited


def class_indices(state: State) -> NDArray[np.int16]:
    """Return a table from a class's id to its index."""
    table = np.full(max(state.classes, default=0) + 1, NO_CLASS, np.int16)
    table[[each.id for each in state.ordered_classes()]] = np.arange(len(state.classes))
    return table
