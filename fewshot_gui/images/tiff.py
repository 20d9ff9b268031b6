"""Reading a TIFF by what its pages mean: channels, z-slices, time points or previews."""

import io
import math
import re
import struct
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from fewshot_gui.images.display import Raster, full_scale
from fewshot_gui.images.fields import unpack
from fewshot_gui.images.files import MAX_PIXELS, TOO_MANY_PIXELS, UnreadableImage
from fewshot_gui.images.metadata import Metadata, parse_time

_MAX_BYTES = 2**31  # unpacked, all pages together
_TOO_LARGE = f"too large: more than {_MAX_BYTES >> 30} GiB unpacked; save a part of it"
_MOST_UNNAMED_CHANNELS = 6  # more pages than this, with nothing to say what they are, count as a z-stack
_PREVIEW_SHARE = 1 / 8  # of the largest page's area
_MICROMETRES = {
    "nm": 1e-3,
    "µm": 1.0,
    "μm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "microns": 1.0,
    "mm": 1e3,
    "cm": 1e4,
}
_MICROMETRES |= {"\\u00B5m": 1.0, "&#181;m": 1.0, "Å": 1e-4}  # as ImageJ and XML escape it
_RESOLUTION_UNITS = {RESUNIT.INCH: 25_400.0, RESUNIT.CENTIMETER: 1e4}  # in micrometres
_FINEST_PRINT = 20  # micrometres. A resolution tag with larger pixels, such as 300 dpi, is about paper.


def read_tiff(data: bytes) -> tuple[Raster, Metadata] | int:
    """Return the main image, or the number of its page if that is in a colour model for Pillow to convert."""
    # Without _multifile, an OME file's own text would name other files to open.
    with TiffFile(io.BytesIO(data), _multifile=False) as file:
        last_link = file.pages.next_page_offset
        if last_link and struct.unpack_from(file.tiff.offsetformat, data, last_link)[0] >= len(data):
            raise ValueError("pages are missing")  # tifffile would make do with those before
        series = _main_series(file.series)
        page, axes = series.keyframe, _axes(series)
        if _area(series) > MAX_PIXELS:
            raise UnreadableImage(TOO_MANY_PIXELS)
        if not _holds_intensities(page, axes):
            return int(page.index)
        first_page_only = not set(axes) & set("CZ") and len(series.shape) > len(page.shape)
        source = page if first_page_only else series
        if source.nbytes > _MAX_BYTES:
            raise UnreadableImage(_TOO_LARGE)
        values = _project(source.asarray(maxworkers=1), page.axes if first_page_only else axes)
        return _raster(values, page), _metadata(page)


def read_field(data: bytes) -> tuple[Raster, Metadata]:
    """Return a packed field as one image, with the brightest value along z in each channel."""
    planes, contents = unpack(data)
    channels: dict[int, NDArray[Any]] = {}
    with ExitStack() as stack:
        files = [stack.enter_context(TiffFile(io.BytesIO(content), _multifile=False)) for content in contents]
        first = files[0].pages.first
        if any(file.pages.first.shape != first.shape for file in files):
            raise UnreadableImage("the files of its channels differ in size; move those that do not belong")
        if first.imagewidth * first.imagelength > MAX_PIXELS:
            raise UnreadableImage(TOO_MANY_PIXELS)
        if first.nbytes * sum(len(file.pages) for file in files) > _MAX_BYTES:
            raise UnreadableImage(_TOO_LARGE)
        for channel, file, number in planes:
            for page in files[file].pages if number is None else [files[file].pages[number]]:
                if page.shape == first.shape:  # or else it is a preview
                    values = page.asarray(maxworkers=1)
                    channels[channel] = np.fmax(channels.get(channel, values), values)
        return _raster(np.stack([channels[channel] for channel in sorted(channels)]), first), _metadata(first)


def read_tiff_header(path: Path) -> tuple[tuple[int, int], Metadata]:
    """Return the main image's width and height as stored, and its metadata, without decoding it."""
    with TiffFile(path, _multifile=False) as file:
        page = _main_series(file.series).keyframe
        return (page.imagewidth, page.imagelength), replace(
            _metadata(page), pixel_size=_pixel_size(file, page)
        )


def _main_series(found: list[TiffPageSeries]) -> TiffPageSeries:
    """Return the first image that is not a preview."""
    largest = max(found, key=_area)
    for series in found:
        if not series.keyframe.is_reduced and _area(series) > _PREVIEW_SHARE * _area(largest):
            return series
    return largest


def _area(series: TiffPageSeries) -> int:
    return int(series.keyframe.imagewidth * series.keyframe.imagelength)


def _axes(series: TiffPageSeries) -> str:
    """Return tifffile's letter for each axis, with C or Z for unnamed pages that hold measurements."""
    axes, shape = series.axes.replace("I", "Q").replace("E", "C"), series.shape
    if axes == "QYX" and series.kind == "shaped" and 4 * shape[2] <= min(shape[:2]) and shape[2] <= 32:
        return "YXC"  # an array with its channels last, saved as it was
    measured = series.keyframe.bitspersample > 8 or series.kind in ("shaped", "imagej")
    if measured and "S" not in axes and "Q" in axes:
        before, _, after = axes.rpartition("Q")
        names_channels = "C" in axes or series.kind == "imagej"  # ImageJ would have, if there were any
        few = shape[len(before)] <= _MOST_UNNAMED_CHANNELS and not names_channels
        return before.replace("Q", "Z") + ("C" if few else "Z") + after
    return str(axes)


def _holds_intensities(page: TiffPage, axes: str) -> bool:
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression == COMPRESSION.JPEG  # which decodes to RGB
    if page.photometric == PHOTOMETRIC.PALETTE:  # in a stack, the palette only tints the values
        return bool(set(axes) & set("CZ")) or page.bitspersample > 8
    plain = page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
    return plain and np.min(page.bitspersample).item() >= 8


def _project(values: NDArray[Any], axes: str) -> NDArray[Any]:
    """Return [C, H, W]: the brightest value along z, at the first time point and position."""
    values = values[tuple(slice(None) if axis in "CSZYX" else slice(1) for axis in axes)]
    slices = tuple(index for index, axis in enumerate(axes) if axis == "Z")
    if slices:
        values = np.fmax.reduce(values, slices, keepdims=True)
    values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (-2, -1))
    values = np.abs(values) if values.dtype.kind == "c" else values
    return values.reshape(-1, *values.shape[-2:])


def _raster(values: NDArray[Any], page: TiffPage) -> Raster:
    rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and len(values) >= 3
    extra = page.extrasamples[0] if page.extrasamples and len(values) == (4 if rgb else 2) else None
    # Writers call any fourth band alpha. A real one is 8-bit, or somewhere opaque.
    opacity = extra and (values.dtype == np.uint8 or values[-1].max() == full_scale(values.dtype))
    mode: Literal["RGBA", "RGBa"] = "RGBa" if extra == EXTRASAMPLE.ASSOCALPHA else "RGBA"
    inverted = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE  # not if it is absent
    return Raster(values, rgb, mode if opacity else None, _nodata(page, values), inverted)


def _nodata(page: TiffPage, values: NDArray[Any]) -> float | None:
    """Return the declared value, rounded as the pixels are."""
    with suppress(TypeError, ValueError, OverflowError), np.errstate(over="ignore"):
        nodata = float(values.dtype.type(float(page.tags.valueof("GDAL_NODATA", ""))))
        return nodata if math.isfinite(nodata) else None
    return None


def _pixel_size(file: TiffFile, page: TiffPage) -> float | None:
    """Return the side of a square pixel in micrometres, as OME, ImageJ or the resolution tags state it."""
    ome = dict(reversed(re.findall(r'PhysicalSize([XY]\w*)="([^"]*)"', file.ome_metadata or "")))
    with suppress(LookupError, ValueError, ZeroDivisionError):
        if ome:
            across, down = (float(ome[axis]) * _MICROMETRES[ome.get(f"{axis}Unit", "µm")] for axis in "XY")
        elif file.imagej_metadata and "unit" in file.imagej_metadata:
            across, down = (_MICROMETRES[file.imagej_metadata["unit"]] / count for count in page.resolution)
        else:
            across, down = (
                _RESOLUTION_UNITS[RESUNIT(page.resolutionunit)] / count for count in page.resolution
            )
            if across > _FINEST_PRINT:
                return None
        if 0 < across < math.inf and math.isclose(across, down, rel_tol=0.01):
            return float(f"{math.sqrt(across * down):.7g}")
    return None


def _metadata(page: TiffPage) -> Metadata:
    tag, exif = page.tags.valueof, page.tags.valueof("ExifTag")
    original = exif.get("DateTimeOriginal") if isinstance(exif, dict) else None
    captured = parse_time(original) or parse_time(tag("DateTime"))
    return Metadata(tag("Orientation"), captured, tag("InterColorProfile"))
