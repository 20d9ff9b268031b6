"""Converting colour spaces and transparency to the sRGB that a viewer would show."""

import functools
import io

from PIL import Image, ImageCms

_NEARLY_WHITE = 224


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert an L, RGB, RGBA or CMYK image to RGB, through its ICC profile where it has a usable one."""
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
    """Put the image on white, or on black where all that it draws is nearly white."""
    on_white = Image.new("RGB", image.size, "white")
    on_white.paste(image, mask=image)
    if any(on_white.convert("L").histogram()[:_NEARLY_WHITE]):
        return on_white
    on_black = Image.new("RGB", image.size, "black")
    on_black.paste(image, mask=image)
    return on_black if on_black.getbbox() else on_white
