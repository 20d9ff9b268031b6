"""What two projects' undo histories say about how their answers and classes are related."""

import itertools
from collections import defaultdict
from typing import NamedTuple

from fewshot_gui.items import IMPORT, Answer, Class
from fewshot_gui.storage.store import Store

_FIRST_UNUSED_ID = 2**32


class _Given(NamedTuple):
    """What stays the same when an answer passes from one project to another."""

    item: int
    class_id: int
    yes: bool
    author: str | None
    time: int | None


class History:
    """The names that a project's classes have had, and the answers that it has withdrawn or replaced."""

    def __init__(self, store: Store) -> None:
        self.state = store.state
        self.ids = {each.name: each.id for each in (self.state.classes | self.state.tags).values()}
        """Of the class or tag that last had each name. A deleted one gets an id that no other has."""
        self.acts = {(each.author, each.time) for own in self.state.answers.values() for each in own.values()}
        """Who answered when. Two projects that share any of these have had answers from one another."""
        self._withdrawn: dict[_Given, list[Answer]] = defaultdict(list)
        new_ids, unused = dict[int, int](), itertools.count(_FIRST_UNUSED_ID)
        for removed, added in store.steps():
            kept = {each.id for each in added if isinstance(each, Class)}
            for entry in (each for each in removed if isinstance(each, Class)):
                if entry.id not in kept:  # a later class may have taken its id
                    new_ids[entry.id] = next(unused)
                self.ids.setdefault(entry.name, new_ids.get(entry.id, entry.id))
            for each in (each for each in removed if isinstance(each, Answer)):
                class_id = new_ids.get(each.class_id, each.class_id)
                self._withdrawn[_Given(each.item, class_id, each.yes, each.author, each.time)].append(each)
                self.acts.add((each.author, each.time))

    def names_of(self, class_id: int) -> list[str]:
        """Return the names that a class has had, the latest first."""
        return [name for name, id in self.ids.items() if id == class_id]

    def has_withdrawn(self, item: int, class_id: int | None, other: Answer) -> bool:
        """Return whether this project once held another's answer, for its own item and class."""
        given = _Given(item, class_id or 0, other.yes, other.author, other.time)
        return any(is_same(each, other) for each in self._withdrawn.get(given, ()))


def is_same(one: Answer, other: Answer) -> bool:
    """Return whether two projects' answers are one act of one person, passed on by a copy or an import."""
    passed_on = one.serial == other.serial or IMPORT in (one.origin, other.origin)
    return passed_on and (one.yes, one.author, one.time) == (other.yes, other.author, other.time)


def counterpart(theirs: Class, their_history: History, my_history: History) -> int | None:
    """Return the id of my class, present or deleted, that is their class.

    That is the one of the same name. Earlier names count only if the projects are related, because any two
    may once have had a "class 1".
    """
    ids, present = my_history.ids, my_history.state.classes | my_history.state.tags
    if (same := present.get(ids.get(theirs.name, 0))) and same.name == theirs.name:
        return same.id
    if my_history.acts.isdisjoint(their_history.acts):
        return None
    return next((ids[name] for name in their_history.names_of(theirs.id) if name in ids), None)
