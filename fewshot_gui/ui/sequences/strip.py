"""The frames of the current sequence, side by side."""

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame

from fewshot_gui.items import Rows, is_known
from fewshot_gui.ui import sequence_labelling
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_caption, draw_text, draw_thumbnail, faded, variant
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_SIDE, _PADDING, _MARGIN = 112, 5, 8
_PITCH = _SIDE + 2 * _PADDING + 2
_NO_FRAMES = "Select a sequence to see its frames."


class FrameStrip(QAbstractScrollArea):
    """A click on a frame selects it alone, and one on its switch flips it between animal and empty."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__()
        self._project = project
        self._line = self.fontMetrics().height() + 5
        self.setAccessibleName("Frames of the sequence")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedHeight(
            _SIDE + self._line + 3 * _PADDING + self.horizontalScrollBar().sizeHint().height()
        )
        project.selection.changed.connect(self._follow)
        for signal in (
            project.changed,
            project.visible_updated,
            project.sequences.changed,
            project.thumbnails.arrived,
        ):
            signal.connect(self._repaint)

    @property
    def frames(self) -> Rows:
        return self._project.sequences.frames(self._project.selection.current)

    def frame_area(self, place: int) -> QRect:
        left = _MARGIN + place * _PITCH - self.horizontalScrollBar().value()
        return QRect(left, 0, _PITCH - 2, _SIDE + self._line + 3 * _PADDING)

    def switch_area(self, place: int) -> QRect:
        return QRect(
            self.frame_area(place).left() + _PADDING + 4, _PADDING + 4, 7 * self._line // 2, self._line
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._follow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar = self.horizontalScrollBar()
        bar.setValue(bar.value() - event.angleDelta().x() - event.angleDelta().y())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, selection, frames = event.position().toPoint(), self._project.selection, self.frames
        place = self._place_at(point)
        if place is None:
            return
        row = int(frames[place])
        if self.switch_area(place).contains(point):
            sequence_labelling.flip(self._project, row)
            selection.select(frames, row)
        else:
            selection.select(frames if selection.count == 1 and selection.current == row else [row], row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        place = self._place_at(point)
        if place is None or self.switch_area(place).contains(point):
            self.mousePressEvent(event)
        else:
            self._project.full_size_wanted.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        frames, first = self.frames, max(0, self.horizontalScrollBar().value() // _PITCH - 1)
        shown = frames[first : first + self.width() // _PITCH + 3]
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colours().panel)
            painter.setFont(variant(self.font(), 0.94))
            if not len(frames):
                draw_text(
                    painter,
                    self.viewport().rect(),
                    _NO_FRAMES,
                    colours().muted,
                    CENTRE,
                )
            looks_empty = sequence_labelling.looks_empty(self._project, shown).tolist()
            for place, empty in enumerate(looks_empty, first):
                self._paint_frame(painter, place, int(frames[place]), empty)

    def _paint_frame(self, painter: QPainter, place: int, row: int, empty: bool) -> None:
        project, theme, area = self._project, colours(), self.frame_area(place)
        if project.selection.mask[row]:
            draw_box(
                painter, area, 8, theme.tint, theme.accent if row == project.selection.current else None, 2
            )
        picture = QRect(area.left() + _PADDING, _PADDING, _SIDE, _SIDE)
        draw_thumbnail(painter, picture, project, row)
        if empty:  # faded only a little, since an animal may be in it after all
            draw_box(painter, picture, 4, faded(theme.panel, 0.3))
        switch = self.switch_area(place)
        is_settled = row in project.sequences.flipped or is_known(project.snapshot.predictions.status[row])
        word = ("empty" if empty else "animal") + ("" if is_settled else "?")
        draw_box(painter, switch, switch.height() / 2, theme.raised if empty else theme.accent, theme.faint)
        draw_text(painter, switch, word, theme.text if empty else theme.on_accent, CENTRE)
        caption = QRect(picture.left(), picture.bottom() + _PADDING, _SIDE, self._line)
        draw_caption(painter, caption, project.snapshot, row, project.snapshot.predictions.marks(row))

    def _place_at(self, point: QPoint) -> int | None:
        place = (point.x() + self.horizontalScrollBar().value() - _MARGIN) // _PITCH
        return place if 0 <= place < len(self.frames) else None

    def _follow(self) -> None:
        bar, frames, width = self.horizontalScrollBar(), self.frames, self.viewport().width()
        bar.setRange(0, max(0, len(frames) * _PITCH + 2 * _MARGIN - width))
        bar.setPageStep(width)
        if len(frames):
            left = int((frames == self._project.selection.current).argmax()) * _PITCH
            bar.setValue(min(max(bar.value(), left + _PITCH + 2 * _MARGIN - width), left))
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()
