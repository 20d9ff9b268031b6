"""Running the object finder over a folder, on the caller's thread or on the runner."""

import copy
import queue
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones import Cache, Model
from fewshot_gui.images import UnreadableImage
from fewshot_gui.index.embedding_queue import EmbeddingQueue
from fewshot_gui.index.runner import Priority, Runner
from fewshot_gui.items import Mask
from fewshot_gui.objects import Found
from fewshot_gui.progress import Progress, Report
from fewshot_gui.sources.boxed_images import FinderExamples
from fewshot_gui.sources.found_boxes import NOT_SEARCHED

if TYPE_CHECKING:
    from fewshot_gui.objects.finder import Finder

_QUIET_SECONDS = 3.0  # without a correction, before a full fit takes the processor
_BACKLOG = 300  # crops that may wait to be embedded while the search goes on
_ROUGH = 1  # the bit of a key that says that the finder had only been updated


class SearchResult(NamedTuple):
    content: bytes  # the file's digest
    key: int  # of the examples
    found: Found


class FittedFinder(NamedTuple):
    finder: "Finder"
    key: int  # of the examples


class ObjectSearch:
    """Keeps each file's found boxes up to date with the examples.

    On the runner, one task updates the finder in about a second and searches the image on screen. Another
    starts after a pause in the corrections, fits the finder afresh and searches the folder.
    """

    def __init__(self, model: Model, runner: Runner, crops: EmbeddingQueue) -> None:
        self.examples = FinderExamples()
        self.shown: bytes | None = None  # the digest of the image on screen
        self._model = model
        self._runner = runner
        self._crops = crops
        self._files: dict[bytes, Path] = {}  # those to search, by digest
        self._keys: dict[bytes, int] = {}  # of the examples with which each was last searched
        self._added = 0  # counts the files that arrived with an outdated key
        self._finished_with: tuple[int, int] | None = None  # the key and `_added` of the last whole pass
        self._fitted: FittedFinder | None = None
        self._changed_at = 0.0
        self._progress: Progress | None = None
        self._results: queue.SimpleQueue[SearchResult] = queue.SimpleQueue()

    def learn_from(self, examples: FinderExamples) -> None:
        if examples.key != self.examples.key:
            self._changed_at = time.monotonic()
            self._finished_with = self._progress = None
        self.examples = examples

    def include(self, content: bytes, file: Path, key: int) -> None:
        """Add a file, which was last searched with the examples that had this key."""
        if content not in self._files and key != self.examples.key:
            self._added += 1
        self._keys.setdefault(content, key)
        self._files[content] = file

    def exclude(self, content: bytes) -> None:
        self._files.pop(content, None)

    def exclude_all(self) -> None:
        self._files.clear()

    def is_outdated(self, keys: NDArray[np.int64]) -> Mask:
        """Return which of these keys are not of the present examples."""
        outdated: Mask = keys & ~_ROUGH != self.examples.key
        return outdated

    def run(self, report: Report, *, again: bool) -> Iterator[SearchResult]:
        """Search the files that have never been searched, or `again` all whose boxes are outdated."""
        examples, added = self.examples, self._added
        files = self._outdated_files(examples)
        if not again:
            files = [(content, file) for content, file in files if self._keys[content] == NOT_SEARCHED]
        if examples.images and files:
            fitted = self._fit(examples, report)
            for done, result in enumerate(self._find(fitted, files), 1):
                yield result
                report(Progress("Finding objects", done, len(files)))
        if again:
            self._finished_with = examples.key, added

    @property
    def progress(self) -> Progress | None:
        """How far the runner has come, or None if it has nothing left to do."""
        if (self._is_finished() or not self.examples.images) and self._results.empty():
            return None
        return self._progress or Progress("Learning the boxes", 0, 0)

    def resume(self) -> None:
        """Start each task that has work."""
        if not self.examples.images:
            return
        if self._is_shown_outdated():
            self._runner.keep_running("Searching the image", self._search_shown, Priority.ON_SCREEN)
        # A fit that is ready before the first correction spares the image on screen a rough one.
        needs_first_fit = self.shown in self._files and self._fitted is None
        is_quiet = time.monotonic() >= self._changed_at + _QUIET_SECONDS
        if is_quiet and (needs_first_fit or not self._is_finished()):
            self._runner.keep_running("Finding objects", self._search_folder)

    def collect(self) -> list[SearchResult]:
        """Return what the runner has found since the last call."""
        return [self._results.get() for _ in range(self._results.qsize())]

    def _is_finished(self) -> bool:
        return self._finished_with == (self.examples.key, self._added)

    def _outdated_files(self, examples: FinderExamples) -> list[tuple[bytes, Path]]:
        """Return the files to search: the one on screen, then those never searched, then the rest."""
        files = self._files.copy()
        outdated = [content for content in files if self._keys[content] != examples.key]
        outdated.sort(key=lambda content: (content != self.shown, self._keys[content] != NOT_SEARCHED))
        return [(content, files[content]) for content in outdated]

    def _is_shown_outdated(self) -> bool:
        shown = self.shown
        if not self.examples.images or shown is None or shown not in self._files:
            return False
        return self._keys[shown] & ~_ROUGH != self.examples.key

    def _copy_of_finder(self) -> "Finder":
        """Return a finder to fit, while other tasks go on searching with the present one."""
        from fewshot_gui.objects.finder import Finder  # loads torch

        return copy.copy(self._fitted.finder) if self._fitted else Finder(Cache(), self._model)

    def _fit(self, examples: FinderExamples, report: Report) -> FittedFinder:
        fitted = self._fitted
        if fitted is None or fitted.key != examples.key:
            finder = self._copy_of_finder()
            finder.fit(examples.images, report)
            fitted = self._fitted = FittedFinder(finder, examples.key)
        return fitted

    def _fit_roughly(self, examples: FinderExamples, report: Report) -> FittedFinder:
        before = self._fitted
        if before and before.key & ~_ROUGH == examples.key:
            return before
        finder = self._copy_of_finder()
        finder.update(examples.images, report)
        rough = FittedFinder(finder, examples.key | _ROUGH)
        if self._fitted is before:  # or a full fit has arrived meanwhile
            self._fitted = rough
        return rough

    def _find(self, fitted: FittedFinder, files: Iterable[tuple[bytes, Path]]) -> Iterator[SearchResult]:
        for content, found in fitted.finder.search(files):
            if fitted.key & ~_ROUGH == self.examples.key:  # or a later result may be there already
                self._keys[content] = fitted.key
                if not isinstance(found, UnreadableImage):  # reading the file reports that
                    yield SearchResult(content, fitted.key, found)

    def _search_shown(self, report: Report) -> None:
        while self._is_shown_outdated():
            report(Progress("Learning the boxes", 0, 0))
            examples, shown = self.examples, self.shown or b""
            fitted = self._fit_roughly(examples, report)
            file = self._files.get(shown)
            if examples.images and file:
                for result in self._find(fitted, [(shown, file)]):
                    self._results.put(result)

    def _search_folder(self, report: Report) -> None:
        examples, added = self.examples, self._added
        if examples.images and (self._outdated_files(examples) or self.shown in self._files):
            report(Progress("Learning the boxes", 0, 0))
            fitted = self._fit(examples, report)
            for result in self._find(fitted, self._files_in_turn(examples, report)):
                self._results.put(result)
        if not self._outdated_files(examples):
            self._finished_with = examples.key, added

    def _files_in_turn(self, examples: FinderExamples, report: Report) -> Iterator[tuple[bytes, Path]]:
        """Yield the outdated files no faster than their crops are embedded, until the examples change."""
        files = self._outdated_files(examples)
        for done, file in enumerate(files):
            self._progress = progress = Progress("Finding objects", done, len(files))
            report(progress)
            while len(self._crops) > _BACKLOG and self.examples.key == examples.key:
                time.sleep(0.05)
                report(progress)
            if self.examples.key != examples.key:
                return
            yield file
