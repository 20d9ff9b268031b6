"""What a project file keeps of its model's work, so that it judges alike when its folder or cache is gone.

Each value is a few arrays, stored outside the undo history with the key of the model that made them.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fewshot_gui.backbones import Embeddings
from fewshot_gui.images import digest
from fewshot_gui.methods.confidence import TestedPredictions
from fewshot_gui.prediction.training_set import Slots
from fewshot_gui.storage.store import Store, optional_write

OWN_SPACE = "space"
BORROWED_SPACE = "borrowed space"
_EXAMPLES = "example embeddings"
_FEATURES = "example features"
_NORMAL = "normal model"
_TESTED = "tested predictions"

_MOST_EMBEDDING_BYTES = 48_000_000  # about 7,000 examples. Any others are read from their copies.

Arrays = Mapping[str, NDArray[Any]]


def read_space(store: Store, name: str, model_key: str) -> bytes | None:
    """Return a space as `PreparedFolder.dump_space` gave it."""
    arrays = _read(store, name, model_key)
    return arrays["space"].tobytes() if "space" in arrays else None


def write_space(store: Store, name: str, model_key: str, space: bytes, version: bytes = b"") -> None:
    _write(store, name, model_key, {"space": np.frombuffer(space, np.uint8)}, version)


def has_space(store: Store, model_key: str, version: bytes) -> bool:
    """Return whether the project's own space was last written with this version."""
    return _is_written(store, OWN_SPACE, model_key, version)


def read_example_slots(store: Store, model_key: str, embeddings: Embeddings) -> dict[bytes, int]:
    """Put the examples' kept embeddings in the cache, and return their slots by the digest of the item.

    The cache gets each under the hash of its own numbers, so a project file cannot speak for an image.
    """
    arrays = _read(store, _EXAMPLES, model_key)
    if not len(arrays.get("embeddings", ())):
        return {}
    keys = np.array([digest(row.tobytes()) for row in arrays["embeddings"]], "V16")
    slots = embeddings.extend(keys, arrays["embeddings"])
    return dict(zip(_digests(arrays), slots.tolist(), strict=True))


def write_example_embeddings(
    store: Store, model_key: str, embeddings: Embeddings, slots_by_item: Mapping[bytes, int]
) -> None:
    slots: Slots = np.array(list(slots_by_item.values()), np.int64)
    version = b"".join(slots_by_item) + embeddings.digests(slots).tobytes()
    if _is_written(store, _EXAMPLES, model_key, version):
        return
    count = _MOST_EMBEDDING_BYTES // max(embeddings.load_views(slots[:1]).nbytes, 1)
    views = embeddings.load_views(slots[:count])
    arrays: Arrays = {
        "digests": _as_array(list(slots_by_item)[:count]),
        "embeddings": views.reshape(len(views), views.shape[1] * views.shape[2]),
    }
    _write(store, _EXAMPLES, model_key, arrays, version)


def read_example_features(store: Store, names: Sequence[str]) -> dict[bytes, NDArray[np.float64]]:
    """Return the examples' values in these columns, by the digest of the item."""
    arrays = _read(store, _FEATURES, repr(names))
    return dict(zip(_digests(arrays), arrays["values"], strict=True)) if arrays else {}


def write_example_features(
    store: Store, names: Sequence[str], values: Mapping[bytes, NDArray[np.float64]]
) -> None:
    if values:
        arrays: Arrays = {"digests": _as_array(list(values)), "values": np.stack(list(values.values()))}
        _write_if_changed(store, _FEATURES, repr(names), arrays)


def read_tested(store: Store, model_key: str) -> TestedPredictions:
    arrays = _read(store, _TESTED, model_key)
    if "novelty" not in arrays:
        return TestedPredictions.none()
    return TestedPredictions(**{**arrays, "digests": np.array(_digests(arrays), "V16")})


def write_tested(store: Store, model_key: str, tested: TestedPredictions) -> None:
    if len(tested.digests):
        arrays = {**tested._asdict(), "digests": _as_array(tested.digests.tolist())}
        _write_if_changed(store, _TESTED, model_key, arrays)


def read_normal_model(store: Store, key: str) -> Arrays:
    """Return what `NormalModel.arrays` gave for the examples that the key stands for, if anything."""
    return _read(store, _NORMAL, key)


def write_normal_model(store: Store, key: str, arrays: Arrays) -> None:
    _write_if_changed(store, _NORMAL, key, arrays)


def _read(store: Store, name: str, key: str) -> Arrays:
    """Return the arrays that were stored with this key. Damaged ones count as absent."""
    data = store.blob(name) or b""
    key_digest, checksum, content = data[:16], data[16:32], data[32:]
    if key_digest == digest(key.encode()) and checksum == digest(content):
        with suppress(SafetensorError):
            return load(content)
    return {}


def _write(store: Store, name: str, key: str, arrays: Arrays, version: bytes) -> None:
    """Store arrays. A small value beside them says what they were made from, which is quicker to read."""
    content = save({field: np.ascontiguousarray(array) for field, array in arrays.items()})
    with optional_write():
        store.put_blobs(
            {
                name: digest(key.encode()) + digest(content) + content,
                f"{name} version": digest(key.encode() + version),
            }
        )


def _write_if_changed(store: Store, name: str, key: str, arrays: Arrays) -> None:
    version = b"".join(array.tobytes() for array in arrays.values())
    if not _is_written(store, name, key, version):
        _write(store, name, key, arrays, version)


def _is_written(store: Store, name: str, key: str, version: bytes) -> bool:
    return store.blob(f"{name} version") == digest(key.encode() + version)


def _as_array(digests: Sequence[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, 16)


def _digests(arrays: Arrays) -> list[bytes]:
    return [row.tobytes() for row in arrays["digests"]]
