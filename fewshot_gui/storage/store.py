"""A project file and its mirror in memory: edits, undo and redo, one transaction each."""

import logging
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import decode_path
from fewshot_gui.images.signature import Signature
from fewshot_gui.items import Class, Image
from fewshot_gui.storage.copies import misplaced_copies, move_copy, read_private_copy, write_copy
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.merging import merge_identical
from fewshot_gui.storage.rows import from_json, read_state, replace_records, to_json, write_images
from fewshot_gui.storage.settings import ProjectSettings
from fewshot_gui.storage.state import LastScan, Record, State

_log = logging.getLogger(__name__)

_MOST_PARAMETERS = 500  # of one query
_LAST_DONE = "FROM steps WHERE undone = 0 ORDER BY id DESC LIMIT 1"
_FIRST_UNDONE = "FROM steps WHERE undone = 1 ORDER BY id LIMIT 1"


class Store:
    """An open project file. `state` changes only after the file has, so a failed edit changes neither.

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
        if not database.read_only:
            self._place_copies(self.state.copies)
            self._erase_private_signatures(self.state.images)

    def sync(self) -> None:
        """Take in what other processes have written."""
        with self.database.transaction(write=False) as connection:
            self._reload_if_stale(connection)

    def take_touched(self) -> set[int] | None:
        """Return the images whose answers have changed since the last call, or None if any may have."""
        touched, self._touched = self._touched, set()
        return touched

    @contextmanager
    def edit(self, title: str) -> Iterator[Edit]:
        """Yield an edit, and store it as one undo step. An edit that changes nothing leaves no step."""
        with self.transaction() as connection:
            edit = Edit(self.state, title, connection)
            yield edit
            images = edit.changed_images()
            write_images(connection, images, edit.new_items)
            removed, added = edit.changes()
            if removed or added:
                replace_records(connection, removed, added)
                connection.execute("DELETE FROM steps WHERE undone = 1")
                step = edit.title, to_json(removed), to_json(added)
                connection.execute("INSERT INTO steps VALUES (NULL, ?, 0, ?, ?)", step)
        image_at = self.state.image_at
        moved = any(image_at.get(path, image.id) != image.id for image in images for path in image.paths)
        self._touch(None if moved else [image.id for image in images])
        self.state.put_images(images)
        self.state.add_items(edit.new_items)
        self._take_copies(edit.new_copies)
        self._mirror(removed, added)

    def travel(self, *, back: bool) -> bool:
        """Undo or redo one step, if there is one."""
        with self.transaction() as connection:
            which = _LAST_DONE if back else _FIRST_UNDONE
            step = connection.execute(f"SELECT id, removed, added {which}").fetchone()
            if step is None:
                return False
            with self.database.parsing():
                removed, added = from_json(step[1]), from_json(step[2])
            if back:
                removed, added = added, removed
            replace_records(connection, removed, added)
            connection.execute("UPDATE steps SET undone = ? WHERE id = ?", (back, step[0]))
        self._mirror(removed, added)
        return True

    def next_title(self, *, back: bool) -> str | None:
        steps = self.database.rows(f"SELECT title {_LAST_DONE if back else _FIRST_UNDONE}")
        return steps[0][0] if steps else None

    def steps(self) -> Iterator[tuple[list[Record], list[Record]]]:
        """Yield what each step that is in force removed and added, the newest first."""
        for step in self.database.rows("SELECT removed, added FROM steps WHERE undone = 0 ORDER BY id DESC"):
            with self.database.parsing():
                removed, added = map(from_json, step)
            yield removed, added

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.database.transaction() as connection:
            if self._ahead_of_file:
                self._data_version, self._ahead_of_file = None, False
            self._reload_if_stale(connection)
            yield connection

    # The rest is outside the undo history.

    @contextmanager
    def changing_settings(self) -> Iterator[ProjectSettings]:
        """Yield the settings to assign to, and store what changes. That makes no undo step."""
        with self.transaction() as connection:
            edit = Edit(self.state, "", connection)
            yield edit.settings
            removed, added = edit.changes()
            replace_records(connection, removed, added)
        self._mirror(removed, added)

    def blob(self, name: str) -> bytes | None:
        """Return a large value that was stored under a name."""
        rows = self.database.rows("SELECT data FROM blobs WHERE name = ?", name)
        return rows[0][0] if rows else None

    def put_blob(self, name: str, data: bytes) -> None:
        self.put_blobs({name: data})

    def put_blobs(self, values: dict[str, bytes]) -> None:
        with self.transaction() as connection:
            connection.executemany("REPLACE INTO blobs VALUES (?, ?)", values.items())

    def relink(self, images: list[Image], scan: LastScan) -> bool:
        """Store where images are now. Return False if the state was loaded anew, so that this is outdated.

        If the file cannot be written, only memory changes, until the next write.
        """
        state, saved = self.state, False
        # The copy of an edited file shows what is no longer there.
        stale = [image.id for image in images if image.revision != state.images[image.id].revision]
        with optional_write():
            with self.transaction() as connection:
                if self.state is not state:
                    return False
                write_images(connection, images)
                connection.executemany("DELETE FROM copies WHERE image = ?", [(id,) for id in stale])
                connection.execute("REPLACE INTO last_scan (rowid, digests, complete) VALUES (1, ?, ?)", scan)
                identified = any(not state.images[image.id].digest for image in images)
                merged = identified and merge_identical(connection)
            saved = True
        if saved and merged:
            self._data_version = None
            self.sync()
            return False
        self._ahead_of_file |= not saved
        for image in stale:
            state.copies.pop(image, None)
            state.copies_apart.discard(image)
        state.put_images(images)
        state.last_scan = scan
        if images:
            self._touch(None)
        return True

    def copy(self, image: int) -> bytes:
        data: bytes = self.database.rows("SELECT data FROM copies WHERE image = ?", image)[0][0]
        return data or read_private_copy(self.state.copies[image])

    def put_copies(self, copies: Mapping[int, bytes]) -> None:
        with self.transaction() as connection:
            digests = {image: write_copy(connection, image, data) for image, data in copies.items()}
        self._take_copies(digests)
        self._place_copies(digests)

    def signed(self, digests: Iterable[bytes]) -> set[bytes]:
        """Return those of these digests that have a signature."""
        found: set[bytes] = set()
        remaining = iter(digests)
        while batch := list(islice(remaining, _MOST_PARAMETERS)):
            query = f"SELECT digest FROM signatures WHERE digest IN ({', '.join('?' * len(batch))})"
            found.update(digest for (digest,) in self.database.rows(query, *batch))
        return found

    def signature(self, digest: bytes) -> Signature | None:
        rows = self.database.rows("SELECT captured, levels FROM signatures WHERE digest = ?", digest)
        return Signature(*rows[0]) if rows else None

    def put_signatures(self, signatures: Mapping[bytes, Signature]) -> None:
        """Store signatures by digest, less those of images that have become private meanwhile."""
        with self.transaction() as connection:
            images = filter(None, map(self.state.image_with.get, signatures))
            public = signatures.keys() - self.state.private_digests(images)
            rows = [(digest, *signatures[digest]) for digest in public]
            connection.executemany("REPLACE INTO signatures VALUES (?, ?, ?)", rows)

    def put_adapters(self, weights: bytes) -> int:
        """Store adapted weights, and return their row."""
        with self.transaction() as connection:
            row = connection.execute("INSERT INTO adapters VALUES (NULL, ?)", (weights,)).lastrowid
        assert row
        return row

    def adapters(self, number: int) -> bytes:
        weights: bytes = self.database.rows("SELECT weights FROM adapters WHERE id = ?", number)[0][0]
        return weights

    def unreadable(self) -> dict[tuple[str, int], str]:
        """Return why each file could not be read, by path and version."""
        rows = self.database.rows("SELECT path, mtime, reason FROM unreadable")
        return {(decode_path(path), version): reason for path, version, reason in rows}

    def put_unreadable(self, reasons: Mapping[tuple[str, int], str]) -> None:
        texts = {key: reason.encode(errors="backslashreplace").decode() for key, reason in reasons.items()}
        with self.transaction() as connection:
            connection.execute("DELETE FROM unreadable")
            rows = [(os.fsencode(path), version, text) for (path, version), text in texts.items()]
            connection.executemany("INSERT INTO unreadable VALUES (?, ?, ?)", rows)

    def _mirror(self, removed: Sequence[Record], added: Sequence[Record]) -> None:
        self.state.replace(removed, added)
        images = [image for image in map(self._image_of, (*removed, *added)) if image]
        self._touch(images)
        classes_changed = any(isinstance(record, Class) for record in added)
        self._place_copies(self.state.copies if classes_changed else images)
        has_private_class = any(isinstance(record, Class) and record.is_private for record in added)
        self._erase_private_signatures(self.state.images if has_private_class else set(images))

    def _take_copies(self, digests: Mapping[int, bytes]) -> None:
        self.state.copies.update(digests)
        self.state.copies_apart.difference_update(digests)

    def _place_copies(self, images: Collection[int]) -> None:
        """Keep the copies of private images out of the file. If that fails, the next opening does it."""
        if not misplaced_copies(self.state, images):
            return
        with optional_write():
            with self.transaction() as connection:
                misplaced = misplaced_copies(self.state, images)  # another process may have moved some
                for image in misplaced:
                    move_copy(connection, image)
            self.state.copies_apart ^= misplaced

    def _erase_private_signatures(self, images: Iterable[int]) -> None:
        """Take private images' signatures out of the file, since a signature is a tiny picture."""
        digests = self.signed(self.state.private_digests(images))
        if digests:
            with optional_write(), self.transaction() as connection:
                rows = [(digest,) for digest in digests]
                connection.executemany("DELETE FROM signatures WHERE digest = ?", rows)
            # They are signed again if this is undone.
            self._touch([self.state.image_with[digest] for digest in digests & self.state.image_with.keys()])

    def _image_of(self, record: Record) -> int | None:
        """Return the image that a record is about, if there is one."""
        if record._fields[0] == "item":
            return self.state.image_of.get(int(record[0]))
        return int(record[0]) if record._fields[0] == "image" else None

    def _touch(self, images: list[int] | None) -> None:
        self.version += 1
        if images is None:
            self._touched = None
        elif self._touched is not None:
            self._touched.update(images)

    def _reload_if_stale(self, connection: sqlite3.Connection) -> None:
        self.database.rows("SELECT 1 FROM settings LIMIT 1")  # the read lock updates data_version
        data_version = self.database.pragma("data_version")
        if data_version != self._data_version:
            with self.database.parsing():
                self.state, self._data_version = read_state(connection).checked(), data_version
            self._touch(None)


@contextmanager
def optional_write() -> Iterator[None]:
    """Ignore a failure to write what the next opening can redo, so that a read-only project still opens."""
    try:
        yield
    except FewshotError as error:
        _log.info("Bookkeeping was not saved. %s", error)
