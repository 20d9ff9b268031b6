"""Embedding image files on every core, and storing their embeddings and thumbnails."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from functools import partial
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.cache import Cache
from fewshot_gui.backbones.ensemble import Ensemble
from fewshot_gui.backbones.inputs import Embeddable, EmbeddingResult, ImageFacts, K, TrunkInputs, read_inputs
from fewshot_gui.backbones.known_files import stamp
from fewshot_gui.backbones.model import Model
from fewshot_gui.backbones.random_crops import CROPS_PER_IMAGE, RandomCrop, rows_to_crop
from fewshot_gui.backbones.table import as_keys
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.box import Crop
from fewshot_gui.parallel import in_parallel, usable_cores
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.workers import Workers

Batch = list[tuple[K, Embeddable]]

_LARGE_JOB = 2000  # images: fewer lose less time to the interpreter's lock than workers take to start
_LARGE_JOB_ON_MANY_CORES = 500  # where that lock holds back more
_MANY_CORES = 8
_BATCH_SECONDS = 0.1  # short, so that a pause or a change of order is felt soon
_MOST_VIEWS = 128  # in a batch
_MOST_RECALLED = 16  # files in a batch that follows known files, since it may hold only new ones
_MOST_CROPS = 48  # of one file, that stay together in a batch
_TRIM_SECONDS = 20
_FEWEST_TIMED = 100  # images, before the time that is left is estimated


class Embedder(AbstractContextManager["Embedder"]):
    """Decodes each image once, for both its embedding and its thumbnail.

    Each thread takes a batch through decoding, the trunks and the cache. In a small job a batch is one image.
    In a large one batches grow, and worker processes decode them. The trunks stay in this process, because
    they run without the interpreter's lock, and so their weights are in memory once. Threads and
    workers last for one call of `embed`, so they end with the runner's task.
    """

    def __init__(self, model: Model, cache: Cache, threads: int | None = None) -> None:
        self._model = model
        self._cache = cache
        self._embeddings = cache.embeddings(model)
        self._ensemble: Ensemble | None = None
        self._threads = threads or usable_cores()
        self._large_job = _LARGE_JOB if self._threads < _MANY_CORES else _LARGE_JOB_ON_MANY_CORES
        self._most_images = max(1, _MOST_VIEWS // model.framing.views)
        self._batch_size = 1  # for a large job
        self._expects_known = True  # the last batch had an image that the cache knew
        self._has_decoded = False  # so the job is more than files that the cache knows
        self._deferred: list[Batch[Any]] = []  # those that need the trunk, while it is not open

    def embed(
        self,
        sources: Iterable[tuple[K, Embeddable]],
        report: Report = ignore,
        count_left: Callable[[], int] | None = None,
    ) -> Generator[EmbeddingResult[K], None, None]:
        """Yield each source's outcome once it is stored, in the order of finishing.

        Sources are taken only a little ahead, so their order may be decided late. `report` hears, on the
        calling thread, of the trunk's download, which waits until an image needs it. `count_left` says how
        many sources are still to come, where they are not a list.
        """
        waiting = untaken = iter(sources)
        self._expects_known, self._has_decoded, self._deferred = True, False, []
        trimmed = time.monotonic()
        with self._new_workers() as workers:
            while True:
                batches = self._batches(waiting, workers, count_left or partial(length_hint, untaken, -1))
                read = partial(self._read_batch, workers=workers)
                with closing(in_parallel(read, batches, self._threads, in_order=False)) as finished:
                    for results in finished:
                        yield from results
                        if time.monotonic() - trimmed > _TRIM_SECONDS:
                            self._cache.trim()
                            trimmed = time.monotonic()
                if not self._deferred:
                    return
                self._open(report)
                waiting, self._deferred = chain(*self._deferred, waiting), []

    def has(self, content: bytes) -> bool:
        """Return whether the cache holds the embedding for a digest."""
        return self._embeddings.slot(content) >= 0

    def close(self) -> None:
        try:
            if self._ensemble:
                self._ensemble.close()
                self._cache.trim()
        finally:
            self._ensemble = None
            self._embeddings.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_workers(self) -> Workers:
        return Workers(self._threads if self._threads > 1 else 0)

    def _batches(
        self, sources: Iterator[tuple[K, Embeddable]], workers: Workers, count_left: Callable[[], int]
    ) -> Iterator[Batch[K]]:
        """Yield batches until one needs the trunk opened. Start the workers and a GPU if the job is large."""
        started, taken, is_large = time.monotonic(), 0, False
        while not self._deferred:
            left = count_left()
            if left < 0:  # a job of unknown length is taken to be half done
                left = taken
            is_large = is_large or left >= self._large_job
            if self._has_decoded and left >= self._large_job:
                workers.start()
            if self._ensemble and taken >= _FEWEST_TIMED:
                self._ensemble.expect(left * (time.monotonic() - started) / taken)
            batch = list(islice(sources, self._batch_size if is_large else 1))
            if not batch:
                return
            if workers.is_started:
                batch += islice(sources, _missing_crops(batch))
            taken += len(batch)
            yield batch

    def _read_batch(self, batch: Batch[K], workers: Workers) -> list[EmbeddingResult[K]]:
        """Return a batch's results. If it needs the trunk and that is not open yet, defer it instead."""
        start = time.monotonic()
        # Among new files, asking the cache about each would cost a third of this process's time.
        results, unknown = self._recall(batch) if self._expects_known or len(batch) == 1 else ([], batch)
        is_any_known = bool(results)
        if unknown:
            inputs = self._read_inputs([source for _, source in unknown], workers)
            slots = self._embeddings.slots(as_keys(inputs.digests))
            is_new = slots < 0
            is_any_known |= not is_new.all()
            if is_new.any():
                if not self._ensemble:
                    self._deferred.append(batch)
                    return []
                digests = as_keys(inputs.digests)[is_new]
                views = {size: pixels[is_new] for size, pixels in inputs.views.items()}
                slots[is_new] = self._embeddings.extend(digests, self._ensemble.embed_batch(views, digests))
            self._remember_files(inputs.facts)
            self._has_decoded |= bool(inputs.digests)
            slot_of: dict[bytes | None, int] = dict(zip(inputs.digests, slots.tolist(), strict=True))
            for (key, _), facts in zip(unknown, inputs.facts, strict=True):
                results.append(facts.result(key, slot_of.get(facts.digest, -1)))
            self._resize_batches(len(unknown), time.monotonic() - start)
        else:
            self._batch_size = min(_MOST_RECALLED, self._most_images)
        self._expects_known = is_any_known
        return results

    def _recall(self, batch: Batch[K]) -> tuple[list[EmbeddingResult[K]], Batch[K]]:
        """Return the results of the files that need not be opened, and the rest of the batch."""
        if not any(isinstance(source, Path) for _, source in batch):
            return [], batch
        known = self._cache.files.get_many(
            [stamp(source) if isinstance(source, Path) else None for _, source in batch]
        )
        slots = self._embeddings.slots(known.digests).tolist()
        results, unknown = [], []
        for row, (key, source) in enumerate(batch):
            facts = known.of_row(row)
            if facts and slots[row] >= 0:
                results.append(EmbeddingResult(key, *facts, slots[row]))
            else:
                unknown.append((key, source))
        return results, unknown

    def _read_inputs(self, sources: list[Embeddable], workers: Workers) -> TrunkInputs:
        model, cache = self._model.unadapted, self._cache
        is_crowded = any(isinstance(crop, Crop) and crop.boxes_in_file > _MOST_CROPS for crop in sources)
        if is_crowded or not workers.is_started:  # a file whose crops span batches is decoded here, once
            return read_inputs(model, sources, cache.thumbnails, cache.crops)
        return workers.call(read_inputs, model, sources, cache.thumbnails)

    def _remember_files(self, facts: list[ImageFacts]) -> None:
        files = [(file.stamp, file.digest, file.captured) for file in facts if file.stamp and file.digest]
        self._cache.files.add(files)

    def _resize_batches(self, images: int, seconds: float) -> None:
        fitting = int(_BATCH_SECONDS * images / max(seconds, 1e-6))
        self._batch_size = max(1, min(fitting, 2 * images, self._most_images))

    def _open(self, report: Report) -> None:
        self._ensemble = self._ensemble or Ensemble(self._model, self._cache, report)


def _missing_crops(batch: Batch[K]) -> int:
    """Return how many more sources a batch needs, to hold all the crops of its last file."""
    last = batch[-1][1]
    if not isinstance(last, Crop) or last.boxes_in_file > _MOST_CROPS:
        return 0
    held = sum(isinstance(source, Crop) and source.source == last.source for _, source in batch)
    return max(last.boxes_in_file - held, 0)


def embed_files(model: Model, files: Sequence[Path], report: Report = ignore) -> NDArray[np.float16]:
    """Return the cached embeddings of each file's views, shape [n * V, D]. An unreadable file is an error."""
    cache = Cache()
    slots = np.empty(len(files), np.int64)
    with cache.embeddings(model) as embeddings, Embedder(model, cache) as embedder:
        for done, result in enumerate(embedder.embed(list(enumerate(files)), report), 1):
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
        if missing:  # in the background, this is where it waits before it loads the trunk
            report(Progress("Sharpening", 0, len(missing), "crop"))
        for done, _ in enumerate(embedder.embed(list(enumerate(missing)), report), 1):
            report(Progress("Sharpening", done, len(missing), "crop"))
