"""A folder's metadata by row: the columns of imported tables, and those of the files themselves."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.catalog import Catalog, short_digests
from fewshot_gui.items.column import NO_VALUE, Column
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.file_columns import FileColumns
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.metadata import Cells, StoredTable, TableImages, read_cells, read_images

Records = NDArray[np.int32]
"""For each row of the catalog, its row of a table, or NO_VALUE."""

_KEPT_COLUMNS = 8


class FolderMetadata:
    """The metadata of one catalog and one list of tables. Nothing is read until it is asked for.

    An imported column hides one of the files' own that has its name. Where two tables have a column for one
    image, the later counts. Imported columns belong to the thread that uses the project file.
    """

    def __init__(self, database: Database, tables: list[StoredTable], catalog: Catalog) -> None:
        self._database, self.tables, self._catalog = database, tables, catalog
        self.imported = tuple(dict.fromkeys(name for table in tables for name in table.columns))
        self.files = FileColumns(catalog)
        self._cells: dict[tuple[int, str], Cells] = {}
        self._columns: dict[str, Column] = {}

    def names(self) -> list[str]:
        """Return the names of the columns, the imported first."""
        return list(dict.fromkeys([*self.imported, *self.files.names]))

    def __contains__(self, name: str) -> bool:
        return name in self.imported or name in self.files

    def column(self, name: str, report: Report = ignore) -> Column:
        """Return one column, or raise if there is none of that name."""
        if (column := self._columns.get(name)) is None:
            if name not in self:
                known = ", ".join(map(repr, (names := self.names())[:12])) + ", …" * (len(names) > 12)
                raise FewshotError(
                    f"There is no metadata column {name!r}. "
                    + (f"Choose one of {known}, or import" if names else "Import")
                    + " a table that has it."
                )
            column = self._imported(name) if name in self.imported else self.files.column(name, report)
            self._columns = dict([*self._columns.items(), (name, column)][-_KEPT_COLUMNS:])
        return column

    def imported_values(self, row: int) -> dict[str, str]:
        """Return one row's text in each imported column, which may be blank."""
        values = dict.fromkeys(self.imported, "")
        for table, records in zip(self.tables, self._records, strict=True):
            if (record := int(records[row])) != NO_VALUE:
                values.update((name, self._cells_of(table, name)[record]) for name in table.columns)
        return values

    def _imported(self, name: str) -> Column:
        texts: list[str] = []
        index = np.full(len(self._catalog), NO_VALUE)
        for table, records in zip(self.tables, self._records, strict=True):
            if name in table.columns:
                index = np.where(records == NO_VALUE, index, records + len(texts))
                texts += self._cells_of(table, name).texts()
        return Column.of_texts(name, texts, index)

    def _cells_of(self, table: StoredTable, name: str) -> Cells:
        if (key := (table.number, name)) not in self._cells:
            self._cells[key] = read_cells(self._database, *key)
        return self._cells[key]

    @cached_property
    def _records(self) -> list[Records]:
        return [locate(read_images(self._database, table.number), self._catalog) for table in self.tables]


def locate(images: TableImages, catalog: Catalog) -> Records:
    """Return each file's row of a table.

    A row stays with a file that has its path and its content. Otherwise it follows the content, or else
    stays at the path, whose file was edited. So identical files keep their own values, and copies get none.
    """
    found, records = np.full(len(catalog), NO_VALUE, np.int32), np.array(images.records, np.int32)
    if not len(catalog):
        return found
    row_at = {path: row for row, path in enumerate(catalog.paths)}
    rows = np.array([row_at.get(path, NO_VALUE) for path in images.paths], np.int64)
    then, now = short_digests(images.digests), short_digests(catalog.digests)
    stayed = (rows != NO_VALUE) & ((now[rows] == then) | (now[rows] == 0) | (then == 0))
    found[rows[stayed]] = records[stayed]

    left: dict[int, list[int]] = defaultdict(list)
    for entry in np.flatnonzero(~stayed & (then != 0)).tolist():
        left[int(then[entry])].append(entry)
    for row in np.flatnonzero((found == NO_VALUE) & np.isin(now, then[~stayed])).tolist():
        if entries := left.get(int(now[row])):
            found[row] = records[entries.pop(0)]
    for entry in (entry for entries in left.values() for entry in entries):
        if (row := rows[entry]) != NO_VALUE and found[row] == NO_VALUE:
            found[row] = records[entry]

    if images.folders:
        listing = catalog.listing
        by_folder = np.array([_of_folder(images.folders, each) for each in listing.subfolders], np.int32)
        found = np.where(found == NO_VALUE, by_folder[listing.subfolder], found)
    return found


def _of_folder(folders: dict[str, int], subfolder: str) -> int:
    """Return the row of a subfolder, or of its closest parent that has one."""
    while subfolder and subfolder not in folders:
        subfolder = subfolder.rpartition("/")[0]
    return folders.get(subfolder, NO_VALUE)
