"""Reading and writing the state's records as rows of the project file."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection

from fewshot_gui.filesystem import decode_path
from fewshot_gui.items import Box, Image, Item
from fewshot_gui.storage.copies import list_copies
from fewshot_gui.storage.state import TABLES, LastScan, Record, State, key_of

_DIGEST_BYTES = 16


def read_state(connection: Connection) -> State:
    run = connection.execute
    state = State()
    list_copies(connection, state)
    state.last_scan = LastScan(*run("SELECT * FROM last_scan").fetchone() or ())
    for kind, table in TABLES.items():
        state.replace((), map(kind._make, run(f"SELECT {', '.join(kind._fields)} FROM {table.name}")))
    state.add_items(
        Item(id, image, None if None in box else Box.of(box))
        for id, image, *box in run("SELECT * FROM items")
    )
    paths = defaultdict(list)
    for path, image in run("SELECT * FROM locations"):
        paths[image].append(decode_path(path))
    images = [
        Image(id, digest, tuple(sorted(paths[id])), revision, split_digests(earlier), bool(missing), replaced)
        for id, digest, revision, earlier, missing, replaced in run("SELECT * FROM images")
    ]
    state.put_images(images)
    return state


def replace_records(connection: Connection, removed: Sequence[Record], added: Sequence[Record]) -> None:
    for kind, records in _by_kind(removed).items():
        table = TABLES[kind]
        matching = " AND ".join(f"{column} = ?" for column in kind._fields[: table.key_length])
        connection.executemany(f"DELETE FROM {table.name} WHERE {matching}", map(key_of, records))
    for kind, records in _by_kind(added).items():
        columns, marks = ", ".join(kind._fields), ", ".join("?" * len(kind._fields))
        connection.executemany(f"INSERT INTO {TABLES[kind].name} ({columns}) VALUES ({marks})", records)


def write_images(connection: Connection, images: Sequence[Image], new_items: Iterable[Item] = ()) -> None:
    write = connection.executemany
    write("DELETE FROM locations WHERE image = ?", [(image.id,) for image in images])
    write(
        "REPLACE INTO images VALUES (?, ?, ?, ?, ?, ?)",
        [
            (id, digest, revision, b"".join(earlier), missing, replaced)
            for id, digest, _, revision, earlier, missing, replaced in images
        ],
    )
    write(
        "REPLACE INTO locations VALUES (?, ?)",
        [(os.fsencode(path), image.id) for image in images for path in image.paths],
    )
    write(
        "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?)",
        [(item.id, item.image, *(item.box or [None] * 4)) for item in new_items],
    )


def to_json(records: Sequence[Record]) -> str:
    """Return one side of an undo step as the file holds it."""
    return json.dumps({TABLES[kind].name: rows for kind, rows in _by_kind(records).items()})


def from_json(text: str) -> list[Record]:
    rows = json.loads(text)
    return [kind(*row) for kind, table in TABLES.items() for row in rows.get(table.name, ())]


def _by_kind(records: Sequence[Record]) -> dict[type[Record], list[Record]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[type(record)].append(record)
    return grouped


def split_digests(digests: bytes) -> tuple[bytes, ...]:
    """Return the digests that are stored end to end."""
    return tuple(digests[start : start + _DIGEST_BYTES] for start in range(0, len(digests), _DIGEST_BYTES))
