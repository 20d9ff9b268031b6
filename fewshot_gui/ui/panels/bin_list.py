"""The bins: one row per class, under the groups that fold them, and then one per tag."""

from functools import partial

from PySide6.QtCore import QMimeData, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QContextMenuEvent, QFocusEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication, QListWidget, QStyle, QStyleOptionViewItem

from fewshot_gui.items import Example
from fewshot_gui.ui import arranging
from fewshot_gui.ui.classes import tag_dropped
from fewshot_gui.ui.dialogs.class_picker import ClassPicker
from fewshot_gui.ui.drops import DropTarget, drag_images, unpack
from fewshot_gui.ui.labelling import add_examples
from fewshot_gui.ui.painting import draw_box
from fewshot_gui.ui.panels.bin_painting import BinNotes, BinPainter
from fewshot_gui.ui.panels.examples import ExamplesDialog
from fewshot_gui.ui.state.bins import Bin, Kind, list_bins, moved_to
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import TagFilter
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import RowPainter, ToolTips

_SCROLL_ZONE = 24  # a drag this near to an end scrolls the list
_MOST_UNFOLDED = 30  # classes; with more, a new group starts folded
_EXTENDING = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier


class BinList(QListWidget):
    """The list of classes, which takes drops. A click filters the grid by a row, and a drag moves the row."""

    listed = Signal()  # the rows have changed

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.bins: list[Bin] = []
        self._folded: dict[str, bool] = {}  # by group
        self._painter = BinPainter(project, self.font(), compact=False)
        self._room = 0
        self._drop_row = -1
        self._pressed: tuple[QPoint, Example | None] | None = None
        self._moving_to: tuple[int, bool] | None = None  # a row, and whether to go after it
        self.notes = BinNotes(project, self)
        self.notes.changed.connect(self._repaint)
        self.setProperty("role", "bare")
        self.setAccessibleName("Classes")
        self.setUniformItemSizes(True)
        self.setMouseTracking(True)
        self.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(RowPainter(self, lambda: QSize(1, self._painter.row_height), self._paint_bin))
        ToolTips(self.viewport(), self._tooltip_at)
        DropTarget(self.viewport(), self._drop, self._hover)
        self.currentRowChanged.connect(self._choose)
        project.watch({"classes", "tags"}, self._list)
        project.class_chosen.connect(self._follow_choice)
        project.changed.connect(self._repaint)
        project.order.view_changed.connect(self._repaint)
        project.thumbnails.cropped_arrived.connect(self._repaint)
        self._list()

    @property
    def chosen(self) -> Bin | None:
        """The row that the Class menu acts on."""
        row = self.currentRow()
        return self.bins[row] if 0 <= row < len(self.bins) else None

    @property
    def selected_classes(self) -> list[int]:
        """The indices of the classes in the selected rows, or else in the chosen one."""
        return sorted({index for entry in self._selected() for index in entry.classes})

    @property
    def all_folded(self) -> bool:
        return all(self._folded.values())

    @property
    def head_height(self) -> int:
        return self._painter.head_height

    def fit(self, room: int) -> None:
        """Resize to the height of the bins, in compact rows if the tall ones need more than `room`."""
        self._room, tall = room, BinPainter(self._project, self.font(), compact=False)
        unfolded = len(list_bins(self._project.snapshot, ()))  # so that folding keeps the rows' size
        self._painter = BinPainter(self._project, self.font(), compact=unfolded * tall.row_height > room)
        self.setMaximumHeight(self.count() * self._painter.row_height)
        self.doItemsLayout()

    def fold_all(self) -> None:
        """Fold every group, or unfold them if all are folded."""
        self._folded = dict.fromkeys(self._folded, not self.all_folded)
        self._list()

    def minimumSizeHint(self) -> QSize:
        return QSize()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self._choose()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        if not index.isValid():
            return
        entry, left = self.bins[index.row()], event.button() == Qt.MouseButton.LeftButton
        if left and event.modifiers() & _EXTENDING:
            super().mousePressEvent(event)
        elif left and self._is_on_arrow(point):
            self._fold(entry.name, folded=not self._folded[entry.name])
        else:
            # A press on a selected row keeps the rest, for a menu or a drag that is about all of them.
            flags = self.selectionModel().SelectionFlag
            self.setCurrentRow(
                index.row(), flags.NoUpdate if entry in self._selected() else flags.ClearAndSelect
            )
            self._pressed = (point, self._example_at(point)) if left else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._pressed:
            return
        point, (start, example) = event.position().toPoint(), self._pressed
        if not self._moving_to and (point - start).manhattanLength() < QApplication.startDragDistance():
            return
        if example:
            self._pressed = None
            drag_images(self, self._project, [example.path], example)
        elif self.chosen and self.chosen.classes:
            self._scroll_near_ends(point)
            last = len(self.bins) - len(self._project.snapshot.tags) - 0.5
            place = (point.y() + self.verticalScrollBar().value()) / self._painter.row_height
            place = max(0, min(place, last))
            self._moving_to = int(place), place % 1 >= 0.5
            self._repaint()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, moving_to, self._pressed, self._moving_to = self._pressed, self._moving_to, None, None
        if not pressed:
            return
        if moving_to:
            self._move_selected(*moving_to)
            return
        self.setCurrentRow(self.currentRow(), self.selectionModel().SelectionFlag.ClearAndSelect)
        example = pressed[1]
        if example is None:
            self._toggle_filter()
        elif example.row is None:
            self._open()
        else:
            self._project.selection.select([example.row])
        self._project.images_wanted.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if event.modifiers() & _EXTENDING or self._is_on_arrow(point):
            self.mousePressEvent(event)
        elif self.indexAt(point).isValid():
            self._open()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        chosen, keys, classes = self.chosen, Qt.Key, self._project.snapshot.classes
        group = classes[chosen.classes[0]].parent if chosen and chosen.classes else None
        if event.key() in (keys.Key_Return, keys.Key_Enter, keys.Key_Space):
            self._toggle_filter()
        elif group and (
            event.key() == keys.Key_Left or (event.key() == keys.Key_Right and self._folded[group])
        ):
            self._fold(group, folded=event.key() == keys.Key_Left)
        elif event.key() in (keys.Key_Escape, keys.Key_Right):
            self._project.images_wanted.emit()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._project.menu_wanted.emit("Class", event.globalPos())

    def _tooltip_at(self, point: QPoint) -> list[str]:
        row = self.indexAt(point).row()
        return self._painter.describe(self.bins[row]) if row >= 0 else []

    def _paint_bin(self, painter: QPainter, option: QStyleOptionViewItem, row: int) -> None:
        theme, entry, area = colours(), self.bins[row], option.rect.adjusted(0, 0, 0, -2)
        if row == self._drop_row:
            is_class, classes = entry.kind is Kind.CLASS, self._project.snapshot.classes
            colour = QColor(classes[entry.classes[0]].colour) if is_class else theme.accent
            draw_box(painter, area, 8, theme.tint, colour, 2.5)
        else:
            one_of_several = (
                option.state & QStyle.StateFlag.State_Selected and len(self.selectedIndexes()) > 1
            )
            hovered = option.state & QStyle.StateFlag.State_MouseOver
            fill = theme.tint if self._filters(entry) or one_of_several else theme.hover if hovered else None
            focused = self.hasFocus() and row == self.currentRow()
            draw_box(painter, area, 8, fill, theme.accent if focused else None, 1.5)
        second_line = self._painter.paint(painter, area, entry, folded=self._folded.get(entry.name, False))
        self.notes.paint(painter, second_line, entry, self._painter.counts(entry))
        if self._moving_to and self._moving_to[0] == row:
            top = option.rect.bottom() - 2 if self._moving_to[1] else option.rect.top()
            left = self._painter.badge_area(area, entry).left()
            draw_box(painter, QRect(left, top, area.right() - left, 3), 1.5, theme.accent)

    def _example_at(self, point: QPoint) -> Example | None:
        index = self.indexAt(point)
        entry = self.bins[index.row()]
        if entry.kind is not Kind.CLASS:
            return None
        examples = self._painter.examples_in(self.visualRect(index), entry)
        return next((example for example, square in examples if square.contains(point)), None)

    def _is_on_arrow(self, point: QPoint) -> bool:
        index = self.indexAt(point)
        if not index.isValid() or self.bins[index.row()].kind is not Kind.GROUP:
            return False
        return (
            point.x() <= self._painter.badge_area(self.visualRect(index), self.bins[index.row()]).right() + 4
        )

    def _selected(self) -> list[Bin]:
        rows = sorted(index.row() for index in self.selectedIndexes())
        return [self.bins[row] for row in rows] or list(filter(None, [self.chosen]))

    def _list(self) -> None:
        """List the bins again if they have changed, and keep the chosen one, also under a new name."""
        snapshot, before, row = self._project.snapshot, self.chosen, self.currentRow()
        parents, many = (entry.parent for entry in snapshot.classes), len(snapshot.classes) > _MOST_UNFOLDED
        self._folded = {parent: self._folded.get(parent, many) for parent in parents if parent}
        bins = list_bins(snapshot, [name for name, is_so in self._folded.items() if is_so])
        if bins == self.bins:
            return
        scrolled, self.bins = self.verticalScrollBar().value(), bins
        self.blockSignals(True)
        self.clear()
        self.addItems([entry.name for entry in bins])
        self.fit(self._room)
        self.verticalScrollBar().setValue(scrolled)
        self.setCurrentRow(self._row_for(before, row))
        self.blockSignals(False)
        self.listed.emit()
        self._choose()

    def _row_for(self, before: Bin | None, row: int) -> int:
        """Return the row of the chosen class or of its folded group, or else of what was chosen before."""
        index = self._project.snapshot.class_index(self._project.chosen_class)
        if index is not None:
            return max(at for at, entry in enumerate(self.bins) if index in entry.classes)
        if before is None or before.kind is Kind.CLASS:
            return -1
        same_kind = {entry.name: at for at, entry in enumerate(self.bins) if entry.kind is before.kind}
        return same_kind.get(before.name, row if row in same_kind.values() else -1)

    def _follow_choice(self) -> None:
        """Show a class that another panel has chosen."""
        snapshot = self._project.snapshot
        index = snapshot.class_index(self._project.chosen_class)
        if index is not None:
            parent = snapshot.classes[index].parent
            if parent and self._folded[parent]:
                self._fold(parent, folded=False)
            elif self._row_for(None, -1) != self.currentRow():
                self.setCurrentRow(
                    self._row_for(None, -1), self.selectionModel().SelectionFlag.ClearAndSelect
                )

    def _choose(self) -> None:
        chosen = self.chosen
        self._project.chosen_class = chosen.name if chosen and chosen.kind is Kind.CLASS else None
        self._project.class_chosen.emit()

    def _fold(self, group: str, *, folded: bool) -> None:
        self._folded[group] = folded
        self._list()

    def _filters(self, entry: Bin) -> bool:
        """Return whether the grid is filtered by this row."""
        view = self._project.order.view
        if entry.kind is Kind.TAG:
            return view.tag == TagFilter(entry.name)
        return entry.name == (view.label if entry.kind is Kind.CLASS else view.group)

    def _toggle_filter(self) -> None:
        entry = self.chosen
        if entry:
            field = {Kind.CLASS: "label", Kind.GROUP: "group", Kind.TAG: "tag"}[entry.kind]
            wanted = TagFilter(entry.name) if entry.kind is Kind.TAG else entry.name
            self._project.order.show(picked=None, **{field: None if self._filters(entry) else wanted})

    def _open(self) -> None:
        entry = self.chosen
        if entry and entry.kind is Kind.CLASS:
            ExamplesDialog(self._project, entry.name).open()
        elif entry and entry.kind is Kind.GROUP:
            self._fold(entry.name, folded=not self._folded[entry.name])

    def _move_selected(self, row: int, after: bool) -> None:
        self._repaint()
        moved = self._selected()
        if row < len(self.bins) and self.bins[row].classes and self.bins[row] not in moved:
            classes = self._project.snapshot.classes
            arranging.send(self._project, moved_to(classes, moved, self.bins[row], after=after))

    def _scroll_near_ends(self, point: QPoint) -> None:
        bar = self.verticalScrollBar()
        if point.y() < _SCROLL_ZONE:
            bar.setValue(bar.value() - 12)
        elif point.y() > self.height() - _SCROLL_ZONE:
            bar.setValue(bar.value() + 12)

    def _hover(self, point: QPoint | None) -> bool:
        if point is not None:
            self._scroll_near_ends(point)
        self._drop_row = -1 if point is None else self.indexAt(point).row()
        self._repaint()
        return self._drop_row >= 0

    def _drop(self, data: QMimeData, point: QPoint) -> None:
        project, entry = self._project, self.bins[self.indexAt(point).row()]
        dropped = unpack(data, project)
        add = partial(add_examples, project, dropped)
        if entry.kind is Kind.TAG:
            tag_dropped(project, dropped, entry.name)
        elif entry.kind is Kind.CLASS:
            add(entry.name)
        elif dropped.images or dropped.folders:
            members = [project.snapshot.classes[index].name for index in entry.classes]
            ClassPicker(
                project, f"Which class of {entry.name}?", add, among=members, likely_first=True
            ).open()

    def _repaint(self) -> None:
        self.viewport().update()
