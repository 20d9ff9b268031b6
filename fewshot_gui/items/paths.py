"""The paths of items. A part of a file has the file's path and a W3C media fragment: a.jpg#xywh=1,2,3,4.

A frame of a clip stands for an image file, at clip.mp4#t=2.5. A box in it is at clip.mp4#t=2.5&xywh=1,2,3,4.
"""

import bisect
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.box import Box
from fewshot_gui.items.objects import NO_SIZE, Size, pixel_box

CLIP_SUFFIXES = ".mp4", ".m4v", ".mov", ".avi"
TIME_MARK = "#t="

_FRAME = re.compile(r"(.+)#t=([0-9]{1,9}(?:\.[0-9]{1,9})?)", re.DOTALL)
_PIXEL_FRAGMENT = re.compile(r"(.+)[#&]xywh=([0-9]{1,9}),([0-9]{1,9}),([0-9]{1,9}),([0-9]{1,9})", re.DOTALL)
_ANY_FRAGMENT = re.compile(r"(.+)[#&]xywh=((?:percent:)?[-+.,e0-9]+)", re.DOTALL)


def is_clip_name(name: str) -> bool:
    return name.lower().endswith(CLIP_SUFFIXES)


def frame_path(clip: str, seconds: float) -> str:
    return f"{clip}{TIME_MARK}{seconds:.1f}".removesuffix(".0")


def split_frame_path(path: str) -> tuple[str, float | None]:
    """Return the clip and the seconds of a frame's path. Any other path comes back whole, with None."""
    match = _FRAME.fullmatch(path) if TIME_MARK in path else None
    if match is None or not is_clip_name(match[1]):
        return path, None
    return match[1], float(match[2])


def stored_file(path: Path) -> Path:
    """Return the file on disk that holds an image: for a frame its clip, and otherwise the path itself."""
    name, seconds = split_frame_path(path.name)
    return path if seconds is None else path.with_name(name)


def object_path(file: str, box: Box, size: Size) -> str:
    """Return the path of a box in a file. It is in pixels, or in percent if the size is not known."""
    start = f"{file}#xywh=" if split_frame_path(file)[1] is None else f"{file}&xywh="
    if size == NO_SIZE:
        shares = box.left, box.top, box.width, box.height
        return f"{start}percent:" + ",".join(f"{100 * share:.6g}" for share in shares)
    return start + ",".join(map(str, pixel_box(box, size)))


def split_object_path(path: str) -> tuple[str, tuple[int, ...]] | None:
    """Return the file and the x, y, width and height that a path ends in, or None if it has no pixels."""
    match = _PIXEL_FRAGMENT.fullmatch(path)
    if match is None:
        return None
    return match[1], tuple(map(int, match.groups()[1:]))


def split_fragment(path: str) -> tuple[str, str]:
    """Return the file of an item's path and its place in that, such as "1,2,3,4". A whole file has ""."""
    match = _ANY_FRAGMENT.fullmatch(path)
    if match is None:
        return path, ""
    return match[1], match[2]


def file_of(path: str) -> str:
    """Return an item's path without its fragment."""
    return split_fragment(path)[0]


class Paths(Sequence[str]):
    """A read-only list of paths. It pickles as one buffer, so a million reach the window in milliseconds."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._list: list[str] | None = paths if isinstance(paths, list) else list(paths)

    def __getstate__(self) -> dict[str, object]:
        return {"_list": None, "_packed": self._packed}

    def __len__(self) -> int:
        return len(self._packed[1]) - 1 if self._list is None else len(self._list)

    def __iter__(self) -> Iterator[str]:
        if self._list is not None:
            return iter(self._list)
        buffer, offsets = self._packed
        return (os.fsdecode(buffer[start:end]) for start, end in pairwise(offsets.tolist()))

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        if self._list is not None:
            return self._list[row]
        rows = range(len(self))[row]
        return self._path(rows) if isinstance(rows, int) else list(map(self._path, rows))

    def at(self, rows: Iterable[int]) -> Iterator[str]:
        """Return the paths of many rows, sooner than asking for each."""
        paths = self if self._list is None else self._list
        return (paths[row] for row in rows)

    def place(self, path: str) -> int:
        """Return where a path is, or would be, among these sorted paths."""
        return bisect.bisect_left(self if self._list is None else self._list, path)

    def find(self, path: str) -> int | None:
        """Return where a path is among these sorted paths, or None."""
        paths = self if self._list is None else self._list
        row = bisect.bisect_left(paths, path)
        return row if row < len(paths) and paths[row] == path else None

    def frames_of(self, clip: str) -> list[int]:
        """Return where a clip's frames are among these sorted paths, in order of time."""
        rows = range(self.place(f"{clip}{TIME_MARK}0"), self.place(f"{clip}{TIME_MARK}:"))  # ":" follows "9"
        times = {row: split_frame_path(self[row])[1] for row in rows}
        return [row for _, row in sorted((time, row) for row, time in times.items() if time is not None)]

    def containing(self, text: str) -> list[int]:
        """Return the rows of the paths that contain some text."""
        if os.fsencode(text) not in self._packed[0]:
            return []
        return [row for row, path in enumerate(self) if text in path]

    def checksum(self) -> int:
        return zlib.crc32(self._packed[0])

    def same_as(self, other: "Paths") -> bool:
        (buffer, offsets), (other_buffer, other_offsets) = self._packed, other._packed
        return buffer == other_buffer and np.array_equal(offsets, other_offsets)

    @cached_property
    def _packed(self) -> tuple[bytes, NDArray[np.int64]]:
        """The paths joined, and the N + 1 offsets between them."""
        joined = os.fsencode("\0".join(["", *self, ""]))
        separators = np.flatnonzero(np.frombuffer(joined, np.uint8) == 0)
        return joined.replace(b"\0", b""), separators - np.arange(len(separators))

    def _path(self, row: int) -> str:
        buffer, offsets = self._packed
        return os.fsdecode(buffer[offsets[row] : offsets[row + 1]])


def printable(name: str) -> str:
    r"""Return a name as valid Unicode. A byte that is not UTF-8 is spelled out, as in `caf\udce9.jpg`."""
    return name.encode(errors="backslashreplace").decode()
