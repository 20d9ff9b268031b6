"""A project at one moment, as the window and the exports see it. It pickles quickly, and needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Framing
from fewshot_gui.images import LeftOut
from fewshot_gui.items import Floats, ItemKind, ItemTable
from fewshot_gui.items.classes import keys_of, words_for
from fewshot_gui.items.outline import BorderRule
from fewshot_gui.prediction.predictions import Predictions
from fewshot_gui.progress import Progress
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.features import features_in_use
from fewshot_gui.project.inspection_views import InspectionSummary, summarise
from fewshot_gui.project.metadata import pixel_size
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.preparation import ADAPTING, SHARPENING
from fewshot_gui.project.tag_table import TagSummary
from fewshot_gui.sequences import Sequences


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
    multi_label: bool
    framing: Framing
    reads_words: bool
    adapted: bool
    listing: ItemTable
    captured: NDArray[np.float64]  # [N] seconds since 1970 on the camera's clock, or NaN
    sequences: Sequences | None  # in a camera-trap project
    presence: Floats | None  # [N] how surely a fixed camera's frame shows something, or NaN
    empty_class: int | None  # the index of the class that means that nothing is there
    metadata: tuple[str, ...]  # the names of the imported columns; a new object when their values change
    features: tuple[str, ...]  # the columns that the classifier uses
    pixel_size: float | None  # in micrometres
    image_status: NDArray[np.int8] | None  # in a project of objects: the `ImageStatus` of `listing.files`
    is_outlining: bool  # whether the model outlines the objects
    outline_version: str  # differs when outlines have changed, and is empty while there are none
    border: BorderRule
    classes: tuple[ClassSummary, ...]
    tags: tuple[TagSummary, ...]
    predictions: Predictions
    confidence_is_tested: bool  # against enough answers to be shown as a number
    unreadable: Mapping[int, str]  # the reason, by row
    unknown_above: float  # the novelty above which an image is unknown
    inspection: InspectionSummary | None  # if a class is normal
    edited: frozenset[int]  # rows whose file has changed since a person labelled it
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

    def tag_named(self, name: str | None) -> TagSummary | None:
        return next((tag for tag in self.tags if tag.name == name), None)

    def unused_files(self) -> list[LeftOut]:
        """Return the unreadable images, then what the scan left out."""
        unreadable = (LeftOut(self.listing.paths[row], why) for row, why in sorted(self.unreadable.items()))
        return [*unreadable, *self.listing.left_out]


def embedding_status(pipeline: Pipeline) -> EmbeddingStatus:
    images = pipeline.images
    queue, progress = images.indexer.queue, images.progress or pipeline.inspector.progress
    # After a change of model or method, preparing starts only with the next poll.
    due = not (pipeline.predictor.prepared or pipeline.problem) and (images.items.slots >= 0).any()
    if progress is None and (due or pipeline.predictor.preparing):
        progress = Progress("Preparing", 0, 0)
    left = queue.seconds_left() if progress and progress.task == "Reading" else None  # it knows no other task
    problem = pipeline.problem or pipeline.runner.problem
    running = [name for name in (SHARPENING, ADAPTING) if pipeline.runner.running(name)]
    background = Progress(running[0], 0, 0) if running else pipeline.outlines.progress
    status = EmbeddingStatus(progress, left or None, pipeline.runner.paused, problem, background)
    behind = pipeline.reading_behind
    if behind is None:
        return status
    return replace(
        status,
        background=behind.progress or background,
        awaits_second_trunk=True,
        megabytes_to_ask_for=0 if pipeline.may_download else behind.megabytes_to_ask_for,
        second_trunk_problem=behind.problem,
    )


def take_snapshot(pipeline: Pipeline) -> Snapshot:
    results, store, images, choice = pipeline.results(), pipeline.store, pipeline.images, pipeline.choice
    return Snapshot(
        file=store.database.file,
        folder=images.items.folder,
        kind=pipeline.kind,
        model=choice.model,
        method=choice.method,
        multi_label=store.state.multi_label,
        framing=choice.framing,
        reads_words=pipeline.model.reads_words,
        adapted=choice.adapters is not None,
        listing=images.items,
        captured=images.items.captured,
        sequences=results.sequences,
        presence=results.presence,
        empty_class=store.state.empty_index,
        metadata=pipeline.metadata.imported,
        features=features_in_use(store.state, pipeline.metadata),
        pixel_size=pixel_size(store.state),
        image_status=images.source.file_status,
        is_outlining=pipeline.outlines.uses_model,
        outline_version=pipeline.outlines.version,
        border=store.state.settings.border,
        classes=images.classes,
        tags=images.tags,
        predictions=results.predictions,
        confidence_is_tested=results.fit is not None and results.fit.correction.is_tested,
        unreadable=dict(images.items.errors),
        unknown_above=results.unknown_above,
        inspection=summarise(results),
        edited=images.answers.edited,
        reading=embedding_status(pipeline),
        undo=store.next_title(back=True),
        redo=store.next_title(back=False),
    )
