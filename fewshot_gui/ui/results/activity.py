"""A camera-trap project's results: its records, the effort at each station, and the activity by hour."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import (
    QModelIndex,
    QPoint,
    QPointF,
    QRect,
    Qt,
)
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import counted
from fewshot_gui.items.arrays import Mask
from fewshot_gui.items.camera_traps import Activity, by_hour, daily_curve, hour_of
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_badge, draw_text, faded
from fewshot_gui.ui.panels.filters import FilterBox
from fewshot_gui.ui.panels.page import QueryPage
from fewshot_gui.ui.plots.page import Plot, PlotPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.tables import LongTable, ShortTable, TableText
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import ToolTips

_LEFT, _TOP, _LINE = 210, 36, 140
_FOLLOWED = "predictions", "classes", "listing", "sequences", "undo"
_RECORD_WIDTHS = {"Station": 130, "Species": 170, "Time": 160, "Status": 80, "File": 200}
_UNDATED = (
    "* From the first frame to the last. Give the true dates in Study Details, under File > Preferences."
)


def _describe(activity: Activity) -> str:
    text = f"{counted(len(activity.times), 'record')}, at least {activity.independence:g} minutes apart"
    guesses = np.count_nonzero(activity.is_guess)
    return f"{text}; {guesses:,} only predicted." if guesses else f"{text}."


class RecordsPage(QueryPage[Activity | None]):
    title = "Records"
    follows = _FOLLOWED

    def __init__(self, project: ProjectState) -> None:
        self.table = TableText()
        self.view = LongTable(self.table)
        super().__init__(project, self.view, queries.activity())
        self._listing, self._first_rows = project.snapshot.listing, np.empty(0, np.int64)
        self.view.activated.connect(self._open)

    def show_reply(self, reply: Activity | None) -> None:
        if reply is None:
            self.table.clear()
            return
        self._listing, self._first_rows = self.project.snapshot.listing, reply.first_rows
        self.table.show(list(_RECORD_WIDTHS), len(reply.times), partial(self._text_at, reply))
        self.advice.setText(f"{_describe(reply)} Double-click one for its frames.")
        for column, width in enumerate(_RECORD_WIDTHS.values()):
            self.view.setColumnWidth(column, width)

    def _text_at(self, activity: Activity, record: int, column: int) -> str:
        cells = (
            activity.stations[activity.station[record]],
            activity.classes[activity.species[record]],
            str(to_datetime(activity.times[record])),
            "predicted" if activity.is_guess[record] else "checked",
            self._listing.paths[int(activity.first_rows[record])],
        )
        return str(cells[column])

    def _open(self, index: QModelIndex) -> None:
        if self._listing is self.project.snapshot.listing:
            frames = self.project.sequences.frames(int(self._first_rows[index.row()]))
            self.project.order.show_only("One record", frames, Sort.CAPTURED)


class StationsPage(QueryPage[Activity | None]):
    """Each species' records per 100 trap-nights at each station."""

    title = "Stations"
    follows = _FOLLOWED

    def __init__(self, project: ProjectState) -> None:
        self.table = ShortTable(
            "Station", "Trap-nights", "Species", "Records", "Per 100 nights", "Only predicted"
        )
        super().__init__(project, self.table, queries.activity())

    def show_reply(self, reply: Activity | None) -> None:
        self.table.clear()
        if reply is None:
            return
        for station, name in enumerate(reply.stations):
            here, nights = reply.station == station, int(reply.nights[station])
            mark = "" if reply.has_dates[station] else " *"
            self.table.add(name, f"{nights:,}{mark}", "All", *_figures(reply, here, nights))
            for index in np.unique(reply.species[here]).tolist():
                self.table.add(
                    "", "", reply.classes[index], *_figures(reply, here & (reply.species == index), nights)
                )
        self.table.fit_columns()
        total = f"{counted(int(reply.nights.sum()), 'trap-night')} in all."
        self.advice.setText(total if reply.has_dates.all() else f"{total} {_UNDATED}")


def _figures(activity: Activity, records: Mask, nights: int) -> list[str]:
    total, guesses = int(records.sum()), int(activity.is_guess[records].sum())
    return [f"{total:,}", f"{100 * total / nights:,.1f}" if nights else "", f"{guesses:,}" if guesses else ""]


class ActivityPage(PlotPage):
    title = "Activity"
    follows = _FOLLOWED

    def __init__(self, project: ProjectState) -> None:
        self.plot = ActivityPlot(project)
        super().__init__(project, self.plot, queries.activity())
        self.station = FilterBox("Station", self.plot.show_station, letters=12)
        self.header.insertWidget(0, self.station)

    def show_reply(self, reply: Activity | None) -> None:
        if reply:
            self.advice.setText(f"{_describe(reply)} Click a bar.")
            self.station.offer_names("All stations", reply.stations)
            self.station.setHidden(len(reply.stations) < 2)
        self.plot.station = self.station.value
        self.plot.set_reply(reply)


class ActivityPlot(Plot[Activity | None]):
    """A chart for each class that has a record, the commonest first: its hours, and a curve through them."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.lines: dict[str, list[int]] = {}  # each class's records by hour
        self.station: str | None = None  # None for all
        self._curves: dict[str, list[float]] = {}
        self._activity: Activity | None = None
        ToolTips(self, self._tooltip_at)

    def set_reply(self, reply: Activity | None) -> None:
        self._activity = reply
        self.show_station(self.station)

    def show_station(self, station: str | None) -> None:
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
        for hour in np.flatnonzero(hours).tolist():
            bar = self.cell(line, hour)
            bar.setTop(bar.bottom() - max(2, bar.height() * hours[hour] // most))
            painter.fillRect(bar, faded(colour, 0.3))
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
                (labels.classes == snapshot.class_index(name)) & snapshot.sequences.placed[labels.rows]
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
