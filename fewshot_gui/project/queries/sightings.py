"""The animals in a camera-trap project, as every table and plot counts them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, ItemTable, Mark, Mask, Rows, is_guess, is_known
from fewshot_gui.items.camera_traps import TrapSettings, by_hour
from fewshot_gui.items.predictions import NO_CLASS, Labels, Marks, Predictions
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.shown import representative_frames
from fewshot_gui.sequences.records import Records, independent_records
from fewshot_gui.storage.state import State


@dataclass(frozen=True, eq=False)
class Sightings:
    """One entry for each species in each frame.

    A known label is a sighting, and so is every frame of a visit that a person has named. A visit in which
    no species is known is one sighting of the guess on its tile: its frames all get the time of the first.
    """

    rows: Rows
    classes: NDArray[np.int64]
    marks: Marks  # of the sighting, which may be known though the label of its frame is a guess
    confidence: Floats  # of a guess, and else NaN
    station: NDArray[np.int32]
    time: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        sequences: Sequences,
        predictions: Predictions,
        labels: Labels,
        blank_classes: Sequence[int],
        counted: Mask,
    ) -> Self:
        """Find the sightings in the `counted` frames, all of which are placed. Only `labels` are used."""
        visits = predictions.visit_answers
        labelled = is_known(labels.marks)
        rows = np.concatenate([labels.rows[labelled], visits.rows])
        classes = np.concatenate([labels.classes[labelled], visits.classes])
        marks = np.concatenate([labels.marks[labelled], np.full(len(visits.rows), Mark.CONFIRMED, np.int8)])
        kept = counted[rows] & ~np.isin(classes, blank_classes)
        rows, classes, marks = rows[kept], classes[kept], marks[kept]

        unchecked = counted & ~np.isin(sequences.number, sequences.number[rows]) & ~predictions.in_named_visit
        guessed, guesses, guessed_time = _tile_guesses(
            sequences, predictions, labels, blank_classes, unchecked
        )
        time = np.concatenate([sequences.time[rows], guessed_time])
        confidence = np.concatenate([np.full(len(rows), np.nan, np.float32), labels.probabilities[guesses]])
        marks = np.concatenate([marks, labels.marks[guesses]])
        rows, classes = np.concatenate([rows, guessed]), np.concatenate([classes, labels.classes[guesses]])
        order = np.lexsort((rows, sequences.time[rows], time))
        rows = rows[order]
        return cls(
            rows, classes[order], marks[order], confidence[order], sequences.station[rows], time[order]
        )

    def records(self, settings: TrapSettings) -> Records:
        return independent_records(
            self.station,
            self.classes,
            self.time,
            settings.independence,
            since_last_sighting=settings.since_last_sighting,
        )

    def by_hour(self, settings: TrapSettings, class_count: int) -> NDArray[np.int64]:
        """Return each class's records in each hour of the day, shape [C, 24]."""
        first = self.records(settings).first
        return by_hour(self.classes[first], self.time[first], class_count)


def _tile_guesses(
    sequences: Sequences, predictions: Predictions, labels: Labels, blank_classes: Sequence[int], frames: Mask
) -> tuple[Rows, Rows, NDArray[np.float64]]:
    """Return those of some frames whose tile shows a guessed species.

    For each, also return that guess as an entry of `labels`, and the time of its visit's first such frame.
    """
    rows = sequences.order[(frames & is_guess(predictions.status))[sequences.order]]
    numbers = sequences.number[rows]
    empty_class = blank_classes[0] if blank_classes else None
    tiles = representative_frames(predictions, rows, numbers, empty_class)
    is_on_tile = np.isin(labels.rows, tiles) & (labels.classes == predictions.label[labels.rows])
    entries = np.flatnonzero(is_on_tile & ~np.isin(labels.classes, blank_classes))
    entry_of_sequence = np.full(sequences.count, NO_CLASS)
    entry_of_sequence[sequences.number[labels.rows[entries]]] = entries
    rows = rows[entry_of_sequence[numbers] != NO_CLASS]
    _, first, place = np.unique(sequences.number[rows], return_index=True, return_inverse=True)
    return rows, entry_of_sequence[sequences.number[rows]], sequences.time[rows[first]][place]


def individuals(state: State, items: ItemTable, rows: Iterable[int], names: Iterable[str]) -> list[int]:
    """Return the count that a person gave for each pair of a row and a class or a group, or 0."""
    counts = []
    for row, name in zip(rows, names, strict=True):
        image = state.image_with.get(items.digest(row)) or state.image_at.get(items.paths[row], 0)
        count = 0
        for class_id, answer in state.current_answers(image).items():
            if name in (state.classes[class_id].name, state.classes[class_id].parent):
                count += answer.count or 0
        counts.append(count)
    return counts
