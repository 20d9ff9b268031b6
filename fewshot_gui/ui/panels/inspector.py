"""The right panel: the selected image, and why it has its class."""

import math
import textwrap
from datetime import UTC, datetime, timedelta

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from fewshot_gui.engine.remote import queries
from fewshot_gui.items.replies import Neighbour
from fewshot_gui.ui.formatting import for_tooltip
from fewshot_gui.ui.painting import draw_badge, draw_thumbnail, variant
from fewshot_gui.ui.panels.distances import DistanceChart, DistanceOverview
from fewshot_gui.ui.panels.image_values import ValueList
from fewshot_gui.ui.panels.preview import HeatSwitch, ImagePreview
from fewshot_gui.ui.panels.tiles import describe, describe_tags
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.widgets import (
    STRETCH,
    ElidedLabel,
    TextLabel,
    ToolTips,
    button,
    fill,
    in_row,
    scrolling_area,
    stack,
)

_SIDE, _GAP, _BADGE = 44, 6, 15
_ROOM_FOR_CELLS = 120  # that the picture gives to the distances of many classes


class Inspector(QWidget):
    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._query = LatestCall(project, self, project.set_details)
        self.name = ElidedLabel("strong", Qt.TextElideMode.ElideMiddle)
        self._facts = ElidedLabel("muted")
        self.preview = ImagePreview(project)
        self.heat = HeatSwitch(project, self.preview)
        self.summary = TextLabel(wrap=True)
        self.summary.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.summary.setFixedHeight(2 * self.fontMetrics().lineSpacing())  # or the buttons below would move
        self.chart = DistanceChart(project)
        self.neighbours = Neighbours(project)
        self.metadata = ValueList(project)
        self._overview = DistanceOverview(project, self.chart)
        self._chart_heading = TextLabel("Distance to each class", "heading")
        self.show_all = button("", project.distances_wanted.emit, "quiet")
        self._neighbours_heading = TextLabel("Nearest examples", "heading")
        self._scroller = scrolling_area(self.chart)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._selected = QWidget()
        column = fill(QVBoxLayout(self._selected), margins=(14, 10, 12, 6), spacing=3)
        fill(column, self.name, self._facts, 3, self.preview, self.heat, self.summary)
        fill(
            column, in_row(self._chart_heading, STRETCH, self.show_all), self._overview, (self._scroller, 100)
        )
        fill(column, 4, self._neighbours_heading, self.neighbours, self.metadata, STRETCH)
        stack(self, self._selected)
        self.setMinimumWidth(260)
        project.watch({"predictions", "classes", "tags", "listing"}, self._refresh)
        project.selection.changed.connect(self._refresh)
        project.detailed.connect(self._show_details)
        project.visible_updated.connect(self._describe)
        self.preview.loaded.connect(self._describe)
        self.metadata.height_changed.connect(self._fit_preview)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_preview()

    def _fit_preview(self) -> None:
        """Size the picture. In a low window, it gives way to the distances and the metadata."""
        taken = 0 if self.metadata.isHidden() else self.metadata.sizeHint().height()
        if self.chart.has_cells:
            taken += _ROOM_FOR_CELLS
        self.preview.setFixedHeight(
            min(self.width() - 28, max(round(self.height() * 0.5) - 160 - taken, 100))
        )

    def _refresh(self) -> None:
        row = self._project.selection.current
        self._selected.setVisible(row is not None)
        if row is not None:
            self._describe()
            self._query.send(queries.image_details(row))

    def _describe(self) -> None:
        snapshot, selection = self._project.snapshot, self._project.selection
        row = selection.current
        if row is None:
            return
        path = snapshot.listing.paths[row]
        self.name.setText(path)
        self.name.setToolTip(for_tooltip(str(snapshot.folder / path)))
        description = describe(snapshot, row)
        self.summary.setText(description)
        self.summary.setToolTip(for_tooltip(*textwrap.wrap(description)))
        facts = [f"{selection.count:,} selected"] if selection.count > 1 else []
        tags = describe_tags(snapshot, row)
        if tags:
            facts.append(tags)
        large = self.preview.large
        if large:
            facts.append(f"{large.size[0]} \N{MULTIPLICATION SIGN} {large.size[1]}")
        captured = snapshot.captured[row]
        if not math.isnan(captured):
            facts.append(f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=captured):%Y-%m-%d %H:%M}")
        self._facts.setText("  ·  ".join(facts))

    def _show_details(self) -> None:
        details = self._project.details
        if details:
            self.chart.show_distances(details.prediction)
            self._scroller.setMaximumHeight(self.chart.height())
            self._fit_preview()
            self.neighbours.show_neighbours(details.neighbours)
            self._chart_heading.setVisible(bool(self.chart.distances))
            self.show_all.setText(f"Show all {len(self.chart.distances):,}")
            self.show_all.setVisible(self.chart.has_cells)
            self._overview.setVisible(bool(self.chart.distances))
            self._neighbours_heading.setVisible(bool(details.neighbours))


class Neighbours(QWidget):
    """A row of the nearest examples. A click selects one, so that a key can correct it."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self.neighbours: tuple[Neighbour, ...] = ()
        self.setFixedHeight(_SIDE)
        ToolTips(self, self._tooltip_at)
        project.thumbnails.cropped_arrived.connect(self.update)

    def show_neighbours(self, neighbours: tuple[Neighbour, ...]) -> None:
        self.neighbours = neighbours
        self.update()

    def _tooltip_at(self, point: QPoint) -> list[str]:
        found = self._at(point)
        return [found.example.path, f"{found.label}, at distance {found.distance:.2f}"] if found else []

    def mousePressEvent(self, event: QMouseEvent) -> None:
        found = self._at(event.position().toPoint())
        if found and found.example.row is not None:
            self._project.selection.select([found.example.row])

    def paintEvent(self, event: QPaintEvent) -> None:
        snapshot = self._project.snapshot
        with QPainter(self) as painter:
            painter.setFont(variant(self.font(), 0.88))
            for neighbour, square in self._squares():
                draw_thumbnail(painter, square, self._project, neighbour.example, cropped=True)
                index = snapshot.class_index(neighbour.label)
                if index is not None:
                    draw_badge(
                        painter,
                        QRect(square.left(), square.bottom() + 1 - _BADGE, _BADGE, _BADGE),
                        snapshot,
                        index,
                    )

    def _squares(self) -> list[tuple[Neighbour, QRect]]:
        shown = self.neighbours[: (self.width() + _GAP) // (_SIDE + _GAP)]
        return [
            (neighbour, QRect(place * (_SIDE + _GAP), 0, _SIDE, _SIDE))
            for place, neighbour in enumerate(shown)
        ]

    def _at(self, point: QPoint) -> Neighbour | None:
        return next((neighbour for neighbour, square in self._squares() if square.contains(point)), None)
