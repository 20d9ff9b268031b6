"""Formats numbers, times and users' own text for the window."""

import html
import os

from fewshot_gui.items import counted
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.progress import Progress


def count_items(snapshot: Snapshot, number: int) -> str:
    """Return a number with the noun of a project's items, such as "3 images" or "1 object"."""
    return counted(number, snapshot.kind.noun, snapshot.kind.plural)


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
