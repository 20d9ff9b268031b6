"""Tracks changes on screen, so that a key never applies to something that the user has not yet seen."""

import math
import time
from collections import deque

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.items import Rows
from fewshot_gui.items.predictions import NO_CLASS, Predictions

REACTION_SECONDS = 0.25
"""A key pressed sooner than this after a change was meant for what was on the screen before."""


class ScreenChanges:
    """Records when the images and the predictions on screen last changed."""

    def __init__(self) -> None:
        self._loading: set[object] = set()
        self._images_changed = -math.inf
        self._earlier: deque[tuple[float, Predictions]] = deque()  # each with the time when it was replaced
        self._in_sight: dict[int, float] = {}  # by row, the time when it came into sight
        self._seen: Rows = np.empty(0, np.int64)  # rows that were in sight earlier, for long enough

    @property
    def is_steady(self) -> bool:
        """Whether no view is waiting for its images, and those shown have been there long enough to see."""
        return not self._loading and time.monotonic() - self._images_changed >= REACTION_SECONDS

    def set_loading(self, view: object, loading: bool) -> None:
        if loading:
            self._loading.add(view)
        else:
            self._loading.discard(view)

    def images_changed(self) -> None:
        self._images_changed = time.monotonic()
        self._seen = self._seen[:0]

    def show(self, rows: Rows) -> None:
        """Note the rows that are in sight now. Rows that only flashed past do not count as seen."""
        now, before = time.monotonic(), self._in_sight
        self._in_sight = {row: before.get(row, now) for row in rows.tolist()}
        looked_at = [row for row, since in before.items() if now - since >= REACTION_SECONDS]
        self._seen = np.union1d(self._seen, np.array(looked_at, np.int64))

    def forget_changed(self, old: Predictions, new: Predictions) -> None:
        """Count as unseen the rows whose prediction has changed out of sight."""
        self._seen = self._seen[new.changes_since(old, rows=self._seen) == 0]

    def was_seen(self, rows: Rows) -> NDArray[np.bool_]:
        """Return which rows have been in sight, with their present predictions, since the images changed."""
        return np.isin(rows, self._seen) | np.isin(rows, list(self._in_sight))

    def predictions_changed(self, old: Predictions) -> None:
        self._forget_old()
        self._earlier.append((time.monotonic(), old))

    def rows_renumbered(self) -> None:
        self._earlier.clear()
        self._in_sight, self._seen = {}, self._seen[:0]

    def just_changed(self, rows: Rows, now: Predictions) -> NDArray[np.bool_]:
        """Return which of the rows have a prediction that is too new to have been seen."""
        self._forget_old()
        changed = np.zeros(len(rows), bool)
        for _, old in self._earlier:
            changed |= now.changes_since(old, rows=rows) > 0
            changed |= (now.label[rows] == NO_CLASS) & (now.nearest[rows] != old.nearest[rows])
        return changed & now.unanswered(rows)

    def _forget_old(self) -> None:
        while self._earlier and time.monotonic() - self._earlier[0][0] >= REACTION_SECONDS:
            self._earlier.popleft()
