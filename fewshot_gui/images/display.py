"""Turning an image's stored values into 8-bit pixels: which channels are shown, and over what range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.images.files import UnreadableImage
from fewshot_gui.items.display import Display, SharedRanges

_SAMPLED = 2**18  # values of a channel, enough for its percentiles
_NO_DATA_BEYOND = 1e38  # the largest float marks no-data, whether or not the file says so
_OUTLIERS = 0.005  # the share of an image, at each end, that may be specks or dead pixels


@dataclass(frozen=True, eq=False)
class Raster:
    """An image's values as stored, and what its file says about them."""

    values: NDArray[Any]  # [C, H, W]
    rgb: bool = False  # the first three channels are red, green and blue
    alpha: Literal["RGBA", "RGBa"] | None = None  # the last channel is opacity; "RGBa" is premultiplied
    nodata: float | None = None
    inverted: bool = False  # zero is white

    @property
    def is_photo(self) -> bool:
        """Whether the values are already the pixels: 8 bits of grey or colour."""
        return self.values.dtype == np.uint8 and len(self.values) == (3 if self.rgb else 1)

    def shown(self, channels: tuple[int, ...] | None) -> list[NDArray[Any]]:
        """Return the chosen channels, each [H, W]. A grey image has only the one to show."""
        return [self.values[index] for index in self._indices(channels)]

    def extent(self, planes: list[NDArray[Any]], outliers: float = _OUTLIERS) -> tuple[float, float]:
        """Return the lowest and highest value, leaving out no-data and a few that lie far from the rest."""
        step = math.isqrt(planes[0].size // _SAMPLED) + 1
        sample = np.stack([plane[::step, ::step] for plane in planes]).astype(np.float64)
        sample = sample[(np.abs(sample) < _NO_DATA_BEYOND) & (sample != self.nodata)]
        if not sample.size:
            return 0.0, 0.0
        least, low, high, most = np.quantile(sample, [0, outliers, 1 - outliers, 1]).tolist()
        span = (high - low) or math.inf
        return low if low - least > span else least, high if most - high > span else most

    def render(self, display: Display) -> Image.Image:
        """Return the image as L, RGB or RGBA. More than three channels are averaged in thirds."""
        planes = self.shown(display.channels)
        if display.intensity or self.values.dtype == np.uint8:
            ranges = [display.intensity or (0.0, 255.0)] * len(planes)
        elif self.rgb and not display.channels:  # one range keeps the colours in balance
            ranges = [self._guess_range(planes)] * 3
        elif display.shared and self._has_layout(display.shared):
            shared = display.shared.ranges
            ranges = [self._widened(shared[index], index) for index in self._indices(display.channels)]
        else:
            ranges = [self._guess_range([plane]) for plane in planes]
        levels = [self._levels(plane, *ends) for plane, ends in zip(planes, ranges, strict=True)]
        if len(levels) > 3:
            thirds = np.array_split(np.stack(levels), 3)
            levels = [np.rint(third.mean(0, np.float32)).astype(np.uint8) for third in thirds]
        colours = [Image.fromarray(levels[index % len(levels)]) for index in range(3)]
        if self.alpha and not display.channels:
            opacity = Image.fromarray(self._levels(self.values[-1], 0, full_scale(self.values.dtype)))
            return Image.merge(self.alpha, [*colours, opacity]).convert("RGBA")
        return Image.merge("RGB", colours) if len(levels) > 1 else colours[0]

    def _indices(self, channels: tuple[int, ...] | None) -> Sequence[int]:
        count = len(self.values)
        if channels is None or count == 1:
            return range(3 if self.rgb else count - 1 if self.alpha else count)
        if max(channels) > count:
            raise UnreadableImage(f"has {count} channels, so not channel {max(channels)}; choose others")
        return [number - 1 for number in channels]

    def _has_layout(self, shared: SharedRanges) -> bool:
        return (self.values.dtype.name, len(self.values)) == (shared.dtype, len(shared.ranges))

    def _widened(self, shared: tuple[float, float], channel: int) -> tuple[float, float]:
        """Return a folder's range, widened where this image exceeds it, so that nothing is cut off."""
        low, high = self.extent([self.values[channel]])
        return min(low, shared[0]), max(high, shared[1])

    def _guess_range(self, planes: list[NDArray[Any]]) -> tuple[float, float]:
        """Return the range in which the values appear to have been recorded.

        Files rarely say that 16 bits hold 12-bit data. Stretching every image to its own extremes would hide
        that one is darker than another, so that is kept for data that is faint or has no usual range.
        """
        (low, high), fractional = self.extent(planes), self.values.dtype.kind == "f"
        if fractional and high <= 1.1:  # resampling overshoots a little
            full = 1.0
        else:
            full = 2.0 ** max(8, 2 * math.ceil(math.log2(max(high, 1) + 1) / 2)) - 1
        span, negative = high - low, low < (-0.1 * full if fractional else 0)
        if span and (negative or span < full / 16 or (full == 255 and high < 64)):
            return low, high
        if span and span < full / 4:  # widened to a quarter of the levels, at about its own brightness
            black = low - 3 * span * low / (full - span)
            return black, black + 4 * span
        return 0.0, full

    def _levels(self, plane: NDArray[Any], black: float, white: float) -> NDArray[np.uint8]:
        if plane.dtype == np.uint8 and (black, white) == (0, 255):
            return ~plane if self.inverted else plane
        with np.errstate(all="ignore"):  # no-data is often the largest float there is
            scaled = np.subtract(plane, black, dtype=np.promote_types(plane.dtype, np.float32))
            scaled *= 255 / (white - black)
        np.rint(np.nan_to_num(scaled, copy=False).clip(0, 255, out=scaled), out=scaled)
        levels: NDArray[np.uint8] = (255 - scaled if self.inverted else scaled).astype(np.uint8)
        if self.nodata is not None:
            levels[plane == self.nodata] = 0
        return levels


def full_scale(dtype: np.dtype[Any]) -> int:
    """Return the value that means fully opaque."""
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1
