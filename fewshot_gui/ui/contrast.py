"""Makes dim and faint images easier to see. It changes only what is on screen."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage

_SAMPLE_SIDE = 256  # pixels
_CLIPPED = 0.001  # of the values at each end, so that a hot pixel does not set the range
_NARROWEST = 24  # levels; a blank image keeps its noise small
_GAMMAS = 0.4, 2.5


def enhanced(image: QImage) -> QImage:
    """Return a copy with one curve applied to all of its channels."""
    if image.isNull():
        return image
    result = image.convertToFormat(QImage.Format.Format_RGB888).copy()
    lines = np.frombuffer(result.bits(), np.uint8).reshape(result.height(), -1)[:, : 3 * result.width()]
    step = max(result.width(), result.height()) // _SAMPLE_SIDE + 1
    curve = _curve(lines.reshape(len(lines), -1, 3)[::step, ::step])
    for line in np.array_split(lines, step):  # indexing makes eight bytes of each one
        line[:] = curve[line]
    return result.convertToFormat(QImage.Format.Format_RGB32)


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
