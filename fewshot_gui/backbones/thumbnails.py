"""Stored thumbnails: one file each, in 256 folders by the first byte of the image's digest."""

import os
from contextlib import suppress
from pathlib import Path

from PIL import Image

from fewshot_gui.backbones.storage import VERSION, read_sealed, write_sealed
from fewshot_gui.images import AUTOMATIC, THUMBNAIL_SIDE, Display, digest, thumbnail

_SHARDS = 256
_SAMPLE = 4000  # files; digests spread evenly, so these give the total to within a few percent


class ThumbnailCache:
    """JPEG thumbnails on disk, by the digest of the image."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, content: bytes, display: Display = AUTOMATIC) -> bytes | None:
        """Return the JPEG of the image with this digest, or None if it is absent or damaged."""
        path = self._path(content, display)
        with suppress(OSError):
            os.utime(path)
        return read_sealed(path)

    def put(self, content: bytes, jpeg: bytes, display: Display = AUTOMATIC) -> None:
        write_sealed(self._path(content, display), jpeg)

    def add(self, content: bytes, image: Image.Image, display: Display) -> bytes:
        """Return the thumbnail of a decoded image: the stored one, or else made and stored."""
        jpeg = self.get(content, display)
        if not jpeg:
            jpeg = thumbnail(image)
            self.put(content, jpeg, display)
        return jpeg

    def size(self) -> int:
        """Return the bytes in use: exact for a few thousand thumbnails, and estimated beyond."""
        sizes: list[int] = []
        for shard in range(_SHARDS):
            sizes += [size for _, size, _ in self._list(shard)]
            if len(sizes) >= _SAMPLE:
                break
        return sum(sizes) * _SHARDS // (shard + 1)

    def shrink(self, budget: int) -> None:
        """Keep the most recently used that fit in `budget` bytes."""
        for shard in range(_SHARDS):
            room = budget // _SHARDS
            for _, size, path in sorted(self._list(shard), reverse=True):
                room -= size
                if room <= 0:
                    with suppress(OSError):
                        Path(path).unlink()

    def _list(self, shard: int) -> list[tuple[float, int, str]]:
        """Return the time of last use, size and path of each file."""
        files = []
        with suppress(OSError), os.scandir(self._folder / f"{shard:02x}") as entries:
            for entry in entries:
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    files.append((status.st_mtime, status.st_size, entry.path))
        return files

    def _path(self, content: bytes, display: Display) -> Path:
        shown = "" if display == AUTOMATIC else f"-{digest(repr(display).encode()).hex()}"
        return self._folder / content[:1].hex() / f"{content.hex()}-{THUMBNAIL_SIDE}-{VERSION}{shown}"
