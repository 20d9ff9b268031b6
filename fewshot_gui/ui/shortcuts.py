"""Shortcuts as this platform has them. The code names them as on Windows and Linux."""

import re
import sys
from collections.abc import Iterable

from PySide6.QtGui import QKeySequence

# On macOS, Qt's Ctrl is Command, and its Meta is Control. The first of each is the one that menus show.
_ON_MACOS = {
    "Ctrl+Tab": ("Meta+Tab",),  # Command-Tab switches programs
    "Ctrl+Shift+A": ("Ctrl+Alt+A",),  # this and the next are services of Terminal's
    "Ctrl+Shift+M": ("Ctrl+Alt+F",),
    "Ctrl+Y": (),
    "Delete": ("Backspace", "Delete"),  # a MacBook's "delete" key is Backspace
    # The function keys set brightness and the like, unless fn is held.
    "F1": ("Ctrl+/", "F1"),
    "F2": ("Ctrl+Alt+R", "F2"),
    "F5": ("Ctrl+Alt+S", "F5"),
}
_SYMBOLS = {"Ctrl": "⌘", "Alt": "⌥", "Shift": "⇧", "Meta": "⌃"}
_MODIFIER = re.compile(r"(Ctrl|Alt|Shift|Meta)\+")
_KEY = re.compile(r"(?:(?:Ctrl|Alt|Shift)\+)+\w+|\bF\d\b")


def shortcuts(keys: Iterable[str], platform: str = sys.platform) -> list[QKeySequence]:
    """Return the sequences for keys such as "Ctrl+Tab"."""
    replacements = _ON_MACOS if platform == "darwin" else {}
    names = dict.fromkeys(name for key in keys for name in replacements.get(key, (key,)))
    return [QKeySequence(name) for name in names]


def with_native_keys(text: str, platform: str = sys.platform) -> str:
    """Return a sentence with its keys, such as "Ctrl+0" or "F5", as this platform has and writes them."""
    if platform != "darwin":
        return text
    text = _KEY.sub(lambda key: (_ON_MACOS.get(key[0]) or key)[0], text)
    return _MODIFIER.sub(lambda modifier: _SYMBOLS[modifier[1]], text)
