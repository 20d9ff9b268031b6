"""The columns of imported tables, on the files that they describe."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import FileTable, short_digests
from fewshot_gui.items.column import NO_VALUE, Column, ColumnNames
from fewshot_gui.items.objects import Detection
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.metadata import (
    DETECTION_COLUMNS,
    Cells,
    TableImages,
    read_cells,
    read_detections,
    read_images,
)
from fewshot_gui.storage.settings import StoredTable

Records = NDArray[np.int32]
"""For each file, its row of a table, or NO_VALUE."""


class ImportedColumns:
    """Where two tables have a column for one image, the later counts. It reads the project file on demand."""

    def __init__(self, database: Database, tables: list[StoredTable], files: FileTable) -> None:
        self._database, self._tables, self._files = database, tables, files
        self.names = ColumnNames(dict.fromkeys(name for table in tables for name in table.columns))
        self._cells: dict[tuple[int, str], Cells] = {}

    def column(self, name: str) -> Column:
        texts: list[str] = []
        index = np.full(len(self._files), NO_VALUE)
        for table, records in zip(self._tables, self._records, strict=True):
            if name in table.columns:
                index = np.where(records == NO_VALUE, index, records + len(texts))
                texts += self._cells_of(table, name).texts()
        return Column.of_texts(name, texts, index)

    def of_row(self, row: int) -> dict[str, str]:
        """Return one file's text in each column, which may be blank."""
        values = dict.fromkeys(self.names, "")
        for columns, records in zip(self._all_cells, self._records, strict=True):
            record = int(records[row])
            if record != NO_VALUE:
                values |= {name: cells[record] for name, cells in columns.items()}
        return values

    def cells(self, name: str) -> list[Cells]:
        """Return a column as each table stores it, which is much quicker than `column`."""
        return [self._cells_of(table, name) for table in self._tables if name in table.columns]

    @cached_property
    def detections(self) -> dict[int, Detection]:
        """A detector's best box, by file. Removing either of its columns takes it out of use."""
        by_file: dict[int, Detection | None] = {}
        for place, table in enumerate(self._tables):
            if table.has_detections and set(DETECTION_COLUMNS) <= set(table.columns):
                by_record, records = read_detections(self._database, table.number), self._records[place]
                rows = np.flatnonzero(records != NO_VALUE)
                by_file.update(zip(rows.tolist(), map(by_record.get, records[rows].tolist()), strict=True))
        return {row: detection for row, detection in by_file.items() if detection}

    @cached_property
    def _all_cells(self) -> list[dict[str, Cells]]:
        return [{name: self._cells_of(table, name) for name in table.columns} for table in self._tables]

    def _cells_of(self, table: StoredTable, name: str) -> Cells:
        key = table.number, name
        if key not in self._cells:
            self._cells[key] = read_cells(self._database, table, name)
        return self._cells[key]

    @cached_property
    def _records(self) -> list[Records]:
        return [locate(read_images(self._database, table.number), self._files) for table in self._tables]


def locate(images: TableImages, files: FileTable) -> Records:
    """Return each file's row of a table.

    A row stays with a file that has its path and its content. Otherwise it follows the content, or else
    stays at the path, whose file was edited. So identical files keep their own values, and copies get none.
    A file in a subfolder that the table describes has that row, wherever it was before.
    """
    found, records = np.full(len(files), NO_VALUE, np.int32), np.array(images.records, np.int32)
    if not len(files):
        return found
    row_at = {path: row for row, path in enumerate(files.paths)}
    rows = np.array([row_at.get(path, NO_VALUE) for path in images.paths], np.int64)
    then, now = short_digests(images.digests), short_digests(files.digests)
    stayed = (rows != NO_VALUE) & ((now[rows] == then) | (now[rows] == 0) | (then == 0))
    found[rows[stayed]] = records[stayed]

    left: dict[int, list[int]] = defaultdict(list)
    for entry in np.flatnonzero(~stayed & (then != 0)).tolist():
        left[int(then[entry])].append(entry)
    for row in np.flatnonzero((found == NO_VALUE) & np.isin(now, then[~stayed])).tolist():
        entries = left.get(int(now[row]))
        if entries:
            found[row] = records[entries.pop(0)]
    for entry in (entry for entries in left.values() for entry in entries):
        row = rows[entry]
        if row != NO_VALUE and found[row] == NO_VALUE:
            found[row] = records[entry]

    if images.folders:
        by_folder = np.array([_of_folder(images.folders, folder) for folder in files.subfolders], np.int32)
        found = np.where(by_folder[files.subfolder] == NO_VALUE, found, by_folder[files.subfolder])
    return found


def _of_folder(folders: dict[str, int], subfolder: str) -> int:
    """Return the row of a subfolder, or of its closest parent that has one."""
    while subfolder and subfolder not in folders:
        subfolder = subfolder.rpartition("/")[0]
    return folders.get(subfolder, NO_VALUE)
