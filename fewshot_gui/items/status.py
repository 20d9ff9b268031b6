"""The statuses of a label, and the one rule for what is known.

A label is a person's, or accepted by an audit, or a guess. The first two are known. Every table, plot, count
and export asks the functions here. Each takes a `Status`, a `Mark`, their name in lower case, or an array of
their numbers.

An answer is about the picture that its giver saw. Once a file shows another (`Image.shows`), its label has
the status of a guess.
"""

import enum
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray


class Status(enum.IntEnum):
    """The status of an item's label. `Prediction.status` is the name in lower case."""

    CONFIRMED = 0
    ACCEPTED = 1
    PREDICTED = 2
    UNKNOWN = 3
    PENDING = 4  # not embedded yet, or no class has an example
    UNREADABLE = 5
    MISSING = 6


class Mark(enum.IntEnum):
    """The status of one class for one item. A number that is also a `Status` has the same standing."""

    CONFIRMED = Status.CONFIRMED
    ACCEPTED = Status.ACCEPTED
    PREDICTED = Status.PREDICTED  # up to here, the item has the class
    ABSENT = Status.UNKNOWN  # the model's no
    PENDING = Status.PENDING
    REJECTED = 7  # a person's no


_NUMBERS = {member.name.lower(): int(member) for member in (*Status, *Mark)}


@overload
def is_by_person(status: int | str | np.integer[Any]) -> bool: ...
@overload
def is_by_person(status: NDArray[np.integer[Any]]) -> NDArray[np.bool_]: ...
def is_by_person(status: Any) -> Any:
    """Return whether a person gave this label, or this no."""
    number = _number(status)
    return (number == int(Mark.CONFIRMED)) | (number == int(Mark.REJECTED))


@overload
def is_known(status: int | str | np.integer[Any]) -> bool: ...
@overload
def is_known(status: NDArray[np.integer[Any]]) -> NDArray[np.bool_]: ...
def is_known(status: Any) -> Any:
    """Return whether a result may rest on this: a person gave it, or an audit accepted it."""
    number = _number(status)
    return (number <= int(Mark.ACCEPTED)) | (number == int(Mark.REJECTED))


@overload
def is_guess(status: int | str | np.integer[Any]) -> bool: ...
@overload
def is_guess(status: NDArray[np.integer[Any]]) -> NDArray[np.bool_]: ...
def is_guess(status: Any) -> Any:
    """Return whether only the model has a say: it gives a label, gives none, or has yet to score.

    A missing or unreadable image is neither known nor a guess.
    """
    number = _number(status)
    return (number >= int(Mark.PREDICTED)) & (number <= int(Mark.PENDING))


def _number(status: Any) -> Any:
    """Return a status as a plain number, or an array as it is. numpy would widen an array to meet an enum."""
    if isinstance(status, np.ndarray):
        return status
    return _NUMBERS[status] if isinstance(status, str) else int(status)
