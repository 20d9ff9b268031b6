"""The one decoder: any supported file to upright 8-bit sRGB, no larger than the caller needs."""

import contextlib
import io
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from fewshot_gui.images.colour import to_eight_bits, to_srgb
from fewshot_gui.images.files import UnreadableImage, read_file

MAX_PIXELS = 300_000_000
THUMBNAIL_SIDE = 256

# Pillow's own limit, which has no setting per call, refuses a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)

# Named, because some of Pillow's other readers run outside programs.
_FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "JPEG2000", "PPM"]
with contextlib.suppress(ImportError):  # an extra, because its wheels are GPL
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")

_PLAIN_FORMATS = ["JPEG", "PNG", "BMP", "WEBP"]
_PLAIN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_TOO_LARGE = f"too large: more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy"
_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_OTHER_BYTE_ORDER = {
    "RGB;16B": "RGB;16L",
    "RGB;16L": "RGB;16B",
    "RGB;16N": "RGB;16B" if sys.byteorder == "little" else "RGB;16L",
}


@dataclass(frozen=True)
class Decoded:
    """An image as a person should see it."""

    image: Image.Image  # RGB
    size: tuple[int, int]  # width and height when upright and not reduced
    captured: float | None  # seconds since 1970 on the camera's clock


def decode(source: Path | bytes, at_least: int | None = None) -> Decoded:
    """Decodes the first frame. With `at_least`, it may be reduced while both sides stay that long."""
    path, data = (None, source) if isinstance(source, bytes) else (source, read_file(source))
    try:
        return _decode(data, at_least)
    except Exception as error:  # Pillow's readers raise a dozen kinds on damaged data
        raise UnreadableImage(_reason(error, data), path) from error


def thumbnail(image: Image.Image) -> bytes:
    """A JPEG of the whole image that fits in a square of `THUMBNAIL_SIDE`."""
    scale = min(1.0, THUMBNAIL_SIDE / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    buffer = io.BytesIO()
    image.resize(size, Image.Resampling.HAMMING, reducing_gap=2.0).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def is_plain(path: Path) -> bool:
    """Whether a training loader, which only calls `convert("RGB")`, would see what `decode` shows."""
    if path.suffix.lower() not in _PLAIN_SUFFIXES or not path.is_file():
        return False
    try:
        with Image.open(path, formats=_PLAIN_FORMATS) as file:
            simple = file.mode in ("1", "L", "P", "RGB") and not file.has_transparency_data
            return simple and not _has_deep_colour(file) and _read_exif(file)[0] not in _UPRIGHT
    except Exception:  # `decode` will say why
        return False


def upright_size(path: Path) -> tuple[int, int]:
    """`decode(path).size`, from the header alone where that is enough."""
    if not is_plain(path):
        return decode(path, at_least=1).size
    with Image.open(path, formats=_PLAIN_FORMATS) as file:
        return file.size


def _decode(data: bytes, at_least: int | None) -> Decoded:
    file = _open(data)
    width, height = file.size
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError
    if at_least and file.format in ("JPEG", "MPO"):
        file.draft(None, (at_least, at_least))  # decodes at 1/2, 1/4 or 1/8 of the size
    image = _pixels(file, data)
    orientation, captured = _read_exif(file)

    # Reduce first: all that follows costs by the pixel.
    if at_least and (factor := min(image.size) // at_least) > 1:
        image = image.reduce(factor)
    image = to_srgb(image, file.info.get("icc_profile"))
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    if image is file:
        image = image.copy()  # lets go of the file's bytes and tags
    image.info = {}  # a profile or an orientation left here would be applied twice
    return Decoded(image, (height, width) if orientation in _SIDEWAYS else (width, height), captured)


def _open(data: bytes) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(data), formats=_FORMATS)


def _pixels(file: ImageFile.ImageFile, data: bytes) -> Image.Image:
    """Loads the file as 8-bit L, RGB, RGBA or CMYK."""
    deep_colour = _has_deep_colour(file)  # loading forgets it
    file.load()
    if file.mode.startswith(("I", "F")):
        return to_eight_bits(np.asarray(file))
    if file.has_transparency_data:
        return file.convert("RGBA")
    if deep_colour:
        return to_eight_bits(np.asarray(file).astype(np.uint16) << 8 | _low_bytes(data))
    if file.mode in ("L", "RGB", "CMYK"):
        return file
    return file.convert("L" if file.mode == "1" else "RGB")


def _has_deep_colour(file: ImageFile.ImageFile) -> bool:
    return bool(file.tile) and _raw_mode(file.tile[0].args) in _OTHER_BYTE_ORDER


def _raw_mode(args: tuple[object, ...] | str | None) -> str:
    return str(args[0] if isinstance(args, tuple) and args else args)


def _low_bytes(data: bytes) -> NDArray[np.uint8]:
    """Pillow keeps only the high bytes of 16-bit colour. Told the wrong byte order, it keeps the others."""
    file = _open(data)
    for index, tile in enumerate(file.tile):
        swapped = _OTHER_BYTE_ORDER[_raw_mode(tile.args)]
        args = (swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped
        file.tile[index] = tile._replace(args=args)
    return np.asarray(file)


def _read_exif(file: Image.Image) -> tuple[object, float | None]:
    """The orientation and the capture time. Damaged metadata does not make an image unreadable."""
    orientation = None
    with contextlib.suppress(Exception):
        exif = file.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        original = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        if text := original or exif.get(ExifTags.Base.DateTime):
            time = datetime.fromisoformat(text[:19].replace(":", "-", 2))
            return orientation, time.replace(tzinfo=UTC).timestamp()
    return orientation, None


def _reason(error: Exception, data: bytes) -> str:
    if not data:
        return "the file is empty"
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return _TOO_LARGE
    if isinstance(error, MemoryError):
        return "too large for this computer's memory; save a smaller copy"
    if not isinstance(error, UnidentifiedImageError):
        return f"damaged or incomplete ({' '.join(str(error).split())}); copy it again from its source"
    if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS and "HEIF" not in _FORMATS:
        return "HEIC needs an extra package; install it with: pip install pillow-heif"
    return "not an image in a supported format, or its header is damaged"
