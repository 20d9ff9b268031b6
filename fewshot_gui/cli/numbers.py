"""Types of command-line arguments."""

from argparse import ArgumentTypeError


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def share(text: str) -> float:
    if not 0 <= (value := float(text)) < 1:
        raise ArgumentTypeError(f"{text!r} is not from 0 to below 1")
    return value
