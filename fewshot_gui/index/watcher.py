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

CHECKING = "Checking the folder"

_SHORTEST_REST = 1.5  # seconds
_REST_PER_PROCESSOR_SECOND = 20  # so that scanning takes at most a twentieth of a core
_REST_PER_SECOND = 10  # and leaves a slow network share alone for most of the time
_SECONDS_PER_FILE = 3e-6  # a guess, until the first scan has been timed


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

    def __init__(self, folder: Path, runner: Runner, scan: Scan) -> None:
        self._folder = folder
        self._runner = runner
        self._scanning: tuple[Scan, Task[Scan]] | None = None  # with the scan that it is compared to
        self._rest(_REST_PER_PROCESSOR_SECOND * _SECONDS_PER_FILE * len(scan.paths))
        if scan.remembered:
            self._scanning = scan, self._start(scan)

    def latest(self, current: Scan) -> Scan:
        """Return a newer scan if the folder differs or `current` is unchecked, or else `current`.

        Start a scan when one is due.
        """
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
            started, used_before = time.monotonic(), time.thread_time()
            found = scan_if_there(self._folder)
            seconds, used = time.monotonic() - started, time.thread_time() - used_before
            self._rest(max(_REST_PER_SECOND * seconds, _REST_PER_PROCESSOR_SECOND * used))
            return found if current.remembered or not same_files(found, current) else current

        # A scan of a network share that has gone may hang, and closing must not.
        return self._runner.submit("Scanning", scan_again, is_awaited_on_stop=False)

    def _rest(self, seconds: float) -> None:
        self._next_scan = time.monotonic() + max(_SHORTEST_REST, seconds)
