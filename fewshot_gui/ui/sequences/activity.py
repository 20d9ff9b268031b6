"""The plot of each species' records by hour of the day."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from fewshot_gui.engine import queries
from fewshot_gui.items.replies import Activity
from fewshot_gui.sequences.records import hour_of
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.painting import draw_badge, draw_box, draw_text
from fewshot_gui.ui.plots.page import Plot, PlotPage
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.view import Sort
from fewshot_gui.ui.theme import colours

_LEFT, _TOP, _LINE = 170, 30, 56


class ActivityPage(PlotPage):
    def __init__(self, project: ProjectState) -> None:
        self.plot = ActivityPlot(project)
        super().__init__(project, "Activity", self.plot, queries.activity())
        self.plot.described.connect(self.advice.setText)

    def is_useful(self) -> bool:
        return self.project.snapshot.sequences is not None and self.project.snapshot.is_taught


class ActivityPlot(Plot[Activity | None]):
    """A line of 24 bars for each class that has a record, the commonest first. Each has its own scale."""

    described = Signal(str)

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.lines: dict[str, list[int]] = {}
        self._unplaced = 0

    def set_reply(self, reply: Activity | None) -> None:
        if reply:
            guesses = f", {reply.guesses:,} of them only predicted" if reply.guesses else ""
            self.described.emit(
                f"Records at least {reply.independence:g} minutes apart{guesses}. Click a bar."
            )
        lines = zip(reply.classes, reply.records.tolist(), strict=True) if reply else ()
        self.lines = {
            name: hours for name, hours in sorted(lines, key=lambda each: -sum(each[1])) if any(hours)
        }
        self._unplaced = reply.unplaced if reply else 0
        self.setMinimumSize(_LEFT + 24 * 8, _TOP + _LINE * len(self.lines) + 30)
        self.update()

    def cell(self, line: int, hour: int) -> QRect:
        width = (self.width() - _LEFT - 16) // 24
        return QRect(_LEFT + hour * width, _TOP + line * _LINE, width - 1, _LINE - 10)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        snapshot, theme = self.project.snapshot, colours()
        if not self.lines:
            return "Label a few sequences that show an animal, and this fills in."
        indices = {each.name: index for index, each in enumerate(snapshot.classes)}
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

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (found := self._bar_at(event.pos())):
            name, hour = found
            QToolTip.showText(
                event.globalPos(),
                for_tooltip(_title(name, hour), count(self.lines[name][hour], "record")),
                self,
            )
            return True
        return super().event(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        snapshot, found = self.project.snapshot, self._bar_at(event.position().toPoint())
        names = [each.name for each in snapshot.classes]
        if found and snapshot.sequences and found[0] in names and event.button() == Qt.MouseButton.LeftButton:
            labels = snapshot.predictions.labels()
            rows = labels.rows[
                (labels.classes == names.index(found[0])) & snapshot.sequences.placed[labels.rows]
            ]
            self.project.order.show_only(
                _title(*found), rows[hour_of(snapshot.sequences.time[rows]) == found[1]], Sort.CAPTURED
            )

    def _bar_at(self, point: QPoint) -> tuple[str, int] | None:
        line, hour = (point.y() - _TOP) // _LINE, (point.x() - _LEFT) // (self.cell(0, 0).width() + 1)
        if (
            0 <= line < len(self.lines)
            and 0 <= hour < 24
            and self.lines[name := list(self.lines)[line]][hour]
        ):
            return name, hour
        return None


def _title(name: str, hour: int) -> str:
    return f"{name}, {hour}:00 to {hour + 1}:00"
