"""The rows of audits. They are outside the undo history, because undo must not refund the error budget."""

import json
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.audit import OPEN, STOPPED
from fewshot_gui.storage.database import Database

MEMBER = np.dtype([("digest", "V16"), ("class", "<i2")])
"""A frozen prediction: an image, and an index into its audit's `class_ids`."""


class StoredAudit(NamedTuple):
    id: int
    target: float
    label: str | None
    min_confidence: float
    size: int
    attempt: int
    right: int
    wrong: int
    outcome: str
    class_ids: list[int]  # of the classes in order when it began, or 0 for one with no member


def read_audits(database: Database, last: int = -1) -> list[StoredAudit]:
    """Return every audit or the `last` few, the oldest first."""
    rows = database.rows("SELECT * FROM audits ORDER BY id DESC LIMIT ?", last)
    return [StoredAudit._make([*row, json.loads(ids)]) for *row, ids in reversed(rows)]


def read_members(database: Database, audit: StoredAudit, first: int = 0, count: int = 0) -> NDArray[np.void]:
    """Return `count` of an audit's members, or all, in the order of asking."""
    span = first * MEMBER.itemsize + 1, (count or audit.size) * MEMBER.itemsize
    ((data,),) = database.rows(
        "SELECT substr(data, ?, ?) FROM audit_members WHERE audit = ?", *span, audit.id
    )
    return np.frombuffer(data or b"", MEMBER)


def add_audit(connection: Connection, audit: StoredAudit, members: NDArray[np.void]) -> None:
    """Store a new audit, and stop the one that is open."""
    connection.execute("UPDATE audits SET outcome = ? WHERE outcome = ?", (STOPPED, OPEN))
    row = *audit[:-1], json.dumps(audit.class_ids)
    connection.execute("INSERT INTO audits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    connection.execute("INSERT INTO audit_members VALUES (?, ?)", (audit.id, members.tobytes()))


def update_audit(connection: Connection, id: int, right: int, wrong: int, outcome: str) -> None:
    query = "UPDATE audits SET right_count = ?, wrong_count = ?, outcome = ? WHERE id = ?"
    connection.execute(query, (right, wrong, outcome, id))
