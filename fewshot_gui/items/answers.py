"""Answers, and the rule for which of them can stand together."""

from collections.abc import Iterable
from typing import NamedTuple, Self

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


class DeclinedAnswer(NamedTuple):
    """A colleague's answer that an import did not take, since the user kept their own."""

    item: int  # in this project
    serial: int  # in the colleague's project
    time: int  # 0 if it has none, like `individuals`
    individuals: int

    @classmethod
    def of(cls, item: int, theirs: Answer) -> Self:
        return cls(item, theirs.serial, theirs.time or 0, theirs.count or 0)


def contradicted(answers: Iterable[Answer], class_id: int, *, yes: bool, multi_label: bool) -> list[Answer]:
    """Return those of an item's answers that a new one withdraws.

    They are the opposite answer to its class and, where classes exclude answer other, a yes to another class.
    Tags exclude nothing.
    """
    exclusive = yes and not multi_label and class_id > 0
    return [
        answer
        for answer in answers
        if (
            answer.yes != yes
            if answer.class_id == class_id
            else exclusive and answer.yes and not answer.is_tag
        )
    ]


def merged(one: Answer | None, other: Answer | None) -> Answer | None:
    """Return an item's answer for two classes together: yes if either is, and no only if both are."""
    yeses = [answer for answer in (other, one) if answer and answer.yes]
    if yeses:
        return min(yeses, key=lambda answer: answer.origin == AUDIT)
    return other if one else None
