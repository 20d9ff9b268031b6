"""The steps of the migrations that SQL cannot express. They convert the undo history too.

They work on plain rows, so that they stay the same when the package's records change.
"""

import json
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

Row = tuple[Any, ...]
Side = dict[str, list[Any]]
"""What an undo step removed, or what it added: rows by table."""


def labels_to_answers(connection: Connection) -> None:
    """Turn each label of format 2 into an answer for its image, and one for each of its boxes."""
    box_items: dict[Row, int | None] = {}

    def answers_of(label: Row) -> list[Row]:
        image, class_id, status, revision, serial, *drawn = label  # format 1 had no box
        boxes = json.loads(drawn[0]) if any(drawn) else []
        if not all(isinstance(box, list) for box in boxes):
            boxes = [boxes]
        items = [image]
        for box in boxes:
            row = (image, *box)
            if row not in box_items:
                box_items[row] = connection.execute(
                    "INSERT INTO items VALUES (NULL, ?, ?, ?, ?, ?)", row
                ).lastrowid
            items.append(box_items[row])
        said = class_id, status != "rejected", "audit" if status == "accepted" else "person", None, None
        return [(item, *said, revision, serial + place) for place, item in enumerate(items)]

    def convert(removed: Side, added: Side) -> None:
        for side in (removed, added):
            side["answers"] = [answer for label in side.pop("labels", ()) for answer in answers_of(label)]

    for label in connection.execute("SELECT * FROM labels").fetchall():
        connection.executemany("INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)", answers_of(label))
    _convert_steps(connection, convert)


def box_settings_to_tables(connection: Connection) -> None:
    """Turn format 4's settings named `boxes/IMAGE` into rows. A step keeps only the rows that it changed."""

    def convert(removed: Side, added: Side) -> None:
        before, after = _take_box_rows(removed), _take_box_rows(added)
        for side, changed in ((removed, before - after), (added, after - before)):
            for table, row in sorted(changed):
                side.setdefault(table, []).append(row)

    stored = {"settings": connection.execute("SELECT key, value FROM settings").fetchall()}
    for table, row in _take_box_rows(stored):
        connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    connection.execute("DELETE FROM settings WHERE key LIKE 'boxes/%'")
    _convert_steps(connection, convert)


def _take_box_rows(side: Side) -> set[tuple[str, Row]]:
    """Remove the settings about boxes, and return what they hold as pairs of a table and a row."""
    rows: set[tuple[str, Row]] = set()
    for key, value in side.pop("settings", ()):
        if not key.startswith("boxes/"):
            side.setdefault("settings", []).append((key, value))
            continue
        image = int(key.removeprefix("boxes/"))
        drawn, deleted, detections = json.loads(value)
        rows.update(("drawn_boxes", (item,)) for item in drawn)
        rows.update(("deleted_boxes", (image, *box)) for box in deleted)
        if detections is not None:
            rows.add(("detected_images", (image,)))
            rows.update(("detected_boxes", (image, *box, score)) for box, score in detections)
    return rows


def _convert_steps(connection: Connection, convert: Callable[[Side, Side], None]) -> None:
    """Let `convert` change both sides of each undo step in place. One step at a time is in memory."""
    for (id,) in connection.execute("SELECT id FROM steps ORDER BY id").fetchall():
        texts = connection.execute("SELECT removed, added FROM steps WHERE id = ?", (id,)).fetchone()
        removed, added = map(json.loads, texts)
        convert(removed, added)
        update = "UPDATE steps SET removed = ?, added = ? WHERE id = ?"
        connection.execute(update, (json.dumps(removed), json.dumps(added), id))
