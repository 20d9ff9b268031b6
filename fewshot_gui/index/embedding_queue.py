"""The images still to be embedded, in an order that can change meanwhile."""

import queue
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.backbones import Embedder, EmbeddingResult
from fewshot_gui.index.runner import Runner
from fewshot_gui.items import FileKey
from fewshot_gui.items.box import Crop
from fewshot_gui.progress import Progress, Report

_TASK = "Reading"
_FEWEST_TIMED = 10  # images, before the time that is left is estimated
_FIRST_PAGE_SECONDS = 5  # for so long a job counts as small, since starting workers would delay that page


class CopyKey(NamedTuple):
    """A copy in the project file."""

    digest: bytes


class PartKey(NamedTuple):
    """A part of a file, such as an object."""

    file: FileKey
    digest: bytes
    top: float  # of its box, by which its row is found among thousands


QueueKey = FileKey | CopyKey | PartKey


class EmbeddingQueue:
    """Embeds on the caller's thread through `drain`, or on the runner through `resume` and `collect`."""

    def __init__(self, folder: Path, embedder: Embedder, runner: Runner) -> None:
        self.preparation: Progress | None = None  # the download or set-up that holds embedding back
        self._folder = folder
        self._embedder = embedder
        self._runner = runner
        self._lock = threading.Lock()
        self._waiting: OrderedDict[QueueKey, bytes | Crop | None] = OrderedDict()
        self._taken: dict[QueueKey, bytes | Crop | None] = {}
        self._finished: queue.SimpleQueue[EmbeddingResult[QueueKey]] = queue.SimpleQueue()
        self._finish_times: deque[float] = deque(maxlen=3000)

    def __len__(self) -> int:
        return len(self._waiting) + len(self._taken)

    def __contains__(self, key: QueueKey) -> bool:
        with self._lock:
            return key in self._waiting or key in self._taken

    def set_files(self, keys: Iterable[FileKey]) -> None:
        """Replace all that waits, but for the copies, by these files."""
        with self._lock:
            copies = [(key, data) for key, data in self._waiting.items() if isinstance(key, CopyKey)]
            self._waiting = OrderedDict(copies)
            self._waiting.update((key, None) for key in keys if key not in self._taken)

    def add(self, key: QueueKey, data: bytes | Crop) -> None:
        with self._lock:
            if key not in self._taken:
                self._waiting[key] = data

    def discard(self, keys: Iterable[QueueKey]) -> None:
        with self._lock:
            for key in keys:
                self._waiting.pop(key, None)

    def move_to_front(self, keys: Sequence[QueueKey]) -> None:
        with self._lock:
            for key in reversed(keys):
                if key in self._waiting:
                    self._waiting.move_to_end(key, last=False)

    def seconds_left(self) -> float | None:
        times = tuple(self._finish_times)
        if len(times) <= _FEWEST_TIMED:
            return None
        return len(self) * (times[-1] - times[0]) / (len(times) - 1)

    def drain(self, report: Report, limit: int | None = None) -> Iterator[EmbeddingResult[QueueKey]]:
        """Embed the first `limit` images, or all of them."""
        try:
            taken = self._take(lambda: self._runner.paused, limit)
            for result in self._embedder.embed(taken, report, lambda: limit or len(self._waiting)):
                del self._taken[result.key]
                yield result
        finally:
            self._put_back()

    def resume(self) -> None:
        """Have the runner embed what waits."""
        if self._runner.running(_TASK):
            return
        if self._finished.empty():
            self._put_back()
        if self._waiting:
            self._runner.keep_running(_TASK, self._embed_waiting)

    def collect(self) -> list[EmbeddingResult[QueueKey]]:
        """Return what the runner has finished since the last call."""
        results = [self._finished.get() for _ in range(self._finished.qsize())]
        with self._lock:
            for result in results:
                del self._taken[result.key]
        return results

    def _take(
        self, must_stop: Callable[[], bool], limit: int | None = None
    ) -> Iterator[tuple[QueueKey, Path | bytes | Crop]]:
        count = 0
        while count != limit and not must_stop():
            with self._lock:
                if not self._waiting:
                    return
                key, data = self._waiting.popitem(last=False)
                self._taken[key] = data
            yield key, self._folder / key.path if isinstance(key, FileKey) else data or b""
            count += 1

    def _put_back(self) -> None:
        """Put back the images that an interrupted run took and did not finish."""
        with self._lock:
            while self._taken:
                key, data = self._taken.popitem()
                self._waiting[key] = data
                self._waiting.move_to_end(key, last=False)

    def _embed_waiting(self, report: Report) -> None:
        # It does not report between images. It would then wait for the search of the image on screen,
        # while the user waits for the box that they have just drawn to be embedded.
        task = self._runner.running(_TASK)
        assert task

        def note_preparation(progress: Progress) -> None:
            self.preparation = progress
            report(progress)

        def count_left() -> int:
            return len(self._waiting) if time.monotonic() - started > _FIRST_PAGE_SECONDS else 0

        started = time.monotonic()
        self._finish_times.clear()
        taken = self._take(lambda: task.is_cancelled or self._runner.paused)
        try:
            for result in self._embedder.embed(taken, note_preparation, count_left):
                self.preparation = None
                self._finish_times.append(time.monotonic())
                self._finished.put(result)
        finally:
            self.preparation = None
