"""What the parts of `Project` share."""

import os
from collections.abc import Iterable
from pathlib import Path

from fewshot_gui.index.catalog import Catalog
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.reviewing import Review
from fewshot_gui.project.targets import Source, Sources, each_source, has_changed

AnyPath = str | os.PathLike[str]


class ProjectBase:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline  # for this package's own layers, and not part of the public interface

    @property
    def _catalog(self) -> Catalog:
        return self.pipeline.images.catalog

    @property
    def folder(self) -> Path:
        return self._catalog.folder

    def _listed(self, sources: Sources) -> list[Source]:
        """Return the sources, after scanning again if one of their paths holds another file now.

        The window means what it has shown, and its watcher does the scanning.
        """
        listed, images = list(each_source(sources)), self.pipeline.images
        if not self.pipeline.watcher and any(has_changed(images.catalog, each) for each in listed):
            images.take_scan(scan_if_there(self.folder))
        return listed

    def _review(self) -> Review:
        self.pipeline.sync()
        return Review(self.pipeline.results())

    def _paths(self, rows: Iterable[int]) -> list[str]:
        return [self._catalog.paths[row] for row in rows]
