"""Embedding a folder with all the trunks of a model, while the window sorts it by the first alone."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from fewshot_gui.backbones import Cache, Embedder, Model
from fewshot_gui.errors import FewshotError
from fewshot_gui.index.runner import Priority, Runner, Task
from fewshot_gui.items import NO_SLOT, WHOLE, Scan
from fewshot_gui.items.box import Crop
from fewshot_gui.progress import Progress, Report
from fewshot_gui.project.labelled_folder import LabelledFolder

_TASK = "Reading with the second trunk"
_FEW_IMAGES = 200  # which all the trunks read in about ten seconds


def is_far_behind(images: LabelledFolder) -> bool:
    """Return whether so much of a folder has no embedding that it should not wait for a slow trunk."""
    waiting = len(images.indexer.queue) - len(images.files.errors)
    return waiting > min(_FEW_IMAGES, len(images.items) // 2)


class ReadingBehind:
    """One pass over a folder at low priority. It fills the cache, from which the whole model then starts."""

    def __init__(self, model: Model, images: LabelledFolder, runner: Runner) -> None:
        self.problem: str | None = None  # why the pass failed
        self.megabytes_to_ask_for = model.megabytes_to_ask_for
        self.scan: Scan | None = None  # of the files that the pass reads
        self._model = model
        self._images = images
        self._runner = runner
        self._task: Task[None] | None = None

    @property
    def progress(self) -> Progress | None:
        if self._task is None or self._task.done():
            return None
        return self._task.progress or Progress(_TASK, 0, 0)

    def can_finish(self, *, may_download: bool) -> bool:
        """Return whether the pass has not failed, and waits for no consent."""
        return not self.problem and (may_download or not self.megabytes_to_ask_for)

    def try_again(self) -> None:
        """Forget a failure, so that the next `poll` starts another pass."""
        if self.problem:
            self.problem = self._task = None

    def poll(self, *, may_download: bool) -> bool:
        """Start once the first trunk has read the folder, and return whether the pass is complete."""
        if self._images.progress or self.problem:
            return False
        if self._task is None:
            if self.can_finish(may_download=may_download):
                self._start()
            return False
        if not self._task.done():
            return False
        try:
            self._task.result()
        except FewshotError as error:
            self.problem = str(error)
        return self.problem is None

    def _start(self) -> None:
        source, files, items = self._images.source, self._images.files, self._images.items
        copies = self._images.example_copies()
        file_rows = np.flatnonzero(files.slots != NO_SLOT).tolist()
        total = len(copies) + len(file_rows) + int((items.boxes != WHOLE).any(1).sum())

        def of_files() -> Iterator[Path | Crop]:
            for file in file_rows:
                yield files.full_path(file)
                boxes = [box for box in map(items.box, items.rows_of(file)) if box]
                yield from source.embedding_tasks(file, boxes)

        def embed_all(report: Report) -> None:
            with Embedder(self._model, Cache()) as embedder:
                for done, _ in enumerate(embedder.embed(enumerate(chain(copies, of_files())), report), 1):
                    report(Progress(_TASK, done, total))

        self.scan = files.scan
        self.megabytes_to_ask_for = 0
        self._task = self._runner.submit(_TASK, embed_all, Priority.LOW)
