"""The outlines of a project's objects: a person's from the project file, and the model's from the cache."""

import time
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fewshot_gui.backbones.download import find
from fewshot_gui.images import Display, UnreadableImage
from fewshot_gui.index.runner import Priority, Runner
from fewshot_gui.items import Box, ItemTable
from fewshot_gui.items.outline import Outline, sides_at_border
from fewshot_gui.locations import cache_folder
from fewshot_gui.outlines.records import ImageObjects, MeasuredOutline, Shape
from fewshot_gui.outlines.weights import RELEASE
from fewshot_gui.parallel import in_parallel
from fewshot_gui.progress import Progress, Report, ignore
from fewshot_gui.storage.store import Store

if TYPE_CHECKING:
    from fewshot_gui.outlines.cache import OutlineCache

Numbers = NDArray[np.float64]
"""A row for each object: whether its outline is a guess, whether the border cuts it, its `Shape`, and then
its mean intensities. It is NaN where there is no outline."""

FIRST_INTENSITY = 2 + len(Shape._fields)

_TASK = "Outlining"
_INTERVAL = 3.0  # seconds between new versions by the background, each of which sorts the grid again


class FolderOutlines:
    """Keeps a folder outlined and measured. Any thread may call the methods that take a table of items."""

    def __init__(self, store: Store, display: Display, runner: Runner) -> None:
        self._store, self._display, self._runner = store, display, runner
        self._numbers: dict[bytes, tuple[int | None, Numbers]] = {}  # of the finished images, by digest
        self._has_weights = False
        self._finished = self._published = 0  # counts of images
        self._next_version = 0.0
        self._last_started: object = None

    @cached_property
    def cache(self) -> "OutlineCache":
        from fewshot_gui.outlines.cache import OutlineCache  # most projects do without OpenCV

        return OutlineCache(cache_folder(), self._display)

    @property
    def uses_model(self) -> bool:
        """Whether the model outlines each object. Opening a project never downloads it."""
        if not (self._store.state.settings.outlines and self._store.state.objects):
            return False
        self._has_weights = self._has_weights or find(RELEASE) is not None
        return self._has_weights

    @property
    def exist(self) -> bool:
        """Whether any object may have an outline."""
        return self.uses_model or (self._store.state.objects and bool(self._store.state.outlines))

    @property
    def version(self) -> str:
        """Differs when outlines have changed. It is empty while there are none."""
        state = self._store.state
        return f"{id(state)} {state.outline_edits} {self.uses_model} {self._published}" if self.exist else ""

    @property
    def progress(self) -> Progress | None:
        task = self._runner.running(_TASK)
        return task.progress if task else None

    def close(self) -> None:
        if "cache" in vars(self):
            self.cache.close()

    def resume(self, items: ItemTable) -> None:
        """Have the runner outline and measure what is left, when nothing else needs the processor."""
        is_running = self._runner.running(_TASK)
        if not is_running or time.monotonic() >= self._next_version:
            self._published, self._next_version = self._finished, time.monotonic() + _INTERVAL
        wanted = items, self._store.state.outline_edits, self.uses_model
        if self.exist and wanted != self._last_started and not self._runner.is_halted:
            if is_running:
                is_running.cancel()
            else:
                self._last_started = wanted
                self._runner.keep_running(_TASK, partial(self._work_through, items), Priority.LOW)

    def objects_in(self, items: ItemTable, file: int) -> ImageObjects:
        state, content, uses_model = self._store.state, items.files.digest(file), self.uses_model
        objects: list[Outline | Box | None] = []
        for row in items.rows_of(file):
            item = state.object_with.get(items.digest(row))
            drawn = state.outlines.get(item.id) if item and state.current_answers(item.id) else None
            objects.append(drawn.outline if drawn else items.box(row) if uses_model else None)
        return ImageObjects(items.files.full_path(file), content or b"", tuple(objects))

    def of_file(self, items: ItemTable, file: int, report: Report = ignore) -> list[MeasuredOutline | None]:
        """Return the outline of each of a file's rows, and wait for those that have yet to be made."""
        if self._key(items, file) is None:
            return [None] * len(items.rows_of(file))
        try:
            return self._load(items, file, partial(self.cache.complete, report=report))
        except UnreadableImage:
            return self._load(items, file, self.cache.known)

    def complete(self, items: ItemTable, files: Iterable[int], report: Report) -> None:
        """Outline and measure these files' objects on every core, and wait for it."""
        left = [file for file in files if self.exist and self._finished_numbers(items, file) is None]
        for done, _ in enumerate(in_parallel(partial(self.of_file, items), left), 1):
            report(Progress(_TASK, done, len(left)))
        self._published = self._finished

    def numbers(self, items: ItemTable, file: int) -> Numbers:
        """Return the measurements of a file's rows, as far as they have been made."""
        numbers = self._finished_numbers(items, file)
        if numbers is not None:
            return numbers
        if self.cache.has(items.files.digest(file) or b""):
            return _as_numbers(self._load(items, file, self.cache.known))
        return _no_numbers(len(items.rows_of(file)))

    def _work_through(self, items: ItemTable, report: Report) -> None:
        def report_again(_: Progress) -> None:
            report(Progress(_TASK, file, len(items.files)))

        for file in range(len(items.files)):
            if self._finished_numbers(items, file) is None:
                report(Progress(_TASK, file, len(items.files)))
                self.of_file(items, file, report_again)

    def _load(
        self, items: ItemTable, file: int, load: Callable[[ImageObjects], list[MeasuredOutline | None]]
    ) -> list[MeasuredOutline | None]:
        """Return a file's outlines, and keep their measurements if none is lacking."""
        key, image = self._key(items, file), self.objects_in(items, file)
        outlines = load(image)
        is_whole = outlines.count(None) == image.objects.count(None)
        is_current = key == self._key(items, file)  # an edit may have come meanwhile
        if is_whole and is_current and self._finished_numbers(items, file) is None:
            self._numbers[image.content] = key, _as_numbers(outlines)
            self._finished += 1
        return outlines

    def _finished_numbers(self, items: ItemTable, file: int) -> Numbers | None:
        key = self._key(items, file)
        if key is None:
            return _no_numbers(len(items.rows_of(file)))
        kept = self._numbers.get(items.files.digest(file) or b"")
        return kept[1] if kept and kept[0] == key else None

    def _key(self, items: ItemTable, file: int) -> int | None:
        """Return a hash of what a file's outlines depend on, or None if it has none."""
        state, rows, content = self._store.state, items.rows_of(file), items.files.digest(file)
        answered = state.answered_items(state.image_with.get(content, 0)) if content else []
        drawn = tuple(
            filter(None, (state.outlines.get(item.id) for item in answered if state.current_answers(item.id)))
        )
        if not (content and rows and (drawn or self.uses_model)):
            return None
        return hash((items.digests[rows.start : rows.stop].tobytes(), drawn, self.uses_model))


def _no_numbers(rows: int) -> Numbers:
    return np.full((rows, FIRST_INTENSITY), np.nan)


def _as_numbers(outlines: list[MeasuredOutline | None]) -> Numbers:
    channels = max((len(measured.intensities) for measured in outlines if measured), default=0)
    numbers = np.full((len(outlines), FIRST_INTENSITY + channels), np.nan)
    for row, measured in enumerate(outlines):
        if measured:
            is_cut = sides_at_border(
                np.array([measured.outline.box]), np.array([measured.outline.size])
            ).any()
            numbers[row] = measured.is_guess, is_cut, *measured.shape, *measured.intensities
    return numbers
