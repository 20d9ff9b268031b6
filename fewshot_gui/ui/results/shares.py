"""Each class's share of the folder or of its parts, with the intervals that a random sample gives."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QCheckBox, QToolTip

from fewshot_gui.engine.remote import queries
from fewshot_gui.items.shares import ShareTable
from fewshot_gui.ui.dialogs.export import export_table
from fewshot_gui.ui.formatting import for_tooltip, readable
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_box, draw_name, draw_text
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot, PlotPage
from fewshot_gui.ui.review.needs import SharesWithIntervals
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import STRETCH, DropDown, TextLabel, button, fill, in_column, in_row

_SCALE = 30  # its height, above the first line
_IN_LEGEND, _LEGEND_COLUMNS = 7, 4  # the largest classes; the rest share one grey
_MARGIN = 16
_ALL = "All classes"


class SharesPage(PlotPage):
    title = "Shares"

    def __init__(self, project: ProjectState) -> None:
        self.plot = SharesPlot(project)
        super().__init__(project, self.plot, queries.estimate_shares(None, "class"))
        self.by, self.volume = DropDown({None: "Whole folder"}, letters=9), DropDown(letters=9)
        self.level, self.label = DropDown({"class": "Classes", "group": "Groups"}), DropDown(letters=9)
        self.counting = QCheckBox("Allow for counting error")
        self.counting.setToolTip("Tick this if the images are a sample of something larger, such as a lake")
        self.volume.setToolTip("Divide each count by a column of volumes, for a concentration")
        self.label.hide()
        self.sample = button(
            "Get intervals", lambda: project.check_wanted.emit(SharesWithIntervals), "primary"
        )
        self.header.insertLayout(0, in_row(self.by, self.level, self.label))
        fill(self.header, self.sample)
        self.statement = TextLabel(role="muted", wrap=True)
        source = in_row(self.volume, self.counting, STRETCH)
        self.column.insertLayout(
            1, in_column(source, self.statement, margins=(_MARGIN, 2, _MARGIN, 4), spacing=6)
        )
        self._estimating = LatestCall(project, self, self._on_table, self._on_failure)
        self._listing_columns = LatestCall(project, self, self._on_columns)
        for signal in (self.by.activated, self.level.activated, self.volume.activated, self.counting.clicked):
            signal.connect(self.refresh)
        self.label.currentIndexChanged.connect(lambda: self.plot.show_label(self.label.value))
        self.plot.label_wanted.connect(self.label.show_value)

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        # Estimating fits the model several times, which should not slow down reading.
        if self.isVisible() and self.project.snapshot.reading.progress:
            return False
        return super().is_outdated_by(fields) or bool(fields & {"metadata", "reading"})

    def ask(self) -> None:
        grouped = any(entry.parent for entry in self.project.snapshot.classes)
        self.level.setVisible(grouped)
        self.level.setCurrentIndex(self.level.currentIndex() if grouped else 0)
        self.advice.setText("Estimating…")
        self._listing_columns.send(queries.column_names())

    def _on_columns(self, names: list[str]) -> None:
        self.by.offer_names("Whole folder", names, "By {}")
        self.by.setVisible(bool(names))
        self.volume.offer_names("Shares", self.project.snapshot.metadata, "Per {}")
        self.volume.setVisible(bool(self.project.snapshot.metadata))
        self.counting.setVisible(self.volume.value is None)  # a concentration always has it
        self._estimating.send(queries.estimate_shares(**self._choices()))

    def _choices(self) -> dict[str, Any]:
        """Return what is chosen, as keywords of the query and of the export."""
        return {
            "by": self.by.value,
            "level": self.level.value,
            "counting": self.counting.isChecked(),
            "volume": self.volume.value,
        }

    def _on_failure(self, reason: str) -> None:
        self.advice.clear()
        self.statement.setText(reason)
        self.plot.table = None
        self.plot.update()

    def _on_table(self, table: ShareTable) -> None:
        self.advice.clear()
        self.statement.setText(table.statement)
        self.plot.set_reply(table)
        self.label.setVisible(table.groups != (None,) and bool(table.labels))
        self.label.offer_names(_ALL, table.labels)
        self.plot.show_label(self.label.value)
        self.sample.setText("Get intervals" if np.isnan(table.low).all() else "Narrow the intervals")

    def export(self, format: str) -> None:
        export_table(self.project, format, "shares", **self._choices())


class SharesPlot(Plot[ShareTable]):
    """A bar for each class, or for each part of the folder: of one class, or of all end to end."""

    label_wanted = Signal(str)

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.table: ShareTable | None = None
        self._label: str | None = None
        self.lines: list[tuple[int, int | None]] = []  # a group, and a label or None for all
        self._colours: list[QColor] = []
        self.legend: list[int] = []  # the largest labels, where a bar shows all end to end
        self._end = 1.0  # of the scale
        self._names: tuple[str, ...] = ()  # of the labels or of the groups, whichever the lines are
        self._longest_name = 0  # in pixels
        self.setMouseTracking(True)

    def set_reply(self, reply: ShareTable) -> None:
        self.table = reply
        colour_of: dict[str | None, str] = {}
        for entry in reversed(self.project.snapshot.classes):  # a group has the colour of its first class
            colour_of[entry.parent] = colour_of[entry.name] = entry.colour
        self._colours = [QColor(colour_of.get(name, "gray")) for name in reply.labels]
        self._names = (
            reply.labels if reply.groups == (None,) else tuple(name or "No value" for name in reply.groups)
        )
        self._longest_name = self.fontMetrics().horizontalAdvance(
            readable(max(self._names, key=len, default=""))
        )
        self.show_label(self._label)

    def show_label(self, name: str | None) -> None:
        """Choose the class that a plot of the folder's parts is about, or None for all."""
        self._label, table = name, self.table
        if table is None:
            return
        ends, self.legend = np.fmax(table.share, table.high), []
        if table.groups == (None,):
            self.lines = [(0, label) for label in np.argsort(-table.share[0], kind="stable").tolist()]
        elif name in table.labels:
            label = table.labels.index(name)
            self.lines, ends = [(group, label) for group in range(len(table.groups))], ends[:, label]
        else:
            self.lines, ends = [(group, None) for group in range(len(table.groups))], table.share.sum(1)
            self.legend = np.argsort(-table.share.sum(0), kind="stable")[:_IN_LEGEND].tolist()
        self._end = max(float(ends.max(initial=0)), 1e-4)
        self.setMinimumHeight(self._top + self._pitch * len(self.lines) + _MARGIN)
        self.update()

    def bar_area(self, line: int) -> QRect:
        """Return the room for a line's bar, between its name and its figures."""
        names = min(self._longest_name + _MARGIN + 20, self.width() // 3)
        figures = self.fontMetrics().horizontalAdvance("00.00%    00.00% to 00.00%") + 2 * _MARGIN
        return QRect(
            names, self._top + line * self._pitch, max(self.width() - names - figures, 20), self._pitch
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        table, cell, text = self.table, self._cell_at(event.position()), ""
        if table and cell:
            figures = f"{table.format(table.share[cell])}  {table.interval(*cell)}"
            size = self.project.snapshot.kind.count(int(table.images[cell[0]]))
            text = for_tooltip(
                table.labels[cell[1]], figures, f"{table.confirmed[cell]:,} confirmed, of {size}"
            )
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position())
        if self.table and cell:
            name = self.table.labels[cell[1]]
            if self.table.groups != (None,):
                self.label_wanted.emit(name)
            elif self.project.snapshot.class_index(name) is not None:
                self.project.order.show(label=name, status=None, picked=None)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        if not (self.table and self.table.share.size):
            return NO_EXAMPLES if self.table else None
        self._paint_legend(painter, self.table)
        self._paint_scale(painter, self.table)
        first, last = ((y - self._top) // self._pitch for y in (area.top(), area.bottom()))
        for line in range(max(first, 0), min(last + 1, len(self.lines))):
            self._paint_line(painter, self.table, line)
        return None

    def _paint_legend(self, painter: QPainter, table: ShareTable) -> None:
        entries = [(table.labels[label], self._colours[label]) for label in self.legend]
        if 0 < len(entries) < len(table.labels):
            entries.append((f"{len(table.labels) - len(entries)} others", colours().faint))
        width = (self.width() - 2 * _MARGIN) // _LEGEND_COLUMNS
        for place, (name, colour) in enumerate(entries):
            line, column = divmod(place, _LEGEND_COLUMNS)
            area = QRect(_MARGIN + column * width, line * self._pitch, width - 8, self._pitch)
            draw_box(painter, QRect(area.left(), area.center().y() - 5, 12, 12), 3, colour)
            draw_name(painter, area.adjusted(18, 0, 0, 0), name, colours().text)

    def _paint_scale(self, painter: QPainter, table: ShareTable) -> None:
        least = self._end * 60 / self.bar_area(0).width()
        power = 10 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        for tick in np.arange(0, self._end * 1.001, step).tolist():
            x, text = round(self._x_of(tick)), table.format(tick) if table.per else f"{100 * tick:.3g}%"
            painter.fillRect(x, self._top - 4, 1, self._pitch * len(self.lines) + 4, colours().line)
            draw_text(painter, QRect(x - 30, self._top - 24, 60, 18), text, colours().muted, CENTRE)

    def _paint_line(self, painter: QPainter, table: ShareTable, line: int) -> None:
        (group, label), room, theme = self.lines[line], self.bar_area(line), colours()
        name = self._names[label or 0 if table.groups == (None,) else group]
        draw_name(
            painter,
            QRect(_MARGIN, room.top(), room.left() - _MARGIN - 8, room.height()),
            name,
            theme.text,
            RIGHT,
        )
        bar = QRectF(room).adjusted(0, 4, 0, -4)
        if label is None:
            bar.setRight(self._x_of(table.share[group].sum()))
            painter.fillRect(bar, theme.faint)
        for part in self.legend if label is None else [label]:
            bar.setWidth(self._x_of(table.share[group, part]) - room.left())
            painter.fillRect(bar, self._colours[part])
            bar.moveLeft(bar.right())
        figures = QRect(
            room.right() + _MARGIN, room.top(), self.width() - room.right() - _MARGIN, room.height()
        )
        if label is None:
            draw_text(
                painter, figures, self.project.snapshot.kind.count(int(table.images[group])), theme.muted
            )
            return
        column = QRect(
            figures.left(), room.top(), self.fontMetrics().horizontalAdvance("00.00%") + 6, room.height()
        )
        draw_text(painter, column, table.format(table.share[group, label]), theme.text, RIGHT)
        draw_text(
            painter, figures.adjusted(column.width() + 12, 0, 0, 0), table.interval(group, label), theme.muted
        )
        if not math.isnan(table.low[group, label]):
            left = self._x_of(table.low[group, label])
            right = self._x_of(table.high[group, label])
            y = bar.center().y()
            painter.setPen(QPen(theme.text, 1.2))
            painter.drawLines(
                [QLineF(left, y, right, y), *(QLineF(x, y - 4, x, y + 4) for x in (left, right))]
            )

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        """Return the group and the label at a point."""
        line = int((point.y() - self._top) // self._pitch)
        if not (self.table and 0 <= line < len(self.lines)):
            return None
        group, label = self.lines[line]
        if label is not None:
            return group, label
        for part, end in zip(self.legend, self.table.share[group, self.legend].cumsum(), strict=True):
            if self._x_of(0) <= point.x() < self._x_of(end):
                return group, part
        return None

    def _x_of(self, share: float) -> float:
        room = self.bar_area(0)
        return room.left() + room.width() * share / self._end

    @property
    def _pitch(self) -> int:
        return self.fontMetrics().height() + 8

    @property
    def _top(self) -> int:
        """Where the first line begins, below the legend and the scale."""
        return _SCALE + 2 * self._pitch if self.legend else _SCALE
