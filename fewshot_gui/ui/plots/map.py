"""The folder as a map: similar images lie together, in their classes' colours."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen, QResizeEvent, QWheelEvent

from fewshot_gui.engine.remote import queries
from fewshot_gui.items import Rows, is_by_person
from fewshot_gui.items.plots import Chart
from fewshot_gui.ui.labelling import label_selection_by_name
from fewshot_gui.ui.painting import draw_badge, draw_box, draw_caption, draw_name, draw_thumbnail
from fewshot_gui.ui.panels.grid import ARROWS, starts_a_name
from fewshot_gui.ui.plots.dots import DotColours, Dots, MapFrame, draw_dots, inside
from fewshot_gui.ui.plots.page import Plot, PlotPage
from fewshot_gui.ui.state.latest_call import LatestCall
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours
from fewshot_gui.ui.widgets import button

_MARGIN = 36
_CARD = 128  # the side of the thumbnail under the pointer
_ZOOM_STEP = 1.3
_MOST_NAMED = 12  # prototypes; with more, the names would hide the map


class MapPage(PlotPage):
    title = "Map"
    hint = "Draw around dots to select them. The wheel zooms, and a right drag moves."
    shows_selection = True

    def __init__(self, project: ProjectState) -> None:
        self.plot = Map(project)
        super().__init__(project, self.plot, queries.chart())
        self.show_selected = button("Show selected", self._show_selected, "quiet")
        self.header.insertWidget(1, self.show_selected)
        self.header.insertWidget(2, button("Fit", self.plot.fit, "quiet"))
        project.selection.changed.connect(self._follow_selection)
        project.changed.connect(self._follow_selection)
        self._follow_selection()

    def wants_inspector(self) -> bool:
        return self.project.selection.count == 1

    def _follow_selection(self) -> None:
        self.show_selected.setEnabled(self.project.selection.count > 0)

    def _show_selected(self) -> None:
        self.project.order.show_only("From the map", self.project.selection.rows)


class Map(Plot[Chart]):
    """The map widget. Dots are drawn on a thread, and until then the last ones are stretched to fit."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.chart = Chart(np.empty(0, np.complex64), {})
        self.frame = MapFrame(0j, 1.0, 1, 1)
        self.dots: Dots | None = None
        self.hovered: int | None = None
        self._listing = self._lassoed_in = project.snapshot.listing
        self._is_blank = True
        self._moved = False  # by the user, so that it no longer fits itself to the spots
        self._pointer = 0j
        self._lasso: list[complex] = []
        self._drawing = LatestCall(project, self, self._on_dots)
        self._selecting = LatestCall(project, self, self._on_lassoed)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Map of the folder")
        for signal in (project.changed, project.selection.changed, project.settings.changed):
            signal.connect(self._redraw)
        project.thumbnails.arrived.connect(self._repaint)

    def set_reply(self, reply: Chart) -> None:
        self.chart, self._listing = reply, self.project.snapshot.listing
        self._is_blank = bool(np.isnan(reply.spots).all())
        self._refit()

    def fit(self) -> None:
        spots = self.chart.spots[:: len(self.chart.spots) // 20_000 + 1]
        spots = spots[~np.isnan(spots)]
        if len(spots):
            low, high = (complex(end(spots.real), end(spots.imag)) for end in (np.min, np.max))
            span, size = high - low + (1 + 1j) / 1000, complex(self.width(), self.height())
            room = size - 2 * _MARGIN * (1 + 1j)
            scale = max(min(room.real / span.real, room.imag / span.imag), 1e-6)
            self.frame = MapFrame((low + high - size / scale) / 2, scale, self.width(), self.height())
        self._moved = False
        self._redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.frame = replace(self.frame, width=self.width(), height=self.height())
        self._refit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120), _complex(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, middle = Qt.Key, complex(self.width(), self.height()) / 2
        match event.key():
            case keys.Key_Plus | keys.Key_Equal:
                self._zoom(_ZOOM_STEP, middle)
            case keys.Key_Minus:
                self._zoom(1 / _ZOOM_STEP, middle)
            case keys.Key_0:
                self.fit()
            case keys.Key_Escape:
                self.project.selection.clear()
            case key if key in ARROWS:
                self._pan(-60 * ARROWS[key])
            case _ if starts_a_name(event):
                label_selection_by_name(self.project, event.text())
            case _:
                event.ignore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pointer = _complex(event.position())
        self._lasso = [self._pointer] if event.button() == Qt.MouseButton.LeftButton else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before, self._pointer = self._pointer, _complex(event.position())
        self.hovered = None if event.buttons() else self._row_at_pointer()
        if self._lasso:
            self._lasso.append(self._pointer)
        elif event.buttons():
            self._pan(self._pointer - before)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lasso, self._lasso = self._lasso and [*self._lasso, _complex(event.position())], []
        if len(lasso) > 2 and max(abs(point - lasso[0]) for point in lasso) > 6:
            self.project.selection.clear()  # or a quick key would label the last selection
            if self.dots and self._is_drawn():
                self._lassoed_in = self._listing
                self._selecting.compute(inside, self.dots.spots, self.frame, lasso)
        elif lasso:
            row = self._row_at_pointer()
            self.project.selection.select([] if row is None else [row])
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.project.full_size_wanted.emit()

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered = None
        self.update()

    def draw(self, painter: QPainter, area: QRect) -> str | None:
        theme = colours()
        if not self.dots or self._is_blank:
            unread = self._is_current() and not self.project.snapshot.reading.progress and self._is_blank
            return "No image has been read." if unread else "Laying out the map…"
        drawn = self.dots.frame
        corners = (self.frame.point(drawn.spot(point)) for point in (0, complex(drawn.width, drawn.height)))
        painter.drawImage(QRectF(*map(_point, corners)), self.dots.pixels.image)
        self._paint_prototypes(painter)
        if self._lasso:
            painter.setPen(QPen(theme.accent, 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawPolygon([_point(point) for point in self._lasso])
        elif self.hovered is not None and self._is_current():
            self._paint_card(painter, self.hovered)
        return None

    def _paint_prototypes(self, painter: QPainter) -> None:
        snapshot, theme, side = self.project.snapshot, colours(), self.fontMetrics().height() + 2
        named = len(self.chart.prototypes) <= _MOST_NAMED
        for index, entry in enumerate(snapshot.classes):
            spot = self.chart.prototypes.get(entry.name)
            if spot is not None:
                corner = _point(self.frame.point(spot)).toPoint() - QPoint(side, side) / 2
                badge = QRect(corner.x(), corner.y(), side, side)
                name = min(self.fontMetrics().horizontalAdvance(entry.name) + 10, 130) if named else 0
                if badge.left() < self.width():
                    badge.moveRight(min(badge.right(), self.width() - name - 4))
                draw_box(painter, badge.adjusted(-2, -2, 2 + name, 2), 7, theme.raised, theme.line)
                draw_badge(painter, badge, snapshot, index)
                draw_name(
                    painter, QRect(badge.right() + 5, badge.top(), name - 6, side), entry.name, theme.text
                )

    def _paint_card(self, painter: QPainter, row: int) -> None:
        caption = self.fontMetrics().height() + 5
        card = QRect(0, 0, _CARD + 12, _CARD + caption + 17)
        x, y = round(self._pointer.real), round(self._pointer.imag)
        card.moveTo(
            x + 16 if x + 16 + card.width() < self.width() else x - 16 - card.width(),
            max(0, min(y + 16, self.height() - card.height())),
        )
        draw_box(painter, card, 8, colours().raised, colours().line)
        draw_thumbnail(painter, QRect(card.left() + 6, card.top() + 6, _CARD, _CARD), self.project, row)
        below = QRect(card.left() + 6, card.top() + _CARD + 11, _CARD, caption)
        draw_caption(painter, below, self.project.snapshot, row, self.project.snapshot.predictions.marks(row))

    def _is_current(self) -> bool:
        """Return whether the chart's rows are those of the snapshot."""
        listing = self.project.snapshot.listing
        return self._listing is listing and len(self.chart.spots) == len(listing.paths)

    def _is_drawn(self) -> bool:
        """Return whether the dots on screen stand for the rows of the snapshot."""
        return self.dots is not None and self._is_current() and self.dots.listing is self._listing

    def _row_at_pointer(self) -> int | None:
        dots = self.dots
        if not (dots and self._is_drawn()):
            return None
        return dots.row_near(dots.frame.point(self.frame.spot(self._pointer)))

    def _refit(self) -> None:
        if self._moved or (self.project.selection.count and self.dots):  # the inspector must not move the map
            self._redraw()
        else:
            self.fit()

    def _zoom(self, factor: float, fixed: complex) -> None:
        scale = float(np.clip(self.frame.scale * factor, 0.05, 1e4))
        self.frame = replace(self.frame, origin=self.frame.spot(fixed) - fixed / scale, scale=scale)
        self._pan(0j)

    def _pan(self, points: complex) -> None:
        self.frame, self._moved = replace(self.frame, origin=self.frame.spot(-points)), True
        self._redraw()
        self.update()

    def _redraw(self) -> None:
        if self.isVisible() and self._is_current():
            what = self.chart.spots, self.frame, self.devicePixelRatioF(), self.project.snapshot
            theme = colours()
            dot_colours = DotColours(
                theme.canvas.rgba(), theme.faint.rgba(), theme.text.rgba(), theme.accent.rgba()
            )
            self._drawing.compute(draw_dots, *what, self.project.selection.mask.copy(), dot_colours)

    def showEvent(self, event: QEvent) -> None:
        self._redraw()

    def _on_dots(self, dots: Dots) -> None:
        self.dots = dots
        self.update()

    def _on_lassoed(self, rows: Rows) -> None:
        """Select them without the examples, since one key would relabel those unseen."""
        if (
            self._lassoed_in is self.project.snapshot.listing
            and self.isVisible()
            and not self._selecting.overtaken
        ):
            self.project.selection.select(rows[~is_by_person(self.project.snapshot.predictions.status[rows])])

    def _repaint(self) -> None:
        if self.hovered is not None:
            self.update()


def _complex(point: QPointF) -> complex:
    return complex(point.x(), point.y())


def _point(number: complex) -> QPointF:
    return QPointF(number.real, number.imag)
