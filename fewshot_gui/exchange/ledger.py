"""The record of an unattended sort, by which each file is done once, whenever the program is stopped."""

import csv
import io
import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.text import escape_formulas
from fewshot_gui.filesystem import decode_path

LEDGER = ".fewshot-sorted"
COLUMNS = ("path", "label", "status", "nearest", "confidence", "novelty", "captured", "copies", "problem")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    path BLOB, digest BLOB, version INTEGER, place BLOB, labels TEXT, line BLOB, table_size INTEGER,
    PRIMARY KEY (path, digest)
);
CREATE INDEX IF NOT EXISTS unfinished ON files (table_size) WHERE table_size IS NOT NULL;
"""


class Entry(NamedTuple):
    """One content of one file, and what becomes of it."""

    path: str
    digest: bytes
    version: int
    place: str | None  # the path of its copy within a class's folder; None if it is not copied
    labels: list[tuple[str, str]]  # the name and status of each class that gets a copy
    line: bytes  # of the table


def table_line(cells: Sequence[object]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(escape_formulas(cells))
    return text.getvalue().encode(errors="backslashreplace")


class Ledger(AbstractContextManager["Ledger"]):
    """A database in the sorted folder, and the table that people read.

    Entries are first stored as unfinished. The caller then copies their files, and `finish` appends their
    lines. Both steps can be repeated, so a restart does them again for whatever is unfinished.
    """

    def __init__(self, root: Path, table: Path) -> None:
        self._table = table
        with ExitStack() as opened:
            try:
                opened.enter_context(FileLock(root / f"{LEDGER}.lock", blocking=False))
            except Timeout:
                raise FewshotError(f"{root}: another program is sorting into it. Stop that first.") from None
            self._database = sqlite3.connect(root / LEDGER)
            opened.callback(self._database.close)
            self._database.executescript(_SCHEMA)
            self._start_table()
            self._opened = opened.pop_all()

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def contents_of(self, path: str) -> dict[bytes, int]:
        """Return the last known version of each content that a path has had, by digest."""
        query = "SELECT digest, version FROM files WHERE path = ?"
        return dict(self._database.execute(query, [os.fsencode(path)]))

    def note_version(self, path: str, digest: bytes, version: int) -> None:
        """Note that a file was touched, and is as it was. This is stored with the next entries."""
        query = "UPDATE files SET version = ? WHERE path = ? AND digest = ?"
        self._database.execute(query, [version, os.fsencode(path), digest])

    def begin(self, entries: Sequence[Entry]) -> None:
        size = self._start_table()
        with self._database:
            for path, digest, version, place, labels, line in entries:
                stored_place = place and os.fsencode(place)
                values = os.fsencode(path), digest, version, stored_place, json.dumps(labels), line, size
                self._database.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def unfinished(self) -> list[Entry]:
        return list(self._entries("table_size IS NOT NULL"))

    def copied(self) -> Iterator[Entry]:
        return self._entries("place IS NOT NULL")

    def forget(self, entry: Entry) -> None:
        with self._database:
            query = "DELETE FROM files WHERE path = ? AND digest = ?"
            self._database.execute(query, [os.fsencode(entry.path), entry.digest])

    def finish(self) -> None:
        """Append the lines of the unfinished entries, less any part that an interrupted run has written."""
        query = "SELECT min(table_size) FROM files WHERE table_size IS NOT NULL"
        (size,) = self._database.execute(query).fetchone()
        if size is None:
            return
        lines = b"".join(entry.line for entry in self.unfinished())
        with self._table.open("a+b") as table:
            table.seek(size)
            written = table.read(len(lines))
            table.write(lines.removeprefix(written))
            table.flush()
            os.fsync(table.fileno())
        with self._database:
            self._database.execute(
                "UPDATE files SET table_size = NULL, line = '' WHERE table_size IS NOT NULL"
            )

    def _entries(self, condition: str) -> Iterator[Entry]:
        query = f"SELECT path, digest, version, place, labels, line FROM files WHERE {condition}"
        for path, digest, version, place, labels, line in self._database.execute(query):
            pairs = [(name, status) for name, status in json.loads(labels)]
            yield Entry(decode_path(path), digest, version, place and decode_path(place), pairs, line)

    def _start_table(self) -> int:
        """Write the header if the table is new, as after a person has taken it away. Return its size."""
        header = table_line(COLUMNS)
        with self._table.open("a+b") as table:
            table.seek(0)
            first_line = table.read(len(header) + 3).removeprefix(b"\xef\xbb\xbf")
            if not first_line:
                table.write(header)
            elif not first_line.startswith(header.strip()):
                raise FewshotError(f"{self._table}: not the table of a sort. Move it, or name another.")
            return table.seek(0, os.SEEK_END)
