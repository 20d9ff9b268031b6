"""Compares two snapshots, in the engine, so that the window never goes through a whole folder for it."""

import dataclasses
from typing import Any

import numpy as np

from fewshot_gui.engine.records import (
    NO_CLASS,
    ClassSummary,
    Framing,
    Listing,
    Mark,
    Rows,
    Snapshot,
    Status,
    not_asked,
)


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
    rows = {path: row for row, path in enumerate(new.paths)}
    return np.fromiter((rows.get(path, -1) for path in old.paths), np.int64, len(old.paths))


def moved_classes(old: tuple[ClassSummary, ...], new: tuple[ClassSummary, ...]) -> list[int]:
    """Return the new index of each old class, or NO_CLASS. A class that was renamed keeps its place."""
    places = {each.name: index for index, each in enumerate(new)}
    renamed = len(old) == len(new)
    return [places.get(each.name, index if renamed else NO_CLASS) for index, each in enumerate(old)]


def count_changed_predictions(old: Snapshot, new: Snapshot) -> int:
    """Return how many images that no person labelled have another class in the new snapshot.

    With several labels an image, it is how many of the model's answers have changed.
    """
    if old.listing is not new.listing or old.predictions is new.predictions:
        return 0
    if old.multi_label and new.multi_label:
        marks = np.full_like(new.predictions.marks(), Mark.PENDING)
        for was, place in enumerate(moved_classes(old.classes, new.classes)):
            if place != NO_CLASS:
                marks[:, place] = old.predictions.of_class(was)[0]
        flipped = (marks == Mark.PREDICTED) != (new.predictions.marks() == Mark.PREDICTED)
        return int(np.count_nonzero(flipped & not_asked(marks) & not_asked(new.predictions.marks())))
    gone = NO_CLASS - 1
    places = [gone if place == NO_CLASS else place for place in moved_classes(old.classes, new.classes)]
    before = np.array([*places, NO_CLASS], np.int16)[old.predictions.label]
    by_model = (old.predictions.status != Status.CONFIRMED) & (new.predictions.status != Status.CONFIRMED)
    return int(np.count_nonzero(by_model & (before != new.predictions.label)))
