"""A folder's metadata by row: the columns of imported tables, and those of the files themselves."""

import copy
from typing import Self

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import ItemTable
from fewshot_gui.items.column import Column
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.file_columns import TIME_COLUMNS, FileColumns, time_column
from fewshot_gui.project.imported_columns import ImportedColumns
from fewshot_gui.project.measurements import Measurements
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.settings import StoredTable

_KEPT_COLUMNS = 8


class FolderMetadata:
    """The metadata of one table of items and one list of tables. Nothing is read until it is asked for.

    An object has the values of its image, and a frame the times of its corrected clock.
    An imported column hides one of the files' own that has its name.
    Only the thread that uses the project file may read imported columns.
    """

    def __init__(self, database: Database, tables: list[StoredTable], items: ItemTable) -> None:
        self.items = items
        self.tables = ImportedColumns(database, tables, items.files)
        self.files = FileColumns(items.files)
        self.imported = self.tables.names
        self._of_boxes = [name for name in items.kind.size_columns if name not in self.files]
        self.measurements: Measurements | None = None  # of objects that have outlines
        self._by_file: dict[str, Column] = {}

    def on(self, items: ItemTable, measurements: Measurements | None) -> Self:
        """Return the same for other objects or outlines in the same files."""
        other = copy.copy(self)
        other.items, other.measurements = items, measurements
        return other

    def names(self) -> list[str]:
        """Return the names of the columns, the imported first."""
        measured = self.measurements.names() if self.measurements else []
        return list(dict.fromkeys([*self.imported, *measured, *self.files.names, *self._of_boxes]))

    def file_names(self) -> list[str]:
        """Return the names of the columns that whole images have."""
        return list(dict.fromkeys([*self.imported, *self.files.names]))

    def __contains__(self, name: str) -> bool:
        is_measured = self.measurements is not None and name in self.measurements
        return name in self.imported or name in self.files or name in self._of_boxes or is_measured

    def column(self, name: str, report: Report = ignore) -> Column:
        """Return one column, or raise if there is none of that name."""
        items = self.items
        if name in self.imported:
            return self.file_column(name).at(items.file_rows)
        if self.measurements and name in self.measurements:
            return self.measurements.column(name, report)
        if name in TIME_COLUMNS:
            return time_column(name, self.files.times(report)[items.file_rows] + items.clock_corrections())
        if name in self._of_boxes:
            width, height = items.pixel_sides().T
            pixels = (width, height, np.sqrt(width * height))[self._of_boxes.index(name)].round()
            return Column.of_numbers(name, np.where(pixels > 0, pixels, np.nan))
        return self.file_column(name, report).at(items.file_rows)

    def imported_values(self, row: int) -> dict[str, str]:
        """Return one row's text in each imported column, which may be blank."""
        return self.tables.of_row(self.items.file_row(row))

    def values(self, row: int) -> dict[str, str]:
        """Return one row's imported values, its measurements, and its file's, without the blanks."""
        imported = self.imported_values(row)
        own = self.files.of_row(self.items.file_row(row), float(self.items.clock_corrections(row)))
        measured = self.measurements.of_row(row) if self.measurements else {}
        return {name: text for name, text in (imported | measured | own | imported).items() if text}

    def file_column(self, name: str, report: Report = ignore) -> Column:
        """Return one column by file, or raise if whole images have none of that name."""
        if name in self._by_file:
            return self._by_file[name]
        if name not in self:
            raise FewshotError(f"There is no metadata column {name!r}. {self._remedy()}")
        if name not in self.imported and name not in self.files:
            raise FewshotError(
                f"{name!r} is a column of objects. Choose one that has a value for each image."
            )
        column = self.tables.column(name) if name in self.imported else self.files.column(name, report)
        self._by_file = dict([*self._by_file.items(), (name, column)][-_KEPT_COLUMNS:])
        return column

    def _remedy(self) -> str:
        names = [repr(name) for name in self.names()]
        if not names:
            return "Import a table that has it."
        shown = names if len(names) <= 12 else [*names[:12], "…"]
        return f"Choose one of {', '.join(shown)}, or import a table that has it."
