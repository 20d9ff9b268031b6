"""Each file's digest and capture time, by its path and version, so that it need not be read again."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.storage import Claim, disk_errors
from fewshot_gui.backbones.table import KEY, DiskTable, as_keys
from fewshot_gui.images import Scan
from fewshot_gui.images.files import image_version

_ROW = np.dtype([("digest", KEY), ("captured", "<f8")])
_CHUNK = 8192  # small enough that no step keeps the interface thread waiting for the interpreter


@dataclass(frozen=True)
class Known:
    """The digest and capture time of each file of a scan."""

    digests: NDArray[np.void]  # "V16", all zero where not known
    captured: NDArray[np.float64]  # NaN where not known

    def of_row(self, row: int) -> tuple[bytes, float | None] | None:
        """Return one file's digest and capture time, if it is known."""
        digest, captured = self.digests[row].tobytes(), float(self.captured[row])
        return (digest, None if math.isnan(captured) else captured) if any(digest) else None


def stamp(path: Path) -> bytes | None:
    """Return the key of a file as it is now. Take it before reading, so that a later change shows."""
    try:
        return _stamp(_plain(path), image_version(path))
    except OSError:
        return None


def stamps(folder: Path, paths: list[str], versions: NDArray[np.int64]) -> NDArray[np.void]:
    """Return the keys of some of a folder's files, as a scan found them."""
    prefix = _plain(folder).rstrip("/") + "/"
    keys = bytearray()
    for start in range(0, len(paths), _CHUNK):
        part = slice(start, start + _CHUNK)
        files = zip(paths[part], versions[part].tolist(), strict=True)
        keys += b"".join([_stamp(prefix + path, version) for path, version in files])
    return np.frombuffer(keys, KEY)


def _plain(path: Path) -> str:
    return Path(os.path.normpath(path.absolute())).as_posix()


def _stamp(path: str, version: int) -> bytes:
    text = f"{path}\0{version}"
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=KEY.itemsize).digest()


class KnownFiles:
    """The cache's table of digests and capture times."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with disk_errors(folder):
            self._claim = Claim(folder)
            self._table = DiskTable(folder, _ROW.itemsize)

    def recall(self, folder: Path, scan: Scan) -> Known:
        return self._look_up(stamps(folder, scan.paths, scan.versions))

    def remember(self, folder: Path, scan: Scan, known: Known) -> None:
        self._store(stamps(folder, scan.paths, scan.versions), known)

    def get(self, stamp: bytes | None) -> tuple[bytes, float | None] | None:
        """Return the digest and capture time of one file."""
        return self.get_many([stamp]).of_row(0)

    def get_many(self, stamps: Sequence[bytes | None]) -> Known:
        return self._look_up(as_keys(stamp or bytes(KEY.itemsize) for stamp in stamps))

    def add(self, files: Sequence[tuple[bytes, bytes, float | None]]) -> None:
        """Store the stamp, digest and capture time of some files."""
        if files:
            stamps, digests, times = zip(*files, strict=True)
            self._store(as_keys(stamps), Known(as_keys(digests), np.array(times, np.float64)))

    def close(self) -> None:
        self._table.close()
        self._claim.release()

    def _store(self, stamps: NDArray[np.void], known: Known) -> None:
        rows = np.empty((len(stamps), 1), _ROW)
        rows["digest"][:, 0], rows["captured"][:, 0] = known.digests, known.captured
        with disk_errors(self._folder):
            self._table.add(stamps, rows.view(np.uint8))

    def _look_up(self, stamps: NDArray[np.void]) -> Known:
        known = Known(np.zeros(len(stamps), KEY), np.full(len(stamps), np.nan))
        with disk_errors(self._folder):
            slots = self._table.find(stamps)
            found = slots >= 0
            rows = self._table.load(slots[found]).view(_ROW)[:, 0]
        known.digests[found], known.captured[found] = rows["digest"], rows["captured"]
        return known
