"""The tiles of sequences, which play under the pointer, and the keys of their grid."""

import math

import numpy as np
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QPainter

from fewshot_gui.items import Mark, Rows, counted, is_known
from fewshot_gui.items.clocks import to_datetime
from fewshot_gui.items.predictions import NO_CLASS
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.items.stations import NO_STATION
from fewshot_gui.ui import sequence_labelling
from fewshot_gui.ui.painting import draw_box, draw_caption, draw_thumbnail
from fewshot_gui.ui.panels.clips import PlayingPainter, TilePlayer, clip_position, draw_chip
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_MARKS = 9  # the height of their line
_MOST_MARKS = 20  # under a tile; a longer sequence shows a sample


def describe_sequence(snapshot: Snapshot, frames: Rows) -> str:
    """Return a sequence's station, time and length."""
    sequences = snapshot.sequences
    station, time = sequences.station[frames[0]], sequences.time[frames[0]]
    where = "No station" if station == NO_STATION else sequences.stations[station]
    when = "no time" if np.isnan(time) else str(to_datetime(time))
    return f"{where}  ·  {when}  ·  {counted(len(frames), 'frame')}"


class SequencePainter(PlayingPainter):
    """Paints a sequence: one frame, a mark for each frame, and the count."""

    def caption_height(self, metrics: QFontMetrics) -> int:
        return super().caption_height(metrics) + _MARKS

    def pictured_row(self, row: int) -> int:
        return self.project.sequences.cover(self.frames_to_play(row))

    def tooltip(self, row: int) -> list[str]:
        return [describe_sequence(self.project.snapshot, self.frames_to_play(row))]

    def paint(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        project, picture, frames = self.project, tile.picture, self.frames_to_play(tile.row)
        shown, is_playing = self.shown_frame(tile.row), tile.row == self.playing
        draw_thumbnail(painter, picture, project, shown)
        self.load_next_frame(painter, tile)
        line = QRect(picture.left(), picture.bottom() + 4, picture.width(), _MARKS - 3)
        self._paint_marks(painter, line, frames, shown if is_playing else None)
        row, snapshot = int(project.sequences.tile_frames(frames)[0]), project.snapshot
        marks = snapshot.predictions.marks(row).copy()
        marks[snapshot.predictions.visit_answers.at(np.array([row])).classes] = Mark.CONFIRMED
        draw_caption(painter, tile.caption.adjusted(0, _MARKS, 0, 0), snapshot, row, marks)
        individuals = project.sequences.count_of(frames)
        if individuals:
            draw_chip(painter, picture, f"\N{MULTIPLICATION SIGN}{individuals}", colours().raised)
        elif np.isnan(snapshot.sequences.time[tile.row]):
            draw_chip(painter, picture, "no time", colours().warning)
        elif snapshot.sequences.is_reset[tile.row]:
            draw_chip(painter, picture, "check the clock", colours().warning)
        elif clip_position(snapshot, shown):
            draw_chip(painter, picture, clip_position(snapshot, shown), colours().raised)

    def frames_to_play(self, row: int) -> Rows:
        frames = self.project.sequences.frames(row)
        return frames if len(frames) else np.array([row])

    def _paint_marks(self, painter: QPainter, line: QRect, frames: Rows, playing: int | None) -> None:
        """Draw a mark for each frame: in its class's colour, hollow if empty, and taller while it plays."""
        snapshot, theme = self.project.snapshot, colours()
        frames = frames[:: math.ceil(len(frames) / _MOST_MARKS)]
        empty, pitch = sequence_labelling.looks_empty(self.project, frames), line.width() / len(frames)
        for place, row in enumerate(frames.tolist()):
            label, grown = snapshot.predictions.label[row], 2 if row == playing else 0
            mark = QRectF(
                line.left() + place * pitch + 0.5, line.top() - grown, pitch - 1, line.height() + 2 * grown
            )
            has_class = label not in (NO_CLASS, snapshot.empty_class)
            colour = QColor(snapshot.classes[label].colour if has_class else theme.faint)
            colour.setAlphaF(1.0 if is_known(snapshot.predictions.status[row]) else 0.55)
            draw_box(painter, mark, 2, *((None, theme.faint) if empty[place] else (colour, None)))


class SequenceGrid(Grid):
    """Adds the keys that pick a frame, flip it, and count the individuals."""

    by_sequence = True

    def __init__(self, project: ProjectState) -> None:
        self.film = SequencePainter(project)
        super().__init__(project, self.film)
        self._full_size = False
        TilePlayer(self, self.film)
        project.sequences.changed.connect(self._repaint)
        project.full_size_wanted.connect(self._enter_full_size)
        project.images_wanted.connect(self._leave_full_size)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        project, row, key = self.project, self.project.selection.current, event.text()
        frames = project.sequences.frames(row)
        if row is None or not len(frames) or key not in (",", ".", "0", "+", "=", "-"):
            super().keyPressEvent(event)
        elif key in ",.":
            place = int((frames == row).argmax()) + (1 if key == "." else -1)
            project.selection.select([frames[place % len(frames)]])
        elif key == "0":
            sequence_labelling.flip(project, row)
            project.selection.select(frames, row)
        else:
            change = -1 if key == "-" else 1
            sequence_labelling.set_count(project, max(0, project.sequences.count_of(frames) + change))

    def step(self, step: int) -> None:
        """Go to the next sequence; at full size, to the next frame; after a frame's key, to its sequence."""
        selection, position = self.project.selection, self.position_of(self.project.selection.current)
        if position is None:
            return
        if self._full_size:
            neighbours = self.rows[max(position - 1, 0) : position + 2].tolist()
            frames = np.concatenate([self.project.sequences.frames(row) for row in neighbours])
            place = int((frames == selection.current).argmax()) + step
            selection.select([frames[max(0, min(place, len(frames) - 1))]])
        elif self.project.sequences.are_whole(selection.rows):
            super().step(step)
        else:
            self._select_current_sequence()

    def _select_current_sequence(self) -> None:
        selection = self.project.selection
        selection.select(self.project.sequences.frames(selection.current), selection.current)

    def _enter_full_size(self) -> None:
        self._full_size = self.isVisible() and self.project.selection.current is not None

    def _leave_full_size(self) -> None:
        if self._full_size:
            self._full_size = False
            self._select_current_sequence()
            self.reveal_current()
