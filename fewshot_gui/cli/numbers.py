"""Types of command-line arguments."""

from argparse import ArgumentTypeError
from contextlib import suppress


def positive(text: str) -> int:
    if not text.isdecimal() or len(text) > 9 or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0 and below a billion")
    return int(text)


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not from 0 to below 1")
