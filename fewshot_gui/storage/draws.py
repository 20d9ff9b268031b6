"""The rows of audits and random samples. They are outside the undo history, so undo takes back only labels.

Undo must not refund an audit's error budget. A sample's row holds its whole population in a random order, and
the setting `samples` says how far it has been drawn.
"""

import json
import time
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items.audit import OPEN, STOPPED
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.settings import StoredSample
from fewshot_gui.storage.store import Store

MEMBER = np.dtype([("digest", "V16"), ("class", "<i2")])
"""A frozen prediction: an image, and an index into its audit's `class_ids`."""
FOUND = np.dtype([("digest", "V16"), ("class_id", "<i8"), ("count", "<i8")])
"""How many objects of a class had been found in an image when a sample of images was started."""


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


def read_order(store: Store, sample: StoredSample) -> NDArray[np.void]:
    """Return the digests of a sample's population, in order. Identical files repeat theirs."""
    found = store.database.rows("SELECT digests FROM samples WHERE id = ?", sample.id)
    with store.database.parsing():
        return np.frombuffer(found[0][0], "V16")


def add_sample(store: Store, order: NDArray[np.void]) -> StoredSample:
    """Store a population, and return its sample. Nothing refers to it until `put_sample`."""
    with store.transaction() as connection:
        row = int(time.time()), len(order), order.tobytes()
        (id,) = connection.execute("INSERT INTO samples VALUES (NULL, ?, ?, ?) RETURNING id", row).fetchone()
        (adapters,) = connection.execute("SELECT coalesce(max(id), 0) FROM adapters").fetchone()
    return StoredSample(id, [], store.state.last_serial, adapters)


def put_sample(store: Store, sample: StoredSample) -> None:
    """Store how far a sample has been drawn, and make it the newest."""
    with store.changing_settings() as settings:
        settings.samples = (*(other for other in settings.samples if other.id != sample.id), sample)


def write_found(store: Store, sample: StoredSample, records: NDArray[np.void]) -> None:
    store.put_blob(f"found before sample {sample.id}", records.tobytes())


def read_found(store: Store, sample: StoredSample) -> NDArray[np.void]:
    with store.database.parsing():
        return np.frombuffer(store.blob(f"found before sample {sample.id}") or b"", FOUND)
