"""The animals in a camera-trap project's frames, as the tables and the plot of activity count them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.index.catalog import Catalog
from fewshot_gui.prediction.predictions import Labels, Mask
from fewshot_gui.sequences import Sequences
from fewshot_gui.sequences.records import DEFAULT_INDEPENDENCE, Numbers, Records, by_hour, independent_records
from fewshot_gui.storage.state import State


@dataclass(frozen=True, eq=False)
class Sightings:
    """One entry for each label of a frame, apart from those of the empty class."""

    labels: Labels
    station: NDArray[np.int32]
    time: NDArray[np.float64]

    @classmethod
    def of(cls, sequences: Sequences, labels: Labels, empty_class: int | None, counted: Mask) -> Self:
        """Take the labels of the `counted` frames, all of which have a station and a time."""
        kept = counted[labels.rows] & (labels.classes != empty_class)
        labels = Labels._make(column[kept] for column in labels)
        return cls(labels, sequences.station[labels.rows], sequences.time[labels.rows])

    def records(self, minutes: float = DEFAULT_INDEPENDENCE, *, since_last_sighting: bool = False) -> Records:
        return independent_records(
            self.station, self.labels.classes, self.time, minutes, since_last_sighting=since_last_sighting
        )

    def by_hour(self, records: Records, class_count: int) -> Numbers:
        """Return each class's records in each hour of the day, shape [C, 24]."""
        return by_hour(self.labels.classes[records.first], self.time[records.first], class_count)


def individuals(state: State, catalog: Catalog, rows: Iterable[int], names: Iterable[str]) -> list[int]:
    """Return the count that a person gave for each pair of a row and a class or a group, or 0."""
    counts = []
    for row, name in zip(rows, names, strict=True):
        image = state.image_with.get(catalog.digest(row)) or state.image_at.get(catalog.paths[row], 0)
        own = ((state.classes[id], each.count or 0) for id, each in state.answers.get(image, {}).items())
        counts.append(sum(count for each, count in own if name in (each.name, each.parent)))
    return counts
