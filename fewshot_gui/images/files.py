"""An image file as bytes, and the hash by which its content is known."""

import stat
from pathlib import Path

import xxhash

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import long_path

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
    """Return the whole file, unless it is past the size limit."""
    try:
        status = long_path(path).stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
            raise UnreadableImage("not a regular file", path)
        if status.st_size > MAX_FILE_BYTES:
            raise UnreadableImage(
                f"too large: {status.st_size / 2**30:.1f} GiB, and the limit is {MAX_FILE_BYTES >> 30} GiB; "
                "save a smaller copy",
                path,
            )
        return long_path(path).read_bytes()
    except OSError as error:
        raise UnreadableImage(f"cannot be read: {error.strerror}", path) from error


def digest(data: bytes) -> bytes:
    """Return a 16-byte hash of the content. SHA-256 would add a fifth to the cost of decoding a photo."""
    return xxhash.xxh3_128_digest(data)
