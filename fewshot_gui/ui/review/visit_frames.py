"""The frames of the visit that Check asks about."""

import numpy as np
from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Rows
from fewshot_gui.ui.painting import draw_box, draw_thumbnail
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_PITCH, _GAP, _LINES = 92, 3, 2


class VisitFrames(QWidget):
    """Thumbnails in order of time. Of a long visit, it has those that differ most from the background."""

    chosen = Signal(int)  # the row of the frame to show large

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._frames: Rows = np.empty(0, np.int64)
        self._current = 0  # a row
        self.setAccessibleName("Frames of the visit")
        self.setFixedHeight(_LINES * _PITCH)
        project.thumbnails.arrived.connect(self._repaint)

    def show_frames(self, frames: Rows, current: int) -> None:
        self._frames, self._current = frames, current
        self.setVisible(len(frames) > 1)
        self.update()

    def step(self, by: int) -> None:
        if len(self._frames):
            place = int((self._frames == self._current).argmax()) + by
            self._choose(int(self._frames[place % len(self._frames)]))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for row, area in self._areas().items():
            if area.contains(event.position().toPoint()):
                self._choose(row)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for row, area in self._areas().items():
                if row == self._current:
                    draw_box(painter, area, 6, colours().accent)
                draw_thumbnail(painter, area.adjusted(_GAP, _GAP, -_GAP, -_GAP), self._project, row)

    def _areas(self) -> dict[int, QRect]:
        """Return where each frame that has room is drawn, by row."""
        columns, frames = max(self.width() // _PITCH, 1), self._frames
        presence = self._project.snapshot.presence
        if presence is not None:
            fullest = np.argsort(-np.nan_to_num(presence[frames]), kind="stable")
            frames = frames[np.sort(fullest[: _LINES * columns])]
        return {
            row: QRect(place % columns * _PITCH, place // columns * _PITCH, _PITCH, _PITCH)
            for place, row in enumerate(frames[: _LINES * columns].tolist())
        }

    def _choose(self, row: int) -> None:
        self.show_frames(self._frames, row)
        self.chosen.emit(row)

    def _repaint(self) -> None:
        self.update()
