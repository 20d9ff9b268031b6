"""A grid with one tile for each sequence, which plays under the pointer."""

import numpy as np
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHelpEvent, QKeyEvent, QKeySequence, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from fewshot_gui.prediction.predictions import NO_CLASS, Marks, Rows, Status
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.sequences import NO_STATION
from fewshot_gui.sequences.clocks import to_datetime
from fewshot_gui.ui import sequence_labelling
from fewshot_gui.ui.formatting import count, for_tooltip
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_caption, draw_text, draw_thumbnail, variant
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.grid_layout import PADDING
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.state.thumbnails import ThumbnailKey
from fewshot_gui.ui.theme import colours

_FRAME_MS = 350
_MARKS = 9  # the height of their line
_MOST_MARKS = 20  # under a tile; a longer sequence shows a sample
_MOST_REPORTED = 600  # frames that the engine reads and scores first


def describe_sequence(snapshot: Snapshot, frames: Rows) -> str:
    """Return a sequence's station, time and length."""
    if not (sequences := snapshot.sequences):
        return ""
    station, time = sequences.station[frames[0]], sequences.time[frames[0]]
    where = "No station" if station == NO_STATION else sequences.stations[station]
    when = "no time" if np.isnan(time) else str(to_datetime(time))
    return f"{where}  ·  {when}  ·  {count(len(frames), 'frame')}"


class SequenceGrid(Grid):
    """Its `rows` are each sequence's first frame. Selecting a tile selects all of its frames."""

    frames_in_sight = Signal(object)  # their rows

    def __init__(self, project: ProjectState) -> None:
        self.playing: tuple[int, int] | None = None  # a tile's position, and how many frames it has shown
        self._full_size = False
        super().__init__(project)
        self.setAccessibleName("Sequences")
        self.viewport().setMouseTracking(True)
        self._player = QTimer(self, interval=_FRAME_MS)
        self._player.timeout.connect(self._play_on)
        project.sequences.changed.connect(self._repaint_changed)
        project.full_size_wanted.connect(self._enter_full_size)
        project.images_wanted.connect(self._leave_full_size)

    def go_to(self, position: int, *, extend: bool = False) -> None:
        if not len(self.rows):
            return
        position = max(0, min(position, len(self.rows) - 1))
        start = self._position_of(self._anchor) if extend and self._project.selection.count else None
        if start is None:
            self._anchor, start = int(self.rows[position]), position
        self._select(self.rows[min(start, position) : max(start, position) + 1], position)
        self.reveal(position)

    def shown_frame(self, position: int) -> int:
        """Return the row whose picture a tile shows now."""
        frames = self._frames_at(position)
        if self.playing and self.playing[0] == position:
            return int(frames[self.playing[1] % len(frames)])
        return int(self._project.sequences.telling(frames)[0])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        selection, point = self._project.selection, event.position().toPoint()
        if (
            position := self.position_at(point)
        ) is None or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            super().mousePressEvent(event)
            return
        chosen, own = self.rows[selection.mask[self.rows]], self.rows[position : position + 1]
        self._anchor = int(own[0])
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._select(np.setxor1d(chosen, own), position)
            return
        self._select(chosen if own[0] in chosen else own, position)  # a press may start dragging them all
        self._pressed = point if event.button() == Qt.MouseButton.LeftButton else None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and (position := self.position_at(self._pressed)) is not None:
            self.go_to(position)
        self._pressed = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._play(self.position_at(event.position().toPoint()))
        super().mouseMoveEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Leave, QEvent.Type.Hide) and self.playing:
            self._play(None)
        if isinstance(event, QHelpEvent) and (position := self.position_at(event.pos())) is not None:
            text = for_tooltip(describe_sequence(self._project.snapshot, self._frames_at(position)))
            below = self.viewport().mapToGlobal(self.tile_area(position).bottomLeft())  # not over the film
            QToolTip.showText(below, text, self.viewport(), self.tile_area(position))
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        project, row = self._project, self._project.selection.current
        frames = project.sequences.frames(row)
        if event.matches(QKeySequence.StandardKey.SelectAll) and len(self.rows):
            self._select(self.rows, self._position_of(row) or 0)
        elif row is None or not len(frames) or event.text() not in (",", ".", "0", "+", "=", "-"):
            super().keyPressEvent(event)
        elif event.text() in ",.":
            place = int((frames == row).argmax()) + (1 if event.text() == "." else -1)
            project.selection.select([frames[place % len(frames)]])
        elif event.text() == "0":
            sequence_labelling.flip(project, row)
            self._select_current_sequence(row)
        else:
            sequence_labelling.set_count(
                project, max(0, project.sequences.count_of(frames) + (-1 if event.text() == "-" else 1))
            )

    @property
    def _caption_height(self) -> int:
        return super()._caption_height + _MARKS

    def _select(self, firsts: Rows, position: int) -> None:
        """Select whole sequences. The inspector shows the telling frame of the one at `position`."""
        if sequences := self._project.snapshot.sequences:
            wanted = np.zeros(sequences.count, bool)
            wanted[sequences.number[firsts]] = True
            current = int(self._project.sequences.telling(self._frames_at(position))[0])
            self._project.selection.select(np.flatnonzero(wanted[sequences.number]), current)

    def _select_current_sequence(self, row: int | None) -> None:
        if row is not None and self._project.snapshot.sequences:
            self._project.selection.select(self._project.sequences.frames(row), row)

    def _frames_at(self, position: int) -> Rows:
        frames = self._project.sequences.frames(int(self.rows[position]))
        return frames if len(frames) else self.rows[position : position + 1]

    def _position_of(self, row: int | None) -> int | None:
        frames = self._project.sequences.frames(row)
        return super()._position_of(int(frames[0])) if len(frames) else None

    def _step(self, step: int) -> None:
        """Go to the next sequence; at full size, to the next frame; after a frame's key, to its sequence."""
        selection, review = self._project.selection, self._project.sequences
        if not self.isVisible() or (position := self._position_of(selection.current)) is None:
            return
        if self._full_size:
            near = range(max(position - 1, 0), min(position + 2, len(self.rows)))
            frames = np.concatenate([self._frames_at(each) for each in near])
            place = int((frames == selection.current).argmax()) + step
            selection.select([frames[max(0, min(place, len(frames) - 1))]])
        elif review.are_whole(selection.rows):
            super()._step(step)
        else:
            self._select_current_sequence(selection.current)

    def _enter_full_size(self) -> None:
        self._full_size = self.isVisible() and self._project.selection.current is not None

    def _leave_full_size(self) -> None:
        if self._full_size:
            self._full_size = False
            self._select_current_sequence(self._project.selection.current)
            self.reveal_current()

    def _clear_hidden_selection(self) -> None:
        selection, sequences = self._project.selection, self._project.snapshot.sequences
        if sequences and not np.isin(sequences.number[selection.rows], sequences.number[self.rows]).all():
            selection.clear()
        elif selection.count and not self._project.sequences.are_whole(selection.rows):
            self._select_current_sequence(selection.current)

    def _report_visible(self) -> None:
        frames = [self._frames_at(position)[:_MOST_MARKS] for position in self._visible()]
        rows = np.concatenate([self.rows[:0], *frames])
        if self.isVisible() and not np.array_equal(rows, self._reported):
            self._reported = rows
            self._project.set_visible(rows[:_MOST_REPORTED])
            self.frames_in_sight.emit(rows)
        if self.isVisible():
            middles = ((each, self.tile_area(each).center()) for each in self._visible())
            seen = [self._frames_at(each) for each, at in middles if self.viewport().rect().contains(at)]
            self._project.screen.show(np.concatenate([rows[:0], *seen]))

    def _repaint_changed(self) -> None:
        self.viewport().update()

    def _repaint_images(self, arrived: set[ThumbnailKey]) -> None:
        self.viewport().update()

    def _play(self, position: int | None) -> None:
        if position == (self.playing[0] if self.playing else None):
            return
        self.playing = None if position is None else (position, 0)
        (self._player.stop if position is None else self._player.start)()
        self.viewport().update()

    def _play_on(self) -> None:
        if self.playing and self.playing[0] < len(self.rows):
            self.playing = self.playing[0], self.playing[1] + 1
            self.viewport().update(self.tile_area(self.playing[0]))

    def _paint_tile(self, painter: QPainter, area: QRect, row: int, marks: Marks) -> None:
        project, theme, side = self._project, colours(), self.tile_layout.side
        if (position := self.position_at(area.center())) is None:
            return
        frames, shown, snapshot = self._frames_at(position), self.shown_frame(position), project.snapshot
        if (selected := project.selection.mask[frames]).any():
            current = project.selection.current in frames
            draw_box(
                painter,
                area,
                8,
                theme.tint if selected.all() else None,
                theme.accent,
                2.5 if current else 1.0,
            )
        picture = QRect(area.left() + PADDING, area.top() + PADDING, side, side)
        draw_thumbnail(painter, picture, project, shown)
        if playing := self.playing and self.playing[0] == position:
            following = snapshot.listing.paths[frames[((frames == shown).argmax() + 1) % len(frames)]]
            project.thumbnails.get(
                ThumbnailKey(following, False, round(side * self.devicePixelRatioF()), False)
            )
        self._paint_marks(
            painter,
            QRect(picture.left(), picture.bottom() + 4, side, _MARKS - 3),
            frames,
            shown if playing else None,
        )
        telling = int(project.sequences.telling(frames)[0])
        caption = QRect(
            picture.left(), picture.bottom() + PADDING + _MARKS, side, self.tile_layout.caption - _MARKS
        )
        draw_caption(painter, caption, snapshot, telling, snapshot.predictions.marks(telling))
        number, untimed = (
            project.sequences.count_of(frames),
            snapshot.sequences and np.isnan(snapshot.sequences.time[row]),
        )
        if flag := f"\N{MULTIPLICATION SIGN}{number}" if number else "no time" if untimed else "":
            font = painter.font()
            painter.setFont(variant(font, strong=True))
            width = painter.fontMetrics().horizontalAdvance(flag) + 12
            chip = QRect(picture.right() - width - 3, picture.top() + 4, width, self._line_height)
            draw_box(painter, chip, 5, theme.raised if number else theme.warning, theme.faint)
            draw_text(painter, chip, flag, theme.text, CENTRE)
            painter.setFont(font)

    def _paint_marks(self, painter: QPainter, line: QRect, frames: Rows, playing: int | None) -> None:
        """Draw a mark for each frame: in its class's colour, hollow if empty, and taller while it plays."""
        snapshot, theme = self._project.snapshot, colours()
        frames = frames[:: -(-len(frames) // _MOST_MARKS)]
        empty, pitch = sequence_labelling.looks_empty(self._project, frames), line.width() / len(frames)
        for place, row in enumerate(frames.tolist()):
            label, grown = snapshot.predictions.label[row], 2 * (row == playing)
            mark = QRectF(
                line.left() + place * pitch + 0.5, line.top() - grown, pitch - 1, line.height() + 2 * grown
            )
            has_class = label not in (NO_CLASS, snapshot.empty_class)
            colour = QColor(snapshot.classes[label].colour if has_class else theme.faint)
            colour.setAlphaF(1.0 if snapshot.predictions.status[row] <= Status.ACCEPTED else 0.55)
            draw_box(painter, mark, 2, *((None, theme.faint) if empty[place] else (colour, None)))
