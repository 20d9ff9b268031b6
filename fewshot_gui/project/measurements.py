"""The columns that come from objects' outlines, in micrometres where the size of a pixel is known."""

import re

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import CONFIRMED, PREDICTED, ItemTable
from fewshot_gui.items.column import NO_VALUE, Column
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.file_columns import PIXEL_SIZE, FileColumns
from fewshot_gui.project.outlines import FIRST_INTENSITY, FolderOutlines, Numbers

# The first columns of `Numbers`. Two are words, and each of the others has this power of a length.
_WORDS = {"outline": (CONFIRMED, PREDICTED), "cut by border": ("no", "yes")}
_POWERS = {
    "area": 2,
    "equivalent diameter": 1,
    "longest width": 1,
    "shortest width": 1,
    "perimeter": 1,
    "roundness": 0,
}
_INTENSITY = re.compile(r"mean intensity ([1-9]\d{0,3})")
_DIGITS = 6


class Measurements:
    """The columns of one table of objects, as far as they have been outlined. Any thread may ask for them."""

    def __init__(
        self, outlines: FolderOutlines, items: ItemTable, files: FileColumns, pixel_size: float | None
    ) -> None:
        """A person's `pixel_size` holds for every file. Without one, the files' own count."""
        self._outlines, self._items, self._files, self._pixel_size = outlines, items, files, pixel_size
        self._has_unit = pixel_size is not None or PIXEL_SIZE in files.names
        units = ("", " (µm)", " (µm²)") if self._has_unit else ("", " (px)", " (px²)")
        self._fixed_names = [*_WORDS, *(name + units[power] for name, power in _POWERS.items())]
        self._table: Numbers | None = None

    def names(self) -> list[str]:
        return self._names(self._numbers().shape[1])

    def __contains__(self, name: str) -> bool:
        return name in self._fixed_names or _INTENSITY.fullmatch(name) is not None

    def column(self, name: str, report: Report = ignore) -> Column:
        scales = np.full(len(self._items), self._pixel_size or 1.0)
        if self._has_unit and self._pixel_size is None:
            own = self._files.column(PIXEL_SIZE, report).numbers
            assert own is not None
            scales = own[self._items.file_rows]
        return self._column(name, self._numbers(), scales)

    def of_row(self, row: int) -> dict[str, str]:
        file, scale = self._items.file_row(row), self._pixel_size or 1.0
        if self._has_unit and self._pixel_size is None:
            scale = float(self._files.of_row(file).get(PIXEL_SIZE, "nan"))
        numbers = self._outlines.numbers(self._items, file)[[row - self._items.rows_of(file).start]]
        names = self._names(numbers.shape[1])
        return {name: self._column(name, numbers, np.array([scale])).text(0) for name in names}

    def _names(self, count: int) -> list[str]:
        intensities = [f"mean intensity {channel + 1}" for channel in range(count - FIRST_INTENSITY)]
        words = len(_WORDS)
        return [*self._fixed_names[words:], *intensities, *reversed(self._fixed_names[:words])]

    def _numbers(self) -> Numbers:
        if self._table is None:
            by_file = [self._outlines.numbers(self._items, file) for file in range(len(self._items.files))]
            width = max((numbers.shape[1] for numbers in by_file), default=FIRST_INTENSITY)
            table = np.full((len(self._items), width), np.nan)
            for file, numbers in enumerate(by_file):
                rows = self._items.rows_of(file)
                table[rows.start : rows.stop, : numbers.shape[1]] = numbers
            self._table = table
        return self._table

    def _column(self, name: str, numbers: Numbers, scales: NDArray[np.float64]) -> Column:
        intensity = _INTENSITY.fullmatch(name)
        place = FIRST_INTENSITY + int(intensity[1]) - 1 if intensity else self._fixed_names.index(name)
        values = numbers[:, place] if place < numbers.shape[1] else np.full(len(numbers), np.nan)
        if name in _WORDS:
            return Column.of_texts(name, _WORDS[name], np.nan_to_num(values, nan=NO_VALUE).astype(int))
        values = values * scales ** _POWERS.get(name.partition(" (")[0], 0)
        return Column.of_numbers(name, np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()]))
