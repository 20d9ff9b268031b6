"""Keeps the window's snapshot of one project up to date, and keeps the last one for the next opening."""

import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fewshot_gui.backbones import Framing
from fewshot_gui.engine.messages import ToWindow, Update, VisibleRows, VisibleUpdate
from fewshot_gui.engine.saved_snapshot import load_snapshot, project_version, save_snapshot
from fewshot_gui.index.location import project_file_for
from fewshot_gui.index.runner import Runner
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.summaries import InspectionSummary, moved_classes
from fewshot_gui.locations import resolved
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.snapshot import embedding_status, take_snapshot

_IDLE_SECONDS = 10
_SHORTEST_INTERVAL = 0.25  # seconds between updates that only bring more embeddings
_INTERVAL_PER_IMAGE = 2e-6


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

    def send_saved(self, target: Path) -> None:
        """Show a project, or a folder's, as it last was, if that has been kept."""
        file = project_file_for(resolved(target)) if target.is_dir() else resolved(target)
        saved = load_snapshot(file)
        if saved:
            self.listing, self.sent = self.listing + 1, saved
            self._send(Update(self._project, self.listing, changed_fields(None, saved), None, 0))

    def send_visible(self, pipeline: Pipeline) -> None:
        """Send the predictions of the rows on screen, ahead of the rest."""
        sent, visible = self.sent, self._visible
        if not (sent and visible and self.is_current(pipeline, visible.listing)):
            return
        # The window reads a predicted class as an index into the classes that it already has.
        if [class_.name for class_ in pipeline.images.classes] == [class_.name for class_ in sent.classes]:
            predictions = pipeline.results().predictions_of(visible.rows)
            if type(predictions) is type(sent.predictions):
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
            runner.submit("Saving the view", lambda _: save_snapshot(sent, version))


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
