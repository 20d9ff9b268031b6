"""Listing the images under a folder, and saying what was left out."""

import os
import re
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, MutableSequence, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import file_version, long_path, real_path
from fewshot_gui.images.class_levels import class_levels
from fewshot_gui.images.clips import known_clip, read_clip
from fewshot_gui.images.companions import find_companions
from fewshot_gui.images.fields import find_fields, may_be_in_field, packed_header
from fewshot_gui.items import LeftOut, Scan
from fewshot_gui.items.paths import frame_path, is_clip_name, split_frame_path
from fewshot_gui.progress import Progress, Report, ignore

_TIFF_SUFFIXES = frozenset({"tif", "tiff", "btf", "tf2", "tf8", "lsm", "stk"})
_IMAGE_SUFFIXES = frozenset(
    {"jpg", "jpeg", "jpe", "jfif", "mpo", "jp2", "j2k", "png", "apng", "gif", "bmp", "webp"}
    | {"avif", "avifs", "heic", "heif", "hif", "pbm", "pgm", "ppm", "pnm"}
    | _TIFF_SUFFIXES
)
# Pictures that a user would expect to see, and so must be told about.
_UNSUPPORTED = {
    suffix: f"{kind} are not supported; {remedy}"
    for kind, remedy, suffixes in [
        (
            "camera raw files",
            "convert them to JPEG or TIFF",
            "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 "
            "srf srw x3f",
        ),
        (
            "videos in this container",
            "convert them to MP4",
            "3gp asf flv h264 m2ts mjpeg mjpg mkv mpeg mpg mts mxf ogv seq tlv webm wmv",
        ),
        (
            "microscope and slide files",
            "export them as OME-TIFF, for example with Fiji",
            "bif cif czi dm3 dm4 dv emd ets flex ics ims isyntax lif lof mrc mrxs nd2 ndpi oib oif oir pic "
            "qptiff rif scn ser sld svs vms vsi zarr zvi",
        ),
        (
            "files of this format",
            "convert them to JPEG, PNG or TIFF",
            "bil bip bsq dcm dds dib dicom ecw emf eps exr fit fits fts hdr ico img j2c jls jpf jpx jxl jxr "
            "mha mhd nii nii.gz nrrd pam pcx pdf pfm psb psd qoi sid svg tga wmf xcf",
        ),
    ]
    for suffix in suffixes.split()
}
# Bins, snapshots and previews of operating systems and network drives, besides those that start with a dot.
_SYSTEM_FOLDERS = re.compile(
    r"__MACOSX|System Volume Information|\$RECYCLE\.BIN|RECYCLER|lost\+found|Network Trash Folder"
    r"|[@#~](recycle(\.bin)?|snapshots?|sharesnap|Recently-Snapshot|eaDir|tmp|__thumb|Transcode|GMT-[\d.-]+)",
    re.IGNORECASE,
)


def is_image_name(name: str) -> bool:
    """Return whether a scan would take a file with this name. That includes clips and their frames."""
    is_picture = _suffix(name) in _IMAGE_SUFFIXES or is_clip_name(split_frame_path(name)[0])
    return is_picture and not name.startswith(".")


def scan(folder: Path) -> Scan:
    """Return what `quick_scan` does, after decoding the clips that are new."""
    found = quick_scan(folder)
    if not found.unread_clips:
        return found
    list(read_clips(folder, found.unread_clips))
    return quick_scan(folder)


def read_clips(folder: Path, paths: Sequence[str], report: Report = ignore) -> Iterator[int]:
    """Decode some clips, so that scans list their frames. After each, yield how many are done."""
    for done, path in enumerate(paths):
        read_clip(folder / path, partial(report, Progress("Decoding", done, len(paths), "clip")))
        yield done + 1


def quick_scan(folder: Path, skip: Callable[[str], bool] | None = None) -> Scan:
    """Find images and clips by their names, in subfolders and through links too.

    Only a file whose name suggests a channel or a mask may be opened. `skip` passes over paths quickly.
    """
    require_folder(folder)
    left_out: list[LeftOut] = []
    paths: list[str] = []
    sizes, versions = array("q"), array("q")
    clips: dict[str, tuple[int, int]] = {}  # the size and the version
    tiffs = []  # their places among the paths
    for path, suffix, full_path in _walk(long_path(folder), left_out):
        if skip and skip(path):
            continue
        if suffix in _IMAGE_SUFFIXES or is_clip_name(path):
            try:
                status = os.stat(full_path)  # noqa: PTH116 (a DirEntry's stat has no inode on Windows)
            except OSError as error:
                left_out.append(LeftOut(path, f"cannot be read: {error.strerror}"))
                continue
            if suffix not in _IMAGE_SUFFIXES:
                clips[path] = status.st_size, file_version(status, full_path)
                continue
            if suffix in _TIFF_SUFFIXES:
                tiffs.append(len(paths))
            paths.append(path)
            sizes.append(status.st_size)
            versions.append(file_version(status, full_path))
        elif suffix in _UNSUPPORTED:
            left_out.append(LeftOut(path, _UNSUPPORTED[suffix]))
    companions = find_companions(long_path(folder), paths, sizes)
    left_out += [LeftOut(path, reason) for path, reason in companions.items()]
    dropped = companions.keys() | _join_fields(long_path(folder), tiffs, paths, sizes, versions)
    unread_clips = []
    for path, (size, version) in sorted(clips.items()):
        clip = known_clip(folder / path, version)
        if clip is None:
            unread_clips.append(path)
            continue
        frames = [frame_path(path, seconds) for seconds in clip.seconds] or [path]
        paths += frames
        sizes.extend([size] * len(frames))
        versions.extend([version] * len(frames))
    order = sorted(range(len(paths)), key=paths.__getitem__)
    if dropped:
        order = [index for index in order if paths[index] not in dropped]
    places = np.array(order, np.int64)
    return Scan(
        [paths[index] for index in order],
        np.array(sizes, np.int64)[places],
        np.array(versions, np.int64)[places],
        tuple(sorted(left_out, key=lambda file: file.path)),
        tuple(unread_clips),
    )


def class_folders(root: Path) -> dict[str, list[Path]]:
    """Return the images of each class under `root`. The class folders may lie in splits such as `train`."""
    paths = [tuple(path.split("/")) for path in scan(root).paths]
    classes: dict[str, list[Path]] = {}
    for level in class_levels({parts[:-1] for parts in paths})[:1]:
        for parts in paths:
            if len(parts) > level + 1:
                classes.setdefault(parts[level], []).append(root.joinpath(*parts))
    if not classes:
        raise FewshotError(f"{root}: no class folders with images; put each class's examples in a subfolder")
    return dict(sorted(classes.items()))


def _join_fields(
    root: Path,
    tiffs: list[int],
    paths: list[str],
    sizes: MutableSequence[int],
    versions: MutableSequence[int],
) -> set[str]:
    """Give each field's first file the size and the version of the whole. Return the paths of the others."""
    places_by_folder: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for place in tiffs:
        subfolder, _, name = paths[place].rpartition("/")
        if may_be_in_field(name):
            places_by_folder[subfolder][name] = place
    others: set[str] = set()
    for subfolder, places in places_by_folder.items():
        for field in find_fields(root / subfolder, places).values():
            members = [places[name] for name in field.names]
            file_sizes = [sizes[place] for place in members]
            sizes[members[0]] = len(packed_header(field, file_sizes)) + sum(file_sizes)
            versions[members[0]] = hash(tuple(versions[place] for place in members))
            others.update(paths[place] for place in members[1:])
    return others


def require_folder(folder: Path) -> None:
    try:
        os.scandir(folder).close()
    except FileNotFoundError:
        raise FewshotError(f"{folder}: no such folder; check the path") from None
    except OSError as error:
        if os.path.isfile(folder):  # noqa: PTH113 (Path's raises when denied)
            raise FewshotError(f"{folder}: this is a file; give the folder that holds the images") from None
        raise FewshotError(f"{folder}: cannot be read: {error.strerror}; check its permissions") from error


def _walk(root: Path, left_out: list[LeftOut]) -> Iterator[tuple[str, str, str]]:
    """Yield each visible file's relative path, suffix and full path. Every real folder is entered once."""
    above = {str(parent) for parent in root.resolve().parents}
    entered: set[str] = set()
    queue = deque([("", str(root))])
    while queue:
        prefix, folder = queue.pop()
        real = real_path(folder)
        if real in entered or real in above:
            left_out.append(LeftOut(prefix[:-1], "a link back to a folder that is already included"))
            continue
        entered.add(real)
        subfolders = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    name = entry.name
                    if name[0] == ".":
                        continue
                    suffix = _suffix(name)
                    if not _is_folder(entry) or suffix == "zarr":  # a folder that is one image
                        yield prefix + name, suffix, entry.path
                    elif not _SYSTEM_FOLDERS.fullmatch(name):
                        subfolders.append(entry)
        except OSError as error:
            left_out.append(LeftOut(prefix[:-1], f"cannot be read: {error.strerror}"))
        for entry in sorted(subfolders, key=lambda subfolder: subfolder.name):
            # Links wait until last, so that an image is listed under its real path.
            enqueue = queue.appendleft if entry.is_symlink() else queue.append
            enqueue((f"{prefix}{entry.name}/", entry.path))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself, or into a closed folder
        return False


def _suffix(name: str) -> str:
    stem, dot, suffix = name.lower().rpartition(".")
    if not dot:
        return ""
    return f"{_suffix(stem)}.gz" if suffix == "gz" else suffix
