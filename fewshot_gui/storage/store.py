"""A project file and its mirror in memory: edits, undo and redo, one transaction each."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Image, Label
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.edit import Edit, write_copy
from fewshot_gui.storage.state import TABLES, Record, Setting, State

_log = logging.getLogger(__name__)

_LAST_DONE = "FROM steps WHERE undone = 0 ORDER BY id DESC LIMIT 1"
_FIRST_UNDONE = "FROM steps WHERE undone = 1 ORDER BY id LIMIT 1"


class Store:
    """Memory changes only after the file has, so a failed edit leaves both as they were.

    Several processes may hold the same file: each transaction first takes in what the others wrote.
    """

    def __init__(self, database: Database) -> None:
        self.database = database
        self.state = State()
        self.version = 0  # rises with every change of the state
        self._touched: set[int] | None = None
        self._data_version: int | None = None
        self._ahead_of_file = False
        self.sync()

    def sync(self) -> None:
        """Take in what other processes have written."""
        with self.database.transaction(write=False):
            self._reload_if_stale()

    def take_touched(self) -> set[int] | None:
        """The images whose labels have changed since the last call, or None if any may have."""
        touched, self._touched = self._touched, set()
        return touched

    @contextmanager
    def edit(self, title: str) -> Iterator[Edit]:
        """One undo step. An edit that changes nothing leaves no step."""
        with self.transaction() as connection:
            edit = Edit(self.state, title, connection)
            yield edit
            _write_images(connection, edit.images.values())
            removed, added = edit.changes()
            if removed or added:
                _replace(connection, removed, added)
                connection.execute("DELETE FROM steps WHERE undone = 1")
                connection.execute(
                    "INSERT INTO steps VALUES (NULL, ?, 0, ?, ?)",
                    (edit.title, _to_json(removed), _to_json(added)),
                )
        moved = any(image in self.state.images for image in edit.images)
        self.state.put_images(list(edit.images.values()))
        if edit.images:
            self._touch(None if moved else list(edit.images))
        self.state.copies.update(edit.copies)
        self._mirror(removed, added)

    def travel(self, *, back: bool) -> bool:
        """Undo or redo one step, if there is one."""
        with self.transaction() as connection:
            which = _LAST_DONE if back else _FIRST_UNDONE
            step = connection.execute(f"SELECT id, removed, added {which}").fetchone()
            if step is None:
                return False
            removed, added = self._from_json(step[1]), self._from_json(step[2])
            if back:
                removed, added = added, removed
            _replace(connection, removed, added)
            connection.execute("UPDATE steps SET undone = ? WHERE id = ?", (back, step[0]))
        self._mirror(removed, added)
        return True

    def next_title(self, *, back: bool) -> str | None:
        steps = self.database.rows(f"SELECT title {_LAST_DONE if back else _FIRST_UNDONE}")
        return steps[0][0] if steps else None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.database.transaction() as connection:
            if self._ahead_of_file:
                self._data_version, self._ahead_of_file = None, False
            self._reload_if_stale()
            yield connection

    # The rest is outside the undo history.

    def set(self, **values: object) -> None:
        with self.transaction() as connection:
            removed = [self.state.settings[key] for key in values if key in self.state.settings]
            added = [Setting.of(key, value) for key, value in values.items()]
            _replace(connection, removed, added)
        self._mirror(removed, added)

    def relink(self, images: list[Image], setting: Setting) -> bool:
        """Store where pictures are now. False if another process wrote first, which may have outdated this.

        If the file cannot be written, only memory changes, until the next write.
        """
        state, saved = self.state, False
        removed = [state.settings[setting.key]] if setting.key in state.settings else []
        # The copy of an edited file shows what is no longer there.
        stale = [image.id for image in images if image.revision != state.images[image.id].revision]
        with optional_write():
            with self.transaction() as connection:
                if self.state is not state:
                    return False
                _write_images(connection, images)
                _replace(connection, removed, [setting])
                connection.executemany("DELETE FROM copies WHERE image = ?", [(each,) for each in stale])
            saved = True
        self._ahead_of_file |= not saved
        for image in stale:
            state.copies.pop(image, None)
        state.put_images(images)
        state.replace(removed, [setting])
        if images:
            self._touch(None)
        return True

    def copy(self, image: int) -> bytes:
        data: bytes = self.database.rows("SELECT data FROM copies WHERE image = ?", image)[0][0]
        return data

    def put_copies(self, copies: Mapping[int, bytes]) -> None:
        with self.transaction() as connection:
            digests = {image: write_copy(connection, image, data) for image, data in copies.items()}
        self.state.copies.update(digests)

    def adapters(self, number: int) -> bytes:
        weights: bytes = self.database.rows("SELECT weights FROM adapters WHERE id = ?", number)[0][0]
        return weights

    def unreadable(self) -> dict[tuple[str, int], str]:
        """Why each file could not be read, by path and version."""
        rows = self.database.rows("SELECT path, mtime, reason FROM unreadable")
        return {(os.fsdecode(path), version): reason for path, version, reason in rows}

    def put_unreadable(self, reasons: Mapping[tuple[str, int], str]) -> None:
        with self.transaction() as connection:
            connection.execute("DELETE FROM unreadable")
            connection.executemany(
                "INSERT INTO unreadable VALUES (?, ?, ?)",
                [
                    (os.fsencode(path), version, reason.encode(errors="backslashreplace").decode())
                    for (path, version), reason in reasons.items()
                ],
            )

    def _mirror(self, removed: Sequence[Record], added: Sequence[Record]) -> None:
        self.state.replace(removed, added)
        self._touch([record.image for record in (*removed, *added) if isinstance(record, Label)])

    def _touch(self, images: list[int] | None) -> None:
        self.version += 1
        if images is None:
            self._touched = None
        elif self._touched is not None:
            self._touched.update(images)

    def _reload_if_stale(self) -> None:
        rows = self.database.rows
        rows("SELECT 1 FROM settings LIMIT 1")  # takes the read lock, which brings data_version up to date
        if (data_version := self.database.pragma("data_version")) == self._data_version:
            return
        state = State(copies=dict(rows("SELECT image, digest FROM copies")))
        try:
            for kind, table in TABLES.items():
                state.replace((), [kind(*row) for row in rows(f"SELECT * FROM {table}")])
            state.put_images(
                [Image(row[0], os.fsdecode(row[1]), *row[2:]) for row in rows("SELECT * FROM images")]
            )
            state.check()
        except (TypeError, ValueError, FewshotError) as error:
            raise self.database.damaged() from error
        self.state, self._data_version = state, data_version
        self._touch(None)

    def _from_json(self, text: str) -> list[Record]:
        try:
            rows = json.loads(text)
            return [kind(*row) for kind, table in TABLES.items() for row in rows.get(table, ())]
        except (AttributeError, TypeError, ValueError) as error:
            raise self.database.damaged() from error


@contextmanager
def optional_write() -> Iterator[None]:
    """For bookkeeping that the next opening can redo, so that a read-only project still opens."""
    try:
        yield
    except FewshotError as error:
        _log.info("Bookkeeping was not saved. %s", error)


def _by_table(records: Sequence[Record]) -> dict[type[Record], list[Record]]:
    grouped = {kind: [record for record in records if type(record) is kind] for kind in TABLES}
    return {kind: rows for kind, rows in grouped.items() if rows}


def _to_json(records: Sequence[Record]) -> str:
    return json.dumps({TABLES[kind]: rows for kind, rows in _by_table(records).items()})


def _replace(connection: sqlite3.Connection, removed: Sequence[Record], added: Sequence[Record]) -> None:
    for kind, rows in _by_table(removed).items():
        key = kind._fields[: 1 + (kind is Label)]
        matching = " AND ".join(f"{column} = ?" for column in key)
        connection.executemany(
            f"DELETE FROM {TABLES[kind]} WHERE {matching}", [row[: len(key)] for row in rows]
        )
    for kind, rows in _by_table(added).items():
        connection.executemany(f"INSERT INTO {TABLES[kind]} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def _write_images(connection: sqlite3.Connection, images: Iterable[Image]) -> None:
    connection.executemany(
        "INSERT OR REPLACE INTO images VALUES (?, ?, ?, ?)",
        [(image.id, os.fsencode(image.path), image.digest, image.revision) for image in images],
    )
