"""A camera-trap project's results: its records, and their number in each hour of the day."""

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QTableView, QWidget

from fewshot_gui.engine import queries
from fewshot_gui.items.replies import Activity
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.sequences.clocks import to_datetime
from fewshot_gui.sequences.records import hour_of
from fewshot_gui.ui.formatting import count, readable
from fewshot_gui.ui.painting import draw_badge, draw_box, draw_text
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.plots.page import Plot, PlotPage
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort, class_index
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import ToolTips, show_table

_LEFT, _TOP, _LINE = 190, 30, 56
_HEADINGS = "Station", "Species", "Time", "Status", "File"
_WIDTHS = 130, 170, 160, 80
_ROOT = QModelIndex()


def _describe(activity: Activity) -> str:
    text = f"{count(len(activity.times), 'record')}, at least {activity.independence:g} minutes apart"
    guesses = np.count_nonzero(activity.is_guess)
    return f"{text}; {guesses:,} only predicted." if guesses else f"{text}."


class RecordsTable(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.shown: tuple[Activity, Snapshot] | None = None

    def show_records(self, activity: Activity | None, snapshot: Snapshot) -> None:
        self.beginResetModel()
        self.shown = (activity, snapshot) if activity else None
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(self.shown[0].times) if self.shown else 0

    def columnCount(self, parent: QModelIndex | QPersistentModelIndex = _ROOT) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _HEADINGS[section] if is_heading else None

    def data(self, index: QModelIndex | QPersistentModelIndex, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or not self.shown:
            return None
        (activity, snapshot), record = self.shown, index.row()
        row, sequences = int(activity.first_rows[record]), snapshot.sequences
        cells = (
            sequences.stations[sequences.station[row]] if sequences else "",
            activity.classes[activity.species[record]],
            str(to_datetime(activity.times[record])),
            "predicted" if activity.is_guess[record] else "checked",
            snapshot.listing.paths[row],
        )
        return readable(cells[index.column()])


class RecordsPage(Page):
    def __init__(self, project: ProjectState) -> None:
        self.view, body = QTableView(), QWidget()
        super().__init__(project, body)
        self.setWindowTitle("Records")
        self.table = RecordsTable(self)
        show_table(body, self.view, self.table)
        self.view.horizontalHeader().setStretchLastSection(True)
        self.view.activated.connect(self._open)
        self._asking = LatestCall(project, self, self._on_reply)

    def ask(self) -> None:
        self._asking.send(queries.activity())

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return bool(fields & {"predictions", "classes", "listing", "sequences", "undo"})

    def _on_reply(self, activity: Activity | None) -> None:
        self.table.show_records(activity, self.project.snapshot)
        self.advice.setText(f"{_describe(activity)} Double-click one for its frames." if activity else "")
        for column, width in enumerate(_WIDTHS):
            self.view.setColumnWidth(column, width)

    def _open(self, index: QModelIndex) -> None:
        if self.table.shown and self.table.shown[1].listing is self.project.snapshot.listing:
            frames = self.project.sequences.frames(int(self.table.shown[0].first_rows[index.row()]))
            self.project.order.show_only("One record", frames, Sort.CAPTURED)


class ActivityPage(PlotPage):
    def __init__(self, project: ProjectState) -> None:
        self.plot = ActivityPlot(project)
        super().__init__(project, "Activity", self.plot, queries.activity())
        self.plot.described.connect(self.advice.setText)

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return super().is_outdated_by(fields) or bool(fields & {"sequences", "undo"})


class ActivityPlot(Plot[Activity | None]):
    """A line of 24 bars for each class that has a record, the commonest first. Each has its own scale."""

    described = Signal(str)

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.lines: dict[str, list[int]] = {}
        self._unplaced = 0
        ToolTips(self, self._tooltip_at)

    def set_reply(self, reply: Activity | None) -> None:
        self.lines, self._unplaced = {}, 0
        if reply:
            self.described.emit(f"{_describe(reply)} Click a bar.")
            commonest = np.argsort(-reply.records.sum(1), kind="stable").tolist()
            self.lines = {
                reply.classes[index]: reply.records[index].tolist()
                for index in commonest
                if reply.records[index].any()
            }
            self._unplaced = reply.unplaced
        self.setMinimumSize(_LEFT + 24 * 8, _TOP + _LINE * len(self.lines) + 30)
        self.update()

    def cell(self, line: int, hour: int) -> QRect:
        width = (self.width() - _LEFT - 16) // 24
        return QRect(_LEFT + hour * width, _TOP + line * _LINE, width - 1, _LINE - 10)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        snapshot, theme = self.project.snapshot, colours()
        if not self.lines:
            return "Label a few sequences that show an animal, and this fills in."
        indices = {entry.name: index for index, entry in enumerate(snapshot.classes)}
        for hour in range(0, 24, 3):
            left = self.cell(0, hour).left()
            draw_text(painter, QRect(left + 3, 4, 50, _TOP - 10), f"{hour}:00", theme.muted)
            painter.fillRect(left - 1, 8, 1, _TOP + _LINE * len(self.lines) - 18, theme.hover)
        for line, (name, hours) in enumerate(self.lines.items()):
            whole = self.cell(line, 0).united(self.cell(line, 23))
            if name not in indices:
                continue
            draw_badge(painter, QRect(16, whole.top() + 8, 18, 18), snapshot, indices[name])
            draw_text(painter, QRect(42, whole.top() + 7, _LEFT - 50, 20), name, theme.text)
            draw_text(
                painter, QRect(42, whole.top() + 26, _LEFT - 50, 20), count(sum(hours), "record"), theme.muted
            )
            painter.fillRect(whole.left(), whole.bottom() + 1, whole.width(), 1, theme.line)
            for hour in np.flatnonzero(hours).tolist():
                bar = self.cell(line, hour)
                bar.setTop(bar.bottom() - max(2, bar.height() * hours[hour] // max(hours)))
                draw_box(painter, bar, 2, QColor(snapshot.classes[indices[name]].colour))
        if self._unplaced:
            below = QRect(16, _TOP + _LINE * len(self.lines), self.width() - 32, 24)
            draw_text(
                painter,
                below,
                f"Left out: {count(self._unplaced, 'frame')} with no time or station",
                theme.muted,
            )
        return None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        snapshot, found = self.project.snapshot, self._bar_at(event.position().toPoint())
        if found and snapshot.sequences and event.button() == Qt.MouseButton.LeftButton:
            name, hour = found
            labels = snapshot.predictions.labels()
            rows = labels.rows[
                (labels.classes == class_index(snapshot, name)) & snapshot.sequences.placed[labels.rows]
            ]
            in_that_hour = rows[hour_of(snapshot.sequences.time[rows]) == hour]
            self.project.order.show_only(_title(name, hour), in_that_hour, Sort.CAPTURED)

    def _tooltip_at(self, point: QPoint) -> list[str]:
        found = self._bar_at(point)
        return [_title(*found), count(self.lines[found[0]][found[1]], "record")] if found else []

    def _bar_at(self, point: QPoint) -> tuple[str, int] | None:
        line, hour = (point.y() - _TOP) // _LINE, (point.x() - _LEFT) // (self.cell(0, 0).width() + 1)
        if not (0 <= line < len(self.lines) and 0 <= hour < 24):
            return None
        name = list(self.lines)[line]
        return (name, hour) if self.lines[name][hour] else None


def _title(name: str, hour: int) -> str:
    return f"{name}, {hour}:00 to {hour + 1}:00"
