"""Fits long class names into little room. They tend to start alike, so their ends are kept."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics

from fewshot_gui.items.classes import word_starts
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui.formatting import readable

_LONG = 16  # characters that one line of a tile or of the inspector shows at the usual sizes
_SHORTEST_START = 4  # characters, with the ellipsis


def has_long_names(snapshot: Snapshot) -> bool:
    return any(len(each.name) > _LONG for each in snapshot.classes)


def name_within_group(entry: ClassSummary) -> str:
    """Return a class's name without its first words, if those are its group's name."""
    name, parent = entry.name, entry.parent or ""
    rest = next((start for start in word_starts(name) if start > len(parent)), 0)
    repeats = (
        parent and name.casefold().startswith(parent.casefold()) and not name[len(parent) :][:1].isalnum()
    )
    return name[rest:] if repeats else name


def fit_name(metrics: QFontMetrics, name: str, width: int) -> str:
    """Return a name on one line: its first letters, and as many of its last words as fit."""
    name = readable(name)
    if metrics.horizontalAdvance(name) < width:
        return name
    for start in word_starts(name)[1:]:
        room = width - 1 - metrics.horizontalAdvance(name[start:])
        beginning = metrics.elidedText(name[:start], Qt.TextElideMode.ElideRight, room)
        if len(beginning) >= _SHORTEST_START:
            return beginning + name[start:]
    both_ends = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, width)
    if len(both_ends) > 3 * _SHORTEST_START:
        return both_ends
    return metrics.elidedText(name, Qt.TextElideMode.ElideRight, width)  # a few letters say most together


def break_name(metrics: QFontMetrics, name: str, first_width: int, second_width: int) -> tuple[str, str]:
    """Return a name on two lines. The second takes as many of its last words as fit."""
    name = readable(name)
    starts = [0, *word_starts(name)[1:]]
    start = next((at for at in starts if metrics.horizontalAdvance(name[at:]) < second_width), starts[-1])
    first = metrics.elidedText(name[: max(start - 1, 0)], Qt.TextElideMode.ElideRight, first_width)
    return first, metrics.elidedText(name[start:], Qt.TextElideMode.ElideMiddle, second_width)
