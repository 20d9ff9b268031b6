"""A class with a few of its examples, to compare images with."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QSizePolicy

from fewshot_gui.items import Example
from fewshot_gui.ui.painting import (
    CENTRE,
    draw_badge,
    draw_box,
    draw_name,
    draw_swatch,
    draw_text,
    draw_thumbnail,
    thumbnail_of,
)
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_SIDE, _GAP, _MARGIN = 72, 5, 8


class ClassCard(QAbstractButton):
    """It is blank without a class, so that the cards beside it hold still."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.name: str | None = None
        self.key: str | None = None  # one that it has only in this question, in place of the class's own
        self.is_ticked = False
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMaximumHeight(self.fontMetrics().height() + 2 + _GAP + _SIDE + 2 * _MARGIN)
        project.thumbnails.arrived.connect(self.update)

    def show_class(self, name: str | None, key: str | None = None, *, is_ticked: bool = False) -> None:
        self.name, self.key, self.is_ticked = name, key, is_ticked
        self.setAccessibleName(name or "")
        self.update()

    def examples(self, name: str | None) -> list[Example]:
        """Return as many of a class's first examples as fit. Those were picked one at a time."""
        index = self._project.snapshot.class_index(name)
        room = max((self.width() - 2 * _MARGIN + _GAP) // (_SIDE + _GAP), 1)
        return [] if index is None else list(self._project.snapshot.classes[index].examples[:room])

    def load(self, name: str | None) -> None:
        """Start to load the thumbnails of a class that will be shown next."""
        for example in self.examples(name):
            thumbnail_of(self._project, example, round(_SIDE * self.devicePixelRatioF()))

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, theme = self._project.snapshot, colours()
        index = snapshot.class_index(self.name)
        if index is None:
            return
        class_, line = snapshot.classes[index], self.fontMetrics().height() + 2
        badge = QRect(_MARGIN, _MARGIN, line, line)
        name = QRect(badge.right() + 7, _MARGIN, self.width() - badge.right() - 7 - _MARGIN, line)
        with QPainter(self) as painter:
            if self.is_ticked:
                draw_box(painter, self.rect(), 8, theme.tint, QColor(class_.colour), 3)
            else:
                draw_box(
                    painter, self.rect(), 8, theme.hover if self.underMouse() else theme.panel, theme.line
                )
            if self.key is None:
                draw_badge(painter, badge, snapshot, index)
            else:  # a plain key cap, unlike a class's own
                draw_box(painter, badge, 4, theme.raised, theme.muted)
                draw_text(painter, badge, self.key, theme.text, CENTRE)
                draw_swatch(painter, badge.translated(line + 2, 0), class_.colour, None)
                name.setLeft(name.left() + line - 2)
            draw_name(painter, name, class_.name, theme.text)
            top = badge.bottom() + 1 + _GAP
            side = min(_SIDE, self.height() - top - _MARGIN)
            for place, example in enumerate(self.examples(self.name)):
                area = QRect(_MARGIN + place * (_SIDE + _GAP), top, side, side)
                draw_thumbnail(painter, area, self._project, example)
