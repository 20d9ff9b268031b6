"""The headers of a folder's files, each read when it is first wanted and then kept in the cache."""

import threading
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.known_files import stamps
from fewshot_gui.backbones.storage import VERSION, Claim, disk_errors
from fewshot_gui.backbones.table import DiskTable
from fewshot_gui.images.headers import HEADER, blank_headers, read_header
from fewshot_gui.items import FileTable
from fewshot_gui.locations import cache_folder
from fewshot_gui.progress import Progress, Report, ignore

_CHUNK = 512  # files that are stored together, so that a cancelled pass loses little


class Headers:
    """Reads the headers of one table's files, on any thread."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self._lock = threading.Lock()  # a second reader waits, and then finds them in the cache

    def read(self, rows: NDArray[np.integer], report: Report = ignore) -> NDArray[np.void]:
        """Return a `HEADER` for each row, blank for a file that is missing or unreadable."""
        files, headers = self._files, blank_headers(len(rows))
        present = np.flatnonzero(files.present[rows])
        if not len(present):
            return headers
        paths = [files.paths[row] for row in rows[present].tolist()]
        keys = stamps(files.folder, paths, files.versions[rows[present]])
        folder = cache_folder() / "tables" / f"headers-{HEADER.itemsize}-{VERSION}"
        with self._lock, disk_errors(folder), ExitStack() as stack:
            stack.callback(Claim(folder).release)
            table = DiskTable(folder, HEADER.itemsize)
            stack.callback(table.close)
            slots = table.find(keys)
            headers[present[slots >= 0]] = table.load(slots[slots >= 0]).view(HEADER)[:, 0]
            uncached = np.flatnonzero(slots < 0)
            for start in range(0, len(uncached), _CHUNK):
                report(Progress("Measuring", start, len(uncached)))
                chunk = uncached[start : start + _CHUNK]
                found = np.array([read_header(files.folder / paths[place]) for place in chunk], HEADER)
                headers[present[chunk]] = found
                readable = np.isfinite(found["width"])  # the cause of a failure may go away
                table.add(keys[chunk[readable]], found[readable, None].view(np.uint8))
        return headers
