"""The columns of metadata that need no table: folder levels, true size, and EXIF."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.images.headers import HEADER, read_header
from fewshot_gui.index.headers import Headers
from fewshot_gui.items import NO_SLOT, FileTable
from fewshot_gui.items.arrays import in_chunks
from fewshot_gui.items.column import FOLDER, HEIGHT, NO_VALUE, SIZE, WIDTH, Column
from fewshot_gui.progress import Report, ignore

PIXEL_SIZE = "pixel size (µm)"

TIME_COLUMNS = {"date": "D", "month": "M", "hour": "h", "time": "s"}  # numpy's units
_TEXTS = {"camera": "camera", "camera serial": "serial"}
_NUMBERS = {"latitude": "latitude", "longitude": "longitude", "altitude": "altitude", "exposure": "exposure"}
_NUMBERS |= {
    "iso": "iso",
    "focal length": "focal",
    WIDTH: "width",
    HEIGHT: "height",
    PIXEL_SIZE: "pixel_size",
}
_FROM_HEADERS = (*TIME_COLUMNS, *_TEXTS, *_NUMBERS, SIZE)
_SAMPLED_FILES = 48
_CHUNK = 65_536  # headers in memory at once


class FileColumns:
    """The columns of one table of files. Any thread may ask for them."""

    def __init__(self, files: FileTable) -> None:
        self._files = files
        self._headers = Headers(files)

    @cached_property
    def names(self) -> list[str]:
        """The columns that have a value in a sample of the files."""
        filled = (name for name in _FROM_HEADERS if _of_headers(name, self._sample).values)
        return [*self._folder_names, *filled]

    @property
    def numeric_names(self) -> list[str]:
        return [name for name in self.names if name in _NUMBERS or name == "hour"]

    @cached_property
    def _sample(self) -> NDArray[np.void]:
        """The headers of a few files from all over the folder."""
        present = np.flatnonzero(self._files.present)
        return self._read_few(np.random.default_rng(0).permutation(present)[:_SAMPLED_FILES].tolist())

    def __contains__(self, name: str) -> bool:
        return name in _FROM_HEADERS or name == FOLDER or name in self._levels

    def column(self, name: str, report: Report = ignore) -> Column:
        """Return a column. The first from the headers opens every file."""
        files = self._files
        if name not in _FROM_HEADERS:
            texts = [self._folder_text(name, subfolder) for subfolder in files.subfolders]
            return Column.of_texts(name, texts, files.subfolder)
        if name in TIME_COLUMNS:
            return time_column(name, self.times(report))
        values = self._field(np.arange(len(files)), lambda headers: _raw(name, headers), report)
        return _of_raw(name, values)

    def times(self, report: Report = ignore) -> NDArray[np.float64]:
        """Return each file's capture time or NaN, also of those that have not been embedded."""
        captured, unread = self._files.captured.copy(), np.flatnonzero(self._files.slots == NO_SLOT)
        captured[unread] = self._field(unread, lambda headers: headers["captured"], report)
        return captured

    def of_row(self, row: int, clock_correction: float = 0) -> dict[str, str]:
        """Return one file's values, apart from those that its path and its other values show."""
        header = self._read_few([row])
        header["captured"] += clock_correction
        names = ("time", *_TEXTS, *_NUMBERS)
        texts = {name: _of_headers(name, header).text(0) for name in names}
        return {name: text for name, text in texts.items() if text}

    def _read_few(self, rows: list[int]) -> NDArray[np.void]:
        """Return some files' headers, sooner than the cache of a large folder would open."""
        return np.array([read_header(self._files.full_path(row)) for row in rows], HEADER)

    def _field(
        self, rows: NDArray[np.int64], take: Callable[[NDArray[np.void]], NDArray[np.generic]], report: Report
    ) -> NDArray[np.generic]:
        chunks = in_chunks(rows, _CHUNK)
        return np.concatenate([take(self._headers.read(chunk, report)).copy() for chunk in chunks])

    @cached_property
    def _levels(self) -> dict[str, int]:
        depth = max((name.count("/") + 1 for name in self._files.subfolders if name), default=0)
        return {f"{FOLDER} {level + 1}": level for level in range(depth)}

    @property
    def _folder_names(self) -> list[str]:
        if len(self._levels) > 1:
            return [FOLDER, *self._levels]
        return [FOLDER] if self._levels else []

    def _folder_text(self, name: str, subfolder: str) -> str:
        if name == FOLDER:
            return subfolder
        parts, level = subfolder.split("/"), self._levels[name]
        return parts[level] if level < len(parts) else ""


def header_numbers(file: Path, names: Sequence[str]) -> dict[str, float]:
    """Return one file's value in each of these columns that is a number in its header."""
    header = np.array([read_header(file)], HEADER)
    columns = {name: _of_headers(name, header).numbers for name in names if name in _FROM_HEADERS}
    return {name: float(numbers[0]) for name, numbers in columns.items() if numbers is not None}


def sizes_of(headers: NDArray[np.void]) -> NDArray[np.float64]:
    """Return the side of the square that has each image's area, in whole pixels."""
    sizes: NDArray[np.float64] = np.sqrt(headers["width"] * headers["height"]).round()
    return sizes


def _of_headers(name: str, headers: NDArray[np.void]) -> Column:
    return (
        time_column(name, headers["captured"]) if name in TIME_COLUMNS else _of_raw(name, _raw(name, headers))
    )


def _raw(name: str, headers: NDArray[np.void]) -> NDArray[np.generic]:
    return sizes_of(headers) if name == SIZE else headers[(_TEXTS | _NUMBERS)[name]]


def _of_raw(name: str, values: NDArray[np.generic]) -> Column:
    if name not in _TEXTS:
        return Column.of_numbers(name, values.astype(np.float64))
    distinct, index = np.unique(values, return_inverse=True)
    return Column.of_texts(name, [raw.decode(errors="ignore") for raw in distinct.tolist()], index)


def time_column(name: str, seconds: NDArray[np.float64]) -> Column:
    if name == "hour":
        return Column.of_numbers(name, seconds // 3600 % 24)
    known, codes = np.isfinite(seconds), np.full(len(seconds), NO_VALUE, np.int32)
    times = seconds[known].astype("datetime64[s]").astype(f"datetime64[{TIME_COLUMNS[name]}]")
    distinct, codes[known] = np.unique(times, return_inverse=True)
    return Column(name, tuple(str(time).replace("T", " ") for time in distinct), codes)
