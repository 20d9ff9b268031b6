"""Numbers, times and users' own text, as the window words them."""

import html
import os

from fewshot_gui.progress import Progress


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 image" or "4,210 images"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    """As rough as an estimate deserves."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    if seconds < 90 * 60:
        return f"{round(seconds / 60)} min"
    return f"{seconds / 3600:.1f} h"


def size(number: float) -> str:
    """A number of bytes."""
    return f"{number / 1e9:.1f} GB" if number >= 1e9 else f"{number / 1e6:.0f} MB"


def describe_progress(progress: Progress) -> str:
    """Such as "Reading: 4,210 of 12,000"."""
    if not progress.total:
        return f"{progress.task}…"
    if progress.unit == "B":
        return f"{progress.task}: {size(progress.done)} of {size(progress.total)}"
    return f"{progress.task}: {progress.done:,} of {progress.total:,}"


def readable(text: str | os.PathLike[str]) -> str:
    """A path or message without the lone surrogates that stand for a file name's undecodable bytes."""
    return os.fspath(text).encode(errors="replace").decode()


def for_menu(text: str) -> str:
    """Menus, buttons and tabs would take "&" for a mnemonic."""
    return readable(text).replace("&", "&&")


def for_tooltip(*lines: str) -> str:
    """Tooltips guess whether their text is markup, so give them markup that spells the text."""
    body = "<br>".join(html.escape(readable(line)) for line in lines)
    return f"<p style='white-space:pre'>{body}</p>"
