"""Playing a tile's frames under the pointer, and scrubbing through a clip."""

import numpy as np
from PySide6.QtCore import QObject, QPoint, QRect, Qt, QTimer
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QSlider, QWidget

from fewshot_gui.items import Rows
from fewshot_gui.items.paths import split_frame_path
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.painting import CENTRE, draw_box, draw_text, thumbnail_of
from fewshot_gui.ui.panels.grid import Grid
from fewshot_gui.ui.panels.scale_bar import ScaleBar
from fewshot_gui.ui.panels.tiles import Tile, TilePainter
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.theme import colours

_FRAME_MS = 350


def frames_of_clip(snapshot: Snapshot, row: int | None) -> Rows:
    """Return the frames of a row's clip in order of time. A still or an object has none."""
    if row is None or snapshot.listing.box(row):
        return np.zeros(0, np.int64)
    paths = snapshot.listing.paths
    return np.array(paths.frames_of(split_frame_path(paths[row])[0]), np.int64)


def draw_chip(painter: QPainter, picture: QRect, text: str, background: QColor) -> None:
    """Draw a few words in a picture's top right corner."""
    metrics = painter.fontMetrics()
    chip = QRect(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 5)
    chip.moveTopRight(picture.topRight() + QPoint(-4, 4))
    draw_box(painter, chip, 5, background, colours().faint)
    draw_text(painter, chip, text, colours().text, CENTRE)


def clip_position(snapshot: Snapshot, row: int) -> str:
    """Return how far into its clip a frame is, such as "▸ 1:05", or "" for a still."""
    seconds = split_frame_path(snapshot.listing.file(row))[1]
    return "" if seconds is None else f"▸ {seconds // 60:.0f}:{int(seconds % 60):02}"


class PlayingPainter(TilePainter):
    """Plays a frame's clip on its tile. A selected tile stands still, since a key labels that frame alone."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project)
        self.playing: int | None = None  # the row of the tile under the pointer
        self.frames_played = 0

    def frames_to_play(self, row: int) -> Rows:
        frames = frames_of_clip(self.project.snapshot, row)
        if not len(frames) or self.project.selection.mask[row]:
            return np.array([row])
        return np.roll(frames, -int((frames == row).argmax()))

    def shown_frame(self, row: int, ahead: int = 0) -> int:
        """Return the frame that a tile shows now, or some frames later."""
        if row != self.playing:
            return self.pictured_row(row)
        frames = self.frames_to_play(row)
        return int(frames[(self.frames_played + ahead) % len(frames)])

    def paint_picture(self, painter: QPainter, tile: Tile, scale_bar: ScaleBar) -> None:
        shown = self.shown_frame(tile.row)
        scale_bar.draw_image(painter, tile.picture, shown)
        self.load_next_frame(painter, tile)
        position = clip_position(self.project.snapshot, shown)
        if position:
            draw_chip(painter, tile.picture, position, colours().raised)

    def load_next_frame(self, painter: QPainter, tile: Tile) -> None:
        if tile.row == self.playing:
            side = round(tile.picture.width() * painter.device().devicePixelRatioF())
            thumbnail_of(self.project, self.shown_frame(tile.row, ahead=1), side)


class TilePlayer(QObject):
    """Moves on the frame of the tile that is under the pointer."""

    def __init__(self, grid: Grid, painter: PlayingPainter) -> None:
        super().__init__(grid)
        self._grid, self._painter = grid, painter
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._play_on)
        grid.viewport().setMouseTracking(True)
        grid.hovered.connect(self._play)
        grid.project.watch({"listing"}, self._stop)

    def _play(self, position: int | None) -> None:
        row = None if position is None else int(self._grid.rows[position])
        if row == self._painter.playing:
            return
        self._stop()
        if row is not None and len(self._painter.frames_to_play(row)) > 1:
            self._painter.playing, self._painter.frames_played = row, 0
            self._timer.start()
            self._grid.viewport().update()

    def _stop(self) -> None:
        if self._painter.playing is not None:
            self._painter.playing = None
            self._timer.stop()
            self._grid.viewport().update()

    def _play_on(self) -> None:
        self._painter.frames_played += 1
        self._grid.viewport().update()


class ClipGrid(Grid):
    """A grid in which a frame's tile plays its clip."""

    def __init__(self, project: ProjectState) -> None:
        painter = PlayingPainter(project)
        super().__init__(project, painter)
        TilePlayer(self, painter)


class Scrubber(QSlider):
    """Selects a frame of the current clip. It is hidden for a still."""

    def __init__(self, project: ProjectState, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self.setPageStep(1)
        self._project = project
        self._frames = frames_of_clip(project.snapshot, None)
        self.setAccessibleName("Position in the clip")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.valueChanged.connect(self._select)

    def follow_selection(self) -> None:
        row = self._project.selection.current
        self._frames = frames_of_clip(self._project.snapshot, row)
        self.setVisible(len(self._frames) > 1)
        if len(self._frames):
            self.blockSignals(True)
            self.setRange(0, len(self._frames) - 1)
            self.setValue(int((self._frames == row).argmax()))
            self.blockSignals(False)

    def _select(self, place: int) -> None:
        self._project.selection.select([self._frames[place]])
