"""What a project remembers so that no exported model has learned from an exported validation split."""

import numpy as np

from fewshot_gui.items import Rows
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.storage.rows import split_digests
from fewshot_gui.storage.store import optional_write

_HELD_OUT, _LEARNED = "validation split", "learned by exported model"


def held_out_digests(pipeline: Pipeline) -> set[bytes]:
    """Return the digests of the images or objects in the last validation split."""
    return _read_digests(pipeline, _HELD_OUT)


def learned_digests(pipeline: Pipeline) -> set[bytes]:
    """Return the digests of the images or objects that the last exported model learned from."""
    return _read_digests(pipeline, _LEARNED)


def digests_of(pipeline: Pipeline, row: int) -> set[bytes]:
    """Return the digests by which a split may name a row: its own, and that of its file."""
    items = pipeline.images.items
    return set(filter(None, [items.digest(row), items.files.digest(items.file_row(row))]))


def answered_rows_among(pipeline: Pipeline, digests: set[bytes]) -> Rows:
    """Return the rows that a person has answered, and that these digests name."""
    rows = np.unique(pipeline.images.answers.examples["row"]).tolist() if digests else []
    return np.array([row for row in rows if row >= 0 and digests_of(pipeline, row) & digests], np.int64)


def adapted_on(pipeline: Pipeline, digests: set[bytes]) -> bool:
    """Return whether the adapted weights in use may have learned from these images."""
    adapters = pipeline.choice.adapters
    if not (adapters and digests):
        return False
    is_older_than_split = adapters <= pipeline.store.state.settings.validation_adapters
    return is_older_than_split or not digests <= held_out_digests(pipeline)


def remember_held_out(pipeline: Pipeline, digests: set[bytes]) -> None:
    with optional_write():
        if pipeline.choice.adapters and not digests <= held_out_digests(pipeline):
            with pipeline.store.changing_settings() as settings:
                settings.validation_adapters = pipeline.choice.adapters
        pipeline.store.put_blob(_HELD_OUT, b"".join(sorted(digests)))


def remember_learned(pipeline: Pipeline, digests: set[bytes]) -> None:
    with optional_write():
        pipeline.store.put_blob(_LEARNED, b"".join(sorted(digests)))


def _read_digests(pipeline: Pipeline, name: str) -> set[bytes]:
    return set(split_digests(pipeline.store.blob(name) or b""))
