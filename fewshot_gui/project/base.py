"""What the parts of `Project` share."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fewshot_gui.arguments import check_arguments
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items import ItemTable, Rows
from fewshot_gui.items.shown import Shown
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.results import Results
from fewshot_gui.project.targets import Source, Sources, Target, Targets, each_source, has_changed
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

AnyPath = str | os.PathLike[str]


class ProjectBase:
    """A program's calls block: each waits for the work that it needs. The engine polls instead."""

    def __init__(self, pipeline: Pipeline, *, is_blocking: bool = True) -> None:
        self.pipeline = pipeline  # for this package's own layers, and not part of the public interface
        self._is_blocking = is_blocking

    @property
    def _items(self) -> ItemTable:
        return self.pipeline.images.items

    @property
    def _state(self) -> State:
        """The project file's state, with what other windows and commands have written to it."""
        self.pipeline.sync()
        return self.pipeline.store.state

    @property
    def folder(self) -> Path:
        return self._items.folder

    @check_arguments
    def drain(self, report: Report = ignore) -> Results:
        """Return the predictions, after waiting for the work that they need."""
        self.pipeline.sync()
        if self._is_blocking:
            self.pipeline.drain(report)
        return self.pipeline.results()

    def finish_copying(self) -> None:
        """Wait until the project file has its copies of the examples."""
        if self._is_blocking:
            self.pipeline.sync()
            self.pipeline.finish_copying()

    def _locate(self) -> None:
        """Take in what others have written, and wait to know where the stored images are."""
        self.pipeline.sync()
        if self._is_blocking:
            self.pipeline.locate()

    def _read_times(self) -> None:
        self._locate()
        if self._is_blocking:  # in a window, keep the sequences that are on screen
            self.pipeline.images.read_times()

    @contextmanager
    def _edit(self, title: str = "") -> Iterator[Edit]:
        """Yield an edit, and store it as one undo step."""
        if self._is_blocking:
            self._locate()
        with self.pipeline.edit(title) as edit:
            yield edit
        self.finish_copying()

    def _listed(self, sources: Sources) -> list[Source]:
        """Return the sources, after scanning again if one of their paths holds another file now.

        A window's watcher does its own scanning, and its edits apply to the files that it has shown.
        """
        listed, images = list(each_source(sources)), self.pipeline.images
        if self._is_blocking and any(has_changed(images.items, source) for source in listed):
            images.take_scan(scan_if_there(self.folder))
            images.read_clips()
        return listed

    def _show(self, rows: Rows) -> Shown:
        """Return some rows as a window would show them now."""
        results = self.drain()
        return Shown(
            self._paths(rows),
            results.classes,
            results.predictions_of(rows),
            np.isin(rows, list(self.pipeline.images.answers.edited)),
            results.sequences.number[rows],
            self.pipeline.store.state.empty_index,
        )

    def _withdraw(self, edit: Edit, paths: Sources, name: str | None = None) -> list[Target]:
        """Take back the answers about some items, or those about one class, and return the items."""
        class_id = None if name is None else edit.existing_class(name).id
        targets = list(Targets(edit.state, self._items).resolve(paths))
        for target in targets:
            image = edit.find(target.path, target.digest)
            if image:
                edit.withdraw(image, class_id)
        return targets

    def _paths(self, rows: Iterable[int]) -> list[str]:
        return [self._items.paths[row] for row in rows]
