"""The images still to be embedded, in an order that can change meanwhile."""

import logging
import queue
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from fewshot_gui.backbones import Embedder, EmbeddingResult
from fewshot_gui.errors import FewshotError
from fewshot_gui.images.crops import Crop
from fewshot_gui.index.catalog import FileKey
from fewshot_gui.progress import Progress, Report

_log = logging.getLogger(__name__)


class CopyKey(NamedTuple):
    """A copy in the project file."""

    digest: bytes


class CropKey(NamedTuple):
    """An object in a file."""

    file: FileKey
    digest: bytes


Key = FileKey | CopyKey | CropKey


class _StoppedError(Exception):
    """Breaks off a download."""


class EmbeddingQueue:
    """Embeds on the caller's thread through `drain`, or on its own through `resume` and `collect`."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self.paused = False
        self.problem: str | None = None
        self.preparation: Progress | None = None
        """The download or set-up that holds embedding back."""
        self._folder = folder
        self._embedder = embedder
        self._lock = threading.Lock()
        self._waiting: OrderedDict[Key, bytes | Crop | None] = OrderedDict()
        self._taken: dict[Key, bytes | Crop | None] = {}
        self._finished: queue.SimpleQueue[EmbeddingResult[Key]] = queue.SimpleQueue()
        self._recent: deque[float] = deque(maxlen=300)  # when the latest images were finished
        self._thread: threading.Thread | None = None
        self._closed = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._taken)

    def __contains__(self, key: Key) -> bool:
        with self._lock:
            return key in self._waiting or key in self._taken

    def set_files(self, keys: Iterable[FileKey]) -> None:
        with self._lock:
            copies = [(key, data) for key, data in self._waiting.items() if isinstance(key, CopyKey)]
            self._waiting = OrderedDict(copies)
            self._waiting.update((key, None) for key in keys if key not in self._taken)

    def add(self, key: Key, source: bytes | Crop) -> None:
        with self._lock:
            if key not in self._taken:
                self._waiting[key] = source

    def discard(self, keys: Iterable[Key]) -> None:
        with self._lock:
            for key in keys:
                self._waiting.pop(key, None)

    def move_to_front(self, keys: Sequence[Key]) -> None:
        with self._lock:
            for key in reversed(keys):
                if key in self._waiting:
                    self._waiting.move_to_end(key, last=False)

    def seconds_left(self) -> float | None:
        times = tuple(self._recent)
        return len(self) * (times[-1] - times[0]) / (len(times) - 1) if len(times) > 10 else None

    def drain(self, report: Report, limit: int | None = None) -> Iterator[EmbeddingResult[Key]]:
        """Embed the first `limit` images, or all of them."""
        try:
            for result in self._embedder.embed(self._take(limit), report):
                del self._taken[result.key]
                yield result
        finally:
            self._put_back()

    def resume(self) -> None:
        """Start the thread, unless the queue is empty or paused, or has a problem."""
        if self._thread and self._thread.is_alive():
            return
        if self._finished.empty():
            self._put_back()
        if self._waiting and not (self.paused or self.problem):
            self._recent.clear()
            self._thread = threading.Thread(target=self._work, name="embedding", daemon=True)
            self._thread.start()

    def collect(self) -> list[EmbeddingResult[Key]]:
        """Return what the thread has finished since the last call."""
        results = [self._finished.get() for _ in range(self._finished.qsize())]
        with self._lock:
            for result in results:
                del self._taken[result.key]
        return results

    def close(self) -> None:
        self._closed = True
        if self._thread:
            self._thread.join()
        self._embedder.close()

    def _take(self, limit: int | None = None) -> Iterator[tuple[Key, Path | bytes | Crop]]:
        while limit != 0 and not (self.paused or self._closed):
            with self._lock:
                if not self._waiting:
                    return
                key, data = self._waiting.popitem(last=False)
                self._taken[key] = data
            yield key, self._folder / key.path if isinstance(key, FileKey) else data or b""
            limit = limit and limit - 1

    def _put_back(self) -> None:
        """Put back the images that an interrupted run took and did not finish."""
        with self._lock:
            while self._taken:
                key, data = self._taken.popitem()
                self._waiting[key] = data
                self._waiting.move_to_end(key, last=False)

    def _work(self) -> None:
        try:
            for result in self._embedder.embed(self._take(), self._note):
                self.preparation = None
                self._recent.append(time.monotonic())
                self._finished.put(result)
        except _StoppedError:
            pass
        except FewshotError as error:
            self.problem = str(error)
        except Exception as error:
            _log.exception("Reading failed")
            self.problem = f"Reading stopped on an unexpected error: {error}"
        finally:
            self.preparation = None

    def _note(self, progress: Progress) -> None:
        if self._closed:
            raise _StoppedError
        self.preparation = progress
