"""The images of a folder, by row, and what is known about each."""

import bisect
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Known
from fewshot_gui.images import Scan, UnreadableImage, read_file
from fewshot_gui.images import digest as digest_of
from fewshot_gui.index.listing import Listing, Paths
from fewshot_gui.items import Box, Image
from fewshot_gui.progress import Progress, Report, ignore

NO_SLOT = -1
NO_DIGEST = bytes(16)

NO_FILES = Scan([], np.zeros(0, np.int64), np.zeros(0, np.int64), ())


class FileKey(NamedTuple):
    """One version of a file. Unlike a row, it stays valid when the folder is scanned again."""

    path: str
    version: int


class Catalog:
    """One scan of the folder, with a row also for each `expected` picture that the scan did not find.

    `hashed` holds the digests of files that have not been embedded, and is passed on from scan to scan.
    """

    def __init__(
        self,
        folder: Path,
        files: Scan,
        known: Known,
        slots: NDArray[np.int64],
        expected: Iterable[Image],
        hashed: dict[FileKey, bytes],
    ) -> None:
        self.folder = folder
        self.files = files
        self._hashed = hashed
        digests = known.digests.copy()
        for key, content in hashed.items():
            if (row := _find(files.paths, key.path)) is not None and files.versions[row] == key.version:
                digests[row] = np.void(content)
        lost = (([at for at in each.paths if _find(files.paths, at) is None], each) for each in expected)
        gone = {paths[0]: image.digest for paths, image in lost if paths}
        held = _rows_holding(digests, filter(None, gone.values()))
        absent = sorted(path for path, digest in gone.items() if not (digest and held[digest]))
        at = [bisect.bisect(files.paths, path) for path in absent]
        self.paths: Sequence[str] = sorted(files.paths + absent) if absent else files.paths
        self.present = np.insert(np.ones(len(files.paths), bool), at, False)
        self.versions = np.insert(files.versions, at, 0)
        self.digests = np.insert(digests, at, np.void(NO_DIGEST))
        self.captured = np.insert(known.captured, at, np.nan)
        self.slots = np.insert(slots, at, NO_SLOT)
        """Where each row's embedding is stored. Byte-identical files share a slot."""
        self.errors: dict[int, str] = {}
        self._newly_identified: list[int] = []

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def images(self) -> "Catalog":
        """The catalog whose rows are files. That is this one, unless its rows are objects."""
        return self

    @cached_property
    def file_rows(self) -> NDArray[np.int32]:
        """Each row's file, as a row of `images`."""
        return np.arange(len(self), dtype=np.int32)

    def file_row(self, row: int) -> int:
        return row

    def file(self, row: int) -> Path:
        return self.folder / self.images.paths[self.file_row(row)]

    def box(self, row: int) -> Box | None:
        """Return the box of a row that is an object."""
        return None

    def rows_by_box(self, file: int) -> Mapping[Box | None, int]:
        """Return the rows of a row of `images`."""
        return {None: file}

    def row(self, path: str) -> int | None:
        return _find(self.paths, path)

    def row_as_typed(self, path: str) -> int | None:
        """Return what `row` does, whether accents are composed or decomposed."""
        row = self.row(path)
        return self._composed.get(unicodedata.normalize("NFC", path)) if row is None else row

    def digest(self, row: int) -> bytes | None:
        digest: bytes = self.digests[row].tobytes()
        return None if digest == NO_DIGEST else digest

    def record(
        self, row: int, digest: bytes | None, captured: float | None, slot: int, error: str | None
    ) -> None:
        if digest:
            self._identify(row, digest)
            if error:  # the cache remembers only the files that it has embedded
                self._hashed[self.key(row)] = digest
        self.captured[row] = np.nan if captured is None else captured
        self.slots[row] = slot
        if error:
            self.errors[row] = error
        else:
            self.errors.pop(row, None)

    def unembedded(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.present & (self.slots == NO_SLOT))

    def untimed(self) -> NDArray[np.int64]:
        """Return the rows of the files that may have a capture time which is not known yet."""
        return np.flatnonzero(self.present & (self.slots == NO_SLOT) & np.isnan(self.captured))

    def key(self, row: int) -> FileKey:
        return FileKey(self.paths[row], int(self.versions[row]))

    def identified(self) -> NDArray[np.bool_]:
        """Return which rows have a digest."""
        return short_digests(self.digests).astype(bool)

    def unidentified(self) -> NDArray[np.int64]:
        """Return the rows of the files that have no digest yet."""
        return np.flatnonzero(self.present & ~self.identified())

    def hash_files(self, rows: Iterable[int], report: Report = ignore) -> None:
        """Find the digests that these rows lack, without decoding. A file that cannot be opened gets none."""
        wanted = [row for row in rows if self.present[row] and not self.digest(row)]
        for done, row in enumerate(wanted, 1):
            with suppress(UnreadableImage):
                self._hashed[self.key(row)] = content = digest_of(read_file(self.folder / self.paths[row]))
                self._identify(row, content)
            report(Progress("Checking", done, len(wanted)))

    def take_newly_identified(self) -> list[int]:
        """Return the rows whose digest has become known since the last call."""
        rows, self._newly_identified = self._newly_identified, []
        return rows

    def rows_holding(self, digests: Iterable[bytes]) -> dict[bytes, list[int]]:
        """Return the rows whose files have each content."""
        return _rows_holding(self.digests, digests)

    def _identify(self, row: int, digest: bytes) -> None:
        if digest != self.digest(row):
            self.digests[row] = np.void(digest)
            self._newly_identified.append(row)

    @cached_property
    def listing(self) -> Listing:
        parents = groupby(path.rpartition("/")[0] for path in self.paths)
        runs = [(parent, len(list(run))) for parent, run in parents]
        index = {name: number for number, name in enumerate(sorted({parent for parent, _ in runs}))}
        subfolder = np.array([index[parent] for parent, _ in runs], np.int32).repeat(
            [size for _, size in runs]
        )
        return Listing(Paths(self.paths), tuple(index), subfolder, self.files.left_out)

    @cached_property
    def _composed(self) -> dict[str, int]:
        paths = enumerate(self.paths)
        return {unicodedata.normalize("NFC", path): row for row, path in paths if not path.isascii()}


def short_digests(digests: NDArray[np.void]) -> NDArray[np.uint64]:
    """Return the first half of each digest as an integer, which is quick to compare on a million rows."""
    return np.ascontiguousarray(digests).view(np.uint64)[::2]


def _rows_holding(column: NDArray[np.void], digests: Iterable[bytes]) -> dict[bytes, list[int]]:
    rows: dict[bytes, list[int]] = {digest: [] for digest in digests}
    wanted = short_digests(np.frombuffer(b"".join(rows), column.dtype))
    for row in np.flatnonzero(np.isin(short_digests(column), wanted)).tolist():
        rows.get(column[row].tobytes(), []).append(row)
    return rows


def _find(paths: Sequence[str], path: str) -> int | None:
    row = bisect.bisect_left(paths, path)
    return row if row < len(paths) and paths[row] == path else None
