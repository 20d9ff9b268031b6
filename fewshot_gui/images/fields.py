"""A microscope's field that is stored as several TIFF files, one for each channel or z-slice, is one image.

The image has the path of its first file. Its content is all of its files, packed behind their layout.
"""

import functools
import itertools
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

PACKED = b"Fewshot field\n"

_MOST_CHANNELS = 8
_MOST_PLANES = 1_000_000  # in one OME description
_OME_NAME = re.compile(r".*\.ome\.(tiff?|btf|tf[28])", re.IGNORECASE)
_STAINS = "dapi|hoechst|e?gfp|fitc|[cyr]fp|tritc|mcherry|txred|texasred|cy[357]"
# Each matches the part of a name, without its suffix, that differs between the channels of a field.
_CHANNEL_NAMES = {
    "MetaMorph": re.compile(r"(?<=_)w\d[^_]*(?=(_[st]\d+)*$)"),
    "Operetta, Leica, Keyence": re.compile(r"(?<=[-_])ch(annel)?\d\d?(?!\d)", re.IGNORECASE),
    "Yokogawa": re.compile(r"A\d\dZ(\d+)C\d\d$"),
    "Cellomics": re.compile(r"(?<=f\d\d)d\d$"),
    "Zeiss": re.compile(r"c\d\d?(?=_ORG$)"),
    "ImageJ": re.compile(r"^C\d(?=-)"),
    "stains": re.compile(rf"(?<=[-_ ])({_STAINS})$", re.IGNORECASE),
}


class Plane(NamedTuple):
    """One channel of one z-slice."""

    channel: int
    file: int  # its place among the field's files
    page: int | None  # None for the file's main image


class Field(NamedTuple):
    """The names of an image's files in their folder, and the planes that they hold."""

    names: tuple[str, ...]
    planes: tuple[Plane, ...]


def may_be_in_field(name: str) -> bool:
    """Return whether a file's name is of a kind that fields have."""
    stem, _, suffix = name.rpartition(".")
    if suffix.lower() not in ("tif", "tiff", "btf", "tf2", "tf8"):  # a scan asks about every file
        return False
    if _OME_NAME.fullmatch(name):
        return True
    return suffix.lower() in ("tif", "tiff") and any(
        pattern.search(stem) for pattern in _CHANNEL_NAMES.values()
    )


def field_at(path: Path) -> Field | None:
    """Return the field whose first file this is, if there is one."""
    if may_be_in_field(path.name):
        with suppress(OSError):
            return _fields_at(path.parent, path.parent.stat().st_mtime_ns).get(path.name)
    return None


def find_fields(folder: Path, names: Iterable[str]) -> dict[str, Field]:
    """Return the fields among some files of one folder, each by the name of its first file."""
    names = sorted(name for name in names if may_be_in_field(name) and not name.startswith("."))
    ome_names = [name for name in names if _OME_NAME.fullmatch(name)]
    fields = list(_described_fields(folder, ome_names))
    taken = {name for field in fields for name in field.names}
    fields += _named_fields(folder, [name for name in names if name not in taken])
    return {field.names[0]: field for field in fields}


def pack(field: Field, contents: Sequence[bytes]) -> bytes:
    """Return a field's content. It holds no name, so it stays the same when the files are renamed."""
    return b"".join([packed_header(field, list(map(len, contents))), *contents])


def packed_header(field: Field, sizes: Sequence[int]) -> bytes:
    return PACKED + json.dumps([field.planes, sizes]).encode() + b"\n"


def unpack(data: bytes) -> tuple[list[Plane], list[bytes]]:
    """Return the planes of a packed field, and the contents of its files."""
    start = data.index(b"\n", len(PACKED)) + 1
    planes, sizes = json.loads(data[len(PACKED) : start])
    edges = itertools.pairwise(itertools.accumulate(sizes, initial=start))
    return [Plane(*plane) for plane in planes], [data[first:last] for first, last in edges]


@functools.lru_cache(maxsize=64)
def _fields_at(folder: Path, modified: int) -> Mapping[str, Field]:
    return find_fields(folder, os.listdir(folder))  # noqa: PTH208 (only the names are needed)


def _named_fields(folder: Path, names: list[str]) -> Iterator[Field]:
    """Yield the groups of files whose names differ only in an instrument's word for the channel."""
    remaining = set(names)
    for instrument, pattern in _CHANNEL_NAMES.items():
        groups: defaultdict[object, list[str]] = defaultdict(list)
        for name in names:
            stem = name.rpartition(".")[0]
            channel = pattern.search(stem)
            if channel and name in remaining:
                z_slice = channel[1] if instrument == "Yokogawa" else ""
                groups[stem[: channel.start()], z_slice, name[channel.end() :]].append(name)
        fields = [group for group in groups.values() if 1 < len(group) <= _MOST_CHANNELS]
        # An instrument writes all its files alike, so a few speak for the rest. "w1" may also be a week.
        least_bits = 9 if instrument == "MetaMorph" else 8
        if any(_are_channels([folder / name for name in group], least_bits) for group in fields[:3]):
            for group in fields:
                remaining.difference_update(group)
                yield Field(tuple(group), tuple(Plane(place, place, None) for place in range(len(group))))


def _are_channels(files: Sequence[Path], least_bits: int) -> bool:
    """Return whether files hold grey images of one size."""
    from tifffile import TiffFile  # slow to import

    shapes = set()
    try:
        for file in files:
            if not file.is_file():  # opening a pipe would never end
                return False
            with TiffFile(file, _multifile=False) as tiff:
                page = tiff.pages.first
                if page.samplesperpixel > 1 or page.bitspersample < least_bits or "C" in tiff.series[0].axes:
                    return False
                shapes.add(page.shape)
    except Exception:  # decoding the file will say what is wrong with it
        return False
    return len(shapes) == 1


def _described_fields(folder: Path, names: list[str]) -> Iterator[Field]:
    """Yield the images of OME-TIFF data sets that span several files. A file is in at most one."""
    remaining = set(names)
    for name in names:
        if name not in remaining:
            continue
        try:
            status = (folder / name).stat()
            images = _images_described_in(folder / name, status.st_mtime_ns, status.st_size)
        except Exception:  # it is then read on its own
            continue
        for planes in images:
            present = [(channel, file, page) for channel, file, page in planes if file in remaining]
            files = list(dict.fromkeys(file for _, file, _ in present))
            places = {file: place for place, file in enumerate(files)}
            if files:
                remaining.difference_update(files)
                yield Field(
                    tuple(files), tuple(Plane(channel, places[file], page) for channel, file, page in present)
                )


@functools.lru_cache(maxsize=2**17)  # a folder is scanned again and again
def _images_described_in(path: Path, modified: int, size: int) -> list[list[tuple[int, str, int]]]:
    """Return the channel, file name and page of the planes of each image and time point of a data set.

    The list is empty if the file stands alone.
    """
    from tifffile import TiffFile  # slow to import

    if not path.is_file():
        return []
    with TiffFile(path, _multifile=False) as tiff:
        if tiff.pages.first.samplesperpixel > 1:
            return []
        root = ElementTree.fromstring(tiff.pages.first.description)
    own_uuid = root.get("UUID")
    for pointer in root.findall("{*}BinaryOnly"):  # the description is in another file
        other = path.with_name(pointer.attrib["MetadataFile"])
        if _OME_NAME.fullmatch(other.name):
            with TiffFile(other, _multifile=False) as tiff:
                root = ElementTree.fromstring(tiff.pages.first.description)
        else:
            root = ElementTree.parse(other).getroot()
    links = root.findall(".//{*}TiffData/{*}UUID")
    if len({link.text for link in links}) < 2:
        return []
    names = {link.text: link.get("FileName", "") for link in links} | {own_uuid: path.name}

    images: defaultdict[tuple[int, int], list[tuple[int, str, int]]] = defaultdict(list)
    for number, pixels in enumerate(root.findall("{*}Image/{*}Pixels")):
        for data in pixels.findall("{*}TiffData"):
            name = names[data.findtext("{*}UUID", own_uuid)]
            for page, time, channel in _pages(pixels, data):
                images[number, time].append((channel, name, page))
    return [sorted(images[key]) for key in sorted(images)]


def _pages(pixels: Element, data: Element) -> Iterator[tuple[int, int, int]]:
    """Yield the page, time point and channel of each plane that a TiffData element names."""
    strides, total = {}, 1
    for axis in pixels.attrib["DimensionOrder"][2:]:
        strides[axis] = total
        total *= int(pixels.attrib[f"Size{axis}"])
    if total > _MOST_PLANES:
        raise ValueError("too many planes")
    first = sum(int(data.get(f"First{axis}", 0)) * stride for axis, stride in strides.items())
    count = int(data.get("PlaneCount", 1 if "IFD" in data.attrib else total))
    for page, plane in enumerate(range(first, min(first + count, total)), int(data.get("IFD", 0))):
        time = plane // strides["T"] % int(pixels.attrib["SizeT"])
        yield page, time, plane // strides["C"] % int(pixels.attrib["SizeC"])
