"""A camera-trap project's results: its records, and their number in each hour of the day."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QPointF,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QTableView, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import counted
from fewshot_gui.items.camera_traps import Activity, by_hour, daily_curve, hour_of
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_badge, draw_text
from fewshot_gui.ui.panels.filters import FilterBox
from fewshot_gui.ui.panels.page import Page
from fewshot_gui.ui.plots.page import Plot, PlotPage
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort, class_index
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import ToolTips, show_table

_LEFT, _TOP, _LINE = 210, 36, 140
_HEADINGS = "Station", "Species", "Time", "Status", "File"
_WIDTHS = 130, 170, 160, 80
_ROOT = QModelIndex()


def _describe(activity: Activity) -> str:
    text = f"{counted(len(activity.times), 'record')}, at least {activity.independence:g} minutes apart"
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
            sequences.stations[sequences.station[row]],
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
        self.station = FilterBox("Station", self._choose_station)
        self.station.setMinimumContentsLength(12)
        self.header.setSpacing(8)
        self.header.insertWidget(0, self.station)
        self.plot.described.connect(self.advice.setText)
        self.plot.stations_listed.connect(self._offer_stations)

    def _offer_stations(self, names: list[str]) -> None:
        self.station.offer([("All stations", None), *((name, name) for name in names)])
        self.station.show_value(self.plot.station)
        self.station.setHidden(len(names) < 2)

    def _choose_station(self, name: object) -> None:
        self.station.show_value(name)
        self.plot.show_station(name)

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        return super().is_outdated_by(fields) or bool(fields & {"sequences", "undo"})


class ActivityPlot(Plot[Activity | None]):
    """A chart for each class that has a record, the commonest first: its hours, and a curve through them."""

    described = Signal(str)
    stations_listed = Signal(list)

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.lines: dict[str, list[int]] = {}  # each class's records by hour
        self.station: object = None  # a name, or None for all
        self._curves: dict[str, list[float]] = {}
        self._activity: Activity | None = None
        ToolTips(self, self._tooltip_at)

    def set_reply(self, reply: Activity | None) -> None:
        self._activity = reply
        if reply:
            self.described.emit(f"{_describe(reply)} Click a bar.")
            self.station = self.station if self.station in reply.stations else None
            self.stations_listed.emit(reply.stations)
        self.show_station(self.station)

    def show_station(self, station: object) -> None:
        self.station, self.lines, self._curves, activity = station, {}, {}, self._activity
        if activity:
            here = np.isin(activity.station, self._station_indices(activity.stations))
            species, times = activity.species[here], activity.times[here]
            hours = by_hour(species, times, len(activity.classes))
            for index in np.argsort(-hours.sum(1), kind="stable")[: len(np.unique(species))].tolist():
                self.lines[activity.classes[index]] = hours[index].tolist()
                self._curves[activity.classes[index]] = daily_curve(times[species == index]).tolist()
        self.setMinimumSize(_LEFT + 24 * 8, _TOP + _LINE * len(self.lines) + 50)
        self.update()

    def cell(self, line: int, hour: int) -> QRect:
        width = (self.width() - _LEFT - 30) // 24
        return QRect(_LEFT + hour * width, _TOP + line * _LINE, width - 1, _LINE - 44)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        snapshot, theme = self.project.snapshot, colours()
        if not (self.lines and self._activity):
            return "Label a few sequences that show an animal, and this fills in."
        indices = {entry.name: index for index, entry in enumerate(snapshot.classes)}
        draw_text(painter, QRect(_LEFT - 36, 4, 400, 20), "Records an hour, by time of day", theme.muted)
        for line, (name, hours) in enumerate(self.lines.items()):
            if name in indices:
                top, total = self.cell(line, 0).top(), counted(sum(hours), "record")
                draw_badge(painter, QRect(16, top + 8, 18, 18), snapshot, indices[name])
                draw_text(painter, QRect(42, top + 7, _LEFT - 84, 20), name, theme.text)
                draw_text(painter, QRect(42, top + 26, _LEFT - 84, 20), total, theme.muted)
                self._draw_chart(painter, line, name, QColor(snapshot.classes[indices[name]].colour))
        if self._activity.unplaced:
            below = QRect(16, _TOP + _LINE * len(self.lines), self.width() - 32, 24)
            text = f"Left out: {counted(self._activity.unplaced, 'frame')} with no time or station"
            draw_text(painter, below, text, theme.muted)
        return None

    def _draw_chart(self, painter: QPainter, line: int, name: str, colour: QColor) -> None:
        theme, hours, curve = colours(), self.lines[name], self._curves[name]
        chart = self.cell(line, 0).united(self.cell(line, 23)).adjusted(0, 0, 1, 0)
        most = max(hours) + max(hours) % 2  # so that the middle mark is a whole number
        for records in (0, most // 2, most):
            y = chart.bottom() - chart.height() * records // most
            painter.fillRect(
                chart.left() - 4, y, chart.width() + 4, 1, theme.hover if records else theme.faint
            )
            draw_text(painter, QRect(chart.left() - 48, y - 10, 40, 20), f"{records:,}", theme.muted, RIGHT)
        painter.fillRect(chart.left() - 1, chart.top(), 1, chart.height(), theme.faint)
        for hour in range(0, 25, 3):
            x = self.cell(line, hour).left()
            painter.fillRect(x - 1, chart.bottom(), 1, 5, theme.faint)
            draw_text(painter, QRect(x - 25, chart.bottom() + 5, 50, 18), f"{hour}:00", theme.muted, CENTRE)
        pale = QColor(colour)
        pale.setAlphaF(0.3)
        for hour in np.flatnonzero(hours).tolist():
            bar = self.cell(line, hour)
            bar.setTop(bar.bottom() - max(2, bar.height() * hours[hour] // most))
            painter.fillRect(bar, pale)
        across = np.linspace(chart.left(), chart.right(), len(curve)).tolist()
        heights = (chart.bottom() - chart.height() * records / most for records in curve)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colour, 2))
        painter.drawPolyline(list(map(QPointF, across, heights)))

    def _station_indices(self, stations: Sequence[str]) -> list[int]:
        return [index for index, name in enumerate(stations) if self.station in (None, name)]

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        snapshot, found = self.project.snapshot, self._bar_at(event.position().toPoint())
        if found and event.button() == Qt.MouseButton.LeftButton:
            name, hour = found
            labels = snapshot.predictions.labels()
            rows = labels.rows[
                (labels.classes == class_index(snapshot, name)) & snapshot.sequences.placed[labels.rows]
            ]
            rows = rows[
                np.isin(snapshot.sequences.station[rows], self._station_indices(snapshot.sequences.stations))
            ]
            in_that_hour = rows[hour_of(snapshot.sequences.time[rows]) == hour]
            self.project.order.show_only(_title(name, hour), in_that_hour, Sort.CAPTURED)

    def _tooltip_at(self, point: QPoint) -> list[str]:
        found = self._bar_at(point)
        return [_title(*found), counted(self.lines[found[0]][found[1]], "record")] if found else []

    def _bar_at(self, point: QPoint) -> tuple[str, int] | None:
        line, hour = (point.y() - _TOP) // _LINE, (point.x() - _LEFT) // (self.cell(0, 0).width() + 1)
        if not (0 <= line < len(self.lines) and 0 <= hour < 24):
            return None
        name = list(self.lines)[line]
        return (name, hour) if self.lines[name][hour] else None


def _title(name: str, hour: int) -> str:
    return f"{name}, {hour}:00 to {hour + 1}:00"
