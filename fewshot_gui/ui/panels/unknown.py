"""The page of the images that are like no class, and the threshold that decides which those are."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from fewshot_gui.engine.remote import edits
from fewshot_gui.items import Status
from fewshot_gui.ui.panels.clips import ClipGrid
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import TextLabel, button, fill

_STEPS = 40  # of the slider, to each side of the default threshold
_REACH = 4  # the factor by which each end of the slider differs from the default


class UnknownPage(GridPage):
    """The least familiar come first. Tiles keep their places while any is selected or pointed at."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, ClipGrid(project))
        self.threshold = QSlider(Qt.Orientation.Horizontal)
        self.threshold.setRange(-_STEPS, _STEPS)
        self.threshold.setTracking(False)
        self.threshold.setFixedWidth(130)
        self.threshold.setAccessibleName("How much is called unknown")
        self.threshold.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.threshold.sliderMoved.connect(self._preview_threshold)
        self.threshold.valueChanged.connect(self._set_threshold)
        self.update_button = button("", self._drop_known, "chip")
        self._reset = button("Default", lambda: self._set_threshold(0), "quiet")
        fewer, more = TextLabel("Call unknown: fewer", "muted"), TextLabel("more", "muted")
        fill(self.header, self.update_button, fewer, self.threshold, more, self._reset)
        project.selection.changed.connect(self._follow_selection)
        self._describe()

    def ask(self) -> None:
        snapshot = self.project.snapshot
        rows = np.flatnonzero(snapshot.predictions.status == int(Status.UNKNOWN))
        order = np.argsort(-snapshot.predictions.novelty[rows], kind="stable")
        placeholder = f"Every {snapshot.kind.noun} is like one of the classes."
        self.grid.set_rows(
            rows[order],
            placeholder if snapshot.is_taught else "Drag a few images to the left first, to start a class.",
        )
        self._describe()

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        self._describe()
        is_in_use = self.isVisible() and self.project.selection.count > 0
        is_by_model = "classes" not in fields  # as when it has been sharpened
        is_in_use |= is_by_model and self.grid.underMouse() and len(self.grid.rows) > 0
        self._stale |= "predictions" in fields
        return "unknown_above" in fields or ("predictions" in fields and not is_in_use)

    def leaveEvent(self, event: QEvent) -> None:
        self._follow_selection()

    def _follow_selection(self) -> None:
        if self._stale and not self.project.selection.count:
            self.refresh()

    def _drop_known(self) -> None:
        self.project.selection.clear()

    def _threshold_at(self, step: int) -> float:
        return self.project.snapshot.default_unknown_above * math.pow(_REACH, -step / _STEPS)

    def _describe(self) -> None:
        snapshot, unknown = self.project.snapshot, self.project.counts.by_status[Status.UNKNOWN]
        self.setWindowTitle(f"Unknown  {unknown:,}")
        self.advice.setText("Unlike every class. Each may need a new one.")
        known = np.count_nonzero(snapshot.predictions.status[self.grid.rows] != int(Status.UNKNOWN))
        self.update_button.setText(f"Hide {known:,} that now have a class")
        self.update_button.setVisible(bool(known))
        ratio = np.clip(snapshot.unknown_above / snapshot.default_unknown_above, 1 / _REACH, _REACH)
        self._reset.setEnabled(bool(ratio != 1))
        if not self.threshold.isSliderDown():
            with QSignalBlocker(self.threshold):
                self.threshold.setValue(round(-_STEPS * math.log(ratio, _REACH)))

    def _preview_threshold(self, step: int) -> None:
        snapshot = self.project.snapshot
        judged = np.isin(snapshot.predictions.status, (Status.PREDICTED, Status.UNKNOWN))
        unknown = np.count_nonzero(snapshot.predictions.novelty[judged] > self._threshold_at(step))
        self.advice.setText(f"{snapshot.kind.count(int(unknown))} would be unknown.")

    def _set_threshold(self, step: int) -> None:
        self.project.send(edits.set_unknown_threshold(self._threshold_at(step) if step else None))
