"""`Project`, which every edit goes through: from the window, the command line or Python."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from fewshot_gui.arguments import check_arguments
from fewshot_gui.backbones import DEFAULT_MODEL, Framing, load_model
from fewshot_gui.errors import FewshotError
from fewshot_gui.images.decoding import shared_ranges
from fewshot_gui.images.scanning import quick_scan
from fewshot_gui.index.location import describe, find_folder, project_file_for
from fewshot_gui.index.watcher import scan_if_there
from fewshot_gui.items import Scan
from fewshot_gui.items.framing import for_several_labels
from fewshot_gui.locations import resolved
from fewshot_gui.methods import method_card
from fewshot_gui.project.base import AnyPath
from fewshot_gui.project.edits.borrowing import borrow
from fewshot_gui.project.edits.boxes import new_setting
from fewshot_gui.project.edits.camera_traps import CameraTrapMethods
from fewshot_gui.project.edits.checking import CheckingMethods
from fewshot_gui.project.edits.classes import ClassMethods
from fewshot_gui.project.edits.labels import LabelMethods
from fewshot_gui.project.edits.metadata import MetadataMethods
from fewshot_gui.project.edits.model import ModelMethods
from fewshot_gui.project.edits.objects import ObjectMethods
from fewshot_gui.project.edits.outlines import OutlineMethods
from fewshot_gui.project.pipeline import Pipeline
from fewshot_gui.project.queries.methods import QueryMethods
from fewshot_gui.sources.table import SWITCHABLE, source_named
from fewshot_gui.storage.database import Database
from fewshot_gui.storage.settings import ProjectSettings
from fewshot_gui.storage.store import Store


class Project(
    CameraTrapMethods,
    CheckingMethods,
    ClassMethods,
    LabelMethods,
    MetadataMethods,
    ModelMethods,
    ObjectMethods,
    OutlineMethods,
    QueryMethods,
):
    """A folder of images, its classes and its labels, saved in one file as they change.

    Get one from `create` or `open`. Each edit is one transaction and one undo step; one that raises changes
    nothing. Paths are relative to the folder, with "/", or absolute.
    """

    @classmethod
    @check_arguments
    def create(
        cls,
        path: AnyPath,
        folder: AnyPath,
        *,
        model: AnyPath | None = None,
        method: str | None = None,
        multi_label: bool = False,
        camera_traps: bool = False,
        objects: bool = False,
        source: str | None = None,
    ) -> Self:
        """Start a project in a file that does not exist yet.

        See `allow_several_labels` for `multi_label`. With `camera_traps`, frames form stations and sequences.
        With `objects`, boxes are labelled in place of whole images: see `find_objects`.
        `source` names a kind of item in `sources/table.py`.
        """
        if source is not None:
            kind = source_named(source).kind
            objects, camera_traps = objects or kind.has_boxes, camera_traps or kind.has_sequences
        if objects and camera_traps:
            raise FewshotError("A camera-trap project counts sequences. Choose objects or camera_traps.")
        file, root = resolved(Path(path)), resolved(Path(folder))
        loaded = load_model(os.fspath(model) if model else DEFAULT_MODEL)
        method = method or loaded.default_method
        method_card(method)  # raises if there is no such method
        files = quick_scan(root)
        settings = ProjectSettings(
            loaded.name, method, describe(file, root, files), multi_label=bool(multi_label)
        )
        if objects:
            settings.objects = new_setting()
        elif multi_label:
            settings.framing = for_several_labels(Framing(), len(files.paths))
        settings.framing = settings.framing.with_shared(shared_ranges(root, files))
        if camera_traps:
            settings.camera_traps = True
        if source not in SWITCHABLE:
            settings.source = source
        with ExitStack() as on_failure:
            database = Database.create(file, settings)
            on_failure.callback(file.unlink)
            on_failure.callback(database.close)
            project = cls(
                Pipeline(Store(database), root, files, may_download=loaded.megabytes_to_ask_for > 0)
            )
            on_failure.pop_all()
        return project

    @classmethod
    @check_arguments
    def open(cls, path: AnyPath) -> Self:
        return cls(open_pipeline(Path(path)))

    def close(self) -> None:
        self.pipeline.close(wait=self._is_blocking and sys.exception() is None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @check_arguments
    def add_examples_from(self, path: AnyPath) -> None:
        """Copy in another project's classes and examples. Its folder need not exist any more.

        A project that has no classes yet also takes over the other's mode and model, and judges in its space.
        """
        with Project.open(path) as other:
            self._locate()
            borrow(self.pipeline, other.pipeline)
        self.finish_copying()

    @check_arguments
    def relink(self, folder: AnyPath) -> None:
        """Say where the folder has moved to. This is not an undo step."""
        root, store = resolved(Path(folder)), self.pipeline.store
        files = quick_scan(root)
        with store.changing_settings() as settings:
            settings.folder = describe(store.database.file, root, files)
        self.pipeline.restart(root, files)


def open_pipeline(file: Path, scan: Callable[[Path], Scan] = scan_if_there) -> Pipeline:
    """Open a project file, with the files that `scan` gives for its folder."""
    with ExitStack() as on_failure:
        database = Database.open(resolved(file))
        on_failure.callback(database.close)
        store = Store(database)
        folder = find_folder(database.file, store.state.settings.folder)
        pipeline = Pipeline(store, folder, scan(folder))
        on_failure.pop_all()
    return pipeline


def open_folder(folder: Path) -> Project:
    """Open a folder's own project, which is made if it has none."""
    file = project_file_for(resolved(folder))
    return Project.open(file) if file.exists() else Project.create(file, folder)
