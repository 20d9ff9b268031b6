"""Removing where a picture was taken from a copy of its file, without touching its pixels."""

import io
import re
import struct

from PIL import ExifTags, Image

# XMP's names for a position, in any namespace, and EXIF that ImageMagick has stored as a PNG's text.
_POSITION = re.compile(rb"latitude|gps(coordinates|position)|raw profile type", re.IGNORECASE)
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_JPEG_END, _JPEG_COMMENT = 0xD9, 0xFE
_JPEG_COLOUR_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
_PNG_METADATA = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")
_WEBP_METADATA_FLAGS = 0b1100


def without_location(data: bytes) -> bytes:
    """Return a JPEG, PNG, WebP or BMP file as it is, or without its metadata if that may hold a position.

    A JPEG also loses the pictures and clips that follow its own, since they have metadata too.
    """
    with Image.open(io.BytesIO(data)) as image:
        if image.format == "MPO":
            return _bare_jpeg(data)
        strippers = {"JPEG": _bare_jpeg, "PNG": _bare_png, "WEBP": _bare_webp}
        if image.format in strippers and _may_hold_position(image, data):
            return strippers[image.format](data)
    return data


def _may_hold_position(image: Image.Image, data: bytes) -> bool:
    try:
        if image.getexif().get_ifd(ExifTags.IFD.GPSInfo):
            return True
    except Exception:  # another reader may make sense of damaged EXIF
        return True
    if image.format == "PNG":  # whose texts may be compressed
        image.load()
        return bool(_POSITION.search(repr(image.info).encode()))
    if image.format == "JPEG":
        if data.rstrip(b"\0\xff")[-1] != _JPEG_END or data.count(b"Exif\0\0") > 1:
            return True  # something follows the picture
        return any(_POSITION.search(segment) for _, segment in image.applist)  # type: ignore[attr-defined]
    return bool(_POSITION.search(image.info.get("xmp", b"")))


def _bare_jpeg(data: bytes) -> bytes:
    parts, position = [data[:2]], 2
    while found := _JPEG_MARKER.search(data, position):
        start, marker = found.start(), data[found.end() - 1]
        parts.append(data[position:start])  # coded pixels, if a scan came before
        if marker == _JPEG_END:
            break
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        is_metadata = 0xE0 <= marker <= 0xEF or marker == _JPEG_COMMENT
        if not is_metadata or data.startswith(_JPEG_COLOUR_SEGMENTS, start + 4):
            parts.append(data[start:position])
    else:
        parts.append(data[position:])
    return b"".join([*parts, b"\xff\xd9"])


def _bare_png(data: bytes) -> bytes:
    parts, start, kind = [data[:8]], 8, b""
    while kind != b"IEND" and start + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, start)
        end = start + length + 12
        if kind not in _PNG_METADATA:
            parts.append(data[start:end])
        start = end
    return b"".join(parts)


def _bare_webp(data: bytes) -> bytes:
    body, start = bytearray(b"WEBP"), 12
    while start + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, start)
        end = start + 8 + length + length % 2
        if kind not in (b"EXIF", b"XMP "):
            body += data[start:end]
        start = end
    if body[4:8] == b"VP8X":
        body[12] &= ~_WEBP_METADATA_FLAGS
    return b"RIFF" + struct.pack("<I", len(body)) + body
