"""Pictures on their way to the screen. Threads make them without Qt, and the interface thread shows them."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from PySide6.QtGui import QImage

_SAMPLE_SIDE = 256  # pixels
_CLIPPED = 0.001  # of the values at each end, so that a hot pixel does not set the range
_NARROWEST = 24  # levels; a blank image keeps its noise small
_GAMMAS = 0.4, 2.5
_OVERSAMPLING = 4


@dataclass(frozen=True, eq=False)
class Pixels:
    """A picture in the form that Qt paints fastest: premultiplied blue, green, red and alpha bytes."""

    data: bytes
    width: int
    height: int

    @classmethod
    def of(cls, picture: Image.Image) -> "Pixels":
        return cls(picture.convert("RGBA").tobytes("raw", "BGRa"), picture.width, picture.height)

    @cached_property
    def image(self) -> QImage:
        """The picture for Qt, without a copy. Only the interface thread may ask for it."""
        return QImage(self.data, self.width, self.height, QImage.Format.Format_ARGB32_Premultiplied)


@lru_cache(256)
def rounded_mask(size: tuple[int, int], radius: int) -> Image.Image:
    """Return the alpha channel of a rectangle with smooth, round corners."""
    width, height = size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING
    mask = Image.new("L", (width, height))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, width - 1, height - 1), radius * _OVERSAMPLING, fill=255)
    return mask.reduce(_OVERSAMPLING)


def enhanced(picture: Image.Image) -> Image.Image:
    """Return an RGB picture with more contrast. One curve applies to all of its channels."""
    step = max(picture.size) // _SAMPLE_SIDE + 1
    sample_size = math.ceil(picture.width / step), math.ceil(picture.height / step)
    curve = _curve(np.asarray(picture.resize(sample_size, Image.Resampling.NEAREST)))
    return picture.point(3 * curve.tolist())


def _curve(sample: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the new value of each of the 256 levels.

    The darkest becomes black and the brightest white. Then the median of those between, which leaves out a
    plain background, moves towards middle grey.
    """
    low, high = np.quantile(sample, [_CLIPPED, 1 - _CLIPPED])
    span = max(high - low, _NARROWEST)
    low -= (span - (high - low)) * low / max(255 - (high - low), 1)
    stretched = np.clip((np.arange(256) - low) / span, 0, 1)
    values = stretched[sample]
    between = values[(values > 0.02) & (values < 0.98)]
    gamma = np.clip(math.log(0.5) / math.log(np.median(between)), *_GAMMAS) if len(between) else 1
    curve: NDArray[np.uint8] = np.round(255 * stretched**gamma).astype(np.uint8)
    return curve
