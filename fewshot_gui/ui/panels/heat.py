"""The heat map over the large image: which parts of it pull it towards a class."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QWidget

from fewshot_gui.engine import queries
from fewshot_gui.items import Box, Floats
from fewshot_gui.ui.dialogs.common import save_picture
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.panels.preview import Preview
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.widgets import ElidedLabel, button, fill

_Heat = tuple[str, Floats, Box]


class HeatSwitch(QWidget):
    """The heat map's check box. The map is for the chosen class, or else the nearest."""

    def __init__(self, project: ProjectState, preview: Preview) -> None:
        super().__init__()
        self._project, self._preview = project, preview
        self._query = LatestCall(project, self, self._on_reply, self._show_error)
        self.switch = QCheckBox("Heat map")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.setToolTip(
            "The parts that pull this image towards a class. Click a class below to choose it."
        )
        self.towards = ElidedLabel("muted")
        self.save = button("Save…", lambda: save_picture(project, preview, "heat map"), "quiet")
        fill(QHBoxLayout(self), self.switch, (self.towards, 1), self.save, margins=(0, 0, 0, 0))
        self.setFixedHeight(self.save.sizeHint().height())
        for signal in (self.switch.toggled, project.selection.changed, project.class_chosen):
            signal.connect(self._reset)
        project.watch({"classes", "listing", "model", "method", "framing"}, self._ask)
        self._reset()

    def _reset(self) -> None:
        self._preview.set_overlay(None)
        self.save.hide()
        self.towards.setText("…" * self.switch.isChecked())
        self._ask()

    def _ask(self) -> None:
        if self.switch.isChecked() and (row := self._project.selection.current) is not None:
            self._query.send(queries.heat_map(row, self._project.chosen_class))

    def _on_reply(self, heat: _Heat | None) -> None:
        snapshot = self._project.snapshot
        if not self.switch.isChecked() or self._query.overtaken:
            return
        if heat is None or (index := class_index(snapshot, heat[0])) is None:
            self._show_error("needs a prediction")
            return
        self.towards.setText(f"for {readable(heat[0])}")
        self._preview.set_overlay(_overlay(heat[1], QColor(snapshot.classes[index].colour)), heat[2])
        self.save.show()

    def _show_error(self, reason: str) -> None:
        self._preview.set_overlay(None)
        self.towards.setText(readable(reason))


def _overlay(heat: Floats, colour: QColor) -> QImage:
    """Return the heat map in the class's colour where it is high, and shaded where it is zero."""
    share = (heat.clip(0) / max(float(np.quantile(heat, 0.98)), 1e-12)).clip(0, 1)[..., None]
    cold, hot = np.array([0, 0, 0, 170]), np.array([*(0.55 * np.array(colour.getRgb())[:3]), 140])
    pixels = np.where(share < 0.4, cold * (1 - share / 0.4), hot * (share - 0.4) / 0.6).astype(np.uint8)
    return QImage(pixels.data, len(heat), len(heat), QImage.Format.Format_RGBA8888_Premultiplied).copy()
