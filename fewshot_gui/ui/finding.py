"""The actions that lead from an image to others like it, and to its file."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Rows
from fewshot_gui.items.paths import stored_file
from fewshot_gui.ui.formatting import with_native_keys
from fewshot_gui.ui.state.project import ProjectState

_SIMILAR = 500
_FILE_MANAGER = "org.freedesktop.FileManager1"


def find_similar(project: ProjectState) -> None:
    rows, paths = project.selection.rows, project.snapshot.listing.paths
    like = paths[rows[0]].rpartition("/")[2] if len(rows) == 1 else project.snapshot.kind.count(len(rows))

    def show(found: Rows) -> None:
        project.order.show_only(f"Like {like}", found, ranked=True)
        project.say(with_native_keys("The most similar come first. Ctrl+0 shows all images again."))

    project.send(queries.similar(rows, _SIMILAR), show, listing=project.listing_serial)


def show_in_folder(project: ProjectState) -> None:
    """Open the system's file manager at the current image."""
    row = project.selection.current
    if row is None:
        return
    file = stored_file(project.snapshot.listing.full_path(row))

    def open_unless(selected: bool) -> None:
        if not (selected or QDesktopServices.openUrl(QUrl.fromLocalFile(str(file.parent)))):
            project.warn(f"No file manager could be opened. The image is {file}")

    if file.exists():
        project.background.run(_select, file, done=open_unless, failed=project.show_failure)
    else:
        project.warn(f"{file} is not there any more.")


def select_command(file: Path, platform: str) -> list[str]:
    """Return the command that has a file manager select a file."""
    if platform == "win32":
        return ["explorer", "/select,", str(file)]
    if platform == "darwin":
        return ["open", "-R", str(file)]
    call = "/" + _FILE_MANAGER.replace(".", "/"), f"{_FILE_MANAGER}.ShowItems"
    return [
        "dbus-send",
        "--print-reply",
        f"--dest={_FILE_MANAGER}",
        *call,
        f"array:string:{file.as_uri()}",
        "string:",
    ]


def _select(file: Path) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(select_command(file, sys.platform), capture_output=True, timeout=10)
        return done.returncode == 0 or sys.platform == "win32"  # Explorer always reports a failure
    return False
