"""Noticing files that are added, changed or removed while a project is open."""

import time
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.index.runner import Runner, Task
from fewshot_gui.items import Scan
from fewshot_gui.items.file_table import NO_FILES
from fewshot_gui.progress import Report

_SHORTEST_REST = 1.5  # seconds
_REST_PER_SCAN = 20  # so that scanning takes at most a twentieth of a core
_SECONDS_PER_FILE = 1e-5  # a guess, until the first scan has been timed


def scan_if_there(folder: Path) -> Scan:
    """Return a scan, which is empty for a folder that has gone, as on an unplugged drive."""
    try:
        return quick_scan(folder)
    except FewshotError:
        return NO_FILES


def same_files(one: Scan, other: Scan) -> bool:
    listed_alike = (one.paths, one.left_out) == (other.paths, other.left_out)
    return (
        listed_alike
        and one.unread_clips == other.unread_clips
        and np.array_equal(one.versions, other.versions)
    )


class Watcher:
    """Scans again and again, since change notifications do not cross network shares."""

    def __init__(self, folder: Path, runner: Runner, file_count: int) -> None:
        self._folder = folder
        self._runner = runner
        self._scanning: tuple[Scan, Task[Scan]] | None = None  # with the scan that it is compared to
        self._rest(file_count * _SECONDS_PER_FILE)

    def latest(self, current: Scan) -> Scan:
        """Return a newer scan if the folder differs, or else `current`. Start a scan when one is due."""
        if self._scanning is None:
            if time.monotonic() >= self._next_scan:
                self._scanning = current, self._start(current)
            return current
        compared_to, task = self._scanning
        if not task.done():
            return current
        self._scanning = None
        return task.result() if compared_to is current else current

    def _start(self, current: Scan) -> Task[Scan]:
        def scan_again(report: Report) -> Scan:
            started = time.monotonic()
            found = scan_if_there(self._folder)
            self._rest(time.monotonic() - started)
            return current if same_files(found, current) else found

        # A scan of a network share that has gone may hang, and closing must not.
        return self._runner.submit("Scanning", scan_again, is_awaited_on_stop=False)

    def _rest(self, scan_seconds: float) -> None:
        self._next_scan = time.monotonic() + max(_SHORTEST_REST, _REST_PER_SCAN * scan_seconds)
