"""The one decoder: any supported file to upright 8-bit sRGB, no larger than the caller needs."""

import functools
import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import long_path
from fewshot_gui.images.display import Raster
from fewshot_gui.images.fields import PACKED
from fewshot_gui.images.files import MAX_PIXELS, TOO_MANY_PIXELS, UnreadableImage, read_file
from fewshot_gui.images.metadata import Metadata, read_metadata
from fewshot_gui.images.previews import JPEG_END, read_preview
from fewshot_gui.items import Scan
from fewshot_gui.items.display import AUTOMATIC, Display, SharedRanges

THUMBNAIL_SIDE = 256

# Pillow's own limit, which has no setting per call, refuses a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS)

for _library in ("tifffile", "imagecodecs"):  # they remark on harmless oddities, without naming the file
    logging.getLogger(_library).addHandler(logging.NullHandler())

# Named, because some of Pillow's other readers run outside programs.
FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "AVIF", "JPEG2000", "PPM", "HEIF"]
pi_heif.register_heif_opener()

_NEARLY_WHITE = 224
_PLAIN_FORMATS = ["JPEG", "PNG", "BMP", "WEBP"]
_PLAIN_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_RENDERED = b"Fewshot: channels and intensity range applied"  # a JPEG comment
_UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)
_DEEP_SUFFIXES = (".tif", ".tiff", ".png", ".pgm", ".btf", ".lsm", ".stk", ".jp2")
_LEAST_SHARING = 8  # files. Fewer may well be from several instruments.
_SHARING_FILES, _SHARING_BYTES = 24, 2**27  # the most that a new project reads to find shared ranges
_MEASURED_FILES = 64
_MEASURED_OUTLIERS = 0.0005  # fewer than for one image: small bright spots may be what sets classes apart


@dataclass(frozen=True)
class Decoded:
    """An image as a person should see it."""

    image: Image.Image  # RGB
    size: tuple[int, int]  # width and height when upright and not reduced
    captured: float | None  # seconds since 1970 on the camera's clock
    rendered: bool  # its pixels are no longer the values that the file holds

    def small_copy(self, side: int) -> bytes:
        """Return a JPEG with a short side of at most `side`, to which no display will be applied twice."""
        image = ImageOps.cover(self.image, (side, side)) if min(self.image.size) > side else self.image
        file = io.BytesIO()
        image.save(file, "JPEG", quality=92, comment=_RENDERED if self.rendered else None)
        return file.getvalue()


def decode(source: Path | bytes, at_least: int | None = None, display: Display = AUTOMATIC) -> Decoded:
    """Decode a file's main image. With `at_least`, it may be reduced while both sides stay that long."""
    with _reading(source) as data:
        stored, (width, height), metadata = _load(data, at_least)
        image = stored.render(display) if isinstance(stored, Raster) else stored
        already = image.info.get("comment") == _RENDERED
        rendered = already or display.is_chosen or (isinstance(stored, Raster) and not stored.is_photo)

        # Reduce first: all that follows costs by the pixel.
        factor = min(image.size) // at_least if at_least else 1
        if factor > 1:
            image = image.reduce(factor)
        if display.is_chosen and not already and not isinstance(stored, Raster):
            image = _as_raster(image).render(display)
        image = _to_srgb(image, None if display.is_chosen else metadata.profile)
        if metadata.orientation in _UPRIGHT:
            image = image.transpose(_UPRIGHT[metadata.orientation])
        if isinstance(image, ImageFile.ImageFile):
            image = image.copy()  # lets go of the file's bytes and tags
        image.info = {}  # a profile or an orientation left here would be applied twice
        size = (height, width) if metadata.orientation in SIDEWAYS else (width, height)
        return Decoded(image, size, metadata.captured, rendered)


def read_raster(source: Path | bytes) -> Raster:
    """Return the values of a file's main image, before channels and an intensity range are chosen."""
    with _reading(source) as data:
        stored = _load(data, THUMBNAIL_SIDE)[0]
        return stored if isinstance(stored, Raster) else _as_raster(stored)


def read_values(source: Path | bytes) -> Raster:
    """Return the stored values of a file's main image, upright and at full size."""
    with _reading(source) as data:
        stored, _, metadata = _load(data, None)
        raster = stored if isinstance(stored, Raster) else _as_raster(stored)
        return replace(raster, values=turned_upright(raster.values, metadata.orientation))


def turned_upright(values: NDArray[Any], orientation: object) -> NDArray[Any]:
    """Return stored values [..., H, W] as EXIF's orientation says to show them."""
    if orientation in SIDEWAYS:
        values = values.swapaxes(-2, -1)
    if orientation in (2, 3, 6, 7):
        values = values[..., ::-1]
    return values[..., ::-1, :] if orientation in (3, 4, 7, 8) else values


def measure_intensity(folder: Path, paths: Sequence[str], channels: object = None) -> tuple[float, float]:
    """Return one intensity range that holds these channels' values, from an even sample of the files."""
    chosen, extents, problem = Display.of(channels).channels, [], "it holds no images"
    for path in paths[:: len(paths) // _MEASURED_FILES + 1]:
        try:
            raster = read_raster(folder / path)
            extents.append(raster.extent(raster.shown(chosen), _MEASURED_OUTLIERS))
        except UnreadableImage as error:
            problem = f"{path}: {error.reason}"
    if not extents:
        raise FewshotError(f"The intensity range of {folder} cannot be measured: {problem}.")
    low, high = min(low for low, _ in extents), max(high for _, high in extents)
    return low, high if high > low else low + 1


def shared_ranges(folder: Path, files: Scan, least_files: int = _LEAST_SHARING) -> SharedRanges | None:
    """Return each channel's range in a sample of the files, if all are deep measurements of one layout."""
    if len(files.paths) < least_files:
        return None
    count = np.clip(_SHARING_BYTES // (files.sizes.max() + 1), 2, _SHARING_FILES)
    layouts, extents = set(), []
    # At random, since a fixed step could meet only one column of a plate.
    for row in np.random.default_rng(0).choice(len(files.paths), min(count, len(files.paths)), replace=False):
        path = folder / files.paths[row]
        if path.suffix.lower() not in _DEEP_SUFFIXES or is_plain(path):
            return None
        with suppress(UnreadableImage):
            raster = read_raster(path)
            layouts.add((raster.values.dtype.name, len(raster.values)))
            if raster.values.itemsize == 1 or raster.rgb or len(layouts) > 1:
                return None
            extents.append([raster.extent([plane]) for plane in raster.values])
    if not extents:
        return None
    lows, highs = np.min(extents, axis=0)[:, 0], np.max(extents, axis=0)[:, 1]
    highs = np.where(highs > lows, highs, lows + 1)
    return SharedRanges(layouts.pop()[0], tuple(zip(lows.tolist(), highs.tolist(), strict=True)))


def thumbnail(image: Image.Image) -> bytes:
    """Return a JPEG of the whole image that fits in a square of `THUMBNAIL_SIDE`."""
    scale = min(1.0, THUMBNAIL_SIDE / max(image.size))
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    buffer = io.BytesIO()
    image.resize(size, Image.Resampling.HAMMING, reducing_gap=2.0).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def is_plain(path: Path, display: Display = AUTOMATIC) -> bool:
    """Return whether a training loader, which only calls `convert("RGB")`, would see what `decode` shows."""
    path = long_path(path)
    if display.is_chosen or path.suffix.lower() not in _PLAIN_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as stream, Image.open(stream, formats=_PLAIN_FORMATS) as file:
            simple = file.mode in ("1", "L", "P", "RGB") and not file.has_transparency_data
            if not simple or _is_deep_png(file) or read_metadata(file).orientation in _UPRIGHT:
                return False
            stream.seek(-len(JPEG_END), io.SEEK_END)
            if file.format == "JPEG" and stream.read() != JPEG_END:
                file.load()  # a trailer does no harm, but a missing end stops a loader
            return True
    except Exception:  # `decode` will say why
        return False


def upright_size(path: Path) -> tuple[int, int]:
    """Return `decode(path).size`, from the header alone where that is enough."""
    if not is_plain(path):
        return decode(path, at_least=1).size
    with Image.open(long_path(path), formats=_PLAIN_FORMATS) as file:
        return file.size


@contextmanager
def _reading(source: Path | bytes) -> Iterator[bytes]:
    """Give the file's bytes, and turn any failure to decode them into `UnreadableImage`."""
    path, data = (None, source) if isinstance(source, bytes) else (source, read_file(source))
    try:
        yield data
    except Exception as error:  # the readers raise a dozen kinds on damaged data
        raise UnreadableImage(_reason(error, data), path) from error


def _load(data: bytes, at_least: int | None) -> tuple[Image.Image | Raster, tuple[int, int], Metadata]:
    """Return the pixels, as a raster or as 8-bit L, RGB, RGBA or CMYK, and their full width and height."""
    page = 0
    if data.startswith((*_TIFF_STARTS, PACKED)):
        from fewshot_gui.images import tiff  # most folders need not wait for tifffile to load

        found = tiff.read_field(data) if data.startswith(PACKED) else tiff.read_tiff(data)
        if not isinstance(found, int):
            raster, metadata = found
            _, height, width = raster.values.shape
            return raster, (width, height), metadata
        page = found
    file = _open(data)
    if page:
        file.seek(page)
    size = file.size
    if size[0] * size[1] > MAX_PIXELS:
        raise UnreadableImage(TOO_MANY_PIXELS)
    if _is_deep_png(file) or _is_deep_jpeg2000(file, data):  # Pillow would keep only the high bytes of colour
        from imagecodecs import jpeg2k_decode, png_decode

        decoded = png_decode(data) if file.format == "PNG" else jpeg2k_decode(data)
        values = np.moveaxis(np.atleast_3d(decoded), 2, 0)
        raster = Raster(values, rgb=len(values) > 2, alpha="RGBA" if len(values) in (2, 4) else None)
        return raster, size, read_metadata(file)
    is_jpeg = file.format in ("JPEG", "MPO")
    preview = read_preview(data, at_least) if at_least and file.format == "MPO" else None
    if preview:
        return _eight_bit_or_raster(preview), size, read_metadata(file)
    if at_least and is_jpeg:
        file.draft(None, (at_least, at_least))  # decodes at 1/2, 1/4 or 1/8 of the size
        file.decodermaxblock = len(data)  # the decoder's fast loop needs much data ahead of it
    try:
        file.load()
    except OSError:
        ended = _with_end_marker(data) if is_jpeg else None
        if ended:
            return _load(ended, at_least)
        raise
    return _eight_bit_or_raster(file), size, read_metadata(file)


def _open(data: bytes) -> ImageFile.ImageFile:
    return Image.open(io.BytesIO(data), formats=FORMATS)


def _eight_bit_or_raster(file: Image.Image) -> Image.Image | Raster:
    if file.mode.startswith(("I", "F")):
        return Raster(np.asarray(file)[None])
    if file.has_transparency_data:
        return file.convert("RGBA")
    return file if file.mode in ("L", "RGB", "CMYK") else file.convert("L" if file.mode == "1" else "RGB")


def _as_raster(image: Image.Image) -> Raster:
    if image.mode == "L":
        return Raster(np.asarray(image)[None])
    return Raster(np.moveaxis(np.asarray(_to_srgb(image, None)), 2, 0), rgb=True)


def _is_deep_png(file: ImageFile.ImageFile) -> bool:
    return file.format == "PNG" and str(file.tile[0].args).endswith(";16B")


def _is_deep_jpeg2000(file: ImageFile.ImageFile, data: bytes) -> bool:
    """Return whether it is colour of more than 8 bits. The depth, less one, is byte 42 of the codestream."""
    return file.format == "JPEG2000" and file.mode == "RGB" and data[data.index(b"\xffO\xffQ") + 42] & 127 > 7


def _with_end_marker(data: bytes) -> bytes | None:
    """Return the JPEG with its end marker added, if that is all it lacks, as with some trail cameras.

    Then its pixels do not depend on what follows the data, and do not end in the grey that fills a gap.
    """
    if data.endswith(JPEG_END):
        return None
    data = data[: len(data.rstrip(b"\0")) + 2].rstrip(b"\xff")  # a card pads with either
    ended, padded = (_open(data + filler + JPEG_END) for filler in (b"", b"\x5a" * 256))
    if ended.info.get("progressive") and _finished_coefficients(data) < 64 * len(ended.getbands()):
        return None
    with suppress(OSError):
        filled = np.all(np.equal(ended.getpixel((-1, -1)) or 0, 128))
        return data + JPEG_END if not filled and ended.tobytes() == padded.tobytes() else None
    return None


def _finished_coefficients(data: bytes) -> int:
    """Return how many coefficients, of 64 for each colour, a progressive JPEG's scans give in full."""
    count = 0
    for scan in data[data.rfind(b"\xff\xc2\0") :].split(b"\xff\xda\0")[1:]:
        colours = scan[1]
        first, last, bits = scan[2 + 2 * colours :][:3]
        if bits % 16 == 0:  # no lower bits are left for a later scan
            count += colours * (last - first + 1)
    return count


def _reason(error: Exception, data: bytes) -> str:
    if not data:
        return "the file is empty"
    if isinstance(error, UnreadableImage):
        return error.reason
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return TOO_MANY_PIXELS
    if isinstance(error, MemoryError):
        return "too large for this computer's memory; save a smaller copy"
    if not isinstance(error, UnidentifiedImageError):
        return f"damaged or incomplete ({' '.join(str(error).split())}); copy it again from its source"
    return "not an image in a supported format, or its header is damaged"


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert an L, RGB, RGBA or CMYK image to RGB, through its ICC profile where it has a usable one."""
    transform = _colour_transform(profile, image.mode) if profile and image.mode != "L" else None
    if transform:
        image = transform.apply(image)
    if image.mode == "RGBA":
        return _flatten(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@functools.lru_cache(maxsize=16)  # a folder has few profiles, and each takes milliseconds to compile
def _colour_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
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
