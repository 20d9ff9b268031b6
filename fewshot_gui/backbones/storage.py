"""Disk helpers for the cache: atomic writes, checksums, one-line errors and locks on folders."""

import errno
import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import xxhash
from filelock import FileLock, Timeout

from fewshot_gui.errors import FewshotError

VERSION = 3
"""Part of every entry's name. Raise it with any change to decoding, resizing, quantising or checksums."""


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        damaged = error.errno == errno.EBADMSG
        remedy = "Open the project again" if damaged else "Free some space, or set FEWSHOT_CACHE elsewhere"
        raise FewshotError(f"{folder}: cannot use the cache ({error.strerror}). {remedy}.") from error


def write_whole(path: Path, data: bytes) -> None:
    """Write a file atomically."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_sealed(path: Path, data: bytes) -> None:
    """Write data with a checksum. Failure is ignored, since the data can be made again."""
    with suppress(OSError):
        write_whole(path, data + _seal(path, data))


def read_sealed(path: Path) -> bytes | None:
    """Return what `write_sealed` stored, or None if it is absent or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    data = stored[:-8]
    return data if data and stored[-8:] == _seal(path, data) else None


def read_or_make(path: Path, make: Callable[[], bytes]) -> bytes:
    """Return what is sealed at a path. If that is absent or damaged, make it and store it."""
    data = read_sealed(path)
    if not data:
        data = make()
        write_sealed(path, data)
    return data


def seal_file(path: Path) -> None:
    """Store the checksum of a file beside it. This is for a file that is too large to copy in memory."""
    write_sealed(path.with_suffix(".checksum"), _checksum(path))


def is_sealed(path: Path) -> bool:
    """Return whether a file is as `seal_file` found it."""
    stored = read_sealed(path.with_suffix(".checksum"))
    return stored is not None and stored == _checksum(path)


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).digest()


def _seal(path: Path, data: bytes) -> bytes:
    """Return a checksum that covers the name too, so that one entry cannot pass for another."""
    return xxhash.xxh3_64_digest(data, xxhash.xxh3_64_intdigest(f"{path.parent.name}/{path.name}".encode()))


def folder_bytes(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total


class Claim:
    """A file lock that stops `evict` from deleting a folder. It ends with its process, however that dies."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{uuid.uuid4().hex}.claim"
        self._lock = FileLock(self._path, thread_local=False)
        with _gate(folder):
            folder.mkdir(exist_ok=True)
            self._lock.acquire()

    def release(self) -> None:
        self._lock.release()
        with suppress(OSError):  # this also dates the folder's last use
            self._path.unlink()


def evict(folder: Path) -> bool:
    """Delete a folder, unless it is claimed."""
    with _gate(folder):
        for claim in folder.glob("*.claim"):
            try:
                with FileLock(claim, blocking=False):
                    pass
            except Timeout:
                return False
        shutil.rmtree(folder, ignore_errors=True)
    return True


def _gate(folder: Path) -> FileLock:
    """Return the lock that keeps a folder from being claimed while it is deleted."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.parent / "gate.lock")
