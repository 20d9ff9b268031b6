"""A project at one moment, as the window and the exports see it. It pickles quickly."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Floats, ImageStatus, ItemKind, ItemTable, LeftOut, Rows, Status
from fewshot_gui.items.classes import keys_of, words_for
from fewshot_gui.items.framing import Framing
from fewshot_gui.items.outline import BorderRule
from fewshot_gui.items.predictions import Predictions
from fewshot_gui.items.sequences import Sequences
from fewshot_gui.items.summaries import ClassSummary, InspectionSummary, TagSummary
from fewshot_gui.progress import Progress


@dataclass(frozen=True)
class EmbeddingStatus:
    """How far the background embedding has come."""

    progress: Progress | None  # None when there is nothing left to do
    seconds_left: float | None
    paused: bool
    problem: str | None  # why embedding cannot go on, such as a trunk that could not be downloaded
    background: Progress | None = None  # work at low priority, while the results can be used
    awaits_second_trunk: bool = False  # the model's first trunk sorts the folder alone meanwhile
    megabytes_to_ask_for: int = 0  # the download of the second trunk, until the user agrees to it
    second_trunk_problem: str | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A project at one moment. A field that has not changed since the last one is the same object."""

    file: Path
    folder: Path
    kind: ItemKind
    model: str
    method: str
    is_metric: bool  # the method's distances are lengths, so `unknown_above` is a distance
    multi_label: bool
    framing: Framing
    reads_words: bool
    adapted: bool
    listing: ItemTable
    captured: NDArray[np.float64]  # [N] seconds since 1970 on the camera's clock, or NaN
    sequences: Sequences  # like `captured`, columns of the listing that change while its rows stay
    presence: Floats | None  # [N] how surely a fixed camera's frame shows something, or NaN
    empty_class: int | None  # the index of the class that means that nothing is there
    metadata: tuple[str, ...]  # the names of the imported columns; a new object when their values change
    features: tuple[str, ...]  # the columns that the classifier uses
    pixel_size: float | None  # in micrometres
    image_status: NDArray[np.int8]  # the `ImageStatus` of `listing.files`; one that needs no search is done
    is_outlining: bool  # whether the model outlines the objects
    outline_version: str  # differs when outlines have changed, and is empty while there are none
    border: BorderRule
    classes: tuple[ClassSummary, ...]
    tags: tuple[TagSummary, ...]
    predictions: Predictions
    confidence_is_tested: bool  # against enough answers to be shown as a number
    unreadable: Mapping[int, str]  # the reason, by row
    unknown_above: float  # the novelty above which an image is unknown
    default_unknown_above: float  # until the user moves it
    inspection: InspectionSummary | None  # if a class is normal
    edited: frozenset[int]  # rows whose file has changed since a person labelled it
    replaced: Mapping[int, tuple[str, ...]]  # those that now show another picture, with the classes they had
    reading: EmbeddingStatus
    undo: str | None  # the title of the step that undo would take back
    redo: str | None

    @property
    def is_taught(self) -> bool:
        """Whether some class has an example, or words that the model can read."""
        return any(
            summary.examples or (self.reads_words and words_for(summary.name, summary.description))
            for summary in self.classes
        )

    @cached_property
    def keys(self) -> dict[str, str]:
        """The key of each class and tag that has one, by name."""
        class_keys = {summary.name: summary.key for summary in self.classes}
        return keys_of(class_keys, {tag.name: tag.key for tag in self.tags})

    @cached_property
    def keyed(self) -> dict[str, str]:
        """The name of the class or tag, by key."""
        return {key: name for name, key in self.keys.items()}

    def class_index(self, name: str | None) -> int | None:
        return next((index for index, class_ in enumerate(self.classes) if class_.name == name), None)

    def tag_named(self, name: str | None) -> TagSummary | None:
        return next((tag for tag in self.tags if tag.name == name), None)

    def unused_files(self) -> list[LeftOut]:
        """Return the unreadable images, then what the scan left out."""
        unreadable = (LeftOut(self.listing.paths[row], why) for row, why in sorted(self.unreadable.items()))
        return [*unreadable, *self.listing.left_out]


def unfinished_files(snapshot: Snapshot) -> Rows:
    """Return the readable files that may hold objects which have no box: those that are not marked as done.

    Confirming every found object does not finish a file, since a missed object is in no crop.
    """
    unfinished = snapshot.image_status != ImageStatus.DONE
    unfinished[snapshot.listing.file_rows[snapshot.predictions.status >= Status.UNREADABLE]] = False
    return np.flatnonzero(unfinished)
