"""A frame without its information strips, and bright enough for the trunk."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageStat

from fewshot_gui.items import WHOLE, Box

_DEEPEST_STRIP = 0.1  # of the height
_INK = 24  # levels from black or white
_BRIGHTNESS = 0.35
_LEAST_GAMMA = 0.45


def strip_depths(frame: Image.Image) -> tuple[float, float]:
    """Return the shares of the height, at the top and at the bottom, that look like black and white print."""
    grey = np.asarray(frame.convert("L"))
    depth = round(_DEEPEST_STRIP * len(grey))

    def printed(rows: np.ndarray) -> float:
        inked = ((rows < _INK) | (rows > 255 - _INK)).mean(1) > 0.6
        return (int(np.flatnonzero(inked)[-1]) + 2) / len(grey) if inked.any() else 0

    return printed(grey[:depth]), printed(grey[::-1][:depth])


def scene_of(depths: Sequence[tuple[float, float]], region: Box = WHOLE) -> Box:
    """Return the part of a region between the strips. Night looks like a strip, so the shallowest decide."""
    top, bottom = np.quantile(depths, 0.05, axis=0).tolist()
    scene = region._replace(top=max(region.top, top), bottom=min(region.bottom, 1 - bottom))
    return scene if scene.height > region.height / 2 else region


def brightened(frame: Image.Image) -> Image.Image:
    """Return a dark frame with its shadows lifted, and any other as it is."""
    brightness = min(max(ImageStat.Stat(frame.convert("L")).mean[0] / 255, 0.01), _BRIGHTNESS)
    gamma = max(math.log(_BRIGHTNESS) / math.log(brightness), _LEAST_GAMMA)
    return frame.point([round(255 * (level / 255) ** gamma) for level in range(256)] * 3)
