"""The user's cache: what was computed from images, shared between projects, threads and processes."""

import weakref
from contextlib import suppress
from pathlib import Path

from fewshot_gui.backbones.embeddings import Embeddings
from fewshot_gui.backbones.known_files import Known, KnownFiles, stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.runtime import Precision, choose_precision
from fewshot_gui.backbones.storage import VERSION, disk_errors, evict, folder_bytes, write_whole
from fewshot_gui.backbones.thumbnails import ThumbnailCache
from fewshot_gui.images import AUTOMATIC, THUMBNAIL_SIDE, Display, Scan, decode, digest, read_file
from fewshot_gui.images.crops import CropReader
from fewshot_gui.items.box import Crop
from fewshot_gui.items.objects import object_digest
from fewshot_gui.locations import cache_folder, data_folder

DEFAULT_LIMIT = 20 * 10**9
_TRIM_TO = 0.9  # of the limit, so that a full cache is not trimmed after every image


class Cache:
    """Embeddings, thumbnails and file digests on disk. What is deleted or damaged is computed again."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or cache_folder()).absolute()
        self.thumbnails = ThumbnailCache(self.folder / "thumbnails")
        self.crops = CropReader()
        self.files = KnownFiles(self.folder / "tables" / f"files-{VERSION}")
        weakref.finalize(self, self.files.close)

    def recall(self, folder: Path, scan: Scan) -> Known:
        """Return the digests and capture times of the scanned files, without opening them."""
        return self.files.recall(folder, scan)

    def embeddings(self, model: Model, precision: Precision | None = None) -> Embeddings:
        """Open a model's embeddings, by default in the precision that this machine computes."""
        folder = (
            self.folder / "tables" / f"{model.embedding_key}-{precision or choose_precision(model)}-{VERSION}"
        )
        return Embeddings(folder, sum(model.parts), model.framing.views)

    def thumbnail(self, source: Path | bytes | Crop, display: Display = AUTOMATIC) -> bytes:
        """Return a JPEG: the stored one, or else made and stored. Raises `UnreadableImage`."""
        file = source.source if isinstance(source, Crop) else source
        known = self.files.get(stamp(file)) if isinstance(file, Path) else None
        if known:
            content = object_digest(known[0], source.box) if isinstance(source, Crop) else known[0]
            stored = self.thumbnails.get(content, display)
            if stored:
                return stored
        if isinstance(source, Crop):
            content, image = self.crops.read(source, THUMBNAIL_SIDE, display)
            return self.thumbnails.add(content, image, display)
        data = read_file(source) if isinstance(source, Path) else source
        content = digest(data)
        stored = self.thumbnails.get(content, display)
        return stored or self.thumbnails.add(content, decode(data, THUMBNAIL_SIDE, display).image, display)

    def size(self) -> int:
        """Return the bytes in use, to within a few percent."""
        return self.thumbnails.size() + sum(map(folder_bytes, self._tables()))

    @property
    def limit(self) -> int:
        """The size in bytes that `trim` keeps to."""
        with suppress(OSError, ValueError):
            return int(_limit_file().read_text())
        return DEFAULT_LIMIT

    def set_limit(self, limit: int) -> None:
        with disk_errors(_limit_file().parent):
            write_whole(_limit_file(), b"%d\n" % limit)
        self.trim()

    def trim(self) -> None:
        """Shrink the cache to its limit, as far as the embeddings of open projects allow."""
        limit = self.limit
        if self.size() > limit:
            self._shrink(int(limit * _TRIM_TO))

    def clear(self) -> None:
        """Delete all but what open projects are using. Takes seconds when there are many thumbnails."""
        self._shrink(0)

    def _shrink(self, budget: int) -> None:
        """Delete entries until the rest fit in `budget` bytes.

        Thumbnails go first, being quicker to make. They keep a quarter, unless open projects need it.
        """
        with disk_errors(self.folder):
            sizes = {folder: folder_bytes(folder) for folder in self._tables()}
            room = budget - sum(sizes.values())
            wanted = min(self.thumbnails.size(), budget // 4)
            for folder in sorted(sizes, key=_last_use):
                if room <= wanted and evict(folder):
                    room += sizes[folder]
            self.thumbnails.shrink(room)

    def _tables(self) -> list[Path]:
        return list((self.folder / "tables").glob("*/"))


def _last_use(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0


def _limit_file() -> Path:
    """Return the file that holds the limit: outside the cache, so that deleting the cache keeps it."""
    return data_folder() / "cache-limit"
