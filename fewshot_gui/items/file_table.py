"""The files of a folder, by row, and what is known about each."""

import bisect
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.arrays import Mask, Rows
from fewshot_gui.items.paths import TIME_MARK, Paths, split_frame_path
from fewshot_gui.items.records import Image
from fewshot_gui.progress import Progress, Report, ignore

NO_SLOT = -1
NO_DIGEST = bytes(16)
_FILTER_SIZE = 2**20

Digests = NDArray[np.void]
"""A hash of 16 bytes for each row, or NO_DIGEST."""


@dataclass(frozen=True)
class LeftOut:
    """A file or subfolder that a scan saw and did not take."""

    path: str
    reason: str


@dataclass(frozen=True, eq=False)
class Scan:
    """The images under a folder. Paths are relative, with "/", and sorted.

    Each frame of a clip is listed as an image, with the clip's size and version. A clip that cannot be read
    is listed under its own path.
    """

    paths: list[str]
    sizes: NDArray[np.int64]  # [N] bytes
    versions: NDArray[np.int64]  # [N] from `file_version`
    left_out: tuple[LeftOut, ...]
    unread_clips: tuple[str, ...] = ()  # not listed, since their frames are not known yet
    # The digests and capture times, in a scan from an earlier opening that has yet to be checked.
    remembered: tuple[Digests, NDArray[np.float64]] | None = None


NO_FILES = Scan([], np.zeros(0, np.int64), np.zeros(0, np.int64), ())


class FileKey(NamedTuple):
    """One version of a file. Unlike a row, it stays valid when the folder is scanned again."""

    path: str
    version: int


class DigestTable:
    """The look-ups by content that files and items share."""

    digests: Digests
    present: Mask

    def digest(self, row: int) -> bytes | None:
        digest: bytes = self.digests[row].tobytes()
        return None if digest == NO_DIGEST else digest

    def identified(self) -> Mask:
        """Return which rows have a digest."""
        return short_digests(self.digests).astype(bool)

    def unidentified(self) -> Rows:
        """Return the rows that are in the folder and have no digest yet."""
        return np.flatnonzero(self.present & ~self.identified())

    def rows_holding(self, digests: Iterable[bytes]) -> dict[bytes, list[int]]:
        """Return the rows that have each of these digests."""
        return _rows_holding(self.digests, digests)


@dataclass(eq=False, repr=False)
class FileTable(DigestTable):
    """The files of one scan, and the labelled files that have gone, in order of path.

    Its rows never change, and its columns are filled in as files are read. A pickled copy, as the window
    has, holds only the folder, the paths, the subfolders and the clips.
    """

    folder: Path
    scan: Scan
    paths: Paths
    present: Mask
    versions: NDArray[np.int64]
    digests: Digests
    captured: NDArray[np.float64]  # seconds since 1970 on the camera's clock, or NaN
    slots: NDArray[np.int64]  # where each embedding is stored; byte-identical files share a slot
    hash_file: Callable[[FileKey], bytes | None]  # gives None for a file that cannot be opened
    errors: dict[int, str] = field(default_factory=dict)  # why a row cannot be read

    def __post_init__(self) -> None:
        self.left_out = self.scan.left_out
        self.version = int(self.versions.sum())  # differs once a file has been changed
        self._newly_identified: list[int] = []

    @classmethod
    def of_scan(
        cls,
        folder: Path,
        scan: Scan,
        expected: Iterable[Image],
        *,
        digests: Digests,
        captured: NDArray[np.float64],
        slots: NDArray[np.int64],
        hash_file: Callable[[FileKey], bytes | None],
    ) -> Self:
        """Return a scan's files, with a row also for each `expected` image that the scan did not find."""
        absent = _absent_paths(Paths(scan.paths), digests, expected)
        places = [bisect.bisect(scan.paths, path) for path in absent]
        return cls(
            folder,
            scan,
            Paths(sorted(scan.paths + absent) if absent else scan.paths),
            present=np.insert(np.ones(len(scan.paths), bool), places, False),
            versions=np.insert(scan.versions, places, 0),
            digests=np.insert(digests, places, np.void(NO_DIGEST)),
            captured=np.insert(captured, places, np.nan),
            slots=np.insert(slots, places, NO_SLOT),
            hash_file=hash_file,
        )

    def __getstate__(self) -> dict[str, object]:
        names = "folder", "paths", "left_out", "version", "_parents", "_frames"
        return {name: getattr(self, name) for name in names}

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def subfolders(self) -> tuple[str, ...]:
        """The folders that hold files, sorted. "" is the project's folder itself."""
        return self._parents[0]

    @property
    def subfolder(self) -> NDArray[np.int32]:
        """Each row's index into `subfolders`."""
        return self._parents[1]

    @cached_property
    def clip_rows(self) -> Rows:
        """For a frame of a clip, the row of the clip's first frame. It is -1 for a still."""
        rows, firsts, _ = self._frames
        column = np.full(len(self), -1)
        column[rows] = firsts
        return column

    @cached_property
    def clip_seconds(self) -> NDArray[np.float64]:
        """How far into its clip each frame is. It is 0 for a still."""
        rows, _, times = self._frames
        column = np.zeros(len(self))
        column[rows] = times
        return column

    def full_path(self, row: int) -> Path:
        return self.folder / self.paths[row]

    def key(self, row: int) -> FileKey:
        return FileKey(self.paths[row], int(self.versions[row]))

    def keys(self, rows: Rows) -> Iterator[FileKey]:
        return map(FileKey, self.paths.at(rows.tolist()), self.versions[rows].tolist())

    def row(self, path: str) -> int | None:
        return self.paths.find(path)

    def row_as_typed(self, path: str) -> int | None:
        """Return the row of a path, whether its accents are composed or decomposed."""
        row = self.row(path)
        return self._by_composed_path.get(unicodedata.normalize("NFC", path)) if row is None else row

    def row_of_key(self, key: FileKey) -> int | None:
        """Return the row of a file, unless the file has changed since the key was made."""
        row = self.row(key.path)
        return row if row is not None and self.versions[row] == key.version else None

    def rows_of_image(self, image: Image, holding: list[int]) -> list[int]:
        """Return the rows `holding` a stored image, then those at its paths whose content is not known."""
        at_paths = (row for row in map(self.row, image.paths) if row is not None)
        unchanged = [row for row in at_paths if not image.digest or self.digest(row) in (None, image.digest)]
        return sorted(dict.fromkeys(unchanged + holding), key=lambda row: self.digest(row) is None)

    def unembedded(self) -> Rows:
        return np.flatnonzero(self.present & (self.slots == NO_SLOT))

    def untimed(self) -> Rows:
        """Return the rows that may have a capture time which is not known yet."""
        return np.flatnonzero(self.present & (self.slots == NO_SLOT) & np.isnan(self.captured))

    def record(
        self, row: int, digest: bytes | None, captured: float | None, slot: int, error: str | None
    ) -> None:
        """Fill in what reading a file has shown."""
        if digest:
            self._identify(row, digest)
        self.captured[row] = np.nan if captured is None else captured
        self.slots[row] = slot
        if error:
            self.errors[row] = error
        else:
            self.errors.pop(row, None)

    def hash_files(self, rows: Iterable[int], report: Report = ignore) -> None:
        """Find the digests that these rows lack, without decoding. A file that cannot be opened gets none."""
        wanted = [row for row in rows if self.present[row] and not self.digest(row)]
        for done, row in enumerate(wanted, 1):
            digest = self.hash_file(self.key(row))
            if digest:
                self._identify(row, digest)
            report(Progress("Checking", done, len(wanted)))

    def take_newly_identified(self) -> list[int]:
        """Return the rows whose digest has become known since the last call."""
        rows, self._newly_identified = self._newly_identified, []
        return rows

    def _identify(self, row: int, digest: bytes) -> None:
        if digest != self.digest(row):
            self.digests[row] = np.void(digest)
            self._newly_identified.append(row)

    @cached_property
    def _parents(self) -> tuple[tuple[str, ...], NDArray[np.int32]]:
        parents = groupby(path.rpartition("/")[0] for path in self.paths)
        runs = [(parent, len(list(run))) for parent, run in parents]
        names = sorted({parent for parent, _ in runs})
        index = {name: number for number, name in enumerate(names)}
        numbers = np.array([index[parent] for parent, _ in runs], np.int32)
        return tuple(names), numbers.repeat([length for _, length in runs])

    @cached_property
    def _frames(self) -> tuple[Rows, Rows, NDArray[np.float64]]:
        """The row of each frame of a clip, the row of its clip's first frame, and its seconds."""
        rows, firsts, times = [], [], []
        first_rows: dict[str, int] = {}
        for row in self.paths.containing(TIME_MARK):
            clip, seconds = split_frame_path(self.paths[row])
            if seconds is not None:
                rows.append(row)
                firsts.append(first_rows.setdefault(clip, row))
                times.append(seconds)
        return np.array(rows, np.int64), np.array(firsts, np.int64), np.array(times)

    @cached_property
    def _by_composed_path(self) -> dict[str, int]:
        paths = enumerate(self.paths)
        return {unicodedata.normalize("NFC", path): row for row, path in paths if not path.isascii()}


def short_digests(digests: Digests) -> NDArray[np.uint64]:
    """Return the first half of each digest as an integer, which is quick to compare on a million rows."""
    return np.ascontiguousarray(digests).view(np.uint64)[::2]


def _rows_holding(column: Digests, digests: Iterable[bytes]) -> dict[bytes, list[int]]:
    rows: dict[bytes, list[int]] = {digest: [] for digest in digests}
    wanted = short_digests(np.frombuffer(b"".join(rows), column.dtype))
    is_wanted = np.zeros(_FILTER_SIZE, bool)  # by a digest's first bits. `np.isin` would sort the column.
    is_wanted[wanted % _FILTER_SIZE] = True
    first_bits = short_digests(column).view(np.int64) & (_FILTER_SIZE - 1)
    for row in np.flatnonzero(is_wanted[first_bits]).tolist():
        digest = column[row].tobytes()
        if digest in rows:
            rows[digest].append(row)
    return rows


def _absent_paths(paths: Paths, digests: Digests, expected: Iterable[Image]) -> list[str]:
    """Return one path for each expected image that has left a path, and whose content no file holds."""
    gone: dict[str, bytes | None] = {}
    for image in expected:
        lost = [path for path in image.paths if paths.find(path) is None]
        if lost:
            gone[lost[0]] = image.digest
    holding = _rows_holding(digests, filter(None, gone.values()))
    return sorted(path for path, digest in gone.items() if not (digest and holding[digest]))
