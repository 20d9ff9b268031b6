"""Compares two snapshots, in the engine, so that the window never goes through a whole folder for it."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Framing
from fewshot_gui.index.listing import Listing, Paths
from fewshot_gui.prediction.predictions import NO_CLASS, Rows
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.snapshot import Snapshot

_MULTIPLIERS = np.random.default_rng(0).integers(2**64, size=4, dtype=np.uint64) | np.uint64(1)


def changed_fields(old: Snapshot | None, new: Snapshot) -> dict[str, Any]:
    """Return the fields of `new` that differ from those of `old`. Large ones are compared by identity."""
    return {
        field.name: getattr(new, field.name)
        for field in dataclasses.fields(new)
        if old is None or not _same(getattr(old, field.name), getattr(new, field.name))
    }


def _same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, str | float | Framing) and one == other)


def moved_rows(old: Listing, new: Listing) -> Rows:
    """Return the new row of each old row, or -1."""
    if old.objects is None and new.objects is None:
        return _moved_paths(old.paths, new.paths)
    if old.objects is None or new.objects is None or not len(new.paths):
        return np.full(len(old.paths), -1)
    files = old.objects.file_rows
    if old.files is not new.files:
        files = _moved_paths(old.files, new.files)[files].astype(np.int32)
    before, now = _keys(files, old.objects.boxes), _keys(new.objects.file_rows, new.objects.boxes)
    order = now.argsort(kind="stable")
    rows = order[now[order].searchsorted(before).clip(max=len(now) - 1)]
    return np.where(now[rows] == before, rows, -1)


def _moved_paths(old: Paths, new: Paths) -> Rows:
    if old.same_as(new):
        return np.arange(len(old))
    return np.fromiter(_places(old, new), np.int64, len(old))


def _places(old: Paths, new: Paths) -> Iterator[int]:
    """Yield the place of each old path among the new, or -1. Both are sorted."""
    later = iter(new)
    row, candidate = 0, next(later, None)
    for path in old:
        while candidate is not None and candidate < path:
            row, candidate = row + 1, next(later, None)
        yield row if candidate == path else -1


def _keys(files: NDArray[np.int32], boxes: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return each object's file, then a hash of its box. They are nearly in order, and so sort quickly."""
    hashes = (boxes.view(np.uint64) >> np.uint64(11)) @ _MULTIPLIERS >> np.uint64(24)
    keys: NDArray[np.int64] = files.astype(np.int64) << 40 | hashes.astype(np.int64)
    return keys


def moved_classes(old: tuple[ClassSummary, ...], new: tuple[ClassSummary, ...]) -> list[int]:
    """Return the new index of each old class, or NO_CLASS. A class that was renamed keeps its place."""
    places = {each.name: index for index, each in enumerate(new)}
    renamed = len(old) == len(new)
    return [places.get(each.name, index if renamed else NO_CLASS) for index, each in enumerate(old)]


def count_changed_predictions(old: Snapshot, new: Snapshot) -> int:
    """Return how many of the model's labels differ in the new snapshot."""
    if old.listing is not new.listing or old.predictions is new.predictions:
        return 0
    return int(new.predictions.changes_since(old.predictions, moved_classes(old.classes, new.classes)).sum())
