"""The Help menu's dialogs: the keys, About, and the diagnostics for a report of a problem."""

import os
import platform
import sqlite3
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from fewshot_gui.engine.log import log_file
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.notices import dependencies, notices_text
from fewshot_gui.ui.dialogs.common import inform
from fewshot_gui.ui.formatting import readable, with_native_keys
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import TextLabel

_LOG_LINES = 60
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
    lines = ShortTable("To", "Press")
    for title, keys in (*_IN_PANELS, *actions):
        lines.add(title, with_native_keys(keys))
    lines.resizeColumnToContents(0)
    inform(parent, "Keys", lines, size=(700, 600))


def show_about(parent: QWidget) -> None:
    inform(
        parent,
        "About Fewshot",
        TextLabel(f"Fewshot {version('fewshot-gui')}", "title"),
        TextLabel("Free to use, change and pass on, at work too, under the Apache License 2.0.", wrap=True),
        TextLabel("It is built on the work of others, under these licences:", "muted"),
        _text_box(notices_text()),
        size=(760, 560),
    )


def copy_diagnostics(parent: QWidget, snapshot: Snapshot | None) -> None:
    """Copy the diagnostics, and show them, so that the user knows what they would be sending."""
    text = diagnostics(snapshot)
    QGuiApplication.clipboard().setText(text)
    advice = "This is on the clipboard. It holds no image, but the log may name your files and classes."
    inform(parent, "Diagnostics", TextLabel(advice, wrap=True), _text_box(text), size=(760, 480))


def diagnostics(snapshot: Snapshot | None) -> str:
    """Return the versions, the machine, the project's size and settings, and the end of the log."""
    lines = [
        f"Fewshot {version('fewshot-gui')}" + (" (bundle)" if hasattr(sys, "frozen") else ""),
        f"System: {platform.platform()}, {os.cpu_count()} cores, Qt on {QGuiApplication.platformName()}",
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}",
        "Packages: " + ", ".join(f"{package.name} {package.version}" for package in dependencies()),
        *(f"{name}={value}" for name, value in os.environ.items() if name.startswith("FEWSHOT_")),
    ]
    if snapshot:
        lines += [
            f"Project: {len(snapshot.listing.paths)} images, {len(snapshot.unreadable)} unreadable, "
            f"{len(snapshot.classes)} classes, several labels: {snapshot.multi_label}",
            f"Model: {snapshot.model}, {snapshot.method}, adapted: {snapshot.adapted}, {snapshot.framing}",
            f"Problem with reading: {snapshot.reading.problem}",
        ]
    with suppress(OSError):
        log = log_file().read_text(encoding="utf-8", errors="replace")
        lines += ["", "The end of the log:", *log.splitlines()[-_LOG_LINES:]]
    return readable("\n".join(lines).replace(os.path.join(Path.home(), ""), f"~{os.sep}"))  # noqa: PTH118


def _text_box(text: str) -> QPlainTextEdit:
    box = QPlainTextEdit(text, readOnly=True)
    box.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    return box
