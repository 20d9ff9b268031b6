"""Takes the `Snapshot` of an open project."""

from dataclasses import replace

import numpy as np

from fewshot_gui.index.watcher import CHECKING
from fewshot_gui.items import Rows
from fewshot_gui.items.predictions import Answers
from fewshot_gui.items.snapshot import EmbeddingStatus, Snapshot
from fewshot_gui.items.summaries import InspectionSummary
from fewshot_gui.methods import method_card
from fewshot_gui.progress import Progress
from fewshot_gui.project.features import features_in_use
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.preparation import ADAPTING, SHARPENING
from fewshot_gui.project.results import Results


def embedding_status(pipeline: Pipeline) -> EmbeddingStatus:
    images = pipeline.images
    queue, progress = images.indexer.queue, images.progress or pipeline.inspector.progress
    # After a change of model or method, preparing starts only with the next poll.
    if progress is None and (pipeline.awaits_preparation or pipeline.predictor.preparing):
        progress = Progress("Preparing", 0, 0)
    left = queue.seconds_left() if progress and progress.task == "Reading" else None  # it knows no other task
    problem = pipeline.problem or pipeline.runner.problem
    running = [name for name in (SHARPENING, ADAPTING) if pipeline.runner.running(name)]
    if images.files.scan.remembered:
        running.insert(0, CHECKING)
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


def _former_classes(results: Results, rows: frozenset[int]) -> dict[int, tuple[str, ...]]:
    names: dict[int, tuple[str, ...]] = dict.fromkeys(rows, ())
    for row, index in zip(results.former_labels.rows.tolist(), results.former_labels.classes, strict=True):
        names[row] += (results.classes[index],)
    return names


def take_snapshot(pipeline: Pipeline) -> Snapshot:
    results, store, images, choice = pipeline.results(), pipeline.store, pipeline.images, pipeline.choice
    is_tested = results.fit is not None and results.fit.correction.is_tested
    return Snapshot(
        file=store.database.file,
        folder=images.items.folder,
        kind=pipeline.kind,
        model=choice.model,
        method=choice.method,
        is_metric=method_card(choice.method).metric,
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
        pixel_size=store.state.settings.pixel_size,
        image_status=images.source.file_status,
        is_outlining=pipeline.outlines.uses_model,
        outline_version=pipeline.outlines.version,
        border=store.state.settings.border,
        classes=images.classes,
        tags=images.tags,
        predictions=results.predictions,
        confidence_is_tested=is_tested and results.normal_class is None,  # an inspection's is only a rank
        unreadable=dict(images.items.errors),
        unknown_above=results.unknown_above,
        default_unknown_above=results.default_unknown_above,
        inspection=_inspection_summary(results),
        edited=images.answers.edited,
        replaced=_former_classes(results, images.answers.replaced),
        reading=embedding_status(pipeline),
        undo=store.next_title(back=True),
        redo=store.next_title(back=False),
    )


def _inspection_summary(results: Results) -> InspectionSummary | None:
    if results.normal_class is None:
        return None
    inspection = results.inspection
    if inspection is None:
        return InspectionSummary(results.normal_class, results.false_alarms)
    novelty = inspection.novelty(np.array(list(inspection.examples.defects), np.int64))
    defects, missed = int(np.count_nonzero(~np.isnan(novelty))), int(np.count_nonzero(novelty <= 1))
    good = len(inspection.examples.good)
    return InspectionSummary(results.normal_class, results.false_alarms, good, defects, missed)


def stored_answers(pipeline: Pipeline) -> Answers:
    return pipeline.images.answers.answers(pipeline.store.state)


def with_new_answers(pipeline: Pipeline, old: Snapshot, rows: Rows) -> Snapshot:
    """Return a snapshot after the answers of some rows have changed. The other rows keep their scores."""
    return replace(
        old,
        predictions=old.predictions.patched(rows, pipeline.results().predictions_of(rows)),
        classes=pipeline.images.classes,
        tags=pipeline.images.tags,
        undo=pipeline.store.next_title(back=True),
        redo=pipeline.store.next_title(back=False),
    )
