"""From any bit depth, colour space or transparency to the 8-bit sRGB that a viewer would show."""

import functools
import io
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

_FEWEST_LEVELS = 16  # of 256; an image left with fewer is stretched instead
_NEARLY_WHITE = 224


def to_eight_bits(values: NDArray[Any]) -> Image.Image:
    """Scales [H, W] or [H, W, 3] deep values by the range that they appear to have been recorded in.

    Files rarely say that a 16-bit container holds 12-bit data. Stretching every image to its own
    extremes would hide that one is darker than another, so that is kept for data with no usual range.
    """
    scaled = values.astype(np.float32)
    finite = np.isfinite(scaled)
    low = float(scaled.min(where=finite, initial=np.inf))
    high = float(scaled.max(where=finite, initial=-np.inf))
    black, white = _black_and_white(low, high, fractional=values.dtype.kind == "f")
    np.nan_to_num(scaled, copy=False, nan=black, neginf=black, posinf=white)
    scaled /= white - black
    scaled -= black / (white - black)
    scaled *= 255
    return Image.fromarray(np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8))


def _black_and_white(low: float, high: float, fractional: bool) -> tuple[float, float]:
    if high < low:  # no finite value at all
        return 0.0, 1.0
    if fractional and high <= 1.1:  # resampling overshoots a little
        full = 1.0
    else:
        bits = max(8, 2 * math.ceil(math.log2(max(high, 1) + 1) / 2))
        full = 2.0**bits - 1
    negative = low < -0.1 * full or (low < 0 and not fractional)
    faint = (high - low) * 256 < full * _FEWEST_LEVELS
    few_counts = full == 255 and high < 64
    return (low, high) if high > low and (negative or faint or few_counts) else (0.0, full)


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Converts an L, RGB, RGBA or CMYK image to RGB, through its ICC profile where it has a usable one."""
    transform = _transform(profile, image.mode) if profile and image.mode != "L" else None
    if transform:
        image = transform.apply(image)
    if image.mode == "RGBA":
        return _flatten(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=16)  # a folder has few profiles, and each takes milliseconds to compile
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        target = "RGBA" if mode == "RGBA" else "RGB"
        flags = ImageCms.Flags.NOCACHE  # lets threads share the transform
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, target, flags=flags)
    except (OSError, ImageCms.PyCMSError):  # viewers also ignore a damaged or mismatched profile
        return None


def _flatten(image: Image.Image) -> Image.Image:
    """Puts the image on white, or on black where all that it draws is nearly white."""
    on_white = Image.new("RGB", image.size, "white")
    on_white.paste(image, mask=image)
    if any(on_white.convert("L").histogram()[:_NEARLY_WHITE]):
        return on_white
    on_black = Image.new("RGB", image.size, "black")
    on_black.paste(image, mask=image)
    return on_black if on_black.getbbox() else on_white
