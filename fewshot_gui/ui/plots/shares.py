"""Each class's share of the folder or of its parts, with the intervals that a random sample gives."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QToolTip, QVBoxLayout

from fewshot_gui.engine import edits, queries
from fewshot_gui.locations import beside, folder_name
from fewshot_gui.project.queries.shares import ShareTable, percentage
from fewshot_gui.ui.dialogs.common import choose_destination
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import count, for_tooltip, readable
from fewshot_gui.ui.painting import CENTRE, RIGHT, draw_name, draw_text
from fewshot_gui.ui.plots.page import NO_EXAMPLES, Plot, PlotPage
from fewshot_gui.ui.review.sample import SampleQuestions, SampleSetup
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import button, fill, plain_label

_TOP = 30  # above the first line: the scale
_MARGIN = 16
_ALL = "All classes"


class SharesPage(PlotPage):
    def __init__(self, project: ProjectState) -> None:
        self.plot = SharesPlot(project)
        super().__init__(project, "Shares", self.plot, queries.estimate_shares(None, "class"))
        self._waiting: list[str] = []
        self._is_labelling = False
        self.by, self.level, self.label = (_short_list() for _ in range(3))
        self.by.addItem("Whole folder", None)
        self.level.addItem("Classes", "class")
        self.level.addItem("Groups", "group")
        self.label.hide()
        self.sample = button("Label a sample…", self._sample, "primary")
        self.header.setSpacing(8)
        for place, each in enumerate((self.by, self.level, self.label)):
            self.header.insertWidget(place, each)
        fill(self.header, self.sample)
        self.statement = plain_label(role="muted", wrap=True)
        column = self.layout()
        assert isinstance(column, QVBoxLayout)
        column.insertLayout(1, fill(QHBoxLayout(), self.statement, margins=(_MARGIN, 2, _MARGIN, 4)))
        self._estimating = LatestCall(project, self, self._on_table)
        self._listing_columns = LatestCall(project, self, self._on_columns)
        self._listing_sample = LatestCall(project, self, self._on_sample)
        self.by.activated.connect(self.refresh)
        self.level.activated.connect(self.refresh)
        self.label.currentIndexChanged.connect(lambda: self.plot.show_label(self.label.currentData()))
        self.plot.label_wanted.connect(lambda name: self.label.setCurrentIndex(self.label.findData(name)))

    def is_outdated_by(self, fields: frozenset[str]) -> bool:
        # Estimating fits the model several times, which should not slow down labelling or reading.
        if self.isVisible() and (self._is_labelling or self.project.snapshot.reading.progress):
            return False
        return super().is_outdated_by(fields) or bool(fields & {"metadata", "reading"})

    def ask(self) -> None:
        self.level.setVisible(grouped := any(each.parent for each in self.project.snapshot.classes))
        self.level.setCurrentIndex(self.level.currentIndex() if grouped else 0)
        self.advice.setText("Estimating…")
        self._listing_sample.send(queries.sample_to_label())
        self._listing_columns.send(queries.column_names())

    def _on_columns(self, names: list[str]) -> None:
        _refill(self.by, "Whole folder", names, "By {}")
        self.by.setVisible(bool(names))
        self._estimating.send(queries.estimate_shares(self.by.currentData(), self.level.currentData()))

    def _on_table(self, table: ShareTable) -> None:
        self.advice.clear()
        self.statement.setText(readable(table.statement))
        self.plot.set_reply(table)
        self.label.setVisible(table.groups != (None,) and bool(table.labels))
        _refill(self.label, _ALL, table.labels, "{}")
        self.plot.show_label(self.label.currentData())

    def _on_sample(self, paths: list[str]) -> None:
        self._waiting = paths
        self.sample.setText(f"{len(paths):,} sampled to label…" if paths else "Label a sample…")

    def _sample(self) -> None:
        SampleSetup(self.project, self._label_images, self._waiting).open()

    def _label_images(self, paths: list[str]) -> None:
        if not paths:
            self.project.say("Every image has a label, so there is none to draw.")
            return
        self._is_labelling = True
        questions = SampleQuestions(self.project, paths)
        questions.finished.connect(self._stop_labelling)
        questions.open()

    def _stop_labelling(self) -> None:
        self._is_labelling = False
        self.refresh()

    def export(self, format: str) -> None:
        project, by, level = self.project, self.by.currentData(), self.level.currentData()

        def export(file: Path) -> None:
            request = edits.export(file, format, overwrite=True, by=by, level=level)  # the dialog has asked
            JobDialog(project, "Exporting", request, lambda done: project.say(str(done)))

        folder = project.snapshot.folder
        choose_destination(
            self, "Export Shares", beside(folder) / f"{folder_name(folder)}-shares.csv", export
        )


class SharesPlot(Plot[ShareTable]):
    """A bar for each class, or for each part of the folder: of one class, or of all end to end."""

    label_wanted = Signal(str)

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.table: ShareTable | None = None
        self._label: str | None = None
        self.lines: list[tuple[int, int | None]] = []  # a group, and a label or None for all
        self._colours: list[QColor] = []
        self._end = 1.0  # of the scale
        self._names: tuple[str, ...] = ()  # of the labels or of the groups, whichever the lines are
        self._longest_name = 0  # in pixels
        self.setMouseTracking(True)

    def set_reply(self, reply: ShareTable) -> None:
        self.table, backwards = reply, self.project.snapshot.classes[::-1]
        known = {each.parent: each.colour for each in backwards} | {
            each.name: each.colour for each in backwards
        }
        self._colours = [QColor(known.get(name, "gray")) for name in reply.labels]
        self._names = (
            reply.labels if reply.groups == (None,) else tuple(each or "No value" for each in reply.groups)
        )
        self._longest_name = self.fontMetrics().horizontalAdvance(
            readable(max(self._names, key=len, default="")) + "  "
        )
        self.show_label(self._label)

    def show_label(self, name: str | None) -> None:
        """Choose the class that a plot of the folder's parts is about, or None for all."""
        self._label = name
        if table := self.table:
            label = table.labels.index(name) if name in table.labels else None
            if table.groups == (None,):
                self.lines = [(0, each) for each in np.argsort(-table.share[0], kind="stable").tolist()]
                most = np.fmax(table.share, table.high).max(initial=0)
            else:
                self.lines = [(group, label) for group in range(len(table.groups))]
                ends = table.share.sum(1) if label is None else np.fmax(table.share, table.high)[:, label]
                most = ends.max(initial=0)
            self._end = max(float(most), 1e-4)
            self.setMinimumHeight(_TOP + self._line_height() * len(self.lines) + _MARGIN)
            self.update()

    def bar_area(self, line: int) -> QRect:
        """Return the room for a line's bar, between its name and its figures."""
        names = min(self._longest_name + _MARGIN + 12, self.width() // 3)
        figures = self.fontMetrics().horizontalAdvance("00.00%    00.00% to 00.00%") + 2 * _MARGIN
        height = self._line_height()
        return QRect(names, _TOP + line * height, max(self.width() - names - figures, 20), height)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        text = ""
        if self.table and (cell := self._cell_at(event.position())):
            table, (group, _) = self.table, cell
            seen = f"{table.confirmed[cell]:,} confirmed, of {count(int(table.images[group]), 'image')}"
            text = for_tooltip(table.labels[cell[1]], "  ".join(self._figures(table, cell)), seen)
        QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.table and (cell := self._cell_at(event.position())):
            name = self.table.labels[cell[1]]
            if self.table.groups != (None,):
                self.label_wanted.emit(name)
            elif any(each.name == name for each in self.project.snapshot.classes):
                self.project.order.show(label=name, status=None, picked=None)

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        if not (self.table and self.table.share.size):
            return NO_EXAMPLES if self.table else None
        self._paint_scale(painter, area)
        first, last = ((y - _TOP) // self._line_height() for y in (area.top(), area.bottom()))
        for line in range(max(first, 0), min(last + 1, len(self.lines))):
            self._paint_line(painter, self.table, line)
        return None

    def _paint_scale(self, painter: QPainter, area: QRect) -> None:
        power = 10 ** math.floor(math.log10(least := self._end * 60 / self.bar_area(0).width()))
        step = next(each * power for each in (1, 2, 5, 10) if each * power >= least)
        for tick in np.arange(0, self._end * 1.001, step).tolist():
            x = round(self._x_of(tick))
            painter.fillRect(x, _TOP - 4, 1, self._line_height() * len(self.lines) + 4, colours().line)
            draw_text(painter, QRect(x - 30, 6, 60, 18), f"{100 * tick:.3g}%", colours().muted, CENTRE)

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
        start = 0.0
        for each in range(len(table.labels)) if label is None else [label]:
            left, right = self._x_of(start), self._x_of(start := start + table.share[group, each])
            painter.fillRect(
                QRectF(left, room.top() + 4, right - left, room.height() - 8), self._colours[each]
            )
        figures = QRect(
            room.right() + _MARGIN, room.top(), self.width() - room.right() - _MARGIN, room.height()
        )
        if label is None:
            draw_text(painter, figures, count(int(table.images[group]), "image"), theme.muted)
            return
        share, interval = self._figures(table, (group, label))
        column = self.fontMetrics().horizontalAdvance("00.00%")
        draw_text(painter, QRect(figures.left(), room.top(), column, room.height()), share, theme.text, RIGHT)
        draw_text(painter, figures.adjusted(column + 12, 0, 0, 0), interval, theme.muted)
        if not math.isnan(low := table.low[group, label]):
            left, right, y = self._x_of(low), self._x_of(table.high[group, label]), QRectF(room).center().y()
            painter.setPen(QPen(theme.text, 1.2))
            painter.drawLines(
                [QLineF(left, y, right, y), *(QLineF(x, y - 4, x, y + 4) for x in (left, right))]
            )

    @staticmethod
    def _figures(table: ShareTable, cell: tuple[int, int]) -> tuple[str, str]:
        return percentage(table.share[cell]), table.interval(*cell)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        """Return the group and the label at a point."""
        line = int((point.y() - _TOP) // self._line_height())
        if not (self.table and 0 <= line < len(self.lines)):
            return None
        group, label = self.lines[line]
        if label is None:
            room = self.bar_area(line)
            share = (point.x() - room.left()) / room.width() * self._end
            label = int(self.table.share[group].cumsum().searchsorted(share)) if share >= 0 else None
        return (group, label) if label is not None and label < len(self.table.labels) else None

    def _x_of(self, share: float) -> float:
        room = self.bar_area(0)
        return room.left() + room.width() * share / self._end

    def _line_height(self) -> int:
        return self.fontMetrics().height() + 8


def _short_list() -> QComboBox:
    """Return a drop-down that a long name does not widen."""
    return QComboBox(
        sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon,
        minimumContentsLength=9,
    )


def _refill(box: QComboBox, first: str, names: Sequence[str], pattern: str) -> None:
    """List names after an entry for None, and keep the choice if it is still there."""
    if [box.itemData(at) for at in range(box.count())] != [None, *names]:
        chosen = box.currentData()
        box.clear()
        for name in (None, *names):
            box.addItem(first if name is None else readable(pattern.format(name)), name)
        box.setCurrentIndex(max(box.findData(chosen), 0))
        box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 30, 500))
