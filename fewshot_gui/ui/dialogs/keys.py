"""The list of keys."""

from collections.abc import Iterable

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from fewshot_gui.ui.dialogs.common import inform
from fewshot_gui.ui.shortcuts import with_native_keys
from fewshot_gui.ui.widgets import table

_IN_PANELS = (
    ("Move through the images", "Arrows, Page Up, Page Down, Home, End"),
    ("Select several", "Shift with those, Ctrl+click, Ctrl+A; Esc for none"),
    ("Label as a class, or tag, by its key", "1 to 9, or the key that you set"),
    ("Say no to a class with a digit", "Alt+1 to Alt+9; with several labels, also its key again"),
    ("Label by name, or start a class", "Any other letter, or Shift with any letter"),
    ("Fold or unfold a group of classes", "Left, Right"),
    ("Select several classes", "Shift with the arrows, Ctrl+click"),
    ("In Sequences: pick a frame, flip it, count", "Comma and full stop; 0; + and -"),
    ("Zoom and pan at full size", "+, -, 0; Shift with the arrows"),
)


def show_keys(parent: QWidget, actions: Iterable[tuple[str, str]]) -> None:
    """Show (title, keys) for the menus' actions, after the keys that the panels handle themselves."""
    lines = table("To", "Press")
    for title, keys in (*_IN_PANELS, *actions):
        QTreeWidgetItem(lines, [title, with_native_keys(keys)])
    lines.resizeColumnToContents(0)
    inform(parent, "Keys", lines, size=(700, 600))
