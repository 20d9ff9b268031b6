"""What two projects' undo histories say about how their answers and classes are related."""

from collections import defaultdict
from typing import NamedTuple

from fewshot_gui.items import IMPORT, Answer, Class
from fewshot_gui.storage.store import Store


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
        self.ids: dict[str, int] = {}  # of the class or tag that last had each name
        self._withdrawn: dict[_Given, list[Answer]] = defaultdict(list)
        for each in store.removed_records():
            if isinstance(each, Class):
                self.ids[each.name] = each.id
            elif isinstance(each, Answer):
                self._withdrawn[_Given(each.item, each.class_id, each.yes, each.author, each.time)].append(
                    each
                )
        self.ids |= {each.name: each.id for each in (self.state.classes | self.state.tags).values()}

    def names_of(self, class_id: int) -> list[str]:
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
    """Return the id of my class, present or deleted, that goes by their class's name or once did.

    Copies of a project have the same ids, so a name that they have since changed counts only with the id.
    """
    if theirs.name in my_history.ids:
        return my_history.ids[theirs.name]
    renamed = any(my_history.ids.get(name) == theirs.id for name in their_history.names_of(theirs.id))
    return theirs.id if renamed else None
