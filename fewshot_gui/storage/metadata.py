"""Imported tables of metadata in the project file.

A row of `metadata` is a whole column of one import, compressed, since a row for each of ten million cells
would slow every opening. Its `path` is the import's number. The row with no `name` lists the images, with
their digests. Rows are only ever added: the setting `metadata` names those in use, so that undo is small.
A detector's boxes in a camera's frames are an import too, whose rows are in `frame_detections`.
"""

import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Box, ItemTable
from fewshot_gui.items.objects import Detection
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.settings import StoredTable

DETECTION_COLUMNS = "detection box", "detection confidence"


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
    number = _add_images(edit, images)
    for name, texts in columns.items():
        row = b"%d" % number, name, zlib.compress(_joined(texts), 1)
        edit.connection.execute("INSERT INTO metadata VALUES (?, ?, ?, NULL)", row)
    edit.settings.metadata += (StoredTable(number, source, list(columns)),)


def add_detections(edit: Edit, source: str, items: ItemTable, best: Mapping[int, Detection | None]) -> None:
    """Store a detector's best box in some rows. None says that it found nothing there."""
    rows = list(best)
    images = TableImages(list(items.paths.at(rows)), items.digests[rows], list(range(len(rows))), {})
    number = _add_images(edit, images)
    edit.connection.executemany(
        "INSERT INTO frame_detections VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            (number, record, *found.box, found.confidence)
            for record, found in enumerate(best.values())
            if found
        ],
    )
    edit.settings.metadata += (StoredTable(number, source, list(DETECTION_COLUMNS), has_detections=True),)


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


def read_detections(database: Database, number: int) -> dict[int, Detection]:
    """Return the boxes of one import, by record."""
    rows = database.rows("SELECT * FROM frame_detections WHERE import = ?", number)
    with database.parsing():
        return {record: Detection(Box.of(edges), confidence) for _, record, *edges, confidence in rows}


def read_cells(database: Database, table: StoredTable, name: str) -> Cells:
    if table.has_detections and name in DETECTION_COLUMNS:
        images, found = read_images(database, table.number), read_detections(database, table.number)
        records = range(max([*images.records, *images.folders.values()], default=-1) + 1)
        return Cells(_joined([_detection_text(name, found.get(record)) for record in records]))
    with database.parsing():
        return Cells(_read(database, table.number, name)[0])


def _detection_text(column: str, detection: Detection | None) -> str:
    if column == "detection box":
        return " ".join(f"{edge:.5f}" for edge in detection.box) if detection else "none"
    return f"{detection.confidence:g}" if detection else "0"


def _add_images(edit: Edit, images: TableImages) -> int:
    """Store the list of a new import's images, and return the import's number."""
    number: int = edit.connection.execute("SELECT count(*) + 1 FROM metadata WHERE name = ''").fetchone()[0]
    listed = json.dumps([images.paths, images.records, images.folders]).encode()
    row = b"%d" % number, zlib.compress(listed, 1), images.digests.tobytes()
    edit.connection.execute("INSERT INTO metadata VALUES (?, '', ?, ?)", row)
    return number


def _joined(texts: Sequence[str]) -> bytes:
    return "\0".join([*texts, ""]).encode(errors="backslashreplace")


def _read(database: Database, number: int, name: str) -> tuple[bytes, bytes]:
    query = "SELECT value, digest FROM metadata WHERE path = ? AND name = ?"
    ((value, digests),) = database.rows(query, b"%d" % number, name)
    try:
        return zlib.decompress(value), digests
    except zlib.error as error:
        raise ValueError(name) from error
