"""The bins: one row per class, with its key, counts and newest examples."""

from PySide6.QtCore import QEvent, QMimeData, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QFocusEvent, QHelpEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QListWidget, QStyle, QStyleOptionViewItem, QToolTip

from fewshot_gui.engine.records import Example
from fewshot_gui.ui.drops import DropTarget, drag_images, unpack
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.labelling import add_examples
from fewshot_gui.ui.painting import RIGHT, draw_badge, draw_box, draw_text, draw_thumbnail, variant
from fewshot_gui.ui.panels.examples import ExamplesDialog
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.state.view import class_index
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import RowPainter

_THUMBNAIL, _GAP, _INSET = 36, 4, 8
_SCROLL_ZONE = 24  # a drag this near to an end scrolls the list


class BinList(QListWidget):
    """The list of classes, which takes drops. A click filters the grid by a class, or stops that."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._drop_row = -1
        self._pressed: tuple[QPoint, Example | None] | None = None
        self._shows_examples = True  # else the examples are left out, so that more classes fit
        self.setProperty("role", "bare")
        self.setAccessibleName("Classes")
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(RowPainter(self, lambda: QSize(1, self.row_height), self._paint_bin))
        DropTarget(self.viewport(), self._drop, self._hover)
        self.currentRowChanged.connect(self._choose)
        project.changed.connect(self._follow)
        project.class_chosen.connect(self._follow)
        project.order.view_changed.connect(self._follow)
        project.thumbnails.arrived.connect(self._on_thumbnail)
        self._follow()

    @property
    def head_height(self) -> int:
        return self.fontMetrics().height() + 14

    @property
    def row_height(self) -> int:
        return self.head_height + 2 + (_THUMBNAIL + _INSET if self._shows_examples else 0)

    def fit(self, room: int) -> None:
        """Resize to the height of the bins, leaving their examples out if that is more than `room`."""
        self._shows_examples = True
        self._shows_examples = self.count() * self.row_height <= room
        self.setMaximumHeight(self.count() * self.row_height)
        self.doItemsLayout()

    def minimumSizeHint(self) -> QSize:
        return QSize()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._choose(self.currentRow())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if (row := self.indexAt(point).row()) >= 0:
            self.setCurrentRow(row)
            if event.button() == Qt.MouseButton.LeftButton:
                self._pressed = (point, self._example_at(point))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed and (example := self._pressed[1]):
            distance = (event.position().toPoint() - self._pressed[0]).manhattanLength()
            if distance >= QApplication.startDragDistance():
                self._pressed = None
                drag_images(self, self._project, [example.path], example)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        if not pressed:
            return
        if (example := pressed[1]) is None:
            self._toggle_filter()
        elif example.row is None:
            self._show_examples()
        else:
            self._project.selection.select([example.row])
        self._project.images_wanted.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.indexAt(event.position().toPoint()).isValid():
            self._show_examples()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._toggle_filter()
        elif event.key() in (Qt.Key.Key_Escape, Qt.Key.Key_Right):
            self._project.images_wanted.emit()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._project.menu_wanted.emit("Class", event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (row := self.indexAt(event.pos()).row()) >= 0:
            entry, total = self._project.snapshot.classes[row], self._project.counts.by_class[row]
            counts = f"{count(len(entry.examples), 'example')}, {count(total, 'image')} in the folder"
            noes = f"No for {count(entry.rejections, 'image')}" if entry.rejections else ""
            lines = filter(None, (entry.name, entry.description, counts, noes))
            QToolTip.showText(event.globalPos(), for_tooltip(*lines), self)
            return True
        return super().viewportEvent(event)

    def _paint_bin(self, painter: QPainter, option: QStyleOptionViewItem, row: int) -> None:
        project, theme = self._project, colours()
        entry, area = project.snapshot.classes[row], option.rect.adjusted(0, 0, 0, -2)
        if row == self._drop_row:
            draw_box(painter, area, 8, theme.tint, QColor(entry.colour), 2.5)
        else:
            hovered = option.state & QStyle.StateFlag.State_MouseOver
            fill = theme.tint if entry.name == project.order.view.label else theme.hover if hovered else None
            focused = self.hasFocus() and row == self.currentRow()
            draw_box(painter, area, 8, fill, theme.accent if focused else None, 1.5)
        head = QRect(area.left() + _INSET, area.top(), area.width() - 2 * _INSET, self.head_height)
        side = self.head_height - 12
        painter.setFont(self.font())
        draw_badge(painter, QRect(head.left(), head.top() + 6, side, side), project.snapshot, row)
        counts = f"{len(entry.examples):,} / {project.counts.by_class[row]:,}"
        draw_text(painter, head, counts, theme.muted, RIGHT)
        head.adjust(side + _INSET, 0, -painter.fontMetrics().horizontalAdvance(counts) - _INSET, 0)
        painter.setFont(variant(self.font(), strong=True))
        draw_text(painter, head, entry.name, theme.text)
        for example, square in self._examples_in(area, row):
            draw_thumbnail(painter, square, project, example, cropped=True)
        if self._shows_examples and not entry.examples:
            painter.setFont(self.font())
            hint = area.adjusted(_INSET, self.head_height, -_INSET, -_INSET)
            draw_text(painter, hint, "Drop examples here", theme.muted)

    def _examples_in(self, area: QRect, row: int) -> list[tuple[Example, QRect]]:
        room = (area.width() - 2 * _INSET + _GAP) // (_THUMBNAIL + _GAP) if self._shows_examples else 0
        newest = self._project.snapshot.classes[row].examples[: -room - 1 : -1]
        first = QRect(area.left() + _INSET, area.top() + self.head_height, _THUMBNAIL, _THUMBNAIL)
        return [(each, first.translated(place * (_THUMBNAIL + _GAP), 0)) for place, each in enumerate(newest)]

    def _example_at(self, point: QPoint) -> Example | None:
        index = self.indexAt(point)
        examples = self._examples_in(self.visualRect(index), index.row())
        return next((example for example, square in examples if square.contains(point)), None)

    def _follow(self) -> None:
        project = self._project
        names = [each.name for each in project.snapshot.classes]
        self.blockSignals(True)
        if names != [self.item(row).text() for row in range(self.count())]:
            scrolled = self.verticalScrollBar().value()
            self.clear()
            self.addItems(names)
            self.doItemsLayout()
            self.verticalScrollBar().setValue(scrolled)
        chosen = class_index(project.snapshot, project.chosen_class)
        self.setCurrentRow(-1 if chosen is None else chosen)
        self.blockSignals(False)
        self.viewport().update()

    def _choose(self, row: int) -> None:
        if row >= 0:
            self._project.choose_class(self._project.snapshot.classes[row].name)

    def _toggle_filter(self) -> None:
        order, name = self._project.order, self._project.chosen_class
        order.show(label=None if name == order.view.label else name, picked=None)

    def _show_examples(self) -> None:
        ExamplesDialog(self._project, self._project.snapshot.classes[self.currentRow()].name).open()

    def _hover(self, point: QPoint | None) -> bool:
        if point is not None:
            push = (point.y() > self.height() - _SCROLL_ZONE) - (point.y() < _SCROLL_ZONE)
            self.verticalScrollBar().setValue(self.verticalScrollBar().value() + 12 * push)
        self._drop_row = -1 if point is None else self.indexAt(point).row()
        self.viewport().update()
        return self._drop_row >= 0

    def _drop(self, data: QMimeData, point: QPoint) -> None:
        name = self._project.snapshot.classes[self.indexAt(point).row()].name
        add_examples(self._project, unpack(data, self._project), name)

    def _on_thumbnail(self, wanted: ThumbnailKey) -> None:
        if wanted.cropped:  # else it is the grid's
            self.viewport().update()
