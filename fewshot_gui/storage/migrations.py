"""The steps of the migrations that SQL cannot express. They convert the undo history too.

They work on plain rows, so that they stay the same when the package's records change.
"""

import json
import re
import zlib
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

Row = tuple[Any, ...]
Side = dict[str, list[Any]]
"""What an undo step removed, or what it added: rows by table."""

_SEQUENCE_STEP = re.compile(r"Label (a|[\d,]+) sequences? as |Confirm [\d,]+ sequences?$")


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


def sequence_labels_to_visits(connection: Connection) -> None:
    """Mark the answers of each step that gave sequences an animal as answers about those visits.

    Format 4 stored the model's choice of the empty frames as the person's. Each answer keeps its class,
    so that the history still fits together. An answer is known by its item, its time and its serial.
    """
    chosen = connection.execute("SELECT value FROM settings WHERE key = 'empty_class'").fetchone()
    named = connection.execute(
        "SELECT id FROM classes WHERE lower(name) IN ('empty', 'blank') ORDER BY id"
    ).fetchone()
    empty_class = int((chosen or named or [0])[0])
    visits: dict[Row, int] = {}
    for id, title in connection.execute("SELECT id, title FROM steps").fetchall():
        if not _SEQUENCE_STEP.match(title):
            continue
        texts = connection.execute("SELECT removed, added FROM steps WHERE id = ?", (id,)).fetchone()
        removed, added = (json.loads(text).get("answers", []) for text in texts)
        counted = {_identity(row) for row in removed}  # these only got a count
        new = [row for row in added if _identity(row) not in counted]
        if any(row[1] != empty_class for row in new):
            visits |= dict.fromkeys(map(_identity, new), id)

    def convert(removed: Side, added: Side) -> None:
        for row in (*removed.get("answers", ()), *added.get("answers", ())):
            if _identity(row) in visits:
                row[8:] = row[8] if len(row) > 8 else None, visits[_identity(row)]

    update = "UPDATE answers SET visit = ? WHERE item = ? AND time IS ? AND serial = ?"
    connection.executemany(update, [(visit, *identity) for identity, visit in visits.items()])
    if visits:
        _convert_steps(connection, convert)


def _identity(answer: list[Any]) -> Row:
    return answer[0], answer[5], answer[7]


def clock_shifts_to_records(connection: Connection) -> None:
    """Turn format 4's seconds by station into a list of records, each with what a station is."""
    stored = dict(connection.execute("SELECT key, value FROM settings").fetchall())
    rule = json.loads(stored.get("station", "null"))

    def as_records(value: str) -> str:
        shifts = json.loads(value).items()
        return json.dumps([{"seconds": seconds, "clock": name, "rule": rule} for name, seconds in shifts])

    _convert_setting(connection, "clock_shifts", as_records)


def detection_columns_to_table(connection: Connection) -> None:
    """Turn format 4's two columns of text about a camera's detections into rows, in each import."""
    columns = "FROM metadata WHERE path = ? AND name IN ('detection box', 'detection confidence')"
    converted = set()
    for (key,) in connection.execute("SELECT path FROM metadata WHERE name = 'detection box'").fetchall():
        values = connection.execute(f"SELECT value {columns} ORDER BY name", (key,)).fetchall()
        try:
            rows = _detection_rows([zlib.decompress(value).decode().split("\0")[:-1] for (value,) in values])
        except (ValueError, zlib.error):
            continue  # the user's own columns of these names
        insert = "INSERT INTO frame_detections VALUES (?, ?, ?, ?, ?, ?, ?)"
        connection.executemany(insert, [(int(key), *row) for row in rows])
        connection.execute(f"DELETE {columns}", (key,))
        converted.add(int(key))

    def flagged(value: str) -> str:
        return json.dumps([[*table, table[0] in converted] for table in json.loads(value)])

    if converted:
        _convert_setting(connection, "metadata", flagged)


def _detection_rows(columns: list[list[str]]) -> list[Row]:
    """Return the record, edges and confidence of each box. Raise ValueError if a text is something else."""
    rows = []
    for record, (box, confidence) in enumerate(zip(*columns, strict=True)):
        if box == "none":
            continue
        left, top, right, bottom = map(float, box.split())
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:  # rounding could leave a box empty
            rows.append((record, left, top, right, bottom, min(max(0.0, float(confidence)), 1.0)))
    return rows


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


def _convert_setting(connection: Connection, key: str, converted: Callable[[str], str]) -> None:
    """Give a setting another form, in the settings and in each undo step."""

    def convert(removed: Side, added: Side) -> None:
        for row in (*removed.get("settings", ()), *added.get("settings", ())):
            if row[0] == key:
                row[1] = converted(row[1])

    for (value,) in connection.execute("SELECT value FROM settings WHERE key = ?", (key,)).fetchall():
        connection.execute("UPDATE settings SET value = ? WHERE key = ?", (converted(value), key))
    _convert_steps(connection, convert)


def _convert_steps(connection: Connection, convert: Callable[[Side, Side], None]) -> None:
    """Let `convert` change both sides of each undo step in place. One step at a time is in memory."""
    for (id,) in connection.execute("SELECT id FROM steps ORDER BY id").fetchall():
        texts = connection.execute("SELECT removed, added FROM steps WHERE id = ?", (id,)).fetchone()
        removed, added = map(json.loads, texts)
        convert(removed, added)
        update = "UPDATE steps SET removed = ?, added = ? WHERE id = ?"
        connection.execute(update, (json.dumps(removed), json.dumps(added), id))
