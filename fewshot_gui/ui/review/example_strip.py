"""A line of one class's examples, to compare a page with."""

import numpy as np
from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from fewshot_gui.items import Example
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.painting import draw_badge, draw_box, draw_text, draw_thumbnail, thumbnail_of
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.theme import colours

_SIDE, _GAP, _MARGIN = 72, 6, 13
_HEADING = 110  # its width


class ExampleStrip(QWidget):
    """It keeps its height without a class, so that the page below holds still."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.name: str | None = None
        self.shown: list[Example] = []
        self._text = ""
        self.setFixedHeight(_SIDE + 2 * _GAP + 4)
        project.thumbnails.arrived.connect(self._repaint)

    def show_class(self, name: str | None, otherwise: str) -> None:
        """Show a class's examples, or a text if there is no class."""
        self.name, self.shown, self._text = name, self._examples(name), otherwise
        self.update()

    def load(self, name: str | None) -> None:
        """Start to load the thumbnails of a class that will be shown next."""
        for example in self._examples(name):
            thumbnail_of(self._project, example, round(_SIDE * self.devicePixelRatioF()))

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, theme = self._project.snapshot, colours()
        area = self.rect().adjusted(_MARGIN, 2, -_MARGIN, -2)
        with QPainter(self) as painter:
            if (index := class_index(snapshot, self.name)) is None:
                draw_text(painter, area.adjusted(3, 0, 0, 0), self._text, theme.muted)
                return
            entry, line = snapshot.classes[index], self.fontMetrics().height() + 3
            draw_box(painter, area, 8, theme.panel, QColor(entry.colour), 2)
            badge = QRect(area.left() + 12, area.center().y() - line, line, line)
            draw_badge(painter, badge, snapshot, index)
            caption = QRect(badge.left(), badge.bottom() + 4, _HEADING - 14, line)
            draw_text(painter, caption, count(len(entry.examples), "example"), theme.muted)
            for place, example in enumerate(self.shown):
                left = area.left() + _HEADING + place * (_SIDE + _GAP)
                draw_thumbnail(painter, QRect(left, area.top() + _GAP, _SIDE, _SIDE), self._project, example)

    def _examples(self, name: str | None) -> list[Example]:
        """Return as many as fit. Most are early ones, which the user picked singly."""
        snapshot = self._project.snapshot
        if (index := class_index(snapshot, name)) is None:
            return []
        examples = snapshot.classes[index].examples
        room = min(len(examples), max(1, (self.width() - 2 * _MARGIN - _HEADING) // (_SIDE + _GAP)))
        places = np.arange(room) + (len(examples) - room) * (np.arange(room) / max(room, 1)) ** 3
        return [examples[place] for place in places.astype(int).tolist()]

    def _repaint(self) -> None:
        self.update()
