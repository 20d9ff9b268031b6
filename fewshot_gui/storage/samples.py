"""The rows of random samples. They are outside the undo history, so that undo takes back only labels.

A row holds its whole population in a random order, and the setting `samples` says how far it has been drawn.
"""

import time

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.storage.settings import StoredSample
from fewshot_gui.storage.store import Store

FOUND = np.dtype([("digest", "V16"), ("class_id", "<i8"), ("count", "<i8")])
"""How many objects of a class had been found in an image when a sample of images was started."""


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
