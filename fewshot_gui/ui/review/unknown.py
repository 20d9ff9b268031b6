"""The page of images that are like no class, grouped into classes that they might be."""

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QSlider

from fewshot_gui.engine import edits, queries
from fewshot_gui.items import Floats, Rows
from fewshot_gui.methods.table import default_unknown_above
from fewshot_gui.prediction.predictions import Status
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.panels.tiles import describe_empty_folder
from fewshot_gui.ui.review.grouped import GroupedGrid
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import button, fill

_STEPS = 200  # of the slider, which runs from none of the folder to all of it
_GROWTH = 1.3  # of the images that have been read, after which they are grouped again
_RESTING_MS = 3000  # after which a pointer no longer holds the groups in place
_SAMPLE = 20_000  # images that place the slider


class Unknown(GridPage):
    """The tab of candidate classes. Its groups follow the reading, but stay while they are in use."""

    grid: GroupedGrid

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project, GroupedGrid(project, "Group"))
        self._classes = len(project.snapshot.classes)
        self._grouped: int | None = (
            None  # how many images had been read at the last grouping, or None for all
        )
        self._grouping = LatestCall(project, self, self._on_groups)
        self.threshold = QSlider(Qt.Orientation.Horizontal)
        self.threshold.setMaximum(_STEPS)
        self.threshold.setTracking(False)
        self.threshold.setFixedWidth(140)
        self.threshold.setAccessibleName("How much of the folder is unknown")
        self.threshold.setToolTip("Drag to the right to call more images unknown")
        self.threshold.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.threshold.sliderMoved.connect(self._preview_threshold)
        self.threshold.valueChanged.connect(self._set_threshold)
        self._reset = button("Default", lambda: project.send(edits.set_unknown_threshold(None)), "quiet")
        self.regroup = button("Regroup", self.refresh, "quiet")
        fill(self.header, self.threshold, self._reset, self.regroup)
        self.pointing = QTimer(self, singleShot=True, interval=_RESTING_MS)
        self.pointing.timeout.connect(self._catch_up)
        self.grid.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.grid.viewport().installEventFilter(self)
        project.selection.changed.connect(self._catch_up)
        self._on_groups([])

    def ask(self) -> None:
        self._grouped = self._read()
        self._grouping.send(queries.groups())
        self._show_counts()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.HoverMove, QEvent.Type.Wheel):
            self.pointing.start()
        elif event.type() == QEvent.Type.Leave:
            self.pointing.stop()
            self._catch_up()
        return False

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        self._show_counts()
        if fields & {"listing", "unknown_above", "model", "method", "framing"}:
            return True
        snapshot, selected = self.project.snapshot, self.project.selection.count
        fewer_classes, self._classes = len(snapshot.classes) < self._classes, len(snapshot.classes)
        if "predictions" in fields:
            self._stale = True  # regroup when next shown
            if snapshot.redo is not None or fewer_classes or not (self.grid.groups or selected):
                return True
        return self._lags_behind_reading() and not self._is_in_use()

    def _read(self) -> int | None:
        """Return how many images have been read, or None once that is all."""
        progress = self.project.snapshot.reading.progress
        if progress is None:
            return None
        return progress.done if progress.total and progress.unit != "B" else self._grouped or 0

    def _lags_behind_reading(self) -> bool:
        read = self._read()
        return self._grouped is not None and (read is None or read > _GROWTH * self._grouped)

    def _is_in_use(self) -> bool:
        return self.project.selection.count > 0 or (bool(self.grid.groups) and self.pointing.isActive())

    def _catch_up(self) -> None:
        if self._lags_behind_reading() and not self._is_in_use():
            self.refresh()

    def _on_groups(self, groups: list[Rows]) -> None:
        if groups or self.project.snapshot.is_taught:
            most = max(6, self.grid.tile_layout.columns)
            self.grid.set_groups(groups, most, "Every image is like one of the classes.")
        else:  # nothing has been read yet
            self.grid.set_groups([], 0, "")
            snapshot = self.project.snapshot
            self.grid.set_rows(np.arange(len(snapshot.listing.paths)), describe_empty_folder(snapshot))
        self._show_counts()

    def _novelties(self) -> Floats:
        """Return the novelty of a sample of the images that the threshold decides on."""
        predictions = self.project.snapshot.predictions
        every = len(predictions.status) // _SAMPLE + 1
        undecided = np.isin(predictions.status[::every], (Status.PREDICTED, Status.UNKNOWN))
        return predictions.novelty[::every][undecided]

    def _show_counts(self) -> None:
        by_status, labelled = self.project.counts.by_status, self.project.snapshot.is_taught
        unknown, judged = by_status[Status.UNKNOWN], by_status[Status.UNKNOWN] + by_status[Status.PREDICTED]
        self.setWindowTitle(f"Unknown  {unknown:,}" if labelled else "Groups")
        so_far = f" These are from the first {count(self._grouped, 'image')} read." if self._grouped else ""
        is_early = self._grouped is not None and not (labelled or self.grid.groups)
        advice = (
            "Groups appear as the folder is read."
            if is_early
            else f"Drag a group by its heading to a bin.{so_far}"
        )
        self.advice.setText(advice)
        self.regroup.setText("Regroup with the new images" if self._lags_behind_reading() else "Regroup")
        self.threshold.setVisible(labelled)
        snapshot = self.project.snapshot
        usual = default_unknown_above(
            objects=snapshot.image_status is not None, multi_label=snapshot.multi_label
        )
        self._reset.setVisible(snapshot.unknown_above != usual)
        if not self.threshold.isSliderDown():
            self.threshold.blockSignals(True)
            self.threshold.setValue(round(_STEPS * unknown / max(judged, 1)))
            self.threshold.blockSignals(False)

    def _preview_threshold(self, step: int) -> None:
        judged = sum(self.project.counts.by_status[each] for each in (Status.UNKNOWN, Status.PREDICTED))
        self.advice.setText(f"About {count(round(judged * step / _STEPS), 'image')} would be unknown.")

    def _set_threshold(self, step: int) -> None:
        if len(novelties := self._novelties()):
            self.project.send(edits.set_unknown_threshold(float(np.quantile(novelties, 1 - step / _STEPS))))
