"""Merging another project's answers into this one, and listing where the two disagree."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fewshot_gui.exchange.colleagues.boxes import merge_notes, pair_objects
from fewshot_gui.exchange.colleagues.history import History, counterpart, is_same
from fewshot_gui.exchange.colleagues.pairing import Pair
from fewshot_gui.images import LeftOut
from fewshot_gui.items import AUDIT, IMPORT, Answer, Box, Class, Item
from fewshot_gui.project.edits.borrowing import take_over
from fewshot_gui.review.agreement import Agreement, Opinion
from fewshot_gui.storage.edit import Edit

_ANOTHER_REVISION = -1  # which flags an answer for a second look


class Said(NamedTuple):
    """A person's yes or no to a class."""

    label: str
    yes: bool
    author: str | None
    time: int | None  # seconds since 1970

    def __str__(self) -> str:
        return self.label if self.yes else f"not {self.label}"


@dataclass(frozen=True)
class Disagreement:
    """Two answers that cannot both stand. An image has one, or with several labels one for each class."""

    path: str
    mine: Said
    theirs: Said
    box: Box | None = None  # in a project of objects


class Merger:
    """Adds another project's classes and answers to one edit.

    `takes` says whether their side of a disagreement replaces mine.
    """

    def __init__(
        self, edit: Edit, mine: History, theirs: History, takes: Callable[[Disagreement], bool]
    ) -> None:
        self._edit, self._mine, self._theirs, self._takes = edit, mine, theirs, takes
        self.disagreements: list[Disagreement] = []
        self.unmatched: list[LeftOut] = []
        self.outdated = 0  # their answers that this project once held too, and has changed since
        self._opinions: list[tuple[Opinion, Opinion]] = []
        self._inherited = 0
        self._present = edit.state.classes | edit.state.tags
        self._classes: dict[int, Class] = {}  # mine, by their id
        their_classes = [*theirs.state.ordered_classes(), *theirs.state.ordered_tags()]
        self._ids = {each.id: counterpart(each, theirs, mine) for each in their_classes}
        for each in their_classes:  # one that I have deleted comes back only with a new answer
            if self._ids[each.id] is None or self._ids[each.id] in self._present:
                self._class(each.id)

    def agreement(self) -> Agreement:
        names = [each.name for each in (*self._edit.state.ordered_classes(), *self._classes.values())]
        exclusive = not self._edit.multi_label
        return Agreement.of(self._opinions, list(dict.fromkeys(names)), self._inherited, exclusive=exclusive)

    def merge(self, pair: Pair) -> bool:
        """Take in all that they said of one image. Return False if it does not fit this project."""
        state, edit = self._theirs.state, self._edit
        for item in state.answered_items(pair.theirs.id) if not edit.multi_label else ():
            if len(yes := [id for id, each in state.answers[item.id].items() if each.yes]) > 1:
                one, other = (state.classes[id].name for id in yes[:2])
                reason = f"labelled as both {one!r} and {other!r}; allow several labels to import that"
                self.unmatched.append(LeftOut(pair.mine.path, reason))
                return False
        image = edit.item(*pair.mine)
        if not state.objects or edit.stored_image(image.id).outside_path:
            self._merge_item(pair, pair.theirs.id, image, None)
        if state.objects:
            for both in pair_objects(edit, state, pair):
                self._merge_item(pair, *both)
            merge_notes(edit, state, pair)
        for each in state.tagged.get(pair.theirs.id, {}).values():
            if not self._mine.has_withdrawn(image.id, self._ids[each.class_id], each):
                edit.tag(image, self._class(each.class_id), given=(each.author, each.time))
        return True

    def _merge_item(self, pair: Pair, their_item: int, image: Item, box: Box | None) -> None:
        """Take in their answers to a whole image, or to an object, which comes as an image with its id."""
        answers = sorted(
            self._theirs.state.answers.get(their_item, {}).values(), key=lambda each: each.serial
        )
        self._compare(their_item, image, answers)
        current = [each for each in answers if not self._is_outdated(image, each)]
        self.outdated += len(answers) - len(current)
        # With one label, the answers to an image stand or fall together.
        for together in [[each] for each in current] if self._edit.multi_label else [current]:
            taken = False
            if sides := self._clash(image, together):
                self.disagreements.append(Disagreement(pair.mine.path, *sides, box))
                taken = self._takes(self.disagreements[-1])
            for each in together:
                self._store(pair, image, each, taken=taken)

    def _class(self, their_id: int) -> Class:
        """Return my class or tag for theirs, which is made if need be."""
        if their_id in self._classes:
            return self._classes[their_id]
        theirs = (self._theirs.state.tags if their_id < 0 else self._theirs.state.classes)[their_id]
        stored = self._present.get(self._ids[their_id] or 0)
        self._classes[their_id] = take_over(self._edit, theirs._replace(name=(stored or theirs).name))
        return self._classes[their_id]

    def _is_outdated(self, image: Item, theirs: Answer) -> bool:
        id = self._ids[theirs.class_id]
        mine = self._edit.state.answers.get(image.id, {}).get(id or 0)
        return not (mine and mine.yes == theirs.yes) and self._mine.has_withdrawn(image.id, id, theirs)

    def _conflicts(self, image: Item, theirs: Answer) -> list[Answer]:
        found = self._edit.conflicts(image, self._class(theirs.class_id), yes=theirs.yes)
        return [each for each in found if each.origin != AUDIT]

    def _clash(self, image: Item, answers: list[Answer]) -> tuple[Said, Said] | None:
        """Return my answer and theirs that contradict each other, if any. Two yeses come first."""
        clashes = [
            (mine, theirs)
            for theirs in answers
            if theirs.origin != AUDIT
            for mine in self._conflicts(image, theirs)
        ]
        if not clashes:
            return None
        mine, theirs = max(clashes, key=lambda both: both[0].yes + both[1].yes)
        return (
            Said(self._edit.class_name(mine.class_id), bool(mine.yes), mine.author, mine.time),
            Said(self._class(theirs.class_id).name, bool(theirs.yes), theirs.author, theirs.time),
        )

    def _store(self, pair: Pair, image: Item, theirs: Answer, *, taken: bool) -> None:
        edit, to, yes = self._edit, self._class(theirs.class_id), bool(theirs.yes)
        same = mine if (mine := edit.answers(image.id).get(to.id)) and mine.yes == yes else None
        if theirs.origin == AUDIT and not edit.is_open(image, to):
            return
        if self._conflicts(image, theirs) and not taken:
            return
        kept = dict(edit.answers(image.id)) if same and same.origin != AUDIT else None
        edit.answer(
            image,
            to,
            yes=yes,
            origin=AUDIT if theirs.origin == AUDIT else IMPORT,
            boxes=self._theirs.state.boxes(theirs.item, theirs.class_id),
            given=(theirs.author, theirs.time),
            count=(same and same.count) or theirs.count,
        )
        own = edit.answers(image.id)
        if kept:  # my answer stays mine, and gains only their boxes and their count
            own[to.id] = kept[to.id]._replace(count=own[to.id].count)
        elif pair.differs or theirs.revision != pair.theirs.revision:
            own[to.id] = own[to.id]._replace(revision=_ANOTHER_REVISION)

    def _compare(self, their_item: int, image: Item, answers: list[Answer]) -> None:
        """Note both people's answers to an image, without those that one of them had from the other."""
        state, multi_label = self._edit.state, self._edit.multi_label
        mine = {id: each for id, each in state.answers.get(image.id, {}).items() if each.origin != AUDIT}
        theirs = [each for each in answers if each.origin != AUDIT]
        if not (mine and theirs):
            return
        passed_on = set()  # the ids of my classes
        for each in theirs:
            id = self._ids[each.class_id]
            if (id in mine and is_same(mine[id], each)) or self._mine.has_withdrawn(image.id, id, each):
                passed_on.add(id)
        their_ids = {id: their_id for their_id, id in self._ids.items()}
        passed_on |= {
            id for id, each in mine.items() if self._theirs.has_withdrawn(their_item, their_ids.get(id), each)
        }
        self._inherited += bool(passed_on)
        if multi_label or not passed_on:
            self._opinions.append(
                (
                    {
                        state.classes[id].name: bool(each.yes)
                        for id, each in mine.items()
                        if id not in passed_on
                    },
                    {
                        self._class(each.class_id).name: bool(each.yes)
                        for each in theirs
                        if self._ids[each.class_id] not in passed_on
                    },
                )
            )
