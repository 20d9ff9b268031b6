"""Keeps the window's snapshot of one project up to date, and keeps the last one for the next opening."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fewshot_gui.backbones import Framing
from fewshot_gui.engine.messages import ToWindow, Update, VisibleRows, VisibleUpdate
from fewshot_gui.engine.saved_snapshot import (
    load_scan,
    load_snapshot,
    project_version,
    save_scan,
    save_snapshot,
    scan_version,
)
from fewshot_gui.index.location import project_file_for
from fewshot_gui.index.runner import Runner
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items.predictions import Answers
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import InspectionSummary, moved_classes
from fewshot_gui.locations import resolved
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.project import open_pipeline
from fewshot_gui.project.snapshot import embedding_status, stored_answers, take_snapshot, with_new_answers

_IDLE_SECONDS = 10
_SHORTEST_INTERVAL = 0.25  # seconds between updates that only bring more embeddings
_INTERVAL_PER_IMAGE = 2e-6
_WORTH_REMEMBERING = 20_000  # files; fewer are scanned in a moment


class Publisher:
    """Knows what the window holds, and sends it what has changed."""

    def __init__(
        self, send: Callable[[ToWindow], None], project: int, listing: int, shown: Snapshot | None
    ) -> None:
        """`project` and `listing` are the serial numbers of the opening and of the rows that are `shown`."""
        self.listing, self.sent = listing, shown
        self._send, self._project = send, project
        self._visible: VisibleRows | None = None
        self._sent_version: object = None
        self._sent_time = 0.0
        self._was_prepared = False  # at the last update
        self._saved: Snapshot | None = None
        self._saved_scan: int | None = None  # its `scan_version`
        self._shown_answers: Answers | None = None  # while the window has the scores of the last opening

    def is_current(self, pipeline: Pipeline, listing: int) -> bool:
        """Return whether the rows of the listing with this serial number are still the project's."""
        return bool(self.sent and listing == self.listing and pipeline.images.items is self.sent.listing)

    def is_due(self, pipeline: Pipeline) -> bool:
        """Return whether the background work has brought enough for an update."""
        images = pipeline.images
        interval = max(_SHORTEST_INTERVAL, _INTERVAL_PER_IMAGE * len(images.items))
        is_awaited = images.source.is_reading_screen or not self._was_prepared
        if len(images.indexer.queue) and not is_awaited and time.monotonic() < self._sent_time + interval:
            return False
        same_status = self.sent and self.sent.reading == embedding_status(pipeline)
        same_outlines = self.sent and self.sent.outline_version == pipeline.outlines.version
        return not (same_status and same_outlines) or self._sent_version != pipeline.version

    def set_visible(self, pipeline: Pipeline, visible: VisibleRows) -> None:
        if self.is_current(pipeline, visible.listing):
            self._visible = visible
            pipeline.images.indexer.prioritise(visible.rows)

    def reopen(self, target: Path, runner: Runner) -> Pipeline | None:
        """Show a project, or a folder's, as it last was, and open it. Return None if that was not kept."""
        shown = self.sent or load_snapshot(
            project_file_for(resolved(target)) if target.is_dir() else resolved(target)
        )
        if shown is None:
            return None
        sending = None
        if self.sent is None:  # sending lasts until the window has started, so the project opens meanwhile
            self.listing, self.sent = self.listing + 1, shown
            update = Update(self._project, self.listing, changed_fields(None, shown), None, 0)
            sending = runner.submit("Sending the last view", lambda _: self._send(update))
        try:
            pipeline = open_pipeline(
                shown.file, lambda folder: load_scan(shown, folder) or scan_if_there(folder)
            )
        finally:
            if sending:
                sending.result()
        images = pipeline.images
        if images.files.scan.remembered:
            self._saved_scan = scan_version(shown)
        if shown.listing.lists_the_same(images.items):
            self.sent = dataclasses.replace(shown, listing=images.items)
            self._shown_answers = stored_answers(pipeline)
        return pipeline

    def send_answers(self, pipeline: Pipeline) -> None:
        """Send what edits have changed, while the model is loading. The other rows keep their scores."""
        old, shown = self.sent, self._shown_answers
        if old and shown and self._fits(pipeline, self.listing):
            self._shown_answers = stored_answers(pipeline)
            self.sent = with_new_answers(pipeline, old, self._shown_answers.differing_rows(shown))
            self._send(Update(self._project, self.listing, changed_fields(old, self.sent), None, 0))

    def send_visible(self, pipeline: Pipeline) -> None:
        """Send the predictions of the rows on screen, ahead of the rest."""
        visible = self._visible
        if visible and self._fits(pipeline, visible.listing):
            predictions = pipeline.results().predictions_of(visible.rows)
            self._send(VisibleUpdate(self._project, visible.rows, predictions))

    def send_update(self, pipeline: Pipeline) -> None:
        old, new = self.sent, take_snapshot(pipeline)
        relisted = old is None or old.listing is not new.listing
        if relisted:
            self.listing += 1
        moved = old.listing.rows_in(new.listing) if old and relisted else None
        changed = count_changed_predictions(old, new) if old else 0
        self._send(Update(self._project, self.listing, changed_fields(old, new), moved, changed))
        self.sent, self._sent_version, self._sent_time = new, pipeline.version, time.monotonic()
        self._was_prepared = pipeline.predictor.prepared is not None

    def save_if_idle(self, pipeline: Pipeline, runner: Runner) -> None:
        sent, idle = self.sent, time.monotonic() > self._sent_time + _IDLE_SECONDS
        is_new = sent is not self._saved and self._sent_version == pipeline.version
        if sent and is_new and idle and pipeline.predictor.prepared:
            self._saved = sent
            version = project_version(sent.file)
            runner.submit("Saving the view", lambda _: self.save(sent, version))

    def save(self, snapshot: Snapshot, version: int) -> None:
        """Keep a snapshot for the next opening, and its scan too if that is large, new and all read."""
        save_snapshot(snapshot, version)
        is_large = len(snapshot.listing.files.scan.paths) >= _WORTH_REMEMBERING
        if is_large and not snapshot.reading.progress and scan_version(snapshot) != self._saved_scan:
            save_scan(snapshot)
            self._saved_scan = scan_version(snapshot)

    def _fits(self, pipeline: Pipeline, listing: int) -> bool:
        """Return whether new predictions can go among the window's: same rows, classes and rule."""
        sent = self.sent
        if not (sent and self.is_current(pipeline, listing)):
            return False
        results = pipeline.results()
        names = [class_.name for class_ in sent.classes]
        return results.classes == names and isinstance(sent.predictions, results.rule)


def changed_fields(old: Snapshot | None, new: Snapshot) -> dict[str, Any]:
    """Return the fields of `new` that differ from those of `old`. Large ones are compared by identity."""
    return {
        field.name: getattr(new, field.name)
        for field in dataclasses.fields(new)
        if old is None or not _same(getattr(old, field.name), getattr(new, field.name))
    }


def _same(one: object, other: object) -> bool:
    return one is other or (isinstance(one, str | float | Framing | InspectionSummary) and one == other)


def count_changed_predictions(old: Snapshot, new: Snapshot) -> int:
    """Return how many of the model's labels differ in the new snapshot."""
    if old.listing is not new.listing or old.predictions is new.predictions:
        return 0
    return int(new.predictions.changes_since(old.predictions, moved_classes(old.classes, new.classes)).sum())
