"""Embedding image files on every core, and storing their embeddings and thumbnails."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.random_crops import CROPS_PER_IMAGE, RandomCrop, rows_to_crop
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, digest, read_file, thumbnail
from fewshot_gui.images.crops import Crop
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import Progress, Report, ignore

K = TypeVar("K")
Embeddable = Path | bytes | Crop | RandomCrop

_TRIM_EVERY = 2000  # images


@dataclass(frozen=True)
class EmbeddingResult(Generic[K]):
    """The result for one image: a `slot` in the model's `Embeddings`, or -1 and an `error`."""

    key: K
    digest: bytes | None
    captured: float | None
    slot: int
    error: str | None = None


class Embedder(AbstractContextManager["Embedder"]):
    """Decodes each image once, for both its embedding and its thumbnail."""

    def __init__(self, model: Model, cache: Cache, threads: int | None = None) -> None:
        self._model = model
        self._cache = cache
        self._embeddings = cache.embeddings(model)
        self._ensemble: Ensemble | None = None
        self._threads = threads or usable_cores()
        self._pool = ThreadPoolExecutor(self._threads, "reader")

    def embed(
        self, sources: Iterable[tuple[K, Embeddable]], report: Report = ignore
    ) -> Generator[EmbeddingResult[K], None, None]:
        """Yield each source's outcome once it is stored, in the order of finishing.

        Sources are taken only a few ahead, so their order may be decided late. `report` hears, on the
        calling thread, of the trunk's download, which waits until an image needs it.
        """
        sources = iter(sources)
        running: dict[Future[EmbeddingResult[K] | None], tuple[K, Embeddable]] = {}
        count = 0
        try:
            while True:
                for job in islice(sources, 2 * self._threads - len(running)):
                    running[self._pool.submit(self._embed_one, job)] = job
                if not running:
                    return
                finished = wait(running, return_when=FIRST_COMPLETED).done
                future = next(future for future in running if future in finished)
                job = running.pop(future)
                result = future.result()
                if result:
                    yield result
                    count += 1
                    if count % _TRIM_EVERY == 0:
                        self._cache.trim()
                else:
                    self._open(report)
                    running[self._pool.submit(self._embed_one, job)] = job
        finally:
            for future in running:
                future.cancel()

    def has(self, content: bytes) -> bool:
        """Return whether the cache holds the embedding for a digest."""
        return self._embeddings.slot(content) >= 0

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        try:
            if self._ensemble:
                self._ensemble.close()
                self._cache.trim()
        finally:
            self._ensemble = None
            self._embeddings.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _embed_one(self, job: tuple[K, Embeddable]) -> EmbeddingResult[K] | None:
        """Return one image's result, or None if it needs the trunk and that is not open yet."""
        key, source = job
        if isinstance(source, Crop):
            return self._embed_crop(key, source)
        if isinstance(source, RandomCrop):
            return self._embed_random_crop(key, source)
        file = stamp(source) if isinstance(source, Path) else None
        known = self._cache.files.get(file)
        known_slot = self._embeddings.slot(known[0]) if known else -1
        if known and known_slot >= 0:
            return EmbeddingResult(key, *known, known_slot)

        content = None
        try:
            data = read_file(source) if isinstance(source, Path) else source
            content = digest(data)
            decoded = self._model.decode(data)
        except UnreadableImage as error:
            return EmbeddingResult(key, content, None, -1, error.reason)

        slot = self._store(content, decoded.image)
        if slot is None:
            return None
        if file:
            self._cache.files.add(file, content, decoded.captured)
        return EmbeddingResult(key, content, decoded.captured, slot)

    def _embed_crop(self, key: K, crop: Crop) -> EmbeddingResult[K] | None:
        try:
            content, image = self._cache.crops.read(
                crop, self._model.largest_size, self._model.framing.display
            )
        except UnreadableImage as error:
            return EmbeddingResult(key, None, None, -1, error.reason)
        slot = self._store(content, image)
        return None if slot is None else EmbeddingResult(key, content, None, slot)

    def _embed_random_crop(self, key: K, crop: RandomCrop) -> EmbeddingResult[K] | None:
        slot = self._embeddings.slot(crop.digest)
        if slot < 0:
            if not self._ensemble:
                return None
            model = self._model.framed(crop.framing(self._model.framing))
            try:
                data = read_file(crop.source) if isinstance(crop.source, Path) else crop.source
                if digest(data) != crop.content:
                    return EmbeddingResult(key, None, None, -1, "the file has changed")
                image = model.decode(data).image
            except UnreadableImage as error:
                return EmbeddingResult(key, None, None, -1, error.reason)
            slot = self._embeddings.add(
                crop.digest, np.concatenate([self._run(view) for view in model.views(image)])
            )
        return EmbeddingResult(key, crop.digest, None, slot)

    def _store(self, content: bytes, image: Image.Image) -> int | None:
        """Store an embedding and a thumbnail, and return the slot, or None if the trunk is not open yet."""
        slot = self._embeddings.slot(content)
        if slot < 0:
            if not self._ensemble:
                return None
            slot = self._embeddings.add(content, self._ensemble.embed(image, content))
        self._store_thumbnail(content, image)
        return slot

    def _store_thumbnail(self, content: bytes, image: Image.Image) -> None:
        display = self._model.framing.display
        if not self._cache.thumbnails.get(content, display):
            self._cache.thumbnails.put(content, thumbnail(image), display)

    def _open(self, report: Report) -> None:
        self._ensemble = self._ensemble or Ensemble(self._model, self._cache, report)

    def _run(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        assert self._ensemble
        return self._ensemble.run(pixels)


def embed_files(model: Model, files: Sequence[Path], report: Report = ignore) -> NDArray[np.float16]:
    """Return the cached embeddings of each file's views, shape [n * V, D]. An unreadable file is an error."""
    cache = Cache()
    slots = np.empty(len(files), np.int64)
    with cache.embeddings(model) as embeddings, Embedder(model, cache) as embedder:
        for done, result in enumerate(embedder.embed(enumerate(files), report), 1):
            if result.error:
                raise FewshotError(f"{files[result.key]}: {result.error}. Remove or replace the file.")
            slots[result.key] = result.slot
            report(Progress("Reading", done, len(files)))
        return embeddings.load_views(slots).reshape(-1, sum(model.parts))


def embed_crops(
    model: Model,
    digests: NDArray[np.void],
    file_of: Callable[[int], Path | bytes],
    report: Report = ignore,
    threads: int | None = None,
) -> None:
    """Put the random crops of a folder in the cache. `file_of` gives the file for a row of `digests`."""
    crops = [
        RandomCrop(file_of(row), digests[row].tobytes(), number)
        for row in rows_to_crop(digests).tolist()
        for number in range(CROPS_PER_IMAGE)
    ]
    with Embedder(model.first, Cache(), threads) as embedder:
        missing = [crop for crop in crops if not embedder.has(crop.digest)]
        for done, _ in enumerate(embedder.embed(enumerate(missing), report), 1):
            report(Progress("Sharpening", done, len(missing), "crop"))
