"""Answers, and the rule for which of them can stand together."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import xxhash

PERSON, IMPORT, AUDIT = "person", "import", "audit"
CONFIRMED, ACCEPTED, PREDICTED, REJECTED = "confirmed", "accepted", "predicted", "rejected"

EMPTY = "empty"  # the name of the empty class, where there is none yet
MAX_COUNT = 100_000


class Answer(NamedTuple):
    """A yes or a no to one class, for one item.

    With a `visit`, it says only that the item is a frame of a visit that shows the class. That is known of
    the visit. Whether this frame shows the class is a guess.
    """

    item: int
    class_id: int
    yes: bool
    origin: str  # PERSON, IMPORT, or AUDIT for a prediction that an audit accepted
    author: str | None  # None, like the time, if it was given before format 3
    time: int | None  # seconds since 1970
    revision: int  # the image's, when it was given
    serial: int  # higher for later answers
    count: int | None = None  # type: ignore[assignment]  # individuals; it hides `tuple.count`
    visit: int | None = None  # the same for all frames that were named together

    @property
    def is_tag(self) -> bool:
        return self.class_id < 0

    @property
    def status(self) -> str:
        """The status of the item's own label."""
        if not self.yes:
            return REJECTED
        if self.visit is not None:
            return PREDICTED
        return ACCEPTED if self.origin == AUDIT else CONFIRMED


class DeclinedAnswer(NamedTuple):
    """A colleague's answer that an import did not take, since the user kept their own."""

    item: int  # in this project
    serial: int  # in the colleague's project
    time: int  # 0 if it has none, like `individuals`
    individuals: int

    @classmethod
    def of(cls, item: int, theirs: Answer) -> Self:
        return cls(item, theirs.serial, theirs.time or 0, theirs.count or 0)


class VisitField(NamedTuple):
    """The value that a person gave a frame's visit for a field of their own, such as sex."""

    image: int
    name: str
    value: str
    revision: int = 0  # the image's, when it was given


def visit_id(name: str | bytes) -> int:
    """Return the number for `Answer.visit`, given anything that names the visit."""
    data = name if isinstance(name, bytes) else name.encode(errors="surrogatepass")
    return xxhash.xxh3_64_intdigest(data) >> 2 | 1


def contradicted(
    answers: Iterable[Answer], class_id: int, *, yes: bool, multi_label: bool, empty_class: int | None = None
) -> list[Answer]:
    """Return those of an item's answers that a new one withdraws.

    They are the opposite answer to its class, and a yes to a class that excludes it. With several labels,
    only a camera trap's `empty_class` excludes others. Tags exclude nothing.
    """
    withdrawn = []
    for answer in answers:
        if answer.class_id == class_id:
            if answer.yes != yes:
                withdrawn.append(answer)
        elif yes and answer.yes and class_id > 0 and not answer.is_tag:
            is_exclusive = not multi_label or empty_class in (class_id, answer.class_id)
            if is_exclusive:
                withdrawn.append(answer)
    return withdrawn


def merged(one: Answer | None, other: Answer | None) -> Answer | None:
    """Return an item's answer for two classes together: yes if either is, and no only if both are."""
    yeses = [answer for answer in (other, one) if answer and answer.yes]
    if yeses:
        return min(yeses, key=lambda answer: (answer.origin == AUDIT, answer.visit is not None))
    return other if one else None
