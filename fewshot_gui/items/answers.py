"""Answers, and the rule for which of them can stand together."""

from collections.abc import Iterable
from typing import NamedTuple

PERSON, IMPORT, AUDIT = "person", "import", "audit"
CONFIRMED, ACCEPTED, REJECTED = "confirmed", "accepted", "rejected"


class Answer(NamedTuple):
    """A yes or a no to one class, for one item."""

    item: int
    class_id: int
    yes: bool
    origin: str  # PERSON, IMPORT, or AUDIT for a prediction that an audit accepted
    author: str | None  # None, like the time, if it was given before format 3
    time: int | None  # seconds since 1970
    revision: int  # the image's, when it was given
    serial: int  # higher for later answers
    count: int | None = None  # type: ignore[assignment]  # individuals; it hides `tuple.count`

    @property
    def is_tag(self) -> bool:
        return self.class_id < 0

    @property
    def status(self) -> str:
        return REJECTED if not self.yes else ACCEPTED if self.origin == AUDIT else CONFIRMED


def contradicted(answers: Iterable[Answer], class_id: int, *, yes: bool, multi_label: bool) -> list[Answer]:
    """Return those of an item's answers that a new one withdraws.

    They are the opposite answer to its class and, where classes exclude each other, a yes to another class.
    Tags exclude nothing.
    """
    exclusive = yes and not multi_label and class_id > 0
    return [
        each
        for each in answers
        if (each.yes != yes if each.class_id == class_id else exclusive and each.yes and not each.is_tag)
    ]


def merged(one: Answer | None, other: Answer | None) -> Answer | None:
    """Return an item's answer for two classes together: yes if either is, and no only if both are."""
    if yeses := [each for each in (other, one) if each and each.yes]:
        return min(yeses, key=lambda each: each.origin == AUDIT)
    return other if one else None
