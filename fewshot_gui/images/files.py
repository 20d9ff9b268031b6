"""An image file as bytes, and the hash by which its content is known."""

import stat
from pathlib import Path

import xxhash

from fewshot_gui.errors import FewshotError
from fewshot_gui.filesystem import file_version, long_path
from fewshot_gui.images.clips import frame_digest, read_clip, read_frame
from fewshot_gui.images.fields import field_at, pack
from fewshot_gui.items.paths import is_clip_name, split_frame_path, stored_file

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
    """Return an image's content: its file, a clip's frame as a JPEG, or a microscope's files, packed."""
    if is_clip_name(path.name):
        raise UnreadableImage(read_clip(path).problem or "a video, and not one of its frames", path)
    files, seconds = image_files(path), split_frame_path(path.name)[1]
    try:
        if seconds is not None:
            return read_frame(files[0], seconds)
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
    return [path.with_name(name) for name in field.names] if field else [stored_file(path)]


def image_version(path: Path) -> int:
    """Return the version that a scan would give the image at a path. Raises OSError."""
    versions = tuple(file_version(file.stat(), file) for file in map(long_path, image_files(path)))
    return hash(versions) if field_at(long_path(path)) else versions[0]


def digest(data: bytes) -> bytes:
    """Return a 16-byte hash of the content. SHA-256 would add a fifth to the cost of decoding a photo."""
    return frame_digest(data) or xxhash.xxh3_128_digest(data)
