"""What a class may be called, and which colour, key, place and group it gets."""

import colorsys
import itertools
import re
import string
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.records import Class

MAX_CLASSES = 1000
MAX_MULTI_LABEL = 100  # classes, where an image may have several
MAX_TAGS = 100
MAX_NAME_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 1000
DIGIT_KEYS = "123456789"  # 0 has other uses in the window
KEYS = DIGIT_KEYS + string.ascii_lowercase

# Okabe and Ito's colour-blind safe set, then some of Paul Tol's. All show on light and on dark.
_PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#d8c828"),
    *("#aa4499", "#44aa99", "#999933", "#8877dd", "#cc6677"),
)
_GOLDEN_TURN = 0.381966
_WORD = re.compile(r"[^\s_\-/\\:;.,>|]+")

# No-break, typographic and ideographic spaces, with any plain ones beside them.
_OTHER_SPACES = re.compile(" ?(?:[\u00a0\u1680\u2000-\u200a\u202f\u205f\u3000] ?)+")
# Soft hyphen, zero-width space, direction marks, word joiner, byte-order mark. Joiners change how text looks.
_INVISIBLE = re.compile("[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def clean_name(name: str) -> str:
    """Return the name as it is stored: with composed accents and plain spaces, and none around it."""
    if not isinstance(name, str):
        raise FewshotError(f"A class name must be text, not {name!r}.")
    # A class named after a folder may hold bytes that are not UTF-8.
    name = unicodedata.normalize("NFC", plain_spaces(name.encode(errors="backslashreplace").decode()))
    if not name:
        raise FewshotError("A class needs a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise FewshotError(f"The class name {name[:20]!r}... is longer than {MAX_NAME_LENGTH} characters.")
    if any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in name):
        raise FewshotError(f"The class name {name!r} holds a line break or another control character.")
    return name


def plain_spaces(name: str) -> str:
    """Return a name without the differences that nobody can see, which pasted text often has."""
    return _OTHER_SPACES.sub(" ", _INVISIBLE.sub("", name)).strip()


def clean_description(text: str) -> str:
    """Return a description as it is stored, on one line."""
    if not isinstance(text, str):
        raise FewshotError(f"A description must be text, not {text!r}.")
    if len(text) > MAX_DESCRIPTION_LENGTH:
        raise FewshotError(f"The text {text[:20]!r}... is longer than {MAX_DESCRIPTION_LENGTH:,} characters.")
    return one_line(text)


def one_line(text: str) -> str:
    """Return text with single spaces between its words, and escapes for what UTF-8 cannot hold."""
    return " ".join(text.encode(errors="backslashreplace").decode().split())


def words_for(name: str, description: str) -> str | None:
    """Return what a model may read about a class. A name that the window proposed says nothing."""
    return description or (None if re.fullmatch(r"class \d+", name) else name)


def in_order(classes: Iterable[Class]) -> list[Class]:
    """Return classes by position, then by age, with each group gathered where its first member is."""
    groups: dict[str | int, list[Class]] = {}
    for known in sorted(classes, key=lambda known: (known.position is None, known.position, abs(known.id))):
        groups.setdefault(known.parent or known.id, []).append(known)
    return [member for members in groups.values() for member in members]


def word_starts(name: str) -> list[int]:
    """Return where each word of a name begins: after a space, an underscore or another separator."""
    return [word.start() for word in _WORD.finditer(name)]


def groups_by_prefix(names: Sequence[str]) -> dict[str, list[str]]:
    """Return the names that share their first word, by that word. Words that all share are skipped."""
    words = {name: _WORD.findall(name) for name in names if words_for(name, "")}
    for level in range(max(map(len, words.values()), default=0)):
        groups: dict[str, list[str]] = {}
        for name, own in words.items():
            word = own[level] if level < len(own) else ""
            groups.setdefault(word.casefold(), []).append(name)
        if len(groups) > 1:
            return {words[own[0]][level]: own for word, own in groups.items() if word and len(own) > 1}
    return {}


def clean_key(key: str) -> str:
    if len(key) != 1 or key.lower() not in KEYS:
        raise FewshotError(f"{key!r} cannot be a key. Pick a digit from 1 to 9, or a letter from a to z.")
    return key.lower()


def keys_of(classes: Mapping[str, str | None], tags: Mapping[str, str | None]) -> dict[str, str]:
    """Return each name's key, given those that the user picked.

    Each of the first nine classes that has none gets the digit of its place, unless that is taken.
    """
    picked = {name: key for name, key in {**classes, **tags}.items() if key}
    by_place = zip(classes, DIGIT_KEYS, strict=False)
    return {name: digit for name, digit in by_place if digit not in picked.values()} | picked


def clean_colour(colour: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise FewshotError(f"{colour!r} is not a colour. Write it as #rrggbb.")
    return colour.lower()


def unused_colour(used: Collection[str]) -> str:
    return next(colour for colour in _colours() if colour not in used)


def _colours() -> Iterator[str]:
    yield from _PALETTE
    for step in itertools.count():
        channels = colorsys.hls_to_rgb(step * _GOLDEN_TURN % 1, 0.42 + 0.1 * (step % 3), 0.6)
        yield "#" + bytes(round(255 * channel) for channel in channels).hex()
