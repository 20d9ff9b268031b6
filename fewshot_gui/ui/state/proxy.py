"""The window's copy of the project that the engine runs."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QPoint, Signal
from PySide6.QtWidgets import QWidget

from fewshot_gui.engine.calls import Call, Cancelled, Reply
from fewshot_gui.engine.messages import Cancel, PathsAt, Update, VisibleRows, VisibleUpdate
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import Box, Rows, Status, counted
from fewshot_gui.items.predictions import NO_CLASS, is_open
from fewshot_gui.items.replies import Details
from fewshot_gui.items.shown import Shown
from fewshot_gui.items.snapshot import Snapshot, unfinished_files
from fewshot_gui.items.summaries import moved_classes
from fewshot_gui.progress import Report
from fewshot_gui.ui.background import Background
from fewshot_gui.ui.state.client import EngineClient, PendingCall
from fewshot_gui.ui.state.screen import ScreenChanges
from fewshot_gui.ui.state.selection import RowSelection
from fewshot_gui.ui.state.settings import Settings


@dataclass(frozen=True)
class ItemCounts:
    by_status: dict[Status, int]
    by_class: list[int]  # the folder's items that show each class, whoever gave it
    by_group: dict[str, int]  # those that show any class of each group
    open: int  # items that a person has yet to finish
    answered: int  # those that are finished, by a person or by an audit
    unfinished_images: int  # images in which objects may have been missed


def count_images(snapshot: Snapshot) -> ItemCounts:
    predictions = snapshot.predictions
    groups: dict[str, list[int]] = {}
    for index, summary in enumerate(snapshot.classes):
        if summary.parent:
            groups.setdefault(summary.parent, []).append(index)
    classes = [[index] for index in range(len(snapshot.classes))]
    sizes = predictions.count_with([*classes, *groups.values()])
    by_status = {status: int(np.count_nonzero(predictions.status == int(status))) for status in Status}
    usable = sum(number for status, number in by_status.items() if status <= Status.PENDING)
    open_items = int(np.count_nonzero(is_open(predictions)))
    return ItemCounts(
        by_status=by_status,
        by_class=sizes[: len(classes)],
        by_group=dict(zip(groups, sizes[len(classes) :], strict=True)),
        open=open_items,
        answered=usable - open_items,
        unfinished_images=len(unfinished_files(snapshot)),
    )


class ProjectProxy(QObject):
    """Holds the latest snapshot and the selection, and sends calls to the engine."""

    changed = Signal(object)  # a frozenset: the names of the snapshot's fields that changed
    visible_updated = Signal()  # the predictions of the rows on screen are ahead of the rest
    class_chosen = Signal()
    detailed = Signal()
    step_wanted = Signal(int)  # the grid on screen should move the selection by so many images
    full_size_wanted = Signal()
    images_wanted = Signal()  # the keyboard should go back to the page of images
    image_wanted = Signal(str)  # this whole image should come to the front, with its objects
    menu_wanted = Signal(str, QPoint)  # a menu of the menu bar, by title, at a point on the screen
    said = Signal(str)
    warned = Signal(str)

    def __init__(self, window: QWidget, engine: EngineClient, settings: Settings, first: Update) -> None:
        super().__init__(window)
        self.window = window  # the parent of every dialog
        self.engine = engine
        self.settings = settings
        self.snapshot = self._settled = Snapshot(**first.fields)
        self.listing_serial = first.listing
        self.counts = count_images(self.snapshot)
        self.changed_predictions = 0  # how many predictions the last update changed
        self.chosen_class: str | None = None  # the class that the Class menu acts on
        self._details: Details | None = None
        self._moved: Rows = np.empty(0, np.int64)
        self._renamed: dict[str | None, str] = {}
        self._closed = False
        self.screen = ScreenChanges()
        self.background = Background(self, threads=2)
        self.selection = RowSelection(self, len(self.snapshot.listing.paths))

    @property
    def current_file(self) -> Path | None:
        """The file of the image that is shown large."""
        row = self.selection.current
        return None if row is None else self.snapshot.folder / self.snapshot.listing.file(row)

    @property
    def current_box(self) -> Box | None:
        """Where in that file the current object is."""
        row = self.selection.current
        return None if row is None else self.snapshot.listing.box(row)

    @property
    def details(self) -> Details | None:
        """The current image's distances and nearest examples, once the engine has sent them."""
        row, details = self.selection.current, self._details
        current = row is not None and details and details.prediction.path == self.snapshot.listing.paths[row]
        return details if current else None

    def shown(self, rows: Rows) -> Shown:
        """Return some rows as they are on screen now, for an edit that acts on what the user saw."""
        snapshot = self.snapshot
        return Shown(
            PathsAt(snapshot.listing.paths, rows),
            [summary.name for summary in snapshot.classes],
            snapshot.predictions.at(rows),
            np.isin(rows, list(snapshot.edited)),
            snapshot.sequences.number[rows],
            snapshot.empty_class,
        )

    def set_details(self, details: Details) -> None:
        self._details = details
        self.detailed.emit()

    def send(
        self,
        call: Call[Reply],
        done: Callable[[Reply], object] | None = None,
        *,
        failed: Callable[[FewshotError], object] | None = None,
        report: Report | None = None,
        listing: int | None = None,
    ) -> int:
        """Send a call to the engine, and return the number by which to cancel it.

        `done` runs once the snapshot shows the call's effect. To ask about rows, use a `LatestCall`.
        """
        return 0 if self._closed else self.engine.call(PendingCall(call, done, failed, report), listing)

    def edit(self, call: Call[Any], what: str) -> None:
        """Send an edit, then say what it was and how many predictions it changed."""
        self.send(call, lambda _: self.say_with_effect(what))

    def send_and_say(self, call: Call[Any], text: str) -> None:
        """Send a call, and put a line in the status bar once it has succeeded."""
        self.send(call, lambda _: self.say(text))

    def cancel(self, number: int) -> None:
        self.engine.send(Cancel(number))

    def watch(self, fields: set[str], slot: Callable[[], object]) -> None:
        """Call a panel's slot whenever one of these fields of the snapshot changes."""
        self.changed.connect(lambda changed: slot() if changed & fields else None)

    def set_visible(self, rows: Rows) -> None:
        """Tell the engine which rows are on screen."""
        self.engine.send(VisibleRows(rows, self.listing_serial))

    def say(self, text: str) -> None:
        """Put a line in the status bar."""
        self.said.emit(text)

    def say_with_effect(self, what: str) -> None:
        """Say what an edit was, and how many predictions it changed."""
        changed = self.changed_predictions
        self.say(
            f"{what}  ·  {counted(changed, 'other prediction') if changed else 'no other prediction'} changed"
        )

    def warn(self, text: str) -> None:
        """Show a problem until the user dismisses it."""
        self.warned.emit(text)

    def show_failure(self, error: FewshotError, if_cancelled: str = "") -> None:
        """Warn of a call's error. A cancellation gets only a line in the status bar."""
        if not isinstance(error, Cancelled):
            self.warn(str(error))
        elif if_cancelled:
            self.say(if_cancelled)

    def choose_class(self, name: str | None) -> None:
        if name != self.chosen_class:
            self.chosen_class = name
            self.class_chosen.emit()

    def follow(self, rows: Rows) -> Rows:
        """Return rows of the previous listing as rows of this one, without those that have gone."""
        moved = self._moved[rows]
        return moved[moved >= 0]

    def has_other_rows(self, fields: frozenset[str]) -> bool:
        """Return whether the update of these fields added, removed or moved rows. A new model does not."""
        if "listing" not in fields:
            return False
        return not np.array_equal(self._moved, np.arange(len(self.snapshot.listing.paths)))

    def follow_class(self, name: str | None) -> str | None:
        """Return the present name of a class of the previous snapshot, or None if it has gone."""
        return self._renamed.get(name)

    def apply_update(self, update: Update) -> None:
        old = self._settled
        if "predictions" in update.fields:
            self.screen.predictions_changed(self.snapshot.predictions)
        self.snapshot = self._settled = new = dataclasses.replace(old, **update.fields)
        self.listing_serial, self.changed_predictions = update.listing, update.changed_predictions
        if update.moved is not None:
            self._moved = update.moved
            self.screen.rows_renumbered()
            self.selection.follow(update.moved, len(new.listing.paths))
        elif new.predictions is not old.predictions:
            self.screen.forget_changed(old.predictions, new.predictions)
        if new.classes is not old.classes:
            places = zip(old.classes, moved_classes(old.classes, new.classes), strict=True)
            self._renamed = {
                class_.name: new.classes[place].name for class_, place in places if place != NO_CLASS
            }
            self.chosen_class = self.follow_class(self.chosen_class)
        if update.fields.keys() & {"classes", "predictions", "image_status"}:
            self.counts = count_images(new)
        self.changed.emit(frozenset(update.fields))

    def apply_visible_update(self, update: VisibleUpdate) -> None:
        self.screen.predictions_changed(self.snapshot.predictions)
        predictions = self.snapshot.predictions.patched(update.rows, update.predictions)
        self.snapshot = dataclasses.replace(self.snapshot, predictions=predictions)
        self.visible_updated.emit()

    def close(self) -> None:
        self._closed = True
        self.background.close()
