"""What one cell of a table of labels means: a number, a tick, or a list of classes."""

import ast
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

Cell = str | tuple[str, ...]
"""Text, or the items of a list in a format that has lists."""

BLANKS = frozenset({"", "-", "na", "n/a", "nan"})

_YES = frozenset(
    {"x", "y", "yes", "true", "t", "✓", "✔", "☑", "ja", "wahr", "oui", "vrai", "sí", "verdadero"}
)
_NO = frozenset({"n", "no", "false", "f", "☐", "nein", "falsch", "non", "faux", "falso"})
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")


def text_of(cell: Cell) -> str:
    """Return the cell as one line of text."""
    return cell.strip() if isinstance(cell, str) else "; ".join(cell)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def number_in(text: str) -> float | None:
    """Return a cell's number, which may have a decimal comma or be a percentage, or None if it has none."""
    digits = text.removesuffix("%").strip()
    if not (is_number(digits) or is_number(f"0{digits}")) or not digits:
        return None
    number = float(digits.replace(",", "."))
    return number / 100 if text.endswith("%") else number


def tick(text: str) -> bool | None:
    """Return True for a tick or a count, False for a written no, and None for a blank.

    Raises ValueError for anything else, such as a probability.
    """
    word = text.casefold()
    if word in BLANKS:
        return None
    if word in _YES or word in _NO:
        return word in _YES
    number = number_in(word)
    if number is None or number < 0 or not number.is_integer():
        raise ValueError(text)
    return number > 0


def are_ticks(texts: Iterable[str]) -> bool:
    """Return whether a column holds only yes, no and blanks. Counts above 1 could be anything."""
    return all(
        word in _YES or word in _NO or word in BLANKS or number_in(word) in (0, 1)
        for word in map(str.casefold, texts)
    )


def split_labels(cell: Cell, known: Collection[str], separators: str = ";|,") -> list[str]:
    """Return the classes in a cell such as "wren; tit". A name in `known` is never split."""
    if not isinstance(cell, str):
        return [name for name in cell if name.strip()]
    text = cell.strip()
    if text in known:
        return [text]
    if text[:1] + text[-1:] in ("[]", "{}"):  # a list, written as JSON or as pandas does it
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError):
                return list(labels_in(parse(text)))
    if not any(mark in text for mark in separators):
        return [text] if text else []
    whole = "".join(f"{re.escape(name)}|" for name in sorted(known, key=len, reverse=True))
    pattern = rf"\s*({whole}[^{separators}]*?)\s*(?:[{separators}]|$)"
    return [name for name in re.findall(pattern, text) if name]


def are_split_by_spaces(texts: Collection[str], known: Collection[str], *, plural: bool) -> bool:
    """Return whether a column's distinct cells are lists such as "haze primary", not names like "red fox".

    They are if every word is a number or a class by itself, or if most words of a column
    with a plural name come in several combinations.
    """
    if any(mark in text for text in texts for mark in ";|,[{"):
        return False
    uses = Counter(word for text in texts if text not in known for word in set(text.split()))
    classes = {word for word in uses if word in texts or word in known or is_number(word)}
    recurring = classes | {word for word, count in uses.items() if count > 1}
    return len(classes) == len(uses) or (plural and len(recurring) > len(uses) / 2)


def labels_in(value: object) -> tuple[str, ...]:
    """Return the classes in a JSON value: a name, a list of names, or Label Studio's choices or taxonomy.

    Raises ValueError for a value of any other shape.
    """
    match value:
        case None:
            return ()
        case str() | int() | float():
            return (str(value),)
        case list():
            return tuple(name for item in value for name in labels_in(item))
        case {"choices": choices}:
            return labels_in(choices)
        case {"taxonomy": list(branches)}:
            return tuple(name for branch in branches for name in labels_in(branch)[-1:])
    raise ValueError(value)
