"""Merging answers from elsewhere into an edit: a file of labels, a colleague's project, or lent examples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fewshot_gui.items import AUDIT, IMPORT, Answer, Box, Class, Item
from fewshot_gui.storage.edit import Edit, Given

_ANOTHER_PICTURE = -1  # a revision that no file shows


@dataclass(frozen=True, slots=True)
class IncomingAnswer:
    """A yes or a no to one of this project's classes, given elsewhere."""

    to: Class
    yes: bool = True
    accepted: bool = False  # by an audit; otherwise a person gave it
    given: Given | None = None  # its author and time, if they are known
    count: int | None = None  # of individuals
    visit: int | None = None  # as `Answer.visit`
    boxes: Sequence[Box] = ()  # where the class is, in a whole image
    picture_differs: bool = False  # it was given for another file, which may show another picture


@dataclass(frozen=True, slots=True)
class Conflict:
    """Two people's answers to one item that cannot both stand."""

    mine: Answer
    theirs: IncomingAnswer


def keep_mine(conflict: Conflict) -> bool:
    """Settle every conflict for the answer that the project has."""
    return False


def merge_answers(
    edit: Edit,
    item: Item,
    answers: Sequence[IncomingAnswer],
    takes_theirs: Callable[[Conflict], bool] = keep_mine,
) -> list[Conflict]:
    """Give one item the incoming answers, and return the conflicts, however they were settled.

    A person's answer replaces an accepted label, and an accepted label replaces nothing. Between two
    people's answers `takes_theirs` decides: once for the item, or with several labels once for each class.
    """
    groups = [[answer] for answer in answers] if edit.multi_label else [list(answers)]
    conflicts = []
    for group in groups:
        conflict = _main_conflict(edit, item, group)
        if conflict:
            conflicts.append(conflict)
        replaces = conflict is not None and takes_theirs(conflict)
        for answer in group:
            if answer.accepted and not edit.is_open(item, answer.to, yes=answer.yes):
                continue
            if replaces or not _contradicted_by(edit, item, answer):
                _store(edit, item, answer)
    return conflicts


def _contradicted_by(edit: Edit, item: Item, answer: IncomingAnswer) -> list[Answer]:
    """Return the answers of a person that an incoming answer would withdraw, or give another count."""
    contradicted = edit.conflicts(item, answer.to, yes=answer.yes)
    same = edit.current_answers(item).get(answer.to.id)
    if same and same.count and answer.count and same.count != answer.count:
        contradicted.append(same)
    return [mine for mine in contradicted if mine.origin != AUDIT]


def _main_conflict(edit: Edit, item: Item, answers: Sequence[IncomingAnswer]) -> Conflict | None:
    """Return the conflict to show for these answers, if there is one. Two yeses come first."""
    conflicts = [
        Conflict(mine, theirs)
        for theirs in answers
        if not theirs.accepted
        for mine in _contradicted_by(edit, item, theirs)
    ]
    return max(conflicts, key=lambda conflict: conflict.mine.yes and conflict.theirs.yes, default=None)


def _store(edit: Edit, item: Item, answer: IncomingAnswer) -> None:
    """Store an answer. If a person here gave the same one, it stays theirs, and gains boxes and a count."""
    class_id = answer.to.id
    mine = edit.current_answers(item).get(class_id)
    if mine and (mine.yes != answer.yes or mine.origin == AUDIT):
        mine = None
    if mine and mine.visit is not None and answer.visit is None:  # they have settled this frame of my visit
        mine = None
    edit.answer(
        item,
        answer.to,
        yes=answer.yes,
        origin=AUDIT if answer.accepted else IMPORT,
        boxes=answer.boxes,
        given=answer.given,
        count=answer.count,
        visit=answer.visit,
    )
    stored = edit.answers(item.id)
    if mine:
        stored[class_id] = mine._replace(count=stored[class_id].count)
    elif answer.picture_differs:
        stored[class_id] = stored[class_id]._replace(revision=_ANOTHER_PICTURE)
