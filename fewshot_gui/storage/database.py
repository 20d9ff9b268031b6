"""Opening a project file safely, and writing to it in whole transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from fewshot_gui.errors import FewshotError, require_sqlite
from fewshot_gui.filesystem import is_writable, long_path, scratch_folder
from fewshot_gui.locations import SUFFIX
from fewshot_gui.storage import schema
from fewshot_gui.storage.merging import merge_identical
from fewshot_gui.storage.rows import read_state, replace_records
from fewshot_gui.storage.settings import ProjectSettings, changed_rows

_WAIT_FOR_OTHER_WRITER = 10.0  # seconds


class Database:
    """One connection to a project file. Every SQLite failure leaves as a `FewshotError`."""

    def __init__(self, file: Path, *, read_only: bool = False) -> None:
        require_sqlite()
        self.file = file
        self.closed = False
        self.read_only = read_only
        with self._explained("open"):
            # Mode rw never creates a file. `as_uri` makes a host of a share's server, which SQLite refuses.
            self._connection = sqlite3.connect(
                f"file:{quote(os.fsencode(long_path(file)), safe='')}?mode={'ro' if read_only else 'rw'}",
                uri=True,
                isolation_level=None,
                timeout=_WAIT_FOR_OTHER_WRITER,
                check_same_thread=False,
            )

    @classmethod
    def create(cls, file: Path, settings: ProjectSettings) -> Self:
        """Return a new project file. It gets its name only once it is a whole project."""
        if file.exists():
            raise FewshotError(f"{file} already exists. Open it, or choose another name.")
        try:
            with scratch_folder(file.parent) as scratch:
                new = scratch / file.name
                new.touch()
                with closing(cls(new)) as database, database.transaction() as connection:
                    _migrate(connection)
                    replace_records(connection, [], [row for row in changed_rows(settings).values() if row])
                new.rename(long_path(file))
        except OSError as error:
            raise FewshotError(f"Cannot create {file}: {error.strerror}. Choose another place.") from error
        return cls.open(file)

    @classmethod
    def open(cls, file: Path, *, read_only: bool = False) -> Self:
        """Return a checked file in today's format. With `read_only`, nothing on the disk changes."""
        if file.is_dir():
            raise FewshotError(f"{file} is a folder. Name its project file, which ends in {SUFFIX}.")
        if not file.is_file():
            raise FewshotError(f"There is no project file at {file}.")
        database = cls(file, read_only=read_only)
        try:
            # The rollback journal stays: WAL fails on network shares, and copying a live one loses rows.
            # `secure_delete` leaves no trace of a private picture that is moved out.
            for setting in (
                "trusted_schema = OFF",
                "foreign_keys = ON",
                "synchronous = FULL",
                "secure_delete = ON",
            ):
                database.rows(f"PRAGMA {setting}")
            database._check()
            database._upgrade()
        except BaseException:
            database.close()
            raise
        return database

    def close(self) -> None:
        self.closed = True
        self._connection.close()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._explained("read"):
            return self._connection.execute(query, parameters).fetchall()

    def pragma(self, name: str) -> Any:
        return self.rows(f"PRAGMA {name}")[0][0]

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[sqlite3.Connection]:
        """Yield the connection for one transaction. Other writers wait until it ends."""
        with self._explained("save to" if write else "read"), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def _check(self) -> None:
        if self.pragma("application_id") != schema.APPLICATION_ID:
            raise FewshotError(f"{self.file} is not a fewshot project.")
        version = self.pragma("user_version")
        if version > schema.VERSION:
            raise FewshotError(
                f"{self.file} is in format {version}, from a newer version of fewshot. Upgrade to open it."
            )
        # A project has no triggers or views, and someone else's would run inside our edits.
        foreign = self.rows("SELECT 1 FROM sqlite_schema WHERE type IN ('trigger', 'view')")
        if foreign or self.pragma("quick_check(1)") != "ok" or self.rows("PRAGMA foreign_key_check"):
            raise self.damaged()

    def damaged(self) -> FewshotError:
        return FewshotError(f"{self.file} is damaged, and was left as it is. Restore it from a backup.")

    @contextmanager
    def parsing(self) -> Iterator[None]:
        """Report rows that cannot be understood as damage."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError, FewshotError) as error:
            raise self.damaged() from error

    def _upgrade(self) -> None:
        """Back an older file up and migrate it. One that is read-only is migrated in memory."""
        version = self.pragma("user_version")
        if version == schema.VERSION:
            return
        writable = not self.read_only and is_writable(self.file) and is_writable(self.file.parent)
        backup = f"{long_path(self.file)}.format-{version}.backup" if writable else ":memory:"
        with self._explained("back up"), ExitStack() as closed:
            copy = sqlite3.connect(backup, isolation_level=None, check_same_thread=False)
            closed.callback((copy if writable else self._connection).close)
            self._connection.backup(copy)
            self._connection = self._connection if writable else copy
        with self.transaction() as connection, self.parsing():
            _migrate(connection)
            merge_identical(connection)
            read_state(connection).checked()  # what would be refused afterwards stays as it was
        self.rows(f"PRAGMA query_only = {not writable}")

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        if self.closed:
            raise FewshotError(f"{self.file} has been closed. Open it again.")
        try:
            yield
        except sqlite3.Error as error:
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_NOTADB:
                    raise FewshotError(f"{self.file} is not a fewshot project.") from error
                case sqlite3.SQLITE_CORRUPT:
                    raise self.damaged() from error
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    cause = "the disk is full or cannot be reached. Free some space and try again"
                case sqlite3.SQLITE_BUSY:
                    cause = "another program is writing to it. Try again in a moment"
                case sqlite3.SQLITE_READONLY:
                    cause = "it is read-only, or has been moved. Open a copy in a writable folder"
                case _:
                    cause = str(error)
            raise FewshotError(f"Cannot {action} {self.file}: {cause}.") from error


def _migrate(connection: sqlite3.Connection) -> None:
    # The version is read under the lock: another process may have migrated the file meanwhile.
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    for step in chain(*schema.MIGRATIONS[version:]):
        if isinstance(step, str):
            connection.execute(step)
        else:
            step(connection)
    connection.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {schema.VERSION}")
