"""The half of the grid that scrolls and paints. `grid.py` adds the pointer and the keyboard."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from fewshot_gui.items import Rows, Status
from fewshot_gui.items.paths import TIME_MARK
from fewshot_gui.items.predictions import Marks
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_text, variant
from fewshot_gui.ui.panels.grid_layout import (
    MARGIN,
    PADDING,
    GridLayout,
    GroupedLayout,
)
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile, TilePainter
from fewshot_gui.ui.state import screen
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import HIGHLIGHT_MS, colours

_MOST_REPORTED = 600  # rows that the engine reads and scores first


@dataclass(frozen=True)
class Headings:
    """The groups of a grid's tiles."""

    starts: Rows  # [G + 1] the position of each group's first tile, then the count
    title_and_note: Callable[[int], tuple[str, str]]  # of a group


class GridView(QAbstractScrollArea):
    """Paints only the tiles in sight, and tells the engine which those are.

    With `by_sequence`, `rows` holds each sequence's first frame, and a tile stands for all of its frames.
    """

    rows_in_sight = Signal(object)
    by_sequence = False

    def __init__(self, project: ProjectState, tile_painter: TilePainter | None = None) -> None:
        super().__init__()
        self.project = project
        self.tile_painter = tile_painter or TilePainter(project)
        self.rows: Rows = np.empty(0, np.int64)
        self.headings: Headings | None = None
        self.partner: GridView | None = None  # a grid beside this one, with which it shares the selection
        self.highlighted: set[int] = set()  # the rows whose prediction the last edit changed
        self.tile_layout = GridLayout(0, 1, project.settings.now.tile_side, 0)
        self.scale_bar = ScaleBar(project, self)
        self._listing = project.snapshot.listing
        self._placeholder = ""
        self._replaced = self.tile_layout, 0  # the layout and the scrolling before the last resize
        self._resized_at = -math.inf
        self._reported = self.rows
        self._painted: dict[int, bytes] = {}  # the values that each tile in sight shows, by position
        self._guesses: dict[int, str] = {}  # the predicted class of the rows in sight
        self._highlight_timer = QTimer(self, singleShot=True, interval=HIGHLIGHT_MS)
        self._highlight_timer.timeout.connect(self._end_highlight)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        project.changed.connect(self._follow_snapshot)
        project.settings.changed.connect(self._lay_out)
        project.true_size.changed.connect(self._lay_out)
        project.visible_updated.connect(self._repaint_changed)
        project.selection.changed.connect(self._repaint_changed)
        project.thumbnails.paths_arrived.connect(self._repaint_images)

    def set_rows(self, rows: Rows, placeholder: str = "", headings: Headings | None = None) -> None:
        """Show rows of the present listing, or, if there are none, a text that says what to do."""
        old, renumbered = self.rows, self._listing is not self.project.snapshot.listing
        self.rows, self._listing, self._placeholder = rows, self.project.snapshot.listing, placeholder
        self.headings = headings if len(rows) else None
        if renumbered:
            self._guesses, self.highlighted = {}, set()
        self._lay_out()
        kept_places = len(old) and np.array_equal(old, rows[: len(old)])
        if self.isVisible() and not (renumbered or kept_places):
            self.project.screen.images_changed()
            self._clear_hidden_selection()

    def fit_layout(self, layout: GridLayout) -> GridLayout:
        """Return the layout to use, given that at the user's size of tile."""
        return layout

    def members(self, tiles: Rows) -> Rows:
        """Return all the rows that these tiles stand for."""
        sequences = self.project.snapshot.sequences
        if not self.by_sequence:
            return tiles
        if len(tiles) == 1:
            return sequences.frames(sequences.number[tiles[0]])
        return np.flatnonzero(np.isin(sequences.number, sequences.number[tiles], kind="table"))

    def position_of(self, row: int | None) -> int | None:
        """Return the position of the tile that stands for a row."""
        if row is None:
            return None
        found = np.flatnonzero(self.rows == self.members(np.array([row]))[0])
        return int(found[0]) if len(found) else None

    def position_at(self, point: QPoint) -> int | None:
        """Return the tile at a point. If the inspector has just moved the tiles, the one that was there."""
        layout, top = self._replaced
        if time.monotonic() - self._resized_at >= screen.REACTION_SECONDS or layout.count != len(self.rows):
            layout, top = self.tile_layout, self._top
        return layout.position_at(point + QPoint(0, top))

    def heading_at(self, point: QPoint) -> int | None:
        """Return the group whose heading is at a point of the viewport."""
        if not isinstance(self.tile_layout, GroupedLayout):
            return None
        point = point + QPoint(0, self._top)
        group = self.tile_layout.group_at(point.y())
        return group if self.tile_layout.heading(group).contains(point) else None

    def tile_area(self, position: int) -> QRect:
        """Return a tile's rectangle in the viewport."""
        return self.tile_layout.tile(position).translated(0, -self._top)

    def visible_positions(self) -> range:
        return self.tile_layout.between(self._top, self._top + self.viewport().height())

    def visible_rows(self) -> Rows:
        visible = self.visible_positions()
        return self.rows[visible.start : visible.stop]

    def images_in_question(self) -> list[QRect]:
        mask = self.project.selection.mask
        return [
            self.tile_area(position) for position in self.visible_positions() if mask[self.rows[position]]
        ]

    def reveal(self, position: int) -> None:
        area = self.tile_layout.tile(position)
        lowest = area.bottom() + MARGIN - self.viewport().height()
        self.verticalScrollBar().setValue(min(max(self._top, lowest), area.top() - MARGIN))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.underMouse():
            self._replaced, self._resized_at = (self.tile_layout, self._top), time.monotonic()
        self._lay_out()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._clear_hidden_selection()
        self._reported = self.rows[:0]  # another grid has reported its rows since
        self._guesses = {}
        self._report_visible()
        self._repaint()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._report_visible()
        self._painted = self._tile_contents()
        self.viewport().scroll(dx, dy)

    def viewportEvent(self, event: QEvent) -> bool:
        position = self.position_at(event.pos()) if isinstance(event, QHelpEvent) else None
        if position is None:
            return super().viewportEvent(event)
        area, lines = self.tile_area(position), self.tile_painter.tooltip(int(self.rows[position]))
        below = self.viewport().mapToGlobal(area.bottomLeft())  # not over the picture
        QToolTip.showText(below, for_tooltip(*lines), self.viewport(), area)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colours().canvas)
            if not len(self.rows):
                painter.setPen(colours().muted)
                area = self.viewport().rect().adjusted(40, 0, -40, -40)
                painter.drawText(area, CENTRE | Qt.TextFlag.TextWordWrap, self._placeholder)
            self._paint_headings(painter)
            painter.setFont(variant(self.font(), 0.94))
            visible = self.visible_positions()
            marks = self.project.snapshot.predictions.marks(self.visible_rows())
            for position in reversed(visible):  # the thumbnail wanted last loads first
                if event.region().intersects(self.tile_area(position)):
                    self._paint_tile(painter, position, marks[position - visible.start])

    def _paint_tile(self, painter: QPainter, position: int, marks: Marks) -> None:
        selection, theme, side = self.project.selection, colours(), self.tile_layout.side
        area, row = self.tile_area(position), int(self.rows[position])
        picture = QRect(area.left() + PADDING, area.top() + PADDING, side, side)
        caption = QRect(picture.left(), picture.bottom() + PADDING, side, self.tile_layout.caption)
        members = self.members(self.rows[position : position + 1])
        selected = selection.mask[members]
        if selected.any():
            width = 2.5 if selection.current in members else 1.0
            draw_box(painter, area, 8, theme.tint if selected.all() else None, theme.accent, width)
        elif row in self.highlighted:
            draw_box(painter, area, 8, theme.highlight)
        self.tile_painter.paint(painter, Tile(row, marks, area, picture, caption), self.scale_bar)

    def _paint_headings(self, painter: QPainter) -> None:
        layout = self.tile_layout
        if not (self.headings and isinstance(layout, GroupedLayout)):
            return
        for group in range(layout.group_at(self._top), layout.group_at(self._top + self.height()) + 1):
            area = layout.heading(group).translated(0, -self._top)
            title, note = self.headings.title_and_note(group)
            painter.setFont(variant(self.font(), strong=True))
            draw_text(painter, area, title, colours().text)
            area.adjust(painter.fontMetrics().horizontalAdvance(title) + 12, 0, 0, 0)
            painter.setFont(self.font())
            draw_text(painter, area, note, colours().muted)

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def _clear_hidden_selection(self) -> None:
        """Clear a selection that this grid does not wholly hold, so that no key labels a hidden image."""
        selection = self.project.selection
        if not selection.count:
            return
        held = np.union1d(self.rows, self.partner.rows) if self.partner else self.members(self.rows)
        if np.count_nonzero(selection.mask[held]) < selection.count:
            selection.clear()
        elif self.by_sequence:
            selection.select(self.members(selection.rows), selection.current)

    def _follow_snapshot(self) -> None:
        if self._listing is not self.project.snapshot.listing:
            rows = self.project.follow(self.rows)
            self.set_rows(rows, self._placeholder, self.headings if len(rows) == len(self.rows) else None)
        elif self.tile_layout.caption != self.tile_painter.caption_height(self.fontMetrics()):
            self._lay_out()
        self._repaint()

    def _lay_out(self) -> None:
        """Place the tiles anew. The current tile, or else the first in sight, keeps its height on screen."""
        old, bar, height = self.tile_layout, self.verticalScrollBar(), self.viewport().height()
        visible, top = self.visible_positions(), self._top
        caption = self.tile_painter.caption_height(self.fontMetrics())
        width = self.viewport().width()
        sizes = len(self.rows), width, self.project.settings.now.tile_side, caption
        wanted = GroupedLayout(*sizes, self.headings.starts) if self.headings else GridLayout(*sizes)
        self.tile_layout = new = self.fit_layout(wanted)
        self.scale_bar.measure(self.rows, new.side)
        bar.setRange(0, max(0, new.height - height))
        bar.setPageStep(height)
        bar.setSingleStep(new.pitch // 4)
        if (old.columns, old.pitch) != (new.columns, new.pitch) and len(self.rows):
            current = self.position_of(self.project.selection.current)
            fixed = current if current is not None and current in visible else visible.start
            if top:  # a grid at its start stays there
                bar.setValue(top + new.tile(fixed).top() - old.tile(fixed).top())
            if fixed == current:
                self.reveal(fixed)
        self._reported = self.rows[:0]
        self._report_visible()
        self._repaint()

    def _report_visible(self) -> None:
        if not self.isVisible():
            return
        grids = [self, self.partner] if self.partner else [self]
        rows = self.members(np.concatenate([grid.visible_rows() for grid in grids]))
        if not np.array_equal(rows, self._reported):
            self._reported = rows
            self.project.set_visible(rows[:_MOST_REPORTED])
            self.rows_in_sight.emit(rows)
        self.project.screen.show(self.members(np.concatenate([grid._recognisable_rows() for grid in grids])))

    def _recognisable_rows(self) -> Rows:
        """Return the rows whose tiles are at least half in sight."""
        room = self.viewport().rect()
        in_sight = [room.contains(self.tile_area(position).center()) for position in self.visible_positions()]
        return self.visible_rows().compress(in_sight)

    def _repaint(self) -> None:
        self._painted = self._tile_contents()
        self.viewport().update()

    def _repaint_changed(self) -> None:
        """Repaint only the tiles that changed, to leave the processor to the engine's rescoring."""
        before, self._painted = self._painted, self._tile_contents()
        for position, content in self._painted.items():
            if self.by_sequence or content != before.get(position):
                self.viewport().update(self.tile_area(position))

    def _repaint_images(self, paths: set[str]) -> None:
        may_play = self.viewport().hasMouseTracking() and any(TIME_MARK in path for path in paths)
        for position in self._painted:
            if self.by_sequence or may_play or self._listing.paths[self.rows[position]] in paths:
                self.viewport().update(self.tile_area(position))

    def _tile_contents(self) -> dict[int, bytes]:
        """Return the values that each visible tile shows, by position."""
        if not self.isVisible() or self._listing is not self.project.snapshot.listing:
            return {}
        predictions = self.project.snapshot.predictions
        selection = self.project.selection
        rows = self.visible_rows()
        self._highlight_changes(rows)
        percents = 100 * np.nan_to_num(predictions.probabilities(rows)) + 0.5
        columns = predictions.status[rows], predictions.nearest[rows], predictions.marks(rows), percents
        table = np.column_stack([*columns, selection.mask[rows], rows == selection.current]).astype(np.int16)
        return dict(zip(self.visible_positions(), map(bytes, table), strict=True))

    def _highlight_changes(self, rows: Rows) -> None:
        """Highlight, for a moment, the rows in sight that the model has given another class."""
        snapshot, before = self.project.snapshot, self._guesses
        names = [*(entry.name for entry in snapshot.classes), ""]  # the last is for NO_CLASS
        rows = rows[np.isin(snapshot.predictions.status[rows], (Status.PREDICTED, Status.UNKNOWN))]
        labels = snapshot.predictions.label[rows].tolist()
        self._guesses = {row: names[label] for row, label in zip(rows.tolist(), labels, strict=True)}
        changed = {row for row, name in self._guesses.items() if before.get(row, name) != name}
        if changed and snapshot.reading.progress is None:
            self.highlighted |= changed
            self._highlight_timer.start()

    def _end_highlight(self) -> None:
        self.highlighted = set()
        self.viewport().update()
