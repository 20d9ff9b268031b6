"""What the parts of `Project` share."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items import ItemTable, Rows
from fewshot_gui.items.shown import Shown
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.targets import Source, Sources, Target, Targets, each_source, has_changed
from fewshot_gui.storage.edit import Edit

AnyPath = str | os.PathLike[str]


class ProjectBase:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline  # for this package's own layers, and not part of the public interface

    @property
    def _items(self) -> ItemTable:
        return self.pipeline.images.items

    @property
    def folder(self) -> Path:
        return self._items.folder

    def _listed(self, sources: Sources) -> list[Source]:
        """Return the sources, after scanning again if one of their paths holds another file now.

        A window's watcher does its own scanning, and its edits apply to the files that it has shown.
        """
        listed, images = list(each_source(sources)), self.pipeline.images
        if not self.pipeline.is_live and any(has_changed(images.items, source) for source in listed):
            images.take_scan(scan_if_there(self.folder))
            images.read_clips()
        return listed

    def _show(self, rows: Rows) -> Shown:
        """Return some rows as a window would show them now."""
        results = self.pipeline.results()
        return Shown(
            self._paths(rows),
            results.classes,
            results.predictions_of(rows),
            np.isin(rows, list(self.pipeline.images.answers.edited)),
            results.sequences.number[rows] if results.sequences else None,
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
