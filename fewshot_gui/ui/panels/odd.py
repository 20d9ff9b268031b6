"""The page of an inspection: the oddest images first, each with a heat map, and the threshold's numbers."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import Floats, Status, is_guess
from fewshot_gui.ui.dialogs.unattended import sort_unattended
from fewshot_gui.ui.large_image import fitted
from fewshot_gui.ui.outlines import area_of
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.page import GridPage
from fewshot_gui.ui.panels.preview import odd_overlay
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile, TilePainter
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import DropDown, ElidedLabel, TextLabel, button, fill, in_row

_FIRST_STEP = "Select about 20 good parts, and drag them to their class."


class OddTilePainter(TilePainter):
    """Paints the heat map of each image that has one over its thumbnail."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.overlays: dict[int, QImage] = {}  # by row

    def paint(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        super().paint(painter, tile, scale_bar)
        snapshot, overlay = self.project.snapshot, self.overlays.get(tile.row)
        thumbnail = self.project.thumbnails.get_any_size(snapshot.listing.paths[tile.row])
        if overlay is None or thumbnail is None or thumbnail.isNull() or scale_bar.scale is not None:
            return
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(area_of(snapshot.framing.region, fitted(thumbnail, tile.picture)), overlay)
        painter.restore()


class OddPage(GridPage):
    """The images without an answer, the oddest first. While any is selected, the tiles keep their places."""

    def __init__(self, project: ProjectState) -> None:
        self.tiles = OddTilePainter(project)
        super().__init__(project, Grid(project, self.tiles))
        self._heat_query = LatestCall(project, self, self._show_heat)
        self.heat = QCheckBox("Show where")
        self.heat.setChecked(True)
        self.normal = DropDown()
        self.false_alarms = QDoubleSpinBox(suffix="%", decimals=1, minimum=0.1, maximum=50)
        self.false_alarms.setKeyboardTracking(False)
        self.normal.setAccessibleName("Normal class")
        self.false_alarms.setAccessibleName("False alarms")
        self.heat.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.normal.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.reorder = button("Worst first", project.selection.clear, "chip")
        self.misses = ElidedLabel("muted")
        self._lay_out()

        self.normal.activated.connect(self._set_normal)
        self.false_alarms.valueChanged.connect(self._set_normal)
        self.false_alarms.editingFinished.connect(self.grid.setFocus)
        self.heat.toggled.connect(self._ask_for_heat)
        self.grid.rows_in_sight.connect(self._ask_for_heat)
        project.watch({"predictions"}, self._ask_for_heat)
        project.selection.changed.connect(self._follow_selection)
        self._describe()

    def ask(self) -> None:
        predictions = self.project.snapshot.predictions
        rows = np.flatnonzero(is_guess(predictions.status))
        order = np.argsort(-predictions.novelty[rows], kind="stable")
        has_new_worst = not np.array_equal(rows[order[:1]], self.grid.rows[:1])
        self.grid.set_rows(rows[order], "Every image is answered.")
        if has_new_worst and not self.project.selection.count:
            self.grid.verticalScrollBar().setValue(0)
        self._describe()

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        self._stale |= "predictions" in fields
        self._describe()
        if "listing" in fields:
            self.tiles.overlays = {}
        is_in_use = self.isVisible() and self.project.selection.count > 0
        return "listing" in fields or ("predictions" in fields and not is_in_use)

    def _lay_out(self) -> None:
        fill(self.header, self.reorder, self.heat, TextLabel("Normal", "muted"), self.normal)
        fill(self.header, TextLabel("False alarms", "muted"), self.false_alarms)
        sort = button("Sort Unattended…", lambda: sort_unattended(self.project), "quiet")
        self.column.addLayout(in_row((self.misses, 1), sort, margins=(16, 2, 14, 4)))

    def _follow_selection(self) -> None:
        if self._stale and not self.project.selection.count:
            self.refresh()

    def _describe(self) -> None:
        snapshot, summary = self.project.snapshot, self.project.snapshot.inspection
        if summary is None:
            self.setWindowTitle("Odd")
            return
        predictions = snapshot.predictions
        is_defect = (predictions.status == Status.PREDICTED) & (predictions.label != summary.normal)
        flagged = np.count_nonzero(is_defect | (predictions.status == Status.UNKNOWN))
        self.setWindowTitle(f"Odd  {flagged:,}")
        self.advice.setText(summary.about_false_alarms() if summary.good else _FIRST_STEP)
        self.misses.setText(summary.about_misses() if summary.good else "")
        self.reorder.setVisible(self._stale and self.project.selection.count > 0)
        self.normal.offer({class_.name: class_.name for class_ in snapshot.classes})
        self.normal.setCurrentIndex(summary.normal)
        if not self.false_alarms.hasFocus():
            with QSignalBlocker(self.false_alarms):
                self.false_alarms.setValue(100 * summary.false_alarms)

    def _set_normal(self) -> None:
        false_alarms = round(self.false_alarms.value() / 100, 4)
        self.project.send(edits.set_normal(self.normal.value, false_alarms=false_alarms))

    def _ask_for_heat(self) -> None:
        if not self.isVisible():
            return
        rows = self.grid.visible_rows()
        is_odd = self.project.snapshot.predictions.novelty[rows] > 1
        if self.heat.isChecked() and is_odd.any():
            self._heat_query.send(queries.odd_patches(rows[is_odd]))
        else:
            self._show_heat({})

    def _show_heat(self, heat: dict[int, Floats]) -> None:
        shown = heat if self.heat.isChecked() else {}
        self.tiles.overlays = {row: odd_overlay(patches) for row, patches in shown.items()}
        self.grid.viewport().update()
