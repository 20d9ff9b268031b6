"""The images of a folder, by row, and what reading has found out about each."""

import bisect
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Known
from fewshot_gui.images import Scan
from fewshot_gui.project.snapshot import Listing, Paths

NO_SLOT = -1
NO_DIGEST = bytes(16)

NO_FILES = Scan([], np.zeros(0, np.int64), np.zeros(0, np.int64), ())


class Catalog:
    """One scan of the folder, with a row also for each `expected` path that the scan did not find."""

    def __init__(self, folder: Path, files: Scan, known: Known, expected: Iterable[str]) -> None:
        self.folder = folder
        self.files = files
        absent = sorted(path for path in expected if _find(files.paths, path) is None)
        at = [bisect.bisect(files.paths, path) for path in absent]
        self.paths = sorted(files.paths + absent) if absent else files.paths
        self.present = np.insert(np.ones(len(files.paths), bool), at, False)
        self.versions = np.insert(files.versions, at, 0)
        self.digests = np.insert(known.digests, at, np.void(NO_DIGEST))
        self.captured = np.insert(known.captured, at, np.nan)
        self.slots = np.full(len(self.paths), NO_SLOT)
        """Where each row's embedding is stored. Byte-identical files share a slot."""
        self.errors: dict[int, str] = {}
        self.reads = 0  # how many have been recorded

    def __len__(self) -> int:
        return len(self.paths)

    def row(self, path: str) -> int | None:
        return _find(self.paths, path)

    def row_as_typed(self, path: str) -> int | None:
        """Like `row`, but composed and decomposed accents count as the same."""
        row = self.row(path)
        return self._composed.get(unicodedata.normalize("NFC", path)) if row is None else row

    def digest(self, row: int) -> bytes | None:
        digest: bytes = self.digests[row].tobytes()
        return None if digest == NO_DIGEST else digest

    def record(
        self, row: int, digest: bytes | None, captured: float | None, slot: int, error: str | None
    ) -> None:
        self.digests[row] = np.void(digest or NO_DIGEST)
        self.captured[row] = np.nan if captured is None else captured
        self.slots[row] = slot
        self.reads += 1
        if error:
            self.errors[row] = error
        else:
            self.errors.pop(row, None)

    def unread(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.present & (self.slots == NO_SLOT))

    def rows_holding(self, digests: Iterable[bytes]) -> dict[bytes, list[int]]:
        """The rows whose files have each content."""
        rows: dict[bytes, list[int]] = {digest: [] for digest in digests}
        # Comparing the first halves as integers is what keeps this quick on a million rows.
        halves = np.frombuffer(b"".join(rows), np.uint64)[::2]
        for row in np.flatnonzero(np.isin(self.digests.view(np.uint64)[::2], halves)).tolist():
            rows.get(self.digests[row].tobytes(), []).append(row)
        return rows

    @cached_property
    def listing(self) -> Listing:
        parents = [path.rpartition("/")[0] for path in self.paths]
        index = {name: number for number, name in enumerate(sorted(set(parents)))}
        subfolder = np.fromiter(map(index.__getitem__, parents), np.int32, len(parents))
        return Listing(Paths(self.paths), tuple(index), subfolder, self.files.left_out)

    @cached_property
    def _composed(self) -> dict[str, int]:
        paths = enumerate(self.paths)
        return {unicodedata.normalize("NFC", path): row for row, path in paths if not path.isascii()}


def _find(paths: list[str], path: str) -> int | None:
    row = bisect.bisect_left(paths, path)
    return row if row < len(paths) and paths[row] == path else None
