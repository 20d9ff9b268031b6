"""Imported tables of metadata in the project file.

A row of `metadata` is a whole column of one import, compressed, since a row for each of ten million cells
would slow every opening. Its `path` is the import's number. The row with no `name` lists the images, with
their digests. Rows are only ever added: the setting `metadata` names those in use, so that undo is small.
"""

import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.storage.database import Database
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.settings import StoredTable


@dataclass(frozen=True)
class TableImages:
    """The images that a table describes, as they were when it was imported."""

    paths: list[str]
    digests: NDArray[np.void]  # "V16"; all zero for a file that could not be opened
    records: list[int]  # for each path, its row of the table
    folders: dict[str, int]  # the row for images that come to a subfolder later


class Cells:
    """A column's texts in one buffer, which takes a tenth of the memory of a list."""

    def __init__(self, buffer: bytes) -> None:
        self._buffer = buffer  # each text ends in a zero byte
        self._ends = np.flatnonzero(np.frombuffer(buffer, np.uint8) == 0).astype(np.int32).data

    def __getitem__(self, record: int) -> str:
        return self._buffer[self._ends[record - 1] + 1 if record else 0 : self._ends[record]].decode()

    def joined(self) -> str:
        return self._buffer.decode()

    def texts(self) -> list[str]:
        return self.joined().split("\0")[:-1]


def add_table(edit: Edit, source: str, images: TableImages, columns: Mapping[str, Sequence[str]]) -> None:
    """Store a table, and put it in use after the others."""
    run = edit.connection.execute
    (number,) = run("SELECT count(*) + 1 FROM metadata WHERE name = ''").fetchone()
    insert, key = "INSERT INTO metadata VALUES (?, ?, ?, ?)", b"%d" % number
    listed = json.dumps([images.paths, images.records, images.folders]).encode()
    run(insert, (key, "", zlib.compress(listed, 1), images.digests.tobytes()))
    for name, texts in columns.items():
        joined = "\0".join([*texts, ""]).encode(errors="backslashreplace")
        run(insert, (key, name, zlib.compress(joined, 1), None))
    edit.settings.metadata += (StoredTable(number, source, list(columns)),)


def remove_columns(edit: Edit, names: Collection[str]) -> None:
    tables = (
        table._replace(columns=[name for name in table.columns if name not in names])
        for table in edit.settings.metadata
    )
    edit.settings.metadata = tuple(table for table in tables if table.columns)


def read_images(database: Database, number: int) -> TableImages:
    with database.parsing():
        value, digests = _read(database, number, "")
        paths, records, folders = json.loads(value)
        return TableImages(paths, np.frombuffer(digests, "V16"), records, folders)


def read_cells(database: Database, number: int, name: str) -> Cells:
    with database.parsing():
        return Cells(_read(database, number, name)[0])


def _read(database: Database, number: int, name: str) -> tuple[bytes, bytes]:
    query = "SELECT value, digest FROM metadata WHERE path = ? AND name = ?"
    ((value, digests),) = database.rows(query, b"%d" % number, name)
    try:
        return zlib.decompress(value), digests
    except zlib.error as error:
        raise ValueError(name) from error
