"""Noticing files that are added, changed or removed while a project is open."""

import threading
import time
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import Scan, scan
from fewshot_gui.index.catalog import NO_FILES

_SHORTEST_REST = 1.5  # seconds
_REST_PER_SCAN = 20  # so that scanning takes at most a twentieth of a core


def scan_if_there(folder: Path) -> Scan:
    """Return a scan, which is empty for a folder that has gone, as on an unplugged drive."""
    try:
        return scan(folder)
    except FewshotError:
        return NO_FILES


def same_files(one: Scan, other: Scan) -> bool:
    listed_alike = (one.paths, one.left_out) == (other.paths, other.left_out)
    return listed_alike and np.array_equal(one.versions, other.versions)


class Watcher:
    """Scans again and again, since change notifications do not cross network shares."""

    def __init__(self, folder: Path, files: Scan) -> None:
        self.latest = files
        """Replaced by another object whenever the folder differs."""
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, args=(folder,), name="watcher", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self, folder: Path) -> None:
        seconds = len(self.latest.paths) * 1e-5  # a guess, until the first scan has been timed
        while not self._stopped.wait(max(_SHORTEST_REST, _REST_PER_SCAN * seconds)):
            started = time.monotonic()
            files = scan_if_there(folder)
            seconds = time.monotonic() - started
            if not same_files(files, self.latest):
                self.latest = files
