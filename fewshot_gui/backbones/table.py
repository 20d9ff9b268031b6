"""An append-only map on disk from 16-byte keys to rows of one size, shared by threads and processes.

Two files hold it. Slot i of `values` is a row and a checksum over the row and its key, and slot i of `keys`
is that key. The row is written first, so a writer that is killed or runs out of disk leaves at worst a tail
that the next writer overwrites. A slot that fails its checksum counts as absent, and is added again.

Checking a million rows takes many seconds, so a large table notes which have passed when it is closed. The
note holds until either file changes. A row is still checked whenever it is loaded.
"""

import errno
import os
import threading
from collections.abc import Iterable, Iterator
from io import FileIO
from pathlib import Path

import numpy as np
import xxhash
from filelock import FileLock
from numpy.typing import NDArray

from fewshot_gui.backbones.storage import read_sealed, write_sealed
from fewshot_gui.images import file_version

KEY = np.dtype("V16")

_WORD = np.dtype("<u8")
_UNCHECKED, _INTACT, _DAMAGED = 0, 1, 2
_RECENT = 4096  # keys that may arrive before the whole index is sorted again
_WORTH_NOTING = 10_000  # slots
_SPAN_BYTES = 1 << 21  # the most that one read takes
_GAP_BYTES = 1 << 15  # reading through this much costs about as much as one more read


class _SortedSlots:
    """Consecutive slots, sorted by the first word of their keys."""

    def __init__(self, keys: NDArray[np.uint64], start: int, stop: int) -> None:
        self.stop = stop
        for kind in ("quicksort", "stable"):  # the second takes five times as long, and only ties need it
            self._slots = start + np.argsort(keys[start:stop, 0], kind=kind)
            self._heads = keys[self._slots, 0]
            if np.diff(self._heads).all():
                break

    def latest(self, heads: NDArray[np.uint64]) -> NDArray[np.int64]:
        """Return the last slot whose key starts with each head, or -1."""
        if not len(self._slots):
            return np.full(len(heads), -1)
        at = np.searchsorted(self._heads, heads, side="right") - 1
        return np.where(self._heads[at] == heads, self._slots[at], -1)


class DiskTable:
    """Rows of `row_bytes` bytes. A slot, once given, holds the same row for as long as the table is open."""

    def __init__(self, folder: Path, row_bytes: int) -> None:
        self._row_bytes = row_bytes
        self._words = -(-row_bytes // _WORD.itemsize) + 1  # padded, then the checksum
        self._stride = self._words * _WORD.itemsize
        self._mutex = threading.RLock()
        self._writer = FileLock(folder / "write.lock")
        # Held open, so that deleting the cache does not take the rows from under an open project.
        self._key_file, self._value_file = _open(folder / "keys"), _open(folder / "values")
        self._count = 0
        self._keys = np.empty((0, 2), _WORD)  # with room beyond `_count`, as `_states` has
        self._states = np.empty(0, np.uint8)
        self._old = self._recent = _SortedSlots(self._keys, 0, 0)
        self._note_file = folder / "checked"

    def find(self, keys: NDArray[np.void]) -> NDArray[np.int64]:
        """Return the slot of each key, or -1."""
        words = _as_words(keys)
        order = np.argsort(words[:, 0])  # sorted queries search several times faster
        heads = words[order, 0]
        slots = np.empty(len(words), np.int64)
        with self._mutex:
            self._catch_up()
            slots[order] = np.maximum(self._old.latest(heads), self._recent.latest(heads))
            found = np.flatnonzero(slots >= 0)
            at = slots[found]
            unchecked = at[self._states[at] == _UNCHECKED]
            for positions, records in self._read(unchecked):
                self._intact(unchecked[positions], records)
            slots[found[(self._states[at] == _DAMAGED) | (self._keys[at, 1] != words[found, 1])]] = -1
        return slots

    def keys(self, slots: NDArray[np.int64]) -> NDArray[np.void]:
        """Return the keys at slots that `find` or `add` gave."""
        with self._mutex:
            self._catch_up()
            return self._keys[slots].view(KEY)[:, 0]

    def load(self, slots: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Return the rows at slots that `find` or `add` gave, shape [n, row_bytes]."""
        if len(slots) and slots.min() < 0:
            raise IndexError("an absent row has no slot to load")
        rows = np.empty((len(slots), self._row_bytes), np.uint8)
        with self._mutex:
            if len(slots) and slots.max() >= self._count:
                self._catch_up()
        for positions, records in self._read(slots):
            if not self._intact(slots[positions], records):
                with self._mutex:  # more may be damaged, so all are checked again
                    self._states[self._states == _INTACT] = _UNCHECKED
                raise OSError(errno.EBADMSG, "it was damaged while in use")
            rows[positions] = records.view(np.uint8)[:, : self._row_bytes]
        return rows

    def add(self, keys: NDArray[np.void], rows: NDArray[np.uint8]) -> NDArray[np.int64]:
        """Store the [n, row_bytes] rows whose keys are not here yet, and return every key's slot."""
        records = np.zeros((len(keys), self._words), _WORD)
        records.view(np.uint8)[:, : self._row_bytes] = rows
        records[:, -1] = _checksums(_as_words(keys), records)
        with self._mutex, self._writer:
            slots = self.find(keys)
            new = slots < 0
            slots[new] = self._count + np.arange(new.sum())
            _write(self._value_file, self._count * self._stride, records[new].tobytes())
            _write(self._key_file, self._count * KEY.itemsize, keys[new].tobytes())
        return slots

    def close(self) -> None:
        with self._mutex:
            if self._count > _WORTH_NOTING and not self._value_file.closed:
                write_sealed(self._note_file, self._version() + self._states[: self._count].tobytes())
            self._key_file.close()
            self._value_file.close()

    def _recall_checks(self) -> None:
        note, version = read_sealed(self._note_file), self._version()
        if note and note.startswith(version):
            states = np.frombuffer(note, np.uint8, offset=len(version))[: self._count]
            self._states[: len(states)] = states

    def _version(self) -> bytes:
        """Return bytes that differ after any write to the table."""
        files = self._key_file, self._value_file
        return np.array([file_version(os.fstat(file.fileno())) for file in files]).tobytes()

    def _catch_up(self) -> None:
        """Index the keys that were appended since the last look, by anyone."""
        self._key_file.seek(self._count * KEY.itemsize)
        tail = self._key_file.readall()
        start, stop = self._count, self._count + len(tail) // KEY.itemsize
        if start == stop:
            return
        if stop > len(self._keys):
            room = stop + stop // 4 - len(self._keys)
            self._keys = np.pad(self._keys, ((0, room), (0, 0)))
            self._states = np.pad(self._states, (0, room))
        self._keys[start:stop] = np.frombuffer(tail, _WORD, 2 * (stop - start)).reshape(-1, 2)
        self._count = stop
        if not start:
            self._recall_checks()
        if stop - self._old.stop > _RECENT:
            self._old = _SortedSlots(self._keys, 0, stop)
        self._recent = _SortedSlots(self._keys, self._old.stop, stop)

    def _intact(self, slots: NDArray[np.int64], records: NDArray[np.uint64]) -> bool:
        """Note which of these records pass their checksum, and return whether all do."""
        intact = records[:, -1] == _checksums(self._keys[slots], records)
        with self._mutex:
            self._states[slots] = np.where(intact, _INTACT, _DAMAGED)
        return bool(intact.all())

    def _read(self, slots: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.int64], NDArray[np.uint64]]]:
        """Yield positions in `slots` with their records, a span of the file at a time.

        Read and not mapped: mapped pages count as the process's memory, and a truncated map kills it.
        """
        if not len(slots):
            return
        order = np.argsort(slots)
        offsets = slots[order] * self._stride
        breaks = (np.diff(offsets) > _GAP_BYTES + self._stride) | (np.diff(offsets // _SPAN_BYTES) > 0)
        for positions in np.split(order, np.flatnonzero(breaks) + 1):
            at = slots[positions]
            span = np.zeros((at[-1] - at[0] + 1, self._words), _WORD)
            with self._mutex:
                self._value_file.seek(int(at[0]) * self._stride)
                self._value_file.readinto(span.data)
            yield positions, span if (np.diff(at) == 1).all() else span[at - at[0]]


def as_keys(keys: Iterable[bytes]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(keys), KEY)


def _as_words(keys: NDArray[np.void]) -> NDArray[np.uint64]:
    return np.ascontiguousarray(keys, KEY).view(_WORD).reshape(-1, 2)


def _checksums(keys: NDArray[np.uint64], records: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return a hash of each row, seeded by its key. A plain sum would miss words that changed places."""
    seeds = (keys[:, 0] + np.uint64(3) * keys[:, 1]).tolist()
    return np.fromiter(map(xxhash.xxh3_64_intdigest, records[:, :-1], seeds), _WORD, len(records))


def _open(path: Path) -> FileIO:
    return FileIO(path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666))


def _write(file: FileIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    while data:  # a filling disk first takes a part, and raises only when asked for the rest
        data = data[file.write(data) :]
