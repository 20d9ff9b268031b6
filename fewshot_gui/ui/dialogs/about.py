"""Help > About, and the diagnostics that a user copies into a report of a problem."""

import os
import platform
import sqlite3
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from fewshot_gui.engine.log import log_file
from fewshot_gui.notices import dependencies, notices_text
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.ui.dialogs.common import inform
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.widgets import plain_label

_LOG_LINES = 60


def show_about(parent: QWidget) -> None:
    inform(
        parent,
        "About Fewshot",
        plain_label(f"Fewshot {version('fewshot-gui')}", "title"),
        plain_label("Free to use, change and pass on, at work too, under the Apache License 2.0.", wrap=True),
        plain_label("It is built on the work of others, under these licences:", "muted"),
        _text_box(notices_text()),
        size=(760, 560),
    )


def copy_diagnostics(parent: QWidget, snapshot: Snapshot | None) -> None:
    """Copy the diagnostics, and show them, so that the user knows what they would be sending."""
    QGuiApplication.clipboard().setText(text := diagnostics(snapshot))
    advice = "This is on the clipboard. It holds no image, but the log may name your files and classes."
    inform(parent, "Diagnostics", plain_label(advice, wrap=True), _text_box(text), size=(760, 480))


def diagnostics(snapshot: Snapshot | None) -> str:
    """Return the versions, the machine, the project's size and settings, and the end of the log."""
    lines = [
        f"Fewshot {version('fewshot-gui')}" + " (bundle)" * hasattr(sys, "frozen"),
        f"System: {platform.platform()}, {os.cpu_count()} cores, Qt on {QGuiApplication.platformName()}",
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}",
        "Packages: " + ", ".join(f"{each.name} {each.version}" for each in dependencies()),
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
