"""What an image file says about itself: its true size, and EXIF's time, camera and place."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from fewshot_gui.filesystem import long_path
from fewshot_gui.images.clips import read_clip
from fewshot_gui.images.decoding import FORMATS, SIDEWAYS
from fewshot_gui.images.metadata import Metadata, read_metadata
from fewshot_gui.items.paths import split_frame_path, stored_file

_NUMBERS = (
    "width",
    "height",
    "captured",
    "latitude",
    "longitude",
    "altitude",
    "exposure",
    "iso",
    "focal",
    "pixel_size",
)
HEADER = np.dtype([*((name, "<f8") for name in _NUMBERS), ("camera", "S48"), ("serial", "S24")])
"""Width and height are upright, in pixels. A number that a file lacks is NaN, and text is UTF-8."""

_TAGS, _GPS = ExifTags.Base, ExifTags.GPS


def blank_headers(count: int) -> NDArray[np.void]:
    headers = np.zeros(count, HEADER)
    for name in _NUMBERS:
        headers[name] = np.nan
    return headers


def read_header(source: Path) -> np.void:
    """Return what is intact of a file's header, without decoding the image."""
    header: np.void = blank_headers(1)[0]
    seconds = split_frame_path(source.name)[1]
    if seconds is not None:
        clip = read_clip(stored_file(source))
        if not clip.problem:
            _fill(header, (clip.width, clip.height), Metadata(captured=clip.captured(seconds)))
        return header
    # The readers raise a dozen kinds of error on damaged data, and Pillow cannot open every TIFF.
    with suppress(Exception), Image.open(long_path(source), formats=FORMATS) as file:
        has_tags = file.format != "PNG" or "exif" in file.info  # or Pillow decodes a PNG to look for some
        if file.format != "TIFF":
            _fill(header, file.size, read_metadata(file) if has_tags else Metadata())
        if has_tags:
            _read_exif(file.getexif(), header)
    if np.isnan(header["width"]):
        from fewshot_gui.images.tiff import read_tiff_header  # slow to import

        with suppress(Exception):
            _fill(header, *read_tiff_header(long_path(source)))
    return header


def _fill(header: np.void, size: tuple[int, int], metadata: Metadata) -> None:
    header["width"], header["height"] = size[::-1] if metadata.orientation in SIDEWAYS else size
    header["captured"] = metadata.captured or np.nan
    header["pixel_size"] = metadata.pixel_size or np.nan


def read_orientation(source: Path) -> object:
    """Return EXIF's number for how a file's pixels are turned, or None."""
    with suppress(Exception), Image.open(source, formats=FORMATS) as file:
        return read_metadata(file).orientation
    return None


def _read_exif(exif: Image.Exif, header: np.void) -> None:
    inner, gps = exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)
    make, model = _text(exif.get(_TAGS.Make)), _text(exif.get(_TAGS.Model))
    repeats_make = model.casefold().startswith(make.casefold().partition(" ")[0])
    header["camera"] = (model if repeats_make else f"{make} {model}".strip()).encode(errors="replace")
    header["serial"] = _text(inner.get(_TAGS.BodySerialNumber)).encode(errors="replace")
    header["exposure"] = _number(inner.get(_TAGS.ExposureTime))
    header["iso"] = _number(inner.get(_TAGS.ISOSpeedRatings))
    header["focal"] = _number(inner.get(_TAGS.FocalLength))
    header["latitude"] = _degrees(gps, _GPS.GPSLatitude, _GPS.GPSLatitudeRef, "S")
    header["longitude"] = _degrees(gps, _GPS.GPSLongitude, _GPS.GPSLongitudeRef, "W")
    below_sea = gps.get(_GPS.GPSAltitudeRef) in (1, b"\x01")
    header["altitude"] = round(_number(gps.get(_GPS.GPSAltitude)), 2) * (-1 if below_sea else 1)


def _text(value: object) -> str:
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError, ZeroDivisionError):
        return float(value)
    return np.nan


def _degrees(gps: Mapping[int, Any], tag: int, side_tag: int, negative_side: str) -> float:
    parts = gps.get(tag)
    if not isinstance(parts, tuple):
        return np.nan
    degrees = round(sum(_number(part) / 60.0**place for place, part in enumerate(parts)), 6)
    return -degrees if _text(gps.get(side_tag)).upper() == negative_side else degrees
