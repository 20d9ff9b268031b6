"""The open project as the window sees it: the one adapter between the engine and the panels."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QPoint, Signal

from fewshot_gui.errors import FewshotError
from fewshot_gui.project.snapshot import NO_CLASS, Details, Snapshot, Verdicts
from fewshot_gui.ui.background import Background
from fewshot_gui.ui.engine.changes import moved_classes
from fewshot_gui.ui.engine.client import Callbacks, Engine
from fewshot_gui.ui.engine.messages import Glimpse, Kind, Rows, Update, Watch
from fewshot_gui.ui.state.order import Order
from fewshot_gui.ui.state.selection import Selection
from fewshot_gui.ui.state.settings import Settings
from fewshot_gui.ui.state.tally import take_tally
from fewshot_gui.ui.state.thumbnails import Thumbnails
from fewshot_gui.ui.words import count


class LiveProject(QObject):
    """Holds the latest snapshot, the selection and the grid's order, and sends edits to the engine."""

    changed = Signal(object)  # a frozenset: the names of the snapshot's fields that changed
    glimpsed = Signal()  # the verdicts of the rows on screen are ahead of the rest
    class_chosen = Signal()
    detailed = Signal()
    step_wanted = Signal(int)  # the grid on screen should move the selection by so many images
    full_size_wanted = Signal()
    images_wanted = Signal()  # the keyboard should go back to the page of images
    menu_wanted = Signal(str, QPoint)  # a menu of the menu bar, by title, at a point on the screen
    said = Signal(str)
    warned = Signal(str)

    def __init__(self, parent: QObject, engine: Engine, settings: Settings, first: Update) -> None:
        super().__init__(parent)
        self.engine = engine
        self.settings = settings
        self.snapshot = self._settled = Snapshot(**first.fields)
        self.listing_serial = first.listing
        self.tally = take_tally(self.snapshot)
        self.swayed = 0  # how many predictions the last update changed
        self.chosen_class: str | None = None  # the class that the Class menu acts on
        self._details: Details | None = None
        self._moved: Rows = np.empty(0, np.int64)
        self._renamed: dict[str | None, str] = {}
        self._closed = False
        self.background = Background(self, threads=2)
        self.selection = Selection(self, len(self.snapshot.listing.paths))
        self.thumbnails = Thumbnails(self)
        self.order = Order(self)

    @property
    def current_file(self) -> Path | None:
        """The file of the image that is shown large."""
        row = self.selection.current
        return None if row is None else self.snapshot.folder / self.snapshot.listing.paths[row]

    @property
    def details(self) -> Details | None:
        """Of that image, once the engine has given them."""
        row, details = self.selection.current, self._details
        current = row is not None and details and details.prediction.path == self.snapshot.listing.paths[row]
        return details if current else None

    def take_details(self, details: Details) -> None:
        self._details = details
        self.detailed.emit()

    def edit(
        self, function: Callable[..., Any], *arguments: Any, done: Callable[[Any], None] | None = None
    ) -> None:
        """Call `function(project, *arguments)` in the engine. `done` sees the snapshot that follows."""
        if not self._closed:
            self.engine.request(Kind.EDIT, function, arguments, Callbacks(done))

    def ask(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        done: Callable[[Any], None] | None = None,
        failed: Callable[[FewshotError], None] | None = None,
        listing: int | None = None,
    ) -> None:
        """Call `function(workspace, *arguments)` in the engine. To ask about rows, use a `Question`."""
        if not self._closed:
            self.engine.request(Kind.ASK, function, arguments, Callbacks(done, failed), listing)

    def watch(self, rows: Rows) -> None:
        """Name the rows on screen."""
        self.engine.watch(Watch(rows, self.listing_serial))

    def say(self, text: str) -> None:
        """Put a line in the status bar."""
        self.said.emit(text)

    def say_with_effect(self, what: str) -> None:
        """Say what an edit was, and how many predictions it changed."""
        effect = count(self.swayed, "other prediction") if self.swayed else "no other prediction"
        self.say(f"{what}  ·  {effect} changed")

    def warn(self, text: str) -> None:
        """Show a problem until the user dismisses it."""
        self.warned.emit(text)

    def choose_class(self, name: str | None) -> None:
        if name != self.chosen_class:
            self.chosen_class = name
            self.class_chosen.emit()

    def follow(self, rows: Rows) -> Rows:
        """Rows of the previous listing as rows of this one, less those that have gone."""
        moved = self._moved[rows]
        return moved[moved >= 0]

    def follow_class(self, name: str | None) -> str | None:
        """The present name of a class of the previous snapshot, or None if it has gone."""
        return self._renamed.get(name)

    def take_update(self, update: Update) -> None:
        old = self._settled
        self.snapshot = self._settled = new = dataclasses.replace(old, **update.fields)
        self.listing_serial, self.swayed = update.listing, update.swayed
        if update.moved is not None:
            self._moved = update.moved
            self.selection.follow(update.moved, len(new.listing.paths))
        if new.bins is not old.bins:
            places = zip(old.bins, moved_classes(old.bins, new.bins), strict=True)
            self._renamed = {each.name: new.bins[place].name for each, place in places if place != NO_CLASS}
            self.chosen_class = self.follow_class(self.chosen_class)
        if new.bins is not old.bins or new.verdicts is not old.verdicts:
            self.tally = take_tally(new)
        self.changed.emit(frozenset(update.fields))

    def take_glimpse(self, glimpse: Glimpse) -> None:
        columns = {}
        for field in dataclasses.fields(Verdicts):
            columns[field.name] = getattr(self.snapshot.verdicts, field.name).copy()
            columns[field.name][glimpse.rows] = getattr(glimpse.verdicts, field.name)
        self.snapshot = dataclasses.replace(self.snapshot, verdicts=Verdicts(**columns))
        self.glimpsed.emit()

    def close(self) -> None:
        self._closed = True
        self.thumbnails.close()
        self.background.close()
