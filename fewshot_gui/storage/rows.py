"""Reading and writing the state's records as rows of the project file."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from fewshot_gui.filesystem import decode_path
from fewshot_gui.images import digest as digest_of
from fewshot_gui.items import Answer, Box, Class, Image, Item
from fewshot_gui.items.objects import Done
from fewshot_gui.storage.state import LastScan, Record, Setting, State

_TABLES: dict[type[Record], str] = {
    Setting: "settings",
    Class: "classes",
    Answer: "answers",
    Done: "done_images",
}
_DIGEST_BYTES = 16


def read_state(connection: Connection) -> State:
    run, paths = connection.execute, defaultdict(list)
    state = State(copies=dict(run("SELECT image, digest FROM copies")))
    state.last_scan = LastScan(*run("SELECT * FROM last_scan").fetchone() or ())
    for kind, table in _TABLES.items():
        state.replace((), map(kind._make, run(f"SELECT {', '.join(kind._fields)} FROM {table}")))
    state.add_items(
        Item(id, image, None if None in box else Box.of(box))
        for id, image, *box in run("SELECT * FROM items")
    )
    for path, image in run("SELECT * FROM locations"):
        paths[image].append(decode_path(path))
    images = [
        Image(id, digest, tuple(sorted(paths[id])), revision, _split(earlier), bool(missing))
        for id, digest, revision, earlier, missing in run("SELECT * FROM images")
    ]
    state.put_images(images)
    return state


def replace_records(connection: Connection, removed: Sequence[Record], added: Sequence[Record]) -> None:
    for kind, rows in _by_kind(removed).items():
        key = kind._fields[: 1 + (kind is Answer)]
        matching = " AND ".join(f"{column} = ?" for column in key)
        connection.executemany(
            f"DELETE FROM {_TABLES[kind]} WHERE {matching}", [row[: len(key)] for row in rows]
        )
    for kind, rows in _by_kind(added).items():
        columns, marks = ", ".join(kind._fields), ", ".join("?" * len(kind._fields))
        connection.executemany(f"INSERT INTO {_TABLES[kind]} ({columns}) VALUES ({marks})", rows)


def write_images(connection: Connection, images: Sequence[Image], new_items: Iterable[Item] = ()) -> None:
    write = connection.executemany
    write("DELETE FROM locations WHERE image = ?", [(each.id,) for each in images])
    write(
        "REPLACE INTO images VALUES (?, ?, ?, ?, ?)",
        [(each.id, each.digest, each.revision, b"".join(each.earlier), each.missing) for each in images],
    )
    write(
        "REPLACE INTO locations VALUES (?, ?)",
        [(os.fsencode(path), each.id) for each in images for path in each.paths],
    )
    write(
        "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)",
        [(each.id, each.image, *(each.box or [None] * 4)) for each in new_items],
    )


def write_copy(connection: Connection, image: int, data: bytes) -> bytes:
    """Store an image's copy, and return the copy's digest."""
    digest = digest_of(data)
    connection.execute("REPLACE INTO copies VALUES (?, ?, ?)", (image, digest, data))
    return digest


def to_json(records: Sequence[Record]) -> str:
    """Return one side of an undo step as the file holds it."""
    return json.dumps({_TABLES[kind]: rows for kind, rows in _by_kind(records).items()})


def from_json(text: str) -> list[Record]:
    rows = json.loads(text)
    return [kind(*row) for kind, table in _TABLES.items() for row in rows.get(table, ())]


def _by_kind(records: Sequence[Record]) -> dict[type[Record], list[Record]]:
    grouped = {kind: [record for record in records if type(record) is kind] for kind in _TABLES}
    return {kind: rows for kind, rows in grouped.items() if rows}


def _split(digests: bytes) -> tuple[bytes, ...]:
    return tuple(digests[at : at + _DIGEST_BYTES] for at in range(0, len(digests), _DIGEST_BYTES))
