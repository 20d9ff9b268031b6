"""What a project's undo history says: which answers, boxes and names it once had, and has changed."""

import itertools
from collections import defaultdict

from fewshot_gui.items import IMPORT, Answer, Box, Class
from fewshot_gui.items.objects import DeletedBox, Done, DrawnBox
from fewshot_gui.items.outline import DrawnOutline, Outline
from fewshot_gui.storage.settings import SettingRow
from fewshot_gui.storage.state import Record
from fewshot_gui.storage.store import Store

_FIRST_UNUSED_ID = 2**32


class History:
    """The names that a project's classes have had, the boxes that it has moved, and what it has withdrawn."""

    def __init__(self, store: Store) -> None:
        state = self.state = store.state
        self.ids = {known.name: known.id for known in (state.classes | state.tags).values()}
        """Of the class or tag that last had each name. A deleted one gets an id that no other has."""
        self.acts = {
            (answer.author, answer.time) for own in state.answers.values() for answer in own.values()
        }
        """Who answered when. Two projects that share any of these have had answers from one another."""
        self.withdrawn_marks: set[Done | DeletedBox] = set()
        self.changed_settings: set[str] = set()  # the keys of those that once had another value
        self.once_done: set[int] = set()  # the images among those marks
        self.withdrawn_outlines: dict[int, set[Outline]] = defaultdict(set)  # by image
        self._withdrawn: dict[int, list[Answer]] = defaultdict(list)  # by item
        self._moved_from: dict[int, set[int]] = defaultdict(set)  # by item
        self._boxes = {item.id: item.box for items in state.box_items.values() for item in items if item.box}
        self._deleted_classes: dict[int, int] = {}  # the id that each gets here, since its own may be reused
        self._unused_ids = itertools.count(_FIRST_UNUSED_ID)
        for removed, added in store.steps():
            self._note_classes(removed, added)
            self._note_withdrawn(removed)
            self._note_move(added)

    def names_of(self, class_id: int) -> list[str]:
        """Return the names that a class has had, the latest first."""
        return [name for name, id in self.ids.items() if id == class_id]

    def earlier_boxes(self, item: int) -> set[Box]:
        """Return the boxes that an object had before a person moved it."""
        return {self._boxes[earlier] for earlier in self._lineage(item) - {item}}

    def withdrawn_like(self, item: int, class_id: int | None, other: Answer) -> list[Answer]:
        """Return the versions of another project's answer that this one once held for an item and class."""
        withdrawn = self.withdrawn_answers(item)
        return [answer for answer in withdrawn if answer.class_id == class_id and is_same(answer, other)]

    def withdrawn_answers(self, item: int) -> list[Answer]:
        """Return the answers that an item once had. One of a deleted class has that class's id in `ids`."""
        return [answer for own in self._lineage(item) for answer in self._withdrawn.get(own, ())]

    def _lineage(self, item: int) -> set[int]:
        lineage, waiting = {item}, [item]
        while waiting:
            earlier = self._moved_from.get(waiting.pop(), set()) - lineage
            lineage |= earlier
            waiting += earlier
        return lineage

    def _note_classes(self, removed: list[Record], added: list[Record]) -> None:
        kept = {record.id for record in added if isinstance(record, Class)}
        for record in removed:
            if isinstance(record, Class):
                if record.id not in kept:
                    self._deleted_classes[record.id] = next(self._unused_ids)
                self.ids.setdefault(record.name, self._deleted_classes.get(record.id, record.id))

    def _note_withdrawn(self, removed: list[Record]) -> None:
        for record in removed:
            if isinstance(record, SettingRow):
                self.changed_settings.add(record.key)
            elif isinstance(record, Answer):
                class_id = self._deleted_classes.get(record.class_id, record.class_id)
                self._withdrawn[record.item].append(record._replace(class_id=class_id))
                self.acts.add((record.author, record.time))
            elif isinstance(record, Done | DeletedBox):
                self.withdrawn_marks.add(record)
                if isinstance(record, Done):
                    self.once_done.add(record.image)
            elif isinstance(record, DrawnOutline):
                self.withdrawn_outlines[self.state.image_of[record.item]].add(record.outline)

    def _note_move(self, added: list[Record]) -> None:
        """A move is a step that deletes one box and draws one."""
        deleted = [record for record in added if isinstance(record, DeletedBox)]
        drawn = [record.item for record in added if isinstance(record, DrawnBox)]
        if len(deleted) == len(drawn) == 1:
            items = self.state.items_with_box.get((deleted[0].image, deleted[0].box), ())
            self._moved_from[drawn[0]].update(item.id for item in items)


def is_same(one: Answer, other: Answer) -> bool:
    """Return whether two projects' answers are one act of one person, passed on by a copy or an import."""
    passed_on = one.serial == other.serial or IMPORT in (one.origin, other.origin)
    return passed_on and (one.yes, one.author, one.time) == (other.yes, other.author, other.time)


def counterpart(theirs: Class, their_history: History, my_history: History) -> int | None:
    """Return the id of my class, present or deleted, that is their class.

    That is the one of the same name. Earlier names count only if the projects are related, because any two
    may once have had a "class 1".
    """
    ids = my_history.ids
    same = (my_history.state.classes | my_history.state.tags).get(ids.get(theirs.name, 0))
    if same and same.name == theirs.name:
        return same.id
    if my_history.acts.isdisjoint(their_history.acts):
        return None
    return next((ids[name] for name in their_history.names_of(theirs.id) if name in ids), None)
