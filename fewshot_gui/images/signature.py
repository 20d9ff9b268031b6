"""A tiny summary of a picture, which tells an edit of it from another picture."""

import io
import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_GREY_SIDE, _COLOUR_SIDE = 24, 4
_STORED = np.dtype("<f2")
# Differences are in levels, of 255. Saving a trail camera's frame again spreads them by up to 0.17, and the
# sensor's noise between two frames by at least 0.24.
_SAVED_AGAIN_SPREAD = 0.2
# These hold for every cell, since a small animal changes only a few.
_SAVED_AGAIN = 2
_RETOUCHED = 16  # once brightness and contrast are matched
_RETOUCHED_FRAME = 8  # the frames of a burst can have one capture time
_RETOUCHED_PER_CONTRAST = 0.5  # so that two nearly blank pictures still differ
_MOST_CHANGE_OF_TONE = 48
_CLIPPED_BELOW, _CLIPPED_ABOVE = 8, 247


class Signature(NamedTuple):
    """A picture's capture time, and its mean levels in two coarse grids."""

    captured: float | None
    levels: bytes  # the grey grid, then the RGB grid

    @classmethod
    def of(cls, thumbnail: bytes, captured: float | None) -> Self:
        with Image.open(io.BytesIO(thumbnail), formats=["JPEG"]) as image:
            grey = image.convert("F").resize((_GREY_SIDE, _GREY_SIDE), Image.Resampling.BILINEAR)
            colours = image.convert("RGB").resize((_COLOUR_SIDE, _COLOUR_SIDE), Image.Resampling.BILINEAR)
        levels = np.append(np.asarray(grey), np.asarray(colours)).astype(_STORED)
        is_timed = captured is not None and not math.isnan(captured)
        return cls(captured if is_timed else None, levels.tobytes())

    def shows_same(self, other: "Signature", *, fixed_camera: bool, may_be_turned: bool) -> bool:
        """Return whether the other is this picture, perhaps saved again, resized or mildly retouched.

        Two frames of a fixed camera can differ less than a retouch does. So a picture with another capture
        time, or from such a camera and with no time, is the same only if its levels are.
        """
        if len(self.levels) != len(other.levels):  # a project file may be anyone's
            return False
        is_timed = self.captured is not None and other.captured is not None
        may_be_retouched = self.captured == other.captured if is_timed else not fixed_camera
        tolerance = _RETOUCHED_FRAME if fixed_camera else _RETOUCHED
        before = self._turned(0)
        for turns in range(4 if may_be_turned else 1):
            after = other._turned(turns)
            if np.abs(after - before).max() <= _SAVED_AGAIN and np.std(after - before) <= _SAVED_AGAIN_SPREAD:
                return True
            if may_be_retouched and _is_retouch(before, after, tolerance):
                return True
        return False

    def _turned(self, quarter_turns: int) -> NDArray[np.float64]:
        grey, colours = np.split(np.frombuffer(self.levels, _STORED), [_GREY_SIDE**2])
        grids = grey.reshape(_GREY_SIDE, _GREY_SIDE), colours.reshape(_COLOUR_SIDE, _COLOUR_SIDE, 3)
        return np.concatenate([np.rot90(grid, quarter_turns).ravel() for grid in grids]).astype(float)


def _is_retouch(before: NDArray[np.float64], after: NDArray[np.float64], tolerance: int) -> bool:
    """Return whether a mild change of brightness and contrast explains nearly all of the difference."""
    if np.abs(after - before).max() > _MOST_CHANGE_OF_TONE:
        return False
    terms = np.stack([before, np.ones_like(before)], 1)
    weights = np.where((after < _CLIPPED_BELOW) | (after > _CLIPPED_ABOVE), 0.01, 1)
    gain_and_offset = np.linalg.lstsq(terms * weights[:, None], after * weights, rcond=None)[0]
    unexplained = np.abs((terms @ gain_and_offset).clip(0, 255) - after).max()
    contrast = min(before.std(), after.std())
    return bool(unexplained <= min(tolerance, _SAVED_AGAIN + _RETOUCHED_PER_CONTRAST * contrast))
