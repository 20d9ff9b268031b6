"""An image file as bytes, and the hash by which its content is known."""

import os
import stat
from pathlib import Path

import xxhash

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import long_path
from fewshot_gui.images.fields import field_at, pack

MAX_FILE_BYTES = 2**30
MAX_PIXELS = 300_000_000
TOO_MANY_PIXELS = f"too large: more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy"


class UnreadableImage(FewshotError):
    """A file that cannot be shown. `reason` leaves out its name, for lists that show the name beside it."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason, path)
        self.reason = reason
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


def read_file(path: Path) -> bytes:
    """Return an image's content: its whole file, or all the files of a microscope's field, packed."""
    files = image_files(path)
    try:
        statuses = [long_path(file).stat() for file in files]
        if not all(stat.S_ISREG(status.st_mode) for status in statuses):  # reading a pipe would never end
            raise UnreadableImage("not a regular file", path)
        size = sum(status.st_size for status in statuses)
        if size > MAX_FILE_BYTES:
            raise UnreadableImage(
                f"too large: {size / 2**30:.1f} GiB, and the limit is {MAX_FILE_BYTES >> 30} GiB; "
                "save a smaller copy",
                path,
            )
        contents = [long_path(file).read_bytes() for file in files]
    except OSError as error:
        raise UnreadableImage(f"cannot be read: {error.strerror}", path) from error
    field = field_at(long_path(path))
    return pack(field, contents) if field else contents[0]


def image_files(path: Path) -> list[Path]:
    """Return the files that hold the image at a path. Only a microscope's field has several."""
    field = field_at(long_path(path))
    return [path.with_name(name) for name in field.names] if field else [path]


def file_version(status: os.stat_result) -> int:
    """Return a number that changes when a file is rewritten, or another file takes its name.

    Size and modification time are not enough: instruments and archives give many files the same ones.
    """
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def image_version(path: Path) -> int:
    """Return the version that a scan would give the image at a path. Raises OSError."""
    if not field_at(long_path(path)):
        return file_version(long_path(path).stat())
    return hash(tuple(file_version(long_path(file).stat()) for file in image_files(path)))


def digest(data: bytes) -> bytes:
    """Return a 16-byte hash of the content. SHA-256 would add a fifth to the cost of decoding a photo."""
    return xxhash.xxh3_128_digest(data)
