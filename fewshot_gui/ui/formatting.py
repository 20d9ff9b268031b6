"""Formats numbers, times, keys and users' own text for the window. The code names keys as on Linux."""

import html
import os
import re
import sys
from collections.abc import Iterable

from PySide6.QtGui import QKeySequence

from fewshot_gui.progress import Progress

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


def duration(seconds: float) -> str:
    """Return a rounded duration, such as "15 s" or "3 min"."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"


def size(number: float) -> str:
    """Return a number of bytes in MB or GB."""
    return f"{number / 1e9:.1f} GB" if number >= 1e9 else f"{number / 1e6:.0f} MB"


def describe_distance(distance: float) -> str:
    return f"{distance:.2f}" if distance < 10 else f"{distance:.0f}"


def describe_progress(progress: Progress) -> str:
    """Return progress as text, such as "Reading: 4,210 of 12,000"."""
    if not progress.total:
        return f"{progress.task}…"
    if progress.unit == "B":
        return f"{progress.task}: {size(progress.done)} of {size(progress.total)}"
    return f"{progress.task}: {progress.done:,} of {progress.total:,}"


def readable(text: str | os.PathLike[str]) -> str:
    """Return a path or message without the surrogates that stand for a name's undecodable bytes."""
    return os.fspath(text).encode(errors="replace").decode()


def for_menu(text: str) -> str:
    """Return text with "&" escaped, which menus, buttons and tabs take for a mnemonic."""
    return readable(text).replace("&", "&&")


def for_tooltip(*lines: str) -> str:
    """Return the lines as escaped markup, since a tooltip guesses whether its text is markup."""
    body = "<br>".join(html.escape(readable(line)) for line in lines)
    return f"<p style='white-space:pre'>{body}</p>"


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
