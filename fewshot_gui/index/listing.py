"""The paths of a folder, in a form that pickles quickly."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import overload

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images import LeftOut


class Paths(Sequence[str]):
    """Many paths in one buffer, so that a million of them cross between processes in milliseconds."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        encoded = [os.fsencode(path) for path in paths]
        self._buffer = b"".join(encoded)
        self._offsets = np.cumsum([0, *map(len, encoded)])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return (os.fsdecode(self._buffer[start:end]) for start, end in pairwise(self._offsets.tolist()))

    @overload
    def __getitem__(self, row: int) -> str: ...
    @overload
    def __getitem__(self, row: slice) -> list[str]: ...
    def __getitem__(self, row: int | slice) -> str | list[str]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        row = range(len(self))[row]
        return os.fsdecode(self._buffer[self._offsets[row] : self._offsets[row + 1]])


@dataclass(frozen=True, eq=False)
class Listing:
    """The folder's images, and the labelled ones that have gone, in name order. A row indexes these."""

    paths: Paths
    subfolders: tuple[str, ...]  # sorted; "" is the folder itself
    subfolder: NDArray[np.int32]  # [N] index into `subfolders`
    left_out: tuple[LeftOut, ...]
