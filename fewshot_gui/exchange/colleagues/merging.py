"""Merging another project's answers into this one, and listing where the two disagree."""

from collections.abc import Set
from functools import partial

from fewshot_gui.exchange.colleagues.boxes import BoxMerger
from fewshot_gui.exchange.colleagues.pairing import ImagePair
from fewshot_gui.exchange.conflicts import Policy, source_wins
from fewshot_gui.exchange.history import History, counterpart, is_same
from fewshot_gui.images import LeftOut
from fewshot_gui.items import AUDIT, Answer, Class, Item
from fewshot_gui.items.agreement import Agreement, Opinion
from fewshot_gui.items.answers import DeclinedAnswer
from fewshot_gui.items.imported import Disagreement, Said
from fewshot_gui.project.edits.borrowing import take_over
from fewshot_gui.project.merging import Conflict, IncomingAnswer, merge_answers
from fewshot_gui.storage.edit import Edit


class Merger:
    """Adds another project's classes and answers to one edit.

    `policy` settles the disagreements, or is the set of those in which their side stands. One that the user
    settled at an earlier import is passed over, unless the policy is "replace".
    """

    def __init__(
        self, edit: Edit, mine: History, theirs: History, policy: Policy | Set[Disagreement]
    ) -> None:
        self._edit, self._mine, self._theirs, self._policy = edit, mine, theirs, policy
        self.disagreements: list[Disagreement] = []
        self.replaced = 0  # of the disagreements
        self.unmatched: list[LeftOut] = []
        self.outdated = 0  # their answers that this project has changed or declined since it had them
        self._opinions: list[tuple[Opinion, Opinion]] = []
        self._inherited = 0
        self._present = edit.state.classes | edit.state.tags
        self._classes: dict[int, Class] = {}  # mine, by their id
        their_classes = [*theirs.state.ordered_classes(), *theirs.state.ordered_tags()]
        self._my_ids = {known.id: counterpart(known, theirs, mine) for known in their_classes}
        self._their_ids = {my_id: their_id for their_id, my_id in self._my_ids.items()}
        for their_id, my_id in self._my_ids.items():
            if my_id is None or my_id in self._present:  # a deleted class comes back only with a new answer
                self._class(their_id)

    def agreement(self) -> Agreement:
        names = [known.name for known in (*self._edit.state.ordered_classes(), *self._classes.values())]
        exclusive = not self._edit.multi_label
        return Agreement.of(self._opinions, list(dict.fromkeys(names)), self._inherited, exclusive=exclusive)

    def merge(self, pair: ImagePair) -> bool:
        """Take in all that they said of one image. Return False if it does not fit this project."""
        reason = self._why_unfit(pair)
        if reason:
            self.unmatched.append(LeftOut(pair.mine.path, reason))
            return False
        image, has_objects = self._edit.item(*pair.mine), self._theirs.state.objects
        if not has_objects or self._edit.stored_image(image.id).outside_path:
            self._merge_item(pair, pair.theirs.id, image)
        else:
            self._merge_tags(pair.theirs.id, image)
        mine = {field.name.casefold() for field in self._edit.state.current_fields(image.image)}
        revision = self._edit.stored_image(image.image).revision
        for field in self._theirs.state.current_fields(pair.theirs.id):
            if field.name.casefold() not in mine:
                self._edit.put(field._replace(image=image.image, revision=revision))
        if has_objects:
            boxes = BoxMerger(self._edit, self._mine, self._theirs, pair)
            boxes.merge(partial(self._merge_item, pair), self._have_they_withdrawn_all)
        return True

    def merge_normal_class(self) -> Class | None:
        """Take over their normal class and return it, unless this project has or once had its own."""
        theirs, settings = self._theirs.state, self._edit.settings
        if not (theirs.normal_class and self._edit.state.can_inspect):
            return None
        if settings.normal_class is not None or "normal_class" in self._mine.changed_settings:
            return None
        normal = self._class(theirs.normal_class.id)
        settings.normal_class, settings.false_alarms = normal.id, theirs.settings.false_alarms
        return normal

    def _why_unfit(self, pair: ImagePair) -> str | None:
        state = self._theirs.state
        answered = state.answered_items(pair.theirs.id)
        has_more = pair.theirs.id in state.tagged or state.is_done(pair.theirs.id)
        if answered and not (has_more or any(state.current_answers(item.id) for item in answered)):
            return "another picture than the one that they labelled"
        for item in [] if self._edit.multi_label else answered:
            names = [state.classes[id].name for id, answer in state.answers[item.id].items() if answer.yes]
            if len(names) > 1:
                return f"labelled as both {names[0]!r} and {names[1]!r}; allow several labels to import that"
        return None

    def _merge_tags(self, their_item: int, item: Item) -> None:
        theirs = self._theirs.state
        for tag in theirs.tagged.get(their_item, {}).values():
            is_replaced = not theirs.images[theirs.image_of[their_item]].shows(tag.revision)
            if is_replaced and not theirs.tags[tag.class_id].is_private:
                continue
            if not self._mine.withdrawn_like(item.id, self._my_ids[tag.class_id], tag):
                self._edit.tag(item, self._class(tag.class_id), given=(tag.author, tag.time))

    def _merge_item(self, pair: ImagePair, their_item: int, item: Item) -> None:
        """Take in their answers and tags for a whole image or an object."""
        answers = list(self._theirs.state.current_answers(their_item).values())
        answers.sort(key=lambda answer: answer.serial)
        self._compare(their_item, item, answers)
        current = [answer for answer in answers if not self._is_outdated(item, answer)]
        self.outdated += len(answers) - len(current)
        by_class = {self._class(answer.class_id).id: answer for answer in current}

        def settle(conflict: Conflict) -> bool:
            theirs = by_class[conflict.theirs.to.id]
            sides = (
                self._said(conflict.mine, conflict.mine.class_id),
                self._said(theirs, conflict.theirs.to.id),
            )
            is_their_own = conflict.mine.serial > self._edit.state.last_serial  # for an identical file
            is_later = (theirs.time or 0) >= (conflict.mine.time or 0)
            they_changed_mine = self._have_they_withdrawn(their_item, conflict.mine)
            is_correction = is_their_own or ((is_later or they_changed_mine) and not pair.differs)
            disagreement = Disagreement(pair.mine.path, *sides, item.box, pair.differs, is_correction)
            self.disagreements.append(disagreement)
            if self._takes(disagreement):
                self.replaced += 1
                return True
            if self._policy != "corrections":  # by default, the user has not decided
                self._edit.put(DeclinedAnswer.of(item.id, theirs))
            return False

        merge_answers(self._edit, item, [self._incoming(pair, item, answer) for answer in current], settle)
        self._merge_tags(their_item, item)

    def _takes(self, disagreement: Disagreement) -> bool:
        if isinstance(self._policy, Set):
            return disagreement in self._policy
        return source_wins(self._policy, is_correction=disagreement.is_correction)

    def _incoming(self, pair: ImagePair, item: Item, theirs: Answer) -> IncomingAnswer:
        """Return their answer. Where only one of us has changed a shared count, that change stands."""
        to, count = self._class(theirs.class_id), theirs.count
        mine = self._edit.current_answers(item).get(to.id)
        if mine and mine.count != count:
            their_past = self._theirs.withdrawn_like(theirs.item, theirs.class_id, mine)
            they_changed_it = any(past.count == mine.count for past in their_past)
            i_changed_it = any(
                past.count == count for past in self._mine.withdrawn_like(item.id, to.id, theirs)
            )
            if they_changed_it and not i_changed_it:
                self._edit.answers(item.id)[to.id] = mine._replace(count=count)
            elif i_changed_it and not they_changed_it:
                count = None
        return IncomingAnswer(
            to,
            yes=bool(theirs.yes),
            accepted=theirs.origin == AUDIT,
            given=(theirs.author, theirs.time),
            count=count,
            visit=theirs.visit,
            boxes=self._theirs.state.boxes(theirs.item, theirs.class_id),
            picture_differs=pair.is_unverified,
        )

    def _said(self, answer: Answer, my_class_id: int) -> Said:
        name = self._edit.class_name(my_class_id)
        return Said(name, bool(answer.yes), answer.author, answer.time, answer.count)

    def _class(self, their_id: int) -> Class:
        """Return my class or tag for theirs, which is made if need be."""
        if their_id not in self._classes:
            theirs = (self._theirs.state.tags if their_id < 0 else self._theirs.state.classes)[their_id]
            stored = self._present.get(self._my_ids[their_id] or 0)
            self._classes[their_id] = take_over(self._edit, theirs._replace(name=(stored or theirs).name))
        return self._classes[their_id]

    def _is_outdated(self, item: Item, theirs: Answer) -> bool:
        if self._policy != "replace" and self._edit.state.stored(DeclinedAnswer.of(item.id, theirs)):
            return True
        class_id = self._my_ids[theirs.class_id]
        mine = self._edit.state.current_answers(item.id).get(class_id or 0)
        if mine and (mine.yes, mine.visit is None) == (theirs.yes, theirs.visit is None):
            return False
        return bool(self._mine.withdrawn_like(item.id, class_id, theirs))

    def _have_they_withdrawn(self, their_item: int, mine: Answer) -> bool:
        return bool(self._theirs.withdrawn_like(their_item, self._their_ids.get(mine.class_id), mine))

    def _have_they_withdrawn_all(self, their_item: int, item: Item) -> bool:
        return all(
            self._have_they_withdrawn(their_item, mine) for mine in self._edit.answers(item.id).values()
        )

    def _compare(self, their_item: int, item: Item, answers: list[Answer]) -> None:
        """Note both people's answers to an item, without those that one of them had from the other."""
        state = self._edit.state
        mine = {id: answer for id, answer in state.current_answers(item.id).items() if answer.origin != AUDIT}
        theirs = [answer for answer in answers if answer.origin != AUDIT]
        if not (mine and theirs):
            return
        passed_on: set[int | None] = {id for id in mine if self._have_they_withdrawn(their_item, mine[id])}
        for answer in theirs:
            id = self._my_ids[answer.class_id]
            if (id in mine and is_same(mine[id], answer)) or self._mine.withdrawn_like(item.id, id, answer):
                passed_on.add(id)
        if passed_on:
            self._inherited += 1
        if self._edit.multi_label or not passed_on:
            my_opinion = {state.classes[id].name: bool(mine[id].yes) for id in mine if id not in passed_on}
            their_opinion = {
                self._class(answer.class_id).name: bool(answer.yes)
                for answer in theirs
                if self._my_ids[answer.class_id] not in passed_on
            }
            self._opinions.append((my_opinion, their_opinion))
