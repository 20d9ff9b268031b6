"""Running the object finder over a folder, on the caller's thread or in the background."""

import copy
import logging
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Cache, Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage
from fewshot_gui.index.embedding_queue import EmbeddingQueue
from fewshot_gui.index.found_boxes import NOT_SEARCHED
from fewshot_gui.objects import BoxedImage, Found
from fewshot_gui.progress import Progress, Report

if TYPE_CHECKING:
    from fewshot_gui.objects.finder import Finder

_log = logging.getLogger(__name__)

_QUIET_SECONDS = 3.0  # without a correction, before a full fit takes the processor
_BACKLOG = 300  # crops that may wait to be embedded while the search goes on
_ROUGH = 1  # the bit of a key that says that the finder had only been updated


class Examples(NamedTuple):
    """What the finder learns from."""

    key: int = NOT_SEARCHED  # an even hash of the boxes
    images: tuple[BoxedImage, ...] = ()


class Result(NamedTuple):
    content: bytes
    key: int
    found: Found


class _StoppedError(Exception):
    """Breaks off a fit or a download."""


class Search:
    """Keeps each file's found boxes up to date with the examples.

    In the background, one thread updates the finder in about a second and searches the image on screen.
    Another waits for a pause in the corrections, fits the finder afresh and searches the folder.
    """

    def __init__(self, model: Model, embedding: EmbeddingQueue) -> None:
        self.examples = Examples()
        self.shown: bytes | None = None  # the digest of the image on screen
        self._model = model
        self._embedding = embedding  # its pause and its problem are the search's too
        self._files: dict[bytes, Path] = {}  # those to search, by digest
        self._keys: dict[bytes, int] = {}  # of the examples with which each was last searched
        self._added = 0  # counts the files that arrived with an outdated key
        self._finished_with: tuple[int, int] | None = None  # the key and `_added` of the last whole pass
        self._finder: tuple[Finder | None, int] = None, NOT_SEARCHED  # with the key that it was fitted to
        self._changed_at = 0.0
        self._progress: Progress | None = None
        self._results: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._threads: dict[str, threading.Thread] = {}
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for thread in self._threads.values():
            thread.join()

    def learn_from(self, examples: Examples) -> None:
        if examples.key != self.examples.key:
            self._changed_at, self._finished_with, self._progress = time.monotonic(), None, None
        self.examples = examples

    def include(self, content: bytes, file: Path, key: int) -> None:
        """Add a file, which was last searched with the examples that had this key."""
        self._added += content not in self._files and key != self.examples.key
        self._keys.setdefault(content, key)
        self._files[content] = file

    def exclude(self, contents: Iterable[bytes] | None = None) -> None:
        """Take out some files, or all."""
        for content in list(self._files) if contents is None else contents:
            self._files.pop(content, None)

    def is_outdated(self, keys: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return which of these keys are not of the present examples."""
        outdated: NDArray[np.bool_] = keys & ~_ROUGH != self.examples.key
        return outdated

    def run(self, report: Report, *, outdated: bool) -> Iterator[Result]:
        """Search the files that have never been searched, or also the `outdated`."""
        examples, added = self.examples, self._added
        if examples.images and (files := self._due(examples, outdated=outdated)):
            finder = self._fit(examples, report)
            for done, result in enumerate(self._find(finder, examples.key, files), 1):
                yield result
                report(Progress("Finding objects", done, len(files)))
        if outdated:
            self._finished_with = examples.key, added

    @property
    def progress(self) -> Progress | None:
        """How far the background has come, or None if it has nothing left to do."""
        finished = self._finished_with == (self.examples.key, self._added)
        if (finished or not self.examples.images) and self._results.empty():
            return None
        return self._progress or Progress("Learning the boxes", 0, 0)

    def resume(self) -> None:
        """Start each thread that has work."""
        if not self.examples.images or self._embedding.problem:
            return
        if self._shown_is_due():
            self._start(self._search_shown)
        unfinished = self._finished_with != (self.examples.key, self._added)
        # A fit that is ready before the first correction spares the image on screen a rough one.
        if not self._embedding.paused and (unfinished or (self.shown in self._files and not self._finder[0])):
            self._start(self._search_folder)

    def collect(self) -> list[Result]:
        """Return what the threads have found since the last call."""
        return [self._results.get() for _ in range(self._results.qsize())]

    def _due(self, examples: Examples, *, outdated: bool = True) -> list[tuple[bytes, Path]]:
        files = [each for each in self._files.copy().items() if self._keys[each[0]] != examples.key]
        files.sort(key=lambda each: (each[0] != self.shown, self._keys[each[0]] != NOT_SEARCHED))
        return [each for each in files if outdated or self._keys[each[0]] == NOT_SEARCHED]

    def _shown_is_due(self) -> bool:
        shown = self.shown or b""
        is_wanted = bool(self.examples.images) and shown in self._files
        return is_wanted and self._keys[shown] & ~_ROUGH != self.examples.key

    def _copy_of_finder(self) -> "Finder":
        """Return a finder to fit, while others go on searching with the present one."""
        from fewshot_gui.objects.finder import Finder  # loads torch

        return copy.copy(self._finder[0]) or Finder(Cache(), self._model)

    def _fit(self, examples: Examples, report: Report) -> "Finder":
        finder, fitted = self._finder
        if not finder or fitted != examples.key:
            (finder := self._copy_of_finder()).fit(examples.images, report)
            self._finder = finder, examples.key
        return finder

    def _find(self, finder: "Finder", key: int, files: Iterable[tuple[bytes, Path]]) -> Iterator[Result]:
        for content, found in finder.search(files):
            if key & ~_ROUGH == self.examples.key:  # or a later result may be there already
                self._keys[content] = key
                if not isinstance(found, UnreadableImage):  # reading the file reports that
                    yield Result(content, key, found)

    def _search_shown(self) -> None:
        while not self._closed and self._shown_is_due():
            examples, shown = self.examples, self.shown or b""
            before = finder, fitted = self._finder
            key = examples.key if fitted == examples.key else examples.key | _ROUGH
            if not finder or fitted != key:
                (finder := self._copy_of_finder()).update(examples.images, self._check)
                if self._finder is before:  # or a full fit has arrived meanwhile
                    self._finder = finder, key
            if examples.images and (file := self._files.get(shown)):
                for result in self._find(finder, key, [(shown, file)]):
                    self._results.put(result)

    def _search_folder(self) -> None:
        self._wait(lambda: time.monotonic() < self._changed_at + _QUIET_SECONDS)
        examples, added = self.examples, self._added
        files = self._due(examples)

        def wanted() -> Iterator[tuple[bytes, Path]]:
            for done, each in enumerate(files):
                self._progress = Progress("Finding objects", done, len(files))
                self._wait(lambda: len(self._embedding) > _BACKLOG and self.examples.key == examples.key)
                if self.examples.key != examples.key:
                    return
                yield each

        if examples.images and (files or self.shown in self._files):
            finder = self._fit(examples, lambda progress: self._wait())
            files = self._due(examples)
            for result in self._find(finder, examples.key, wanted()):
                self._results.put(result)
        if not self._due(examples):
            self._finished_with = examples.key, added

    def _wait(self, condition: Callable[[], bool] = lambda: False) -> None:
        """Wait for the image on screen, and while a condition holds. Raise if paused or closed."""
        while not (self._closed or self._embedding.paused or self._embedding.problem):
            if not (condition() or self._shown_is_due()):
                return
            time.sleep(0.05)
        raise _StoppedError

    def _check(self, progress: Progress) -> None:
        if self._closed:
            raise _StoppedError

    def _start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except _StoppedError:
                pass
            except FewshotError as error:
                self._embedding.problem = str(error)
            except Exception as error:
                _log.exception("Finding objects failed")
                self._embedding.problem = f"Finding objects stopped on an unexpected error: {error}"

        name = work.__name__
        if name not in self._threads or not self._threads[name].is_alive():
            self._threads[name] = threading.Thread(target=guarded, name=name, daemon=True)
            self._threads[name].start()
