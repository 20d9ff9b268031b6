"""A project's stored answers and tags as arrays over the rows of its folder."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Example, FileTable, Image, ItemTable, Mark
from fewshot_gui.items.objects import NO_SIZE
from fewshot_gui.items.paths import object_path
from fewshot_gui.items.predictions import NO_CLASS, Answers
from fewshot_gui.items.summaries import NO_ROW, ClassSummary, Examples, TagSummary
from fewshot_gui.storage.state import State

_KEYS = [("image", "i4"), ("item", "i4"), ("row", "i4"), ("class_id", "i4")]
_ENTRY = np.dtype([*_KEYS, ("mark", "i1"), ("edited", "?"), ("replaced", "?")], align=True)
_FLAGS = [("yes", "?"), ("has_file", "?"), ("boxed", "?")]
_EXAMPLE = np.dtype([*_KEYS, *_FLAGS, ("serial", "i8"), ("visit", "i8")], align=True)

Table = NDArray[np.void]
NO_VISIT = 0
_TAGGED = np.dtype([("image", "i4"), ("row", "i4"), ("tag", "i4"), ("replaced", "?")])


class _NewRows(NamedTuple):
    """What an update adds to an `AnswerTable`."""

    entries: list[tuple[int, ...]]
    examples: list[tuple[int, ...]]
    outside: dict[int, str]


class AnswerTable:
    """The answers, by row. An update loops only over the items that changed, and makes new arrays."""

    def __init__(self, items: ItemTable) -> None:
        self.examples: Table = np.empty(0, _EXAMPLE)
        """Each yes and no of a person, at one row of its item, or at NO_ROW if only its copy is left.

        An entry with a `visit` is no answer about its frame. `Results` chooses those that it learns from.
        """
        self.outside: dict[int, str] = {}  # the paths of the items at NO_ROW
        self.edited: frozenset[int] = frozenset()  # rows whose file has changed since it was labelled
        self.replaced: frozenset[int] = frozenset()  # those of them that now show another picture
        self._entries: Table = np.empty(0, _ENTRY)  # every answer, at every row of its item, in order of row
        self._by_class: dict[int, Examples] = {}
        self._items = items

    def update(self, state: State, images: Iterable[int]) -> bool:
        """Take in these images' answers. Return False if one is missing and the table has no row for it."""
        images, files = list(images), self._items.files
        answered = [state.images[image] for image in images if state.answered_items(image)]
        holding = files.rows_holding(image.digest for image in answered if image.digest)
        added, is_complete = _NewRows([], [], {}), True
        for image in answered:
            file_rows = files.rows_of_image(image, holding.get(image.digest or b"", []))
            self._add_image(state, image, file_rows, added)
            if not file_rows and not image.outside_path:
                is_complete &= all(files.row(path) is not None for path in image.paths)
        self._replace(images, added.entries, added.examples)
        if added.outside:
            self.outside = self.outside | added.outside
        return is_complete

    def move_to(self, items: ItemTable, moved: NDArray[np.int64]) -> set[int]:
        """Go on with a table in which each row is at `moved`. Return the images that need an `update`."""
        lost = self._entries["image"][moved[self._entries["row"]] == NO_ROW]
        self.examples, self._entries = self.examples.copy(), self._entries.copy()
        moved = np.append(moved, NO_ROW)
        for table in (self.examples, self._entries):
            table["row"] = moved[table["row"]]
        self._by_class = {class_id: listed.moved(moved) for class_id, listed in self._by_class.items()}
        self._items, images = items, np.unique(lost).tolist()
        self._replace(images, [], [])
        return set(images)

    def answers(self, state: State, *, replaced: bool = False) -> Answers:
        """Return the answers about the files' pictures, or those about pictures that were `replaced`."""
        entries = self._entries.compress(self._entries["replaced"] == replaced)
        classes = class_indices(state)[entries["class_id"]]
        return Answers(entries["row"].astype(np.int64), classes, entries["mark"].copy())

    def classes(self, state: State) -> tuple[ClassSummary, ...]:
        """Return the classes with their examples, which are listed again only for a class that changed."""
        ids, yes = self.examples["class_id"], self.examples["yes"]
        for class_id in state.classes.keys() - self._by_class.keys():
            own = self.examples[yes & (ids == class_id)]
            own = own[own["serial"].argsort(kind="stable")]
            is_listed = own["visit"] == NO_VISIT
            is_listed[np.unique(own["visit"], return_index=True)[1]] = True
            listed = own[is_listed][["item", "row"]].tolist()
            self._by_class[class_id] = Examples([self.example(item, row) for item, row in listed])
        noes = np.bincount(ids[~yes], minlength=max(state.classes, default=0) + 1).tolist()
        return tuple(
            ClassSummary(
                known.name,
                known.colour,
                self._by_class[known.id],
                known.description,
                noes[known.id],
                known.parent,
                known.key,
                bool(known.is_private),
            )
            for known in state.ordered_classes()
        )

    def example(self, item: int, row: int) -> Example:
        return Example(self.outside[item], None) if row == NO_ROW else Example(self._items.paths[row], row)

    def _add_image(self, state: State, image: Image, file_rows: list[int], added: _NewRows) -> None:
        rows_by_file = [self._items.rows_by_box(file) for file in file_rows]
        for item, _, box in state.answered_items(image.id):
            rows = [by_box[box] for by_box in rows_by_file if box in by_box]
            example_row = next((row for row in rows if self._items.present[row]), None)
            has_file = example_row is not None
            if not has_file and image.outside_path:
                example_row = NO_ROW
                added.outside[item] = (
                    object_path(image.outside_path, box, NO_SIZE) if box else image.outside_path
                )
            elif not has_file and rows:
                example_row = rows[0]
            for answer in state.answers[item].values():
                mark, is_replaced = Mark[answer.status.upper()], not image.shows(answer.revision)
                said = answer.class_id, mark, not image.is_unchanged_since(answer.revision), is_replaced
                added.entries.extend((image.id, item, row, *said) for row in rows)
                if example_row is not None and mark != Mark.ACCEPTED and not is_replaced:
                    flags = answer.yes, has_file, bool(state.boxes(item, answer.class_id))
                    added.examples.append(
                        (
                            image.id,
                            item,
                            example_row,
                            answer.class_id,
                            *flags,
                            answer.serial,
                            answer.visit or NO_VISIT,
                        )
                    )

    def _replace(self, images: list[int], entries: Sequence[object], examples: Sequence[object]) -> None:
        stale, added = np.isin(self.examples["image"], images), np.array(examples, _EXAMPLE)
        changed = {*self.examples["class_id"][stale].tolist(), *added["class_id"].tolist()}
        self._by_class = {kept: self._by_class[kept] for kept in self._by_class.keys() - changed}
        self.examples = np.concatenate([self.examples.compress(~stale), added])
        kept = self._entries.compress(~np.isin(self._entries["image"], images))
        joined = np.concatenate([kept, np.array(entries, _ENTRY)])
        self._entries = joined.take(joined["row"].argsort(kind="stable"))
        edited = frozenset(joined["row"][joined["edited"]].tolist())
        if edited != self.edited:
            self.edited = edited
        self.replaced = frozenset(joined["row"][joined["replaced"]].tolist())


def class_indices(state: State) -> NDArray[np.int16]:
    """Return a table from a class's id to its index."""
    table = np.full(max(state.classes, default=0) + 1, NO_CLASS, np.int16)
    table[[known.id for known in state.ordered_classes()]] = np.arange(len(state.classes))
    return table


class TagTable:
    """The tags, by file. An update loops only over the images that changed."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self._entries = np.empty(0, _TAGGED)
        self._summaries: tuple[object, tuple[TagSummary, ...]] | None = None

    def update(self, state: State, images: Iterable[int]) -> None:
        """Take in these images' tags."""
        files, images, added = self._files, list(images), set[tuple[int, int, int, bool]]()
        tagged = [state.images[image] for image in images if image in state.tagged]
        holding = files.rows_holding(image.digest for image in tagged if image.digest)
        for image in tagged:
            rows = files.rows_of_image(image, holding.get(image.digest or b"", []))
            for tag, given in state.tagged[image.id].items():
                added.update((image.id, row, tag, not image.shows(given.revision)) for row in rows)
        stale = np.isin(self._entries["image"], images)
        if added != set(self._entries[stale].tolist()):
            self._entries = np.concatenate([self._entries[~stale], np.array(list(added), _TAGGED)])
            self._summaries = None

    def summaries(self, state: State, listed: ItemTable) -> tuple[TagSummary, ...]:
        """Return the tags, as the same object for as long as they do not change.

        They are on the rows of `listed`: an object has the tags of its image. A replaced picture leaves only
        its private tags on the file.
        """
        tags, files = state.ordered_tags(), self._entries["row"]
        key = tags, tags and listed
        if self._summaries is None or self._summaries[0] != key:
            summaries = []
            for tag in tags:
                holds = ~self._entries["replaced"] | bool(tag.is_private)
                tagged = np.unique(files[holds & (self._entries["tag"] == tag.id)]).astype(np.int64)
                rows = np.flatnonzero(np.isin(listed.file_rows, tagged))
                summaries.append(
                    TagSummary(tag.name, tag.colour, rows, tagged, tag.key, bool(tag.is_private))
                )
            self._summaries = key, tuple(summaries)
        return self._summaries[1]
