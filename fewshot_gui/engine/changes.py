"""Compares two snapshots, in the engine, so that the window never goes through a whole folder for it."""

import dataclasses
from typing import Any

from fewshot_gui.backbones import Framing
from fewshot_gui.prediction.predictions import NO_CLASS
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.snapshot import Snapshot


def changed_fields(old: Snapshot | None, new: Snapshot) -> dict[str, Any]:
    """Return the fields of `new` that differ from those of `old`. Large ones are compared by identity."""
    return {
        field.name: getattr(new, field.name)
        for field in dataclasses.fields(new)
        if old is None or not _same(getattr(old, field.name), getattr(new, field.name))
    }


def _same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, str | float | Framing) and one == other)


def moved_classes(old: tuple[ClassSummary, ...], new: tuple[ClassSummary, ...]) -> list[int]:
    """Return the new index of each old class, or NO_CLASS. A class that was renamed keeps its place."""
    places = {class_.name: index for index, class_ in enumerate(new)}
    renamed = len(old) == len(new)
    return [places.get(class_.name, index if renamed else NO_CLASS) for index, class_ in enumerate(old)]


def count_changed_predictions(old: Snapshot, new: Snapshot) -> int:
    """Return how many of the model's labels differ in the new snapshot."""
    if old.listing is not new.listing or old.predictions is new.predictions:
        return 0
    return int(new.predictions.changes_since(old.predictions, moved_classes(old.classes, new.classes)).sum())
