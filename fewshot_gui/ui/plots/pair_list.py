"""The list of the pairs of classes that the model confuses most."""

from collections.abc import Sequence

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyleOptionViewItem

from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.painting import RIGHT, draw_box, draw_name, draw_text, draw_thumbnail, variant
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import RowPainter

_THUMBNAIL, _GAP = 28, 2


class PairList(QListWidget):
    """A row has an example and the name of each class, and the number of images in doubt between them."""

    opened = Signal(int)  # a place in `pairs`

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.pairs: Sequence[tuple[str, str, int]] = ()
        self.setProperty("role", "bare")
        self.setAccessibleName("Most confused pairs")
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setItemDelegate(
            RowPainter(self, lambda: QSize(1, 2 * (_THUMBNAIL + _GAP) + 12), self._paint_pair)
        )
        self.clicked.connect(lambda index: self.opened.emit(index.row()))
        project.thumbnails.arrived.connect(self._repaint)

    def set_pairs(self, pairs: Sequence[tuple[str, str, int]]) -> None:
        row, scrolled, self.pairs = self.currentRow(), self.verticalScrollBar().value(), pairs
        self.clear()
        self.addItems([f"{one} and {other}" for one, other, _ in pairs])
        for place, (one, other, in_doubt) in enumerate(pairs):
            self.item(place).setToolTip(
                for_tooltip(one, other, f"{count(in_doubt, 'image')} could be either")
            )
        self.setCurrentRow(min(max(row, 0), len(pairs) - 1))
        self.verticalScrollBar().setValue(scrolled)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.pairs:
            self.opened.emit(self.currentRow())
        else:
            super().keyPressEvent(event)

    def _paint_pair(self, painter: QPainter, option: QStyleOptionViewItem, place: int) -> None:
        snapshot, theme, area = self._project.snapshot, colours(), option.rect
        one, other, in_doubt = self.pairs[place]
        hovered, focused = (
            option.state & QStyle.StateFlag.State_MouseOver,
            self.hasFocus() and place == self.currentRow(),
        )
        draw_box(
            painter,
            area.adjusted(0, 1, 0, -1),
            8,
            theme.hover if hovered else None,
            theme.accent if focused else theme.line,
        )
        painter.setFont(variant(self.font(), strong=True))
        draw_text(painter, area.adjusted(0, 0, -8, 0), number := f"{in_doubt:,}", theme.text, RIGHT)
        width = area.width() - _THUMBNAIL - painter.fontMetrics().horizontalAdvance(number) - 26
        painter.setFont(variant(self.font(), 0.94))
        for line, name in enumerate((one, other)):
            square = QRect(
                area.left() + 6, area.top() + 7 + line * (_THUMBNAIL + _GAP), _THUMBNAIL, _THUMBNAIL
            )
            if (index := class_index(snapshot, name)) is not None:
                for example in snapshot.classes[index].examples[-1:]:
                    draw_thumbnail(painter, square, self._project, example, cropped=True)
            draw_name(painter, QRect(square.right() + 7, square.top(), width, _THUMBNAIL), name, theme.text)

    def _repaint(self) -> None:
        self.viewport().update()
