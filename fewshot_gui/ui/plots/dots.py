"""Draws up to a million map points as pixels, and finds rows from pixels. Runs on a thread."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fewshot_gui.items import ItemTable, Rows, is_by_person
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.pixels import Pixels

Spots = NDArray[np.complex64]

_MOST_DRAWN = 150_000  # more would only cover each other
_NO_ROW = -1


@dataclass(frozen=True)
class MapFrame:
    """Which part of the map a widget shows. Points of the widget are complex numbers too."""

    origin: complex  # the spot at the top left
    scale: float  # points per unit of the map
    width: int
    height: int

    def point(self, spot: complex) -> complex:
        return (spot - self.origin) * self.scale

    def spot(self, point: complex) -> complex:
        return self.origin + point / self.scale


@dataclass(frozen=True)
class DotColours:
    """The theme's colours, each as 0xAARRGGBB."""

    background: int
    no_class: int
    example: int
    selected: int


@dataclass(frozen=True, eq=False)
class Dots:
    frame: MapFrame
    listing: ItemTable
    spots: Spots
    pixels: Pixels
    rows: NDArray[np.int32]  # [height, width] the row that is on top at each pixel

    def row_near(self, point: complex, reach: int = 7) -> int | None:
        ratio = self.pixels.width / self.frame.width
        x, y, reach = round(point.real * ratio), round(point.imag * ratio), round(reach * ratio)
        near = self.rows[max(y - reach, 0) : max(y + reach, 0), max(x - reach, 0) : max(x + reach, 0)]
        near = near[near != _NO_ROW]
        return int(near[np.abs(self.spots[near] - self.frame.spot(point)).argmin()]) if len(near) else None


def draw_dots(
    spots: Spots,
    frame: MapFrame,
    ratio: float,
    snapshot: Snapshot,
    selected: NDArray[np.bool_],
    colours: DotColours,
) -> Dots:
    """Return the map as an image. Examples and selected images go on top, each with a ring."""
    width, height = round(frame.width * ratio), round(frame.height * ratio)
    rows, x, y = _visible_points(spots, frame, ratio)
    predictions = snapshot.predictions
    palette = np.array([*(int(f"ff{entry.colour[1:]}", 16) for entry in snapshot.classes), colours.no_class])
    colour = palette.astype(np.uint32)[predictions.label[rows]]
    radius = ratio * float(np.clip(0.16 * (frame.width * frame.height / max(len(rows), 1)) ** 0.5, 0.8, 3.6))
    margin = int(radius + 2 * ratio) + 2
    pixels = np.full((height + 2 * margin, width + 2 * margin), colours.background, np.uint32)
    at = (y + margin) * pixels.shape[1] + x + margin

    for shown, ring in (
        (np.ones(len(rows), bool), None),
        (is_by_person(predictions.status[rows]), colours.example),
        (selected[rows], colours.selected),
    ):
        some = np.flatnonzero(shown)
        some = some[:: len(some) // _MOST_DRAWN + 1]
        if ring is not None:
            _draw_discs(pixels, at[some], np.array([ring], np.uint32), radius + 1.5 * ratio)
        _draw_discs(pixels, at[some], colour[some], radius)

    on_top = np.full((height, width), _NO_ROW, np.int32)
    on_top[y, x] = rows
    image = Pixels(pixels[margin:-margin, margin:-margin].tobytes(), width, height)
    return Dots(frame, snapshot.listing, spots, image, on_top)


def inside(spots: Spots, frame: MapFrame, outline: list[complex]) -> Rows:
    """Return the rows within a closed line through points of the widget."""
    mask = Image.new("1", (frame.width, frame.height))
    ImageDraw.Draw(mask).polygon([(point.real, point.imag) for point in outline], fill=1)
    rows, x, y = _visible_points(spots, frame, 1)
    return rows[np.flatnonzero(np.asarray(mask)[y, x])]


def _visible_points(spots: Spots, frame: MapFrame, ratio: float) -> tuple[Rows, Rows, Rows]:
    """Return the visible rows, and the x and y of the pixel of each."""
    points = (spots - frame.origin) * (frame.scale * ratio)
    x, y = points.real, points.imag
    width, height = round(frame.width * ratio), round(frame.height * ratio)
    rows = np.flatnonzero((x >= 0) & (x < width) & (y >= 0) & (y < height))
    return rows, x[rows].astype(np.int64), y[rows].astype(np.int64)


def _draw_discs(pixels: NDArray[np.uint32], at: Rows, colour: NDArray[np.uint32], radius: float) -> None:
    """Draw discs around flat pixel indices. The rim is half blended, to look smooth."""
    flat, steps = pixels.reshape(-1), np.arange(-int(radius) - 1, int(radius) + 2)
    gaps, offsets = np.hypot(steps, steps[:, None]), steps + pixels.shape[1] * steps[:, None]
    half = np.uint32(0x7F7F7F7F)
    for offset in offsets[(gaps > radius - 0.25) & (gaps <= radius + 0.35)]:
        flat[at + offset] = ((flat[at + offset] >> 1 & half) + (colour >> 1 & half)) | np.uint32(0xFF000000)
    for offset in offsets[gaps <= radius - 0.25]:
        flat[at + offset] = colour
