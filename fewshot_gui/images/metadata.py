"""An image's orientation, colour profile and capture time."""

import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from PIL import ExifTags, Image

_TIME = re.compile(r"(\d{4})[-:/.] ?(\d\d?)[-:/.] ?(\d\d?)(?:[ T:]+(\d\d?)[:.] ?(\d\d?)(?:[:.] ?(\d\d?))?)?")

# Reconyx trail cameras may keep the time only in their maker note, which ExifTool documents. For each kind:
# the note's first bytes, the time's offset and layout, and whether the month comes before the day.
_MAKER_NOTES = [
    (b"\x01\xf1", 22, "<6H", True),  # HyperFire
    (b"\x01\xf1", 22, ">6H", True),
    (b"RECONYXH2\0", 62, "<6H", False),  # HyperFire 2
    (b"RECONYXUF\0", 59, "<5BH", False),  # UltraFire
]


@dataclass(frozen=True)
class Metadata:
    orientation: object = None  # EXIF's number
    captured: float | None = None  # seconds since 1970 on the camera's clock
    profile: bytes | None = None  # ICC
    pixel_size: float | None = None  # micrometres


def read_metadata(file: Image.Image) -> Metadata:
    """Return what is intact of an open file's metadata: damage there does not make an image unreadable."""
    orientation = captured = None
    with suppress(Exception):
        exif, tags = file.getexif(), ExifTags.Base
        orientation, inner = exif.get(tags.Orientation), exif.get_ifd(ExifTags.IFD.Exif)
        captured = (
            parse_time(inner.get(tags.DateTimeOriginal))
            or _maker_note_time(inner.get(tags.MakerNote, b""))
            or parse_time(inner.get(tags.DateTimeDigitized))
            or parse_time(exif.get(tags.DateTime))
        )
    return Metadata(orientation, captured, file.info.get("icc_profile"))


def parse_time(text: object) -> float | None:
    """Return an EXIF time in seconds, or None if it is absent or blank. The year must come first."""
    written = text.strip().upper() if isinstance(text, str) else ""
    found = _TIME.match(written)
    if not found:
        return None
    year, month, day, hour, minute, second = map(int, found.groups("0"))
    if "AM" in written or "PM" in written:
        hour = hour % 12 + (12 if "PM" in written else 0)
    if hour == 24:  # some cameras count the hours from 1 to 24
        hour = 0
    with suppress(ValueError):
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    return None


def _maker_note_time(note: bytes) -> float | None:
    for start, offset, layout, month_first in _MAKER_NOTES if note else ():
        with suppress(TypeError, ValueError, struct.error):
            if note[: len(start)] == start:
                second, minute, hour, *date, year = struct.unpack_from(layout, note, offset)
                month, day = date if month_first else date[::-1]
                return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    return None
