"""The list of confused pairs, and one pair side by side, to move images across or to merge the two."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QStyle, QStyleOptionViewItem, QWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items import Mark, Rows
from fewshot_gui.ui import labelling
from fewshot_gui.ui.drops import DropTarget, OwnImages
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.painting import RIGHT, draw_badge, draw_box, draw_name, draw_text, draw_thumbnail, variant
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import GridLayout
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import STRETCH, RowPainter, button, fill, in_column, in_row

_EXAMPLE, _GAP, _INSET = 56, 4, 14
_THUMBNAIL, _LINE_GAP = 28, 2


class Pair(QWidget):
    """Each side starts with the images that are most like the other. They keep their places until moved."""

    closed = Signal()  # one of the two classes has gone

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.sides = Side(project), Side(project)
        self._asking = LatestCall(project, self, self._on_rows)
        self.resort = button("Re-sort", lambda: self.show_classes(*self.names), "chip")
        self.resort.setToolTip("Tiles keep their side while you work, also if the model changes its mind")
        row = fill(QHBoxLayout(self), margins=(0, 0, 0, 0), spacing=8)
        for side, other, arrow, key in (
            (*self.sides, "→", Qt.Key.Key_Right),
            (*self.sides[::-1], "←", Qt.Key.Key_Left),
        ):
            side.other, side.partner, side.move_key = other, other, key
            move = button(f"Move {arrow}", partial(self._move_selection, side), "quiet")
            move.setToolTip(f"Give the selected images the other class (Ctrl+{arrow}), or drag them there")
            merge = button(f"Merge all {arrow}", partial(self._merge, side), "quiet")
            merge.setToolTip("Merge this class into the other. Undo takes that back.")
            buttons = in_row(move, merge, STRETCH, margins=(6, 0, 6, 0))
            row.addLayout(in_column(side.heading, buttons, (side, 1), spacing=2), 1)
            side.move_wanted.connect(partial(self._move_selection, side))
            DropTarget(side.viewport(), partial(self._drop, side))
        self.setFocusProxy(self.sides[0])
        project.changed.connect(self._follow)

    @property
    def names(self) -> tuple[str, str]:
        return self.sides[0].name, self.sides[1].name

    def show_classes(self, one: str, other: str) -> None:
        self._project.selection.clear()
        self.resort.hide()
        for side, name in zip(self.sides, (one, other), strict=True):
            side.name = name
            side.set_rows(side.rows[:0])
        self._asking.send(queries.side_by_side(one, other))

    def _on_rows(self, rows: tuple[Rows, Rows]) -> None:
        if not self._asking.overtaken:
            for side, own in zip(self.sides, rows, strict=True):
                side.show_rows(own)

    def _follow(self, fields: frozenset[str]) -> None:
        if not self.isVisible():
            return
        for side in self.sides if "classes" in fields else ():
            side.name = self._project.follow_class(side.name) or ""
        if not all(self.names):
            self.closed.emit()
        elif "predictions" in fields:
            # What a person has given to the other side, or has just undone, goes to its start.
            leaving = [side.rows_given_to_other() for side in self.sides]
            for side, left, come in zip(self.sides, leaving, leaving[::-1], strict=True):
                stays = side.rows[~np.isin(side.rows, np.concatenate([left, come]))]
                side.show_rows(np.concatenate([come, stays]))
            self.resort.show()

    def _move_selection(self, side: "Side") -> None:
        rows = side.rows[self._project.selection.mask[side.rows]]
        if len(rows):
            labelling.move(self._project, self._project.paths_at(rows), side.name, side.other.name)
        else:
            self._project.say(f"Select images of {side.name} first.")

    def _drop(self, side: "Side", data: QMimeData, point: QPoint) -> None:
        if isinstance(data, OwnImages) and self._project.selection.mask[side.other.rows].any():
            labelling.move(self._project, data.paths, side.other.name, side.name)

    def _merge(self, side: "Side") -> None:
        names = side.name, side.other.name
        self._project.edit(
            edits.merge_classes(*names), "Merged {} into {} (Undo takes it back)".format(*names)
        )


class Side(Grid):
    """One class's images. It shares the screen and the selection with the other side."""

    move_wanted = Signal()
    other: "Side"
    move_key: Qt.Key

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.name = ""
        self.heading = _Heading(project, self)

    def fit_layout(self, layout: GridLayout) -> GridLayout:
        return replace(layout, wanted_side=layout.wanted_side * 4 // 5)

    def show_rows(self, rows: Rows) -> None:
        self.set_rows(rows, "No image has this class.")
        self.heading.update()

    def rows_given_to_other(self) -> Rows:
        """Return the rows here that have the other class and not this one."""
        snapshot = self.project.snapshot
        own, other = (
            snapshot.predictions.of_class(snapshot.class_index(side.name) or 0)[0][self.rows]
            for side in (self, self.other)
        )
        is_answer = (other < Mark.PREDICTED) | ((other == Mark.PREDICTED) & (snapshot.redo is not None))
        leaving: Rows = self.rows[is_answer & (own > Mark.PREDICTED)]
        return leaving

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == self.move_key and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            if not event.isAutoRepeat():
                self.move_wanted.emit()
        else:
            super().keyPressEvent(event)


class _Heading(QWidget):
    """A side's class, with its newest examples."""

    def __init__(self, project: ProjectState, side: Side) -> None:
        super().__init__()
        self._project, self._side = project, side
        self.setFixedHeight(self.fontMetrics().height() + 16 + _EXAMPLE)
        project.thumbnails.arrived.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot, theme, height = self._project.snapshot, colours(), self.fontMetrics().height() + 2
        index = snapshot.class_index(self._side.name)
        if index is None:
            return
        line = QRect(_INSET, 6, self.width() - 2 * _INSET, height)
        room = (line.width() + _GAP) // (_EXAMPLE + _GAP)
        with QPainter(self) as painter:
            draw_badge(painter, QRect(line.left(), line.top(), height, height), snapshot, index)
            size = snapshot.kind.count(len(self._side.rows))
            draw_text(painter, line, size, theme.muted, RIGHT)
            line.adjust(height + 6, 0, -painter.fontMetrics().horizontalAdvance(size) - 8, 0)
            painter.setFont(variant(self.font(), strong=True))
            draw_name(painter, line, self._side.name, theme.text)
            for place, example in enumerate(snapshot.classes[index].examples[: -room - 1 : -1]):
                square = QRect(_INSET + place * (_EXAMPLE + _GAP), line.bottom() + 7, _EXAMPLE, _EXAMPLE)
                draw_thumbnail(painter, square, self._project, example)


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
            RowPainter(self, lambda: QSize(1, 2 * (_THUMBNAIL + _LINE_GAP) + 12), self._paint_pair)
        )
        self.clicked.connect(lambda index: self.opened.emit(index.row()))
        project.thumbnails.cropped_arrived.connect(self.viewport().update)

    def set_pairs(self, pairs: Sequence[tuple[str, str, int]]) -> None:
        row, scrolled, self.pairs = self.currentRow(), self.verticalScrollBar().value(), pairs
        self.clear()
        self.addItems([f"{one} and {other}" for one, other, _ in pairs])
        for place, (one, other, in_doubt) in enumerate(pairs):
            self.item(place).setToolTip(
                for_tooltip(one, other, f"{self._project.snapshot.kind.count(in_doubt)} could be either")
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
        hovered = option.state & QStyle.StateFlag.State_MouseOver
        focused = self.hasFocus() and place == self.currentRow()
        draw_box(
            painter,
            area.adjusted(0, 1, 0, -1),
            8,
            theme.hover if hovered else None,
            theme.accent if focused else theme.line,
        )
        painter.setFont(variant(self.font(), strong=True))
        number = f"{in_doubt:,}"
        draw_text(painter, area.adjusted(0, 0, -8, 0), number, theme.text, RIGHT)
        width = area.width() - _THUMBNAIL - painter.fontMetrics().horizontalAdvance(number) - 26
        painter.setFont(variant(self.font(), 0.94))
        for line, name in enumerate((one, other)):
            square = QRect(
                area.left() + 6, area.top() + 7 + line * (_THUMBNAIL + _LINE_GAP), _THUMBNAIL, _THUMBNAIL
            )
            index = snapshot.class_index(name)
            if index is not None:
                for example in snapshot.classes[index].examples[-1:]:
                    draw_thumbnail(painter, square, self._project, example, cropped=True)
            draw_name(painter, QRect(square.right() + 7, square.top(), width, _THUMBNAIL), name, theme.text)
